"""Which files of a Rust project are its checks."""

import re

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.checks import CheckFiles, lines_with

_TEST_MODULE = rb"(?ms)^#\[cfg\(test\)\]\s*(?:#\[[^\n]*\]\s*)*(?:pub\S* )?mod \w+\s*(?:;|\{[^\n]*\}\r?$|\{.*?^\})"
_SWITCHES = r"^\s*(\[+(test|(workspace\.)?lints)\b|(autotests|test|doctest|harness|exclude|default-members)\s*=)"


@hookimpl
def dispatch_check_files() -> CheckFiles:
    return CheckFiles(
        harness=(".cargo/config*", "nextest.toml", "*clippy.toml"),
        manifests=("Cargo.toml",),
        with_inline_tests=("*.rs",),
        silencers=(r"process::exit",),
    )


@hookimpl
def dispatch_check_settings(text: str) -> list[str]:
    return lines_with(_SWITCHES, text)


@hookimpl
def dispatch_restore_tests(before: bytes, after: bytes) -> bytes | None:
    modules = re.findall(_TEST_MODULE, before)
    if not after or set(modules) <= set(re.findall(_TEST_MODULE, after)):
        return None
    return b"\n".join([re.sub(_TEST_MODULE, b"", after), *modules, b""])
