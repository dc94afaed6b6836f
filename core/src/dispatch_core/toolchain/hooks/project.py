"""Hooks that describe a project as a whole. A toolchain implements them in its module `project`."""

from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.hooks import hookspec
from dispatch_core.toolchain.project import UsualVerify


@hookspec(firstresult=True)
def dispatch_usual_verify(files: Files, folder: str) -> UsualVerify | None:
    """Give the command that usually tests the project in `folder`, or None if that folder is not such a project.

    `folder` is relative to the root. It is empty for the root, and ends in a slash otherwise.
    """
