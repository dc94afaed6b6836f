"""Running `gh`."""

import os
import re
import subprocess
from typing import TypeVar

import msgspec
from msgspec import Struct

from dispatch_core import api, command

T = TypeVar("T")

_OLDEST = (2, 50)
_INSTALL = "Install version 2.50 or later of GitHub's CLI, from https://cli.github.com."
_TIMEOUT = 300
# These would colour the JSON, or point a command at another repository.
_UNWANTED = ("GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_REPO", "GH_DEBUG", "DEBUG")
_QUIET = {"GH_PROMPT_DISABLED": "1", "GH_NO_UPDATE_NOTIFIER": "1", "NO_COLOR": "1"}


class GhError(api.DispatchError):
    """GitHub refused a request, or could not be reached."""

    exit_code = 1

    def __init__(self, what: str, said: str) -> None:
        super().__init__(f"gh could not {what}: {command.one_line(said, 500)}")
        self.said = said


class Project(Struct, frozen=True):
    """A repository on GitHub."""

    host: str
    owner: str
    name: str

    @property
    def path(self) -> str:
        return f"{self.owner}/{self.name}"

    def __str__(self) -> str:
        return f"{self.host}/{self.path}"

    def is_same(self, other: "Project") -> bool:
        return str(self).lower() == str(other).lower()


def require_login(host: str) -> None:
    """Refuse unless a recent `gh` is signed in to the host. This sends nothing to it."""
    version = re.search(r"(\d+)\.(\d+)\.\d+", gh("say its version", "--version"))
    if version and (int(version[1]), int(version[2])) < _OLDEST:
        raise api.DispatchError(f"gh {version[0]} is too old. {_INSTALL}")
    try:
        gh("find a login", "auth", "token", "--hostname", host)
    except GhError:
        raise api.DispatchError(
            f"gh is not signed in to {host}. If that is a GitHub server, run `gh auth login --hostname {host}`."
        ) from None


def gh(what: str, *arguments: str, stdin: str = "") -> str:
    """Return what `gh` prints. `what` completes the error "gh could not ..."."""
    env = {name: value for name, value in os.environ.items() if name not in _UNWANTED} | _QUIET
    data = stdin.encode(errors="replace")
    try:
        # Away from the checkout, so that it acts only on what the arguments name.
        done = subprocess.run(["gh", *arguments], input=data, capture_output=True, env=env, cwd="/", timeout=_TIMEOUT)
    except FileNotFoundError:
        raise api.DispatchError(f"gh was not found. {_INSTALL}") from None
    except subprocess.TimeoutExpired:
        raise GhError(what, f"There was no answer within {command.duration(_TIMEOUT)}.") from None
    if done.returncode:
        raise GhError(what, done.stderr.decode(errors="replace") or f"exit {done.returncode}")
    return done.stdout.decode(errors="replace")


def gh_json(what: str, shape: type[T], *arguments: str, stdin: str = "") -> T:
    try:
        return msgspec.json.decode(gh(what, *arguments, stdin=stdin), type=shape)
    except msgspec.DecodeError as error:
        raise GhError(what, f"Its answer was not understood ({error}).") from None


def rest(project: Project, path: str) -> tuple[str, ...]:
    """Return the arguments that call one of the project's REST endpoints."""
    return ("api", "--hostname", project.host, f"repos/{project.path}/{path}")
