"""A job's logs as text: what verify printed, what setup printed, and what the worker did."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Literal

from dispatch_core.backends.events import Text, ToolFinished, ToolStarted
from dispatch_core.jobs.job import Job
from dispatch_core.operations import reading
from dispatch_core.sessions.transcript import SessionEvent, progress_line
from dispatch_core.support.errors import DispatchError, StillRunning
from dispatch_core.support.files import read_tail

Log = Literal["verify", "setup", "worker"]

_POLL = 0.1
_OVERLAP = 4096  # bytes that are read again, to notice that a log has begun anew


def log_text(job: Job, name: Log | None = None, *, follow: bool = False) -> Iterator[str]:
    """Yield a log in pieces, by default the one that says most about how the job stands.

    For a job of several sessions it is that of the result, or of the latest step. `follow` goes on until the job ends.
    """
    shown: set[str] = set()
    while True:
        is_over = not follow or job.record().state == "finished"
        for session_id in _sessions_to_show(job, shown):
            shown.add(session_id)
            yield from _session_log(session_id, name or _usual_log(session_id), follow)
        if is_over:
            return
        with suppress(StillRunning):
            job.wait(_POLL)


def _sessions_to_show(job: Job, shown: set[str]) -> list[str]:
    steps = [step.session for step in job.steps()]
    if shown:
        newest = max((steps.index(step) for step in shown if step in steps), default=-1)
        return steps[newest + 1 :]
    try:
        return [job.result()]
    except DispatchError:
        return steps[-1:]


def _usual_log(session_id: str) -> Log:
    record = reading.show(session_id)
    if record.error and record.error.kind == "setup":
        return "setup"
    if record.verify.status or record.verify.log or record.state == "verifying" or record.verifies:
        return "verify"
    return "worker"


def _session_log(session_id: str, name: Log, follow: bool) -> Iterator[str]:
    folder = reading.session_folder(session_id)
    if name == "worker" and (folder / "run.log").exists():  # a shell step, in a worker's place
        yield from _file_text(session_id, folder / "run.log", follow)
        return
    if name != "worker":
        yield from _file_text(session_id, folder / f"{name}.log", follow)
        return
    is_line_open = False
    for event in reading.watch(session_id) if follow else _events_so_far(session_id):
        if isinstance(event, Text) and event.delta:
            yield event.text
            is_line_open = not event.text.endswith("\n")
        elif text := _event_text(event):
            yield f"\n{text}\n" if is_line_open else f"{text}\n"
            is_line_open = False
    if is_line_open:
        yield "\n"
    if stderr := read_tail(folder / "stderr.log", 100_000):
        yield f"The worker's stderr ended with:\n{stderr}"


def _events_so_far(session_id: str) -> Iterator[SessionEvent]:
    offset = 0
    while True:
        events, reached = reading.read_events(session_id, offset)
        yield from events
        if reached == offset:
            return
        offset = reached


def _event_text(event: SessionEvent) -> str | None:
    """Describe an event as its progress line does, but with nothing cut short."""
    if isinstance(event, Text):
        return event.text.rstrip()
    if isinstance(event, ToolStarted | ToolFinished):
        heading = ": ".join(filter(None, (event.name, event.detail.strip())))
        output = event.output.rstrip() if isinstance(event, ToolFinished) else ""
        return "\n".join(filter(None, (heading, output)))
    return progress_line(event)


def _file_text(session_id: str, path: Path, follow: bool) -> Iterator[str]:
    """Yield a log's lines. When another run of the commands writes the file anew, begin at its start again."""
    offset, last_read = 0, b""
    while True:
        is_over = not follow or reading.show(session_id).state == "finished"
        with suppress(FileNotFoundError), path.open("rb") as file:
            file.seek(offset - len(last_read))
            if file.read(len(last_read)) != last_read:
                offset, last_read = file.seek(0), b""
            for line in file:
                if not (line.endswith(b"\n") or is_over):
                    break
                offset, last_read = offset + len(line), (last_read + line)[-_OVERLAP:]
                yield line.decode(errors="replace")
        if is_over:
            return
        with suppress(StillRunning):
            reading.wait(session_id, _POLL)
