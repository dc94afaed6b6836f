"""Python's syntax."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.language import Language
from dispatch_core.toolchains.python.syntax.language import Python

_PYTHON = Python()


@hookimpl
def dispatch_language(path: str) -> Language | None:
    return _PYTHON if path.lower().endswith(".py") else None  # a .pyi file is all stubs, and never runs
