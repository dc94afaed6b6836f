"""Finding a verify command for a project whose user has given none."""

from pathlib import PurePosixPath

from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.project import UsualVerify
from dispatch_core.toolchain.registry import in_use


def usual_verify(files: Files, folder: str = ".") -> tuple[str, list[str]]:
    """Return the nearest project at or above `folder`, and the commands that usually test it. There may be none."""
    toolchains = in_use(files.paths)
    start = PurePosixPath(folder)
    for project in (start, *start.parents):
        prefix = f"{project}/" if project.parts else ""
        found: list[UsualVerify] = toolchains.call("project", "dispatch_usual_verify", files=files, folder=prefix)
        if found:
            chosen = [usual for usual in found if usual.covers_all_languages][:1] or found
            return str(project), [usual.command for usual in chosen]
    return ".", []
