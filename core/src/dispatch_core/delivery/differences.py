"""The paths at which two trees differ, with what each tree has there."""

from msgspec import Struct

from dispatch_core.workspaces.git import Git

ABSENT, LINK, SUBMODULE = "000000", "120000", "160000"


class Difference(Struct):
    """One path at which two trees differ."""

    path: str
    old_mode: str
    new_mode: str
    old_blob: str
    new_blob: str

    @property
    def has_old_file(self) -> bool:
        return self.old_mode not in (ABSENT, SUBMODULE)

    @property
    def has_new_file(self) -> bool:
        return self.new_mode not in (ABSENT, SUBMODULE)


def differences(git: Git, before: str, after: str) -> list[Difference]:
    fields = git.start("diff-tree", "-r", "-z", "--raw", "--no-renames", before, after).items()
    return [Difference(path, *head[1:].split()[:4]) for head, path in zip(fields[::2], fields[1::2], strict=True)]
