"""Learning from the user's own tools which registries they use."""

import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from dispatch_core.network.hosts import HostRule, readable_hosts
from dispatch_core.network.reach import Reach
from dispatch_core.support.files import MEGABYTE, write_atomically
from dispatch_core.toolchain.registry import Toolchain, Toolchains, installed

_SECONDS = 15  # for each question


def configured_registries(toolchains: Toolchains) -> list[HostRule]:
    """Those that the user's variables and settings files name. No program is started."""
    return readable_hosts(toolchains.gather("network", "dispatch_registries", env=os.environ, home=Path.home()))


def registries_covering(reach: Reach, name: str, port: int) -> list[HostRule]:
    """Ask the tools, and then the registries, until one of them names the host. The session keeps each answer."""
    toolchains = [toolchain for toolchain in installed() if toolchain.name in reach.toolchains]
    # What a tool says is the user's own setting. What a registry says may not lead to a private address.
    for question, may_be_private in ((_default_registries, True), (_download_hosts, False)):
        for toolchain in toolchains:
            learnt = readable_hosts(question(toolchain, reach), may_be_private)
            if found := [host for host in learnt if host.covers(name, port)]:
                return found
    return []


def _default_registries(toolchain: Toolchain, reach: Reach) -> list[str]:
    return _answer(toolchain, reach, "dispatch_default_registries", env=os.environ, home=Path.home())


def _download_hosts(toolchain: Toolchain, reach: Reach) -> list[str]:
    configured = toolchain.call("network", "dispatch_registries", env=os.environ, home=Path.home()) or []
    registries = [*configured, *_default_registries(toolchain, reach)]
    return _answer(toolchain, reach, "dispatch_download_hosts", registries=list(dict.fromkeys(registries)))


def _answer(toolchain: Toolchain, reach: Reach, hook: str, **arguments: object) -> list[str]:
    kept = reach.answers / f"{toolchain.name}.{hook}"
    if not kept.exists():
        urls = toolchain.call("network", hook, tools=_Tools(reach.checkout), **arguments) or []
        reach.answers.mkdir(parents=True, exist_ok=True)
        write_atomically(kept, msgspec.json.encode(urls))
    return msgspec.json.decode(kept.read_bytes(), type=list[str])


class _Tools:
    """Runs outside the sandbox, so it never starts a program of the checkout's, nor one in the checkout."""

    def __init__(self, checkout: Path) -> None:
        folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
        outside = [folder for folder in folders if not Path(folder).resolve().is_relative_to(checkout)]
        self._path = os.pathsep.join(outside)
        # A variable that holds a search path could make a program load the checkout's code.
        self._env = {name: value for name, value in os.environ.items() if name == "HOME" or str(checkout) not in value}

    def find(self, program: str) -> Path | None:
        found = shutil.which(program, path=self._path)
        return Path(found).resolve() if found else None

    def run(self, argv: Sequence[str]) -> str:
        from dispatch_core.system.probe import run_probe

        # A wide terminal keeps a help text from breaking a URL across lines.
        env = self._env | {"PATH": self._path, "COLUMNS": "1000", "NO_COLOR": "1"}
        with suppress(OSError):
            return run_probe(argv, "", env, time.monotonic() + _SECONDS, None).stdout
        return ""

    def get(self, url: str) -> str:
        import ssl

        import httpx

        # The system's own certificates, among which a company puts that of its proxy.
        trusted = ssl.create_default_context() if ssl.get_default_verify_paths().cafile else True
        with (
            suppress(httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError),
            httpx.stream("GET", url, timeout=_SECONDS, verify=trusted) as reply,
        ):
            if reply.is_redirect:
                return str(reply.url.join(reply.headers["location"]))
            return next(reply.iter_text(MEGABYTE), "") if reply.is_success else ""
        return ""
