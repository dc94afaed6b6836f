"""The hook that names a language's self-running files. A toolchain implements it in its module `delivery`."""

from collections.abc import Callable

from dispatch_core.toolchain.hooks import hookspec


@hookspec(firstresult=True)
def dispatch_self_running(paths: list[str], versions: Callable[[str], tuple[str, str]]) -> dict[str, str] | None:
    """Return those of a patch's paths that a tool runs unasked, as on an install, each with a few words on why.

    The verdict names them, and `--apply` leaves the patch for a person. It is called in every project, after each turn.
    `versions` gives a path's text before and after the change, up to 1 MB. A missing file reads as empty. Say
    "git hook" for a file whose change alters what a commit hook does, so that `apply --commit` skips the hooks.
    """
