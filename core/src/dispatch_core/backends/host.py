"""A plugin's view of the user's machine."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from dispatch_core.backends.addresses import VENDOR, address_of, plain_url
from dispatch_core.backends.contract import About
from dispatch_core.backends.first_start import first_start_files
from dispatch_core.backends.key_lookup import find_key, name_for
from dispatch_core.sandbox.environment import without_credentials
from dispatch_core.settings.keys import Key
from dispatch_core.settings.schema import BackendSettings, variable_name
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.globs import matches_any
from dispatch_core.system.locks import folder_locked
from dispatch_core.system.probe import Reply, run_probe


class Unreachable(DispatchError):
    """A command or a request gave no answer, which is not the same as "no"."""


class HttpReply(msgspec.Struct):
    status: int
    body: Any  # None unless the reply was JSON


class Host:
    """Settings, the key, and time-limited ways to run a command or fetch JSON."""

    def __init__(
        self,
        name: str,
        about: About,
        settings: BackendSettings,
        seconds: float = 10,
        variables: Mapping[str, str] | None = None,
    ) -> None:
        """`variables` stand in for the environment's values of `about.account_variables`."""
        self.name = name
        self.settings = settings
        self.address = address_of({"base_url": settings.base_url, **settings.options}, about)
        chosen = os.environ if variables is None else variables
        # Made absolute, as the CLI runs in other folders.
        paths = {name: _absolute(chosen[name]) for name in about.account_variables if chosen.get(name)}
        others = {name: value for name, value in os.environ.items() if name not in about.account_variables}
        self.env: Mapping[str, str] = others | paths
        self.home = Path.home()
        self._about = about
        self._deadline = time.monotonic() + seconds

    @cached_property
    def key(self) -> Key | None:
        """The key that was given for this worker's address."""
        return find_key(self.name, self._about, self.address, self.settings.api_key_variable)

    @property
    def key_command(self) -> str:
        """The command that stores a key for this worker's address."""
        return f"dispatch auth set {name_for(self.name, self._about, self.address)}"

    def may_send(self, given_for: str | None = None) -> bool:
        """Whether `base_url` allows a credential of the CLI's own, which belongs to that URL or else to the vendor."""
        url = self.settings.base_url
        return not url or plain_url(url, self._about) == plain_url(given_for, self._about)

    @contextmanager
    def login_lock(self, folder: Path) -> Iterator[None]:
        """Keep other runs from refreshing the login in `folder`. The wait does not count against the time limit."""
        began = time.monotonic()
        with folder_locked(folder):
            self._deadline += time.monotonic() - began
            yield

    @cached_property
    def executable(self) -> str:
        """The CLI's full path."""
        wanted = self.settings.executable or self._about.executable or self.name
        if found := shutil.which(os.path.expanduser(wanted)):
            return os.path.abspath(found)
        install = f"Install it with `{self._about.install}`" if self._about.install else "Install it"
        raise DispatchError(
            f"The {self.name} backend needs the program '{wanted}', which was not found. "
            f"{install}, or give its path in {variable_name(self.name, 'executable')}."
        )

    def require_key(self) -> str:
        if self.key:
            return self.key.value
        if self.address != VENDOR:
            raise DispatchError(f"{self.name} has no API key for {self.address}. Run `{self.key_command}`.")
        variable = (*self._about.key_variables, variable_name(self.name, "api_key"))[0]
        raise DispatchError(f"{self.name} has no API key. Run `{self.key_command}`, or set {variable}.")

    def run(
        self,
        argv: Sequence[str],
        *,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        unset: Sequence[str] = (),
        until: Callable[[str], bool] | None = None,
    ) -> Reply:
        """Run a command outside the sandbox, in an empty folder and with no credentials but those in `env`.

        `unset` holds patterns of inherited variables to drop.
        With `until`, stdin stays open until it is true of stdout so far, for servers that exit at its end.
        """
        inherited = without_credentials(self.env)
        environment = {name: value for name, value in inherited.items() if not matches_any(name, unset)}
        environment.update(env or {})
        try:
            return run_probe(argv, stdin, environment, self._deadline, until)
        except OSError as error:
            raise Unreachable(f"{Path(argv[0]).name}: {error.strerror or 'no answer in time'}") from None

    def first_start(
        self, argv: Sequence[str], *, env: Callable[[Path], Mapping[str, str]], keep: Sequence[str]
    ) -> dict[str, Path]:
        """Return entries for `Launch.seeds`: the files that the CLI sets up when it first starts.

        `argv` must call no model. It runs as in `run`, once a day for each version of the program.
        `env` gives the variables that send the CLI's files to a new folder, and `keep` holds globs below that folder.
        """

        def start(folder: Path) -> bool:
            try:
                return self.run(argv, env=env(folder)).exit_code == 0
            except Unreachable:
                return False

        return first_start_files(self.name, argv, keep, start)

    def keychain_item(self, service: str, account: str) -> str | None:
        """A password in the macOS Keychain. None if there is no such item, and on other systems."""
        if sys.platform == "darwin":
            reply = self.run(["security", "find-generic-password", "-s", service, "-a", account, "-w"])
            if reply.exit_code == 0:
                return reply.stdout.strip()
        return None

    def get_json(self, url: str, headers: Mapping[str, str] | None = None) -> HttpReply:
        """A GET request. Redirects are not followed, so a key goes only to the host that was named."""
        import httpx

        try:
            reply = httpx.get(url, headers=headers, timeout=max(0.1, self._deadline - time.monotonic()))
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Unreachable(f"no answer from the provider ({type(error).__name__})") from None
        try:
            return HttpReply(reply.status_code, reply.json())
        except ValueError:
            return HttpReply(reply.status_code, None)


def _absolute(path: str) -> str:
    """An absolute path keeps its spelling, after which a CLI may name its keyring entry."""
    return path if os.path.isabs(path) else os.path.abspath(path)
