"""Which files of a Node project run by themselves."""

from collections.abc import Callable

import msgspec

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Patterns

_LOADED = Patterns(
    (".npmrc", ".yarnrc", ".yarnrc.yml", ".yarn/plugins", ".yarn/releases", ".pnp.*js", ".pnpmfile.*js", "bunfig.toml")
)
_INSTALL_SCRIPTS = (
    "preinstall", "install", "postinstall", "prepublish", "preprepare", "prepare", "postprepare", "dependencies",
    "pnpm:devPreinstall",
)  # fmt: skip
_HOOK_KEYS = ("husky", "lint-staged", "nano-staged", "simple-git-hooks", "gitHooks", "pre-commit", "commitlint")


@hookimpl
def dispatch_self_running(paths: list[str], versions: Callable[[str], tuple[str, str]]) -> dict[str, str]:
    reasons = {}
    for path in paths:
        name = path.rpartition("/")[2].lower()
        if _LOADED.match(path.lower()):
            reasons[path] = "package manager settings"
        elif name == "binding.gyp":
            reasons[path] = "install script"
        elif name == "package.json":
            before, after = versions(path)
            if _picked(before, _HOOK_KEYS) != _picked(after, _HOOK_KEYS):
                reasons[path] = "git hook"
            elif after and _on_install(before) != _on_install(after):
                reasons[path] = "install script"
    return reasons


def _picked(text: str, keys: tuple[str, ...], table: str | None = None) -> object:
    """Return these entries of the package or of one of its tables. Text that is not valid stands for itself."""
    try:
        entries = msgspec.json.decode(text or "{}")
        entries = entries.get(table, {}) if table else entries
        return [entries.get(key) for key in keys]
    except (msgspec.DecodeError, AttributeError):
        return text if table else [None] * len(keys)


def _on_install(text: str) -> object:
    return (
        _picked(text, _INSTALL_SCRIPTS, "scripts"),
        _picked(text, ("onlyBuiltDependencies",), "pnpm"),
        _picked(text, ("trustedDependencies",)),
    )
