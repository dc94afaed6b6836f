"""Which files of a Rust project are its checks."""

import os
import re

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.checks import CheckFiles, lines_with
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchains.rust import doctests

_TEST_MODULE = rb"(?ms)^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\]\s*)*(?:pub\S* )?mod \w+\s*(?:;|\{[^\n]*\}\r?$|\{.*?^\})"
_SWITCHES = r"^\s*(\[+(test|(workspace\.)?lints)\b|(autotests|test|doctest|harness|exclude|default-members)\s*=)"


@hookimpl
def dispatch_check_files() -> CheckFiles:
    return CheckFiles(
        harness=(".cargo/config*", "nextest.toml", "*clippy.toml"),
        manifests=("Cargo.toml",),
        with_inline_tests=("*.rs", "*.md"),
        silencers=(r"process::exit",),
    )


@hookimpl
def dispatch_check_settings(text: str) -> list[str]:
    return lines_with(_SWITCHES, text)


@hookimpl
def dispatch_restore_tests(path: str, before: bytes, after: bytes, base: Files) -> bytes | None:
    if not after:
        return None
    if path.endswith(".md"):  # `#[doc = include_str!("../README.md")]` makes its examples doctests
        restored = doctests.restore_in_markdown(before, after)
        return restored if restored and base.mention(f'{os.path.basename(path)}")]') else None
    with_modules = _with_test_modules(before, after)
    return doctests.restore(before, with_modules or after) or with_modules


def _with_test_modules(before: bytes, after: bytes) -> bytes | None:
    modules = re.findall(_TEST_MODULE, before)
    if set(modules) <= set(re.findall(_TEST_MODULE, after)):
        return None
    return b"\n".join([re.sub(_TEST_MODULE, b"", after), *modules, b""])
