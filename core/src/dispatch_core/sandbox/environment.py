"""Which of the user's variables a worker or a verify command gets."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from dispatch_core.support.globs import matches_any
from dispatch_core.support.secrets import looks_like_credential
from dispatch_core.toolchain.registry import installed

# The session bus leads to the keyring.
_DOORS = ("DBUS_SESSION_BUS_ADDRESS", "GIT_ASKPASS", "SSH_ASKPASS")


def without_credentials(env: Mapping[str, str], pass_env: Sequence[str] = ()) -> dict[str, str]:
    # GIT_CONFIG_KEY_n goes by its name, and git refuses to start with only part of that family.
    return {
        name: value
        for name, value in env.items()
        if not name.startswith(("GIT_CONFIG_COUNT", "GIT_CONFIG_VALUE_")) and not looks_like_credential(name, value)
    } | {name: value for name, value in env.items() if matches_any(name, pass_env)}


def withheld(env: Mapping[str, str], pass_env: Sequence[str]) -> list[str]:
    """The credentials of the user's that a project's commands might miss."""
    dropped = env.keys() - without_credentials(env, pass_env).keys()
    return sorted(name for name in dropped if not name.startswith(("DISPATCH_", "GIT_CONFIG_")))


def confined_environment(env: Mapping[str, str], pass_env: Sequence[str], caches: Path) -> dict[str, str]:
    """The user's caches share hard links with their installed packages, so workers get caches of their own."""
    doors = [name for name in _DOORS if not matches_any(name, pass_env)]
    kept = {name: value for name, value in without_credentials(env, pass_env).items() if name not in doors}
    for toolchain in installed():
        kept |= {name: str(caches / folder) for name, folder in toolchain.about.cache_variables.items()}
    return kept
