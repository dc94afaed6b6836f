"""Hooks that tell the checks from the code that they check. A toolchain implements them in its module `checks`."""

from collections.abc import Callable, Iterable

from dispatch_core.toolchain.checks import CheckFiles
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.hooks import hookspec


@hookspec(firstresult=True)
def dispatch_check_files() -> CheckFiles | None:
    """Say which files are tests, harness and manifests."""


@hookspec(firstresult=True)
def dispatch_check_settings(name: str, text: str) -> object:
    """Pick out the part of a manifest that decides what is checked, given its file name and its text.

    It is called for the old and the new text of each of this toolchain's `manifests` that changed, and the results are
    compared. A missing file has an empty text. Return the text itself if it cannot be parsed.
    """


@hookspec(firstresult=True)
def dispatch_restore_tests(path: str, before: bytes, after: bytes, base: Files, verify: list[str]) -> bytes | None:
    """Return the new content of a file `with_inline_tests`, with the old tests put back. None: it still has them.

    `verify` holds the verify commands.
    """


@hookspec(firstresult=True)
def dispatch_shadows_code(path: str, base: Files) -> bool | None:
    """Say whether the tests would load this new file of theirs in place of the project's own code."""


@hookspec(firstresult=True)
def dispatch_commands_behind(words: list[str], read: Callable[[str], str]) -> Iterable[str] | None:
    """Return the shell lines that one simple command goes on to run, such as a task runner's recipe.

    `read` gives the text of a file in the base, relative to the command's folder, or an empty text.
    """
