"""The variables that the toolchains add for a command, in a workspace or in the user's own folder."""

from pathlib import Path

from dispatch_core.toolchain.registry import Toolchains, installed
from dispatch_core.workspaces.relocation import Relocation


def with_toolchains(
    env: dict[str, str], directory: Path, toolchains: Toolchains, relocation: Relocation | None, changed: list[str]
) -> dict[str, str]:
    """Return `env` with the variables that the toolchains add.

    Each toolchain sees what those before it have added, so that several can extend PATH.
    """
    arguments = {"directory": directory, "relocation": relocation, "changed": changed}
    for toolchain in toolchains:
        added = toolchain.call("workspace", "dispatch_variables", env=env, **arguments)
        env = env | (added or {})
    return env


def of_any_workspace(workspace: Path, temporary: Path) -> dict[str, str]:
    return {
        name: value.replace("{workspace}", str(workspace)).replace("{temporary}", str(temporary))
        for toolchain in installed()
        for name, value in toolchain.about.workspace_variables.items()
    }
