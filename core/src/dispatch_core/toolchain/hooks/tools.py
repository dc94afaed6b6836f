"""Hooks about the user's own build tools. A toolchain implements them in its module `tools`."""

from collections.abc import Mapping
from pathlib import Path

from dispatch_core.toolchain.hooks import hookspec
from dispatch_core.toolchain.tools import ToolSetup, UserTools


@hookspec(firstresult=True)
def dispatch_tool_setup(user: UserTools) -> ToolSetup | None:
    """Rebuild the user's settings from the keys that are known to be harmless, and name what they have downloaded.

    It is called only for a sandbox.
    """


@hookspec(firstresult=True)
def dispatch_configured_output(env: Mapping[str, str], directory: Path) -> dict[str, str] | None:
    """Find the folders for build output that settings files choose, each by the variable that would overrule it.

    `env` holds the user's own variables. The core moves a folder that other trees could share.
    """


@hookspec(firstresult=True)
def dispatch_environment_commands(env: Mapping[str, str], directory: Path) -> list[list[str]] | None:
    """Name the commands that print, as a JSON object, the variables that a shell gets on entering `directory`.

    They run in the user's checkout, outside the sandbox. So each must refuse a project that the user has not trusted.
    """
