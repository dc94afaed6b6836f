"""Rust's syntax."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.language import Language
from dispatch_core.toolchains.rust.syntax.language import Rust

_RUST = Rust()


@hookimpl
def dispatch_language(path: str) -> Language | None:
    return _RUST
