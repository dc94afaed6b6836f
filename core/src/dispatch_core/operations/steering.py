"""Correcting a running session, stopping it, and taking it over."""

import sys

import msgspec

from dispatch_core.backends.registry import load_backend
from dispatch_core.operations.reading import current, wait
from dispatch_core.operations.resuming import resume
from dispatch_core.operations.starting import start
from dispatch_core.operations.task import Task, checked_prompt
from dispatch_core.sessions.mailbox import Mailbox
from dispatch_core.sessions.record import Error, Record
from dispatch_core.sessions.store import find_session
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import write_atomically

_AT_THE_TERMINAL = "Interactive session"


def tell(session_id: str, text: str) -> bool:
    """Leave a correction for the running worker, and say whether it gets it at once rather than as its next turn."""
    session, text = find_session(session_id), checked_prompt(text)
    record = current(session)
    if record.backend == "none":
        raise DispatchError(f"Session {record.id} has no worker to tell. `dispatch kill {record.id}` stops it.")
    if record.state == "attached":
        raise DispatchError(f"Session {record.id} is open in a terminal. Type the correction there.")
    if record.state == "finished" or not Mailbox(session).post(text):
        raise DispatchError(f'Its worker has finished. Send a follow-up instead: dispatch resume {record.id} "TEXT"')
    return record.state == "running" and load_backend(record.backend).about.takes_corrections


def kill(session_id: str, *, kind: str = "user", message: str = "Stopped by the user.") -> Record:
    """Stop the worker and all that it started. Returns once they are gone and the work is saved."""
    session = find_session(session_id)
    if current(session).state != "finished":
        write_atomically(session.stop_request, msgspec.json.encode(Error(kind, message)))
    return wait(session.id)


def attach(target: str | Task) -> Record:
    """Open the CLI on this terminal, on a session's conversation or for a new task. Follow it with `wait`."""
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise DispatchError("Attaching needs a terminal. From a script, use `dispatch resume`.")
    if isinstance(target, Task):
        return start(msgspec.structs.replace(target, prompt=target.prompt or _AT_THE_TERMINAL), interactive=True)
    record = current(find_session(target))
    if not load_backend(record.backend).about.interactive:
        raise DispatchError(f"{record.backend} has no interactive mode. Use `dispatch resume`.")
    if record.state == "attached":
        raise DispatchError(f"Session {record.id} is open in another terminal. Leave it there first.")
    kill(record.id, message="Taken over at a terminal.")
    return resume(record.id, _AT_THE_TERMINAL, interactive=True)
