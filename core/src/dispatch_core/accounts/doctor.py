"""Whether this machine can run workers."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from msgspec import Struct

from dispatch_core.accounts.config import config_problems
from dispatch_core.accounts.logins import Login, logins
from dispatch_core.accounts.probing import SECONDS, gather, ignore
from dispatch_core.accounts.storage import check_history, check_state
from dispatch_core.backends.registry import load_backend
from dispatch_core.backends.workers import resolve_worker
from dispatch_core.operations.reading import wait
from dispatch_core.operations.starting import start
from dispatch_core.operations.task import Task
from dispatch_core.sandbox.enforcers import choose_enforcer, not_held
from dispatch_core.settings.keys import stored_names
from dispatch_core.settings.load import load_settings
from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError
from dispatch_core.workspaces.git import Git

_LIVE_PROMPT = "Reply with the one word OK. Use no tools."
_LIVE_SECONDS = 90


class Check(Struct):
    name: str
    ok: bool
    detail: str


class LiveCheck(Check):
    session: str | None = None
    seconds: float | None = None


class Diagnosis(Struct):
    ok: bool
    checks: list[Check]
    backends: list[Login]
    live: list[LiveCheck] = []


def doctor(
    names: Sequence[str] = (),
    seconds: float = SECONDS,
    each: Callable[[Check | Login], object] = ignore,
    *,
    live: bool = False,
) -> Diagnosis:
    """Check this machine, and the named workers or else every backend. `each` gets every result as it comes.

    `ok` needs every named worker to be usable or, with none named, one backend usable and none broken.
    """
    checks = [
        _check("git", _git),
        _check("sandbox", _sandbox),
        _check("config", _config),
        _check("keys", _keys),
        _check("state", check_state),
        _check("history", check_history),
    ]
    for check in checks:
        each(check)
    try:
        load_settings()
    except (DispatchError, OSError):
        return Diagnosis(False, checks, [])
    found = logins(names, seconds, each, versions=True)
    usable = [login.backend for login in found if login.usable and (names or _has_a_provider(login.backend))]
    answers = _live_checks(usable, each) if live else []
    enough = len(usable) == len(found) if names else bool(usable) and all(login.state != "broken" for login in found)
    return Diagnosis(enough and all(check.ok for check in (*checks, *answers)), checks, found, answers)


def _has_a_provider(name: str) -> bool:
    """Say whether the backend has a model or a login. One with neither is a script, and cannot take any prompt."""
    backend = load_backend(resolve_worker(name, load_settings()).backend)
    return backend.about.takes_model or backend.implements("auth_probe")


def _check(name: str, examine: Callable[[], str]) -> Check:
    try:
        return Check(name, True, examine())
    except DispatchError as error:
        return Check(name, False, str(error))
    except OSError as error:
        return Check(name, False, f"{error}. Put that right and try again.")


def _git() -> str:
    version = Git(Path("/"))("version").removeprefix("git version ")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < (2, 38):
        raise DispatchError(f"{version} is too old. Install git 2.38 or later.")
    return version


def _sandbox() -> str:
    enforcer = choose_enforcer()
    gaps = [f"{row} ({what_stays_open})" for row, what_stays_open in not_held(enforcer).items()]
    return f"{enforcer}; not held: {', '.join(gaps)}" if gaps else enforcer


def _config() -> str:
    if problems := config_problems():
        raise DispatchError(" ".join(problems))
    load_settings(Path.cwd())
    return str(places.config_file()) if places.config_file().exists() else "no file, so the defaults apply"


def _keys() -> str:
    return f"{len(stored_names())} stored"


def _live_checks(names: Sequence[str], each: Callable[[LiveCheck], object]) -> list[LiveCheck]:
    """Send each worker one tiny prompt, read-only, from an empty folder. This spends tokens."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory(prefix="dispatch-doctor-") as folder:

        def job(name: str) -> Callable[[], LiveCheck]:
            task = Task(name, _LIVE_PROMPT, cwd=folder, in_place=True, read_only=True, max_runtime=_LIVE_SECONDS)
            try:
                return partial(_answer, name, start(task).id)
            except DispatchError as error:
                return partial(LiveCheck, name, False, str(error))

        return gather([job(name) for name in names], each)


def _answer(name: str, session: str) -> LiveCheck:
    record = wait(session)
    if record.outcome == "done" and record.answer:
        return LiveCheck(name, True, record.answer, session, record.seconds)
    detail = f"{record.error.kind}: {record.error.message}" if record.error else "it gave no answer"
    return LiveCheck(name, False, detail, session, record.seconds)
