"""The toolchain seam: the hooks and types through which the core learns about a language.

A toolchain is a package. Its `__init__` holds only `ABOUT`, and each topic in `hooks/` has a module of that name.
"""

from dispatch_core.toolchain.about import About
from dispatch_core.toolchain.hooks import hookimpl

__all__ = ["About", "hookimpl"]
