"""Hooks that say which registries the sandbox lets through. A toolchain implements them in its module `network`.

Each returns URLs, of which only the host and the port count. None may read a project's files.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from dispatch_core.toolchain.hooks import hookspec
from dispatch_core.toolchain.network import Tools


@hookspec(firstresult=True)
def dispatch_registries(env: Mapping[str, str], home: Path) -> Iterable[str] | None:
    """Name the registries in the user's variables and settings files. Every run calls it, so it must be quick."""


@hookspec(firstresult=True)
def dispatch_default_registries(env: Mapping[str, str], home: Path, tools: Tools) -> Iterable[str] | None:
    """Ask the user's tools for their registries. Called when a command wants a host that is not yet allowed."""


@hookspec(firstresult=True)
def dispatch_download_hosts(registries: list[str], tools: Tools) -> Iterable[str] | None:
    """Ask this toolchain's registries where they keep their files. It is called if that host is still not known."""
