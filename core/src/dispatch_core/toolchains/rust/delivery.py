"""Which files of a Rust project run by themselves. An editor builds a project as soon as it is opened."""

import re
from collections.abc import Callable

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Patterns

_SETTINGS = Patterns((".cargo/config", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml"))
_RUNS_IN_THE_BUILD = r"(?m)^\s*(?:package\.|lib\.)?(?:build|proc[-_]macro)\s*=.*"


@hookimpl
def dispatch_self_running(paths: list[str], versions: Callable[[str], tuple[str, str]]) -> dict[str, str]:
    reasons = {}
    for path in paths:
        lowered = f"/{path.lower()}"
        if _SETTINGS.match(lowered):
            reasons[path] = "build tool settings"
        elif lowered.endswith("/build.rs") and "fn main" in versions(path)[1]:
            reasons[path] = "build script"
        elif lowered.endswith("/cargo.toml"):
            before, after = (set(re.findall(_RUNS_IN_THE_BUILD, text)) for text in versions(path))
            if after - before:
                reasons[path] = "build script"
    return reasons
