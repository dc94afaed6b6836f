"""The hook through which a toolchain describes its language's syntax."""

from dispatch_core.toolchain.hooks import hookspec
from dispatch_core.toolchain.language import Language


@hookspec(firstresult=True)
def dispatch_language(path: str) -> Language | None:
    """Return the language of a file whose name ends in one of `ABOUT.sources`, given its path from the root.

    The core parses the file with the language's tree-sitter grammar, and applies its own rules to what the `Language`
    says of the tree. With None the file is not read: it gets no finding and no mutant.
    """
