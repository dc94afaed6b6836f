"""An agent, as the user's config describes it."""

import os
import re
import shlex
import shutil
from pathlib import Path

from msgspec import Struct

from dispatch_core.plugin import AccessToken, DispatchError, Host, Key, convert

OPTIONS = {
    "command": 'The command that starts the agent, such as "gemini --acp".',
    "env": "Variables to give it. Here and in the command, {model}, {base_url} and {state} are filled in.",
    "key_variable": "The variable in which it expects its API key.",
    "pass_env": "Further variables of yours to give it, although they look like credentials.",
    "logins": "Files in your home that hold its login. It gets copies, without their refresh tokens.",
    "refresh_command": "A command that makes it refresh its login. It runs outside the sandbox after a refusal.",
    "share": "Other files and folders in your home that it should see, read-only, in its own.",
    "hosts": "The hosts that it needs. Without this, its network stays open.",
    "project_settings": "Globs of a repository's settings for it, if its name does not lead to them.",
    "auth_method": "The id of one of its ways to sign in, if it wants to be told.",
}
_PLACEHOLDER = re.compile(r"\{(model|base_url|state)\}")
_SETTINGS = (
    "NAME.{json,jsonc}",
    ".NAME.{json,jsonc,toml,yaml,yml}",
    ".NAME/*.{json,jsonc,toml,yaml,yml}",
    ".NAME/{.env,agent,agents,extensions,hooks,plugin,plugins,policies,tool,tools}",
)

Values = dict[str, str | None]


class Agent(Struct):
    command: str | list[str] = ""
    env: dict[str, str] = {}
    key_variable: str | None = None
    pass_env: str | list[str] = []
    logins: str | list[str] = []
    refresh_command: str = ""
    share: str | list[str] = []
    hosts: list[str] | None = None
    project_settings: list[str] | None = None
    auth_method: str | None = None

    @classmethod
    def of(cls, host: Host) -> "Agent":
        return convert(host.settings.options, cls, "The settings of this acp worker")

    def words(self) -> list[str]:
        try:
            words = shlex.split(self.command) if isinstance(self.command, str) else self.command
        except ValueError as error:
            raise DispatchError(f"The acp command {self.command!r} cannot be read: {error}. Correct it.") from None
        if not words:
            from dispatch_core import api  # every run loads this backend, and only this message needs the whole API

            raise DispatchError(
                f"acp needs to be told which agent to start. In {api.config_file()}, add [workers.NAME] with "
                'backend = "acp" and a line such as command = "gemini --acp", then run NAME.'
            )
        return words

    def mentions(self, placeholder: str) -> bool:
        return any(placeholder in _PLACEHOLDER.findall(text) for text in (*self.words(), *self.env.values()))

    def settings_globs(self) -> list[str]:
        """Where a repository may keep settings for it. Agents name those after themselves, as `.qwen/settings.json`."""
        if self.project_settings is not None:
            return self.project_settings
        # `npx @google/gemini-cli` and `claude-code-acp` have the name first in the last part of a word.
        starts = (re.match(r"[a-z]+", word.rpartition("/")[2].lower()) for word in self.words())
        names = dict.fromkeys(start[0] for start in starts if start)
        return [".env", ".mcp.json", *(glob.replace("NAME", name) for name in names for glob in _SETTINGS)]

    def argv(self, host: Host, values: Values) -> list[str]:
        program, *arguments = self.words()
        found = host.executable if host.settings.executable else shutil.which(os.path.expanduser(program))
        if not found:
            raise DispatchError(f"The agent {program!r} was not found. Install it, or give its full path in `command`.")
        for argument in arguments:
            if missing := _lacking(argument, values):
                raise DispatchError(f"The agent's command has {{{missing}}}, but no {missing} is set. Set one.")
        return [os.path.abspath(found), *(_fill(argument, values) for argument in arguments)]

    def variables(self, values: Values) -> dict[str, str]:
        """`env`, without the entries that need a value which is not set."""
        return {name: _fill(text, values) for name, text in self.env.items() if not _lacking(text, values)}

    def credentials(self, host: Host) -> dict[str, str]:
        found = {name: host.env[name] for name in _listed(self.pass_env) if name in host.env}
        if self.key_variable and (key := self.key(host)):
            found[self.key_variable] = key.value
        return found

    def key(self, host: Host) -> Key | None:
        """A key that dispatch has in a variable comes first, then the agent's own variable, then a stored key."""
        if not self.key_variable:
            return None
        if host.key and host.key.source in host.env:
            return host.key
        value = host.env.get(self.key_variable)
        return Key(value, self.key_variable) if value else host.key

    def token(self, host: Host) -> AccessToken | None:
        """The login files as they stand, since nothing says which part of them is the token."""
        files = [path for path in below_home(self.logins, host.home).values() if path.is_file()]
        if not files:
            return None
        with host.login_lock(files[0].parent):
            value = "".join(path.read_text(errors="replace") for path in files)
        return AccessToken(
            value=value, folder=files[0].parent, refresh=lambda: host.run(["/bin/sh", "-c", self.refresh_command])
        )


def below_home(names: str | list[str], home: Path) -> dict[str, Path]:
    """Each path by its place in the home folder."""
    paths = [Path(os.path.normpath(home / name.removeprefix("~/"))) for name in _listed(names)]
    for path in paths:
        if home not in path.parents:
            raise DispatchError(
                f"`logins` and `share` take paths inside your home folder, and {path} is not. Remove it."
            )
    return {str(path.relative_to(home)): path for path in paths}


def _listed(value: str | list[str]) -> list[str]:
    return [value] if isinstance(value, str) else value


def _lacking(text: str, values: Values) -> str | None:
    return next((name for name in _PLACEHOLDER.findall(text) if not values[name]), None)


def _fill(text: str, values: Values) -> str:
    return _PLACEHOLDER.sub(lambda found: values[found[1]] or "", text)
