"""Choosing the enforcer that works on this machine."""

import os
import sys
from functools import cache
from importlib import import_module
from types import ModuleType

from msgspec.structs import replace

from dispatch_core.sandbox import wsl
from dispatch_core.sandbox.policy import Policy
from dispatch_core.support.errors import DispatchError
from dispatch_core.system.process import Command

_VARIABLE = "DISPATCH_SANDBOX_ENFORCER"
_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv")
_AVAILABLE = {"linux": ("bubblewrap", "landlock"), "darwin": ("seatbelt",)}.get(sys.platform, ())


def _module(enforcer: str) -> ModuleType:
    return import_module(f"dispatch_core.sandbox.{enforcer}")


def choose_enforcer(default: str = "") -> str:
    wanted = os.environ.get(_VARIABLE, "").lower() or default
    if wanted and wanted not in _AVAILABLE:
        raise DispatchError(f"{_VARIABLE} is '{wanted}'. Set it to {' or '.join(_AVAILABLE)}, or unset it.")
    problems = []
    for enforcer in [wanted] if wanted else _AVAILABLE:
        if not (problem := _module(enforcer).problem()):
            return enforcer
        problems.append(problem)
    raise DispatchError(f"No sandbox works here: {'; '.join(problems) or 'this system has none'}. {_remedy()}")


def not_held(enforcer: str | None) -> dict[str, str]:
    """The rows of the policy that an enforcer does not hold, each with what stays open."""
    if not enforcer:
        return dict.fromkeys(("read", "write", "network", "loopback", "resources"), "there is no sandbox")
    if enforcer == "bubblewrap":
        return {}
    rows = {"loopback": "its ports are shared with yours"}
    if enforcer == "landlock" and not has_guard():
        rows["network"] = "it cannot be filtered, so a job needs bubblewrap or --network open"
    return rows


@cache
def has_guard() -> bool:
    """Whether a command under Landlock can be kept from connecting past its proxy, and from changing modes."""
    from dispatch_core.sandbox.guard import can_be_watched

    return can_be_watched()


def _remedy() -> str:
    if sys.platform == "darwin":
        return "Run dispatch outside any other sandbox, or pass --sandbox none to add none of its own."
    if any(map(os.path.exists, _CONTAINER_MARKS)):
        return (
            "A container's defaults stop bubblewrap, so do not install it, and never use --privileged. "
            "Run the container on Linux 6.2 or later, where Landlock works. Or pass --sandbox none, "
            "in a disposable container that holds only the repository and one key."
        )
    on_wsl = " WSL 1 cannot run it, so use WSL 2." if wsl.is_wsl() else ""
    return f"Install bubblewrap, or pass --sandbox none to run the worker unconfined.{on_wsl}"


def guarded(command: Command, policy: Policy, enforcer: str | None) -> Command:
    """The command inside the sandbox with no proxy, for a caller that attends to its companions."""
    command = confine(command, policy, enforcer)
    if enforcer == "landlock" and has_guard():
        from dispatch_core.sandbox.guard import Guard

        return replace(command, companions=(Guard(policy),))
    return command


def confine(command: Command, policy: Policy, enforcer: str | None) -> Command:
    if not enforcer:
        return command
    confined: Command = _module(enforcer).confine(command, policy)
    return wsl.cut_off_from_windows(confined) if wsl.is_wsl() else confined
