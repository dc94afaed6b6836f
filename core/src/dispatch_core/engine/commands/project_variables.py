"""The variables that the project's environment manager gives a shell, for a run that no such shell has started."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

import msgspec

from dispatch_core.sandbox.environment import without_credentials
from dispatch_core.sessions.meta import Spec
from dispatch_core.support.files import write_atomically
from dispatch_core.toolchain.registry import Toolchains, installed

_SECONDS = 120  # a manager may have to build the environment


def user_variables(spec: Spec, home: Path) -> dict[str, str]:
    """Return the user's variables as a shell in their checkout would have them.

    A worker in place can edit what the manager runs, so that session keeps in `home` what it was given at its start.
    """
    kept = home / "project-variables.json"
    if kept.exists():
        added = msgspec.json.decode(kept.read_bytes(), type=dict[str, str])
    else:
        added = _ask_managers(spec.root / spec.folder)
        if spec.in_place and not spec.read_only:
            home.mkdir(parents=True, exist_ok=True)
            write_atomically(kept, msgspec.json.encode(without_credentials(added, spec.pass_env)))
    # A manager notes in these what it has changed, credentials included, in a form that hides them from us.
    notes = tuple(prefix for toolchain in installed() for prefix in toolchain.about.withheld_variables)
    return {name: value for name, value in (os.environ | added).items() if not name.startswith(notes)}


def _ask_managers(directory: Path) -> dict[str, str]:
    toolchains = Toolchains(toolchain for toolchain in installed() if toolchain.about.always_in_use)
    added: dict[str, str] = {}
    for argv in toolchains.gather("tools", "dispatch_environment_commands", env=os.environ, directory=directory):
        added |= _printed_by(argv, directory, os.environ | added)
    return {name: value for name, value in added.items() if not name.startswith("DISPATCH_")}


def _printed_by(argv: list[str], directory: Path, env: Mapping[str, str]) -> dict[str, str]:
    """A manager that refuses, fails or has nothing to add gives no variables."""
    try:
        done = subprocess.run(
            argv, cwd=directory, env={**env, "PWD": str(directory)}, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL, timeout=_SECONDS, check=True,
        )  # fmt: skip
        printed = msgspec.json.decode(done.stdout, type=dict[str, str | None])
    except (OSError, subprocess.SubprocessError, msgspec.DecodeError):
        return {}
    return {name: value for name, value in printed.items() if value is not None}
