"""Which of the user's variables a worker or a verify command gets."""

from collections.abc import Mapping, Sequence

from dispatch_core.support.globs import matches_any
from dispatch_core.support.secrets import looks_like_credential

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


def confined_environment(env: Mapping[str, str], pass_env: Sequence[str]) -> dict[str, str]:
    doors = [name for name in _DOORS if not matches_any(name, pass_env)]
    return {name: value for name, value in without_credentials(env, pass_env).items() if name not in doors}
