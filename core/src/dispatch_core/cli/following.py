"""Following a job from the foreground. Ctrl-C stops it; if this process dies, it goes on."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import click

from dispatch_core.cli.job_text import print_job, progress_text
from dispatch_core.cli.printing import print_json, say, usage_text
from dispatch_core.cli.verdict import detected_commands, print_verdict
from dispatch_core.jobs.job import Job
from dispatch_core.jobs.kinds import find_job
from dispatch_core.jobs.session import SessionJob
from dispatch_core.operations import reading
from dispatch_core.sessions.record import Record
from dispatch_core.support.errors import StillRunning
from dispatch_core.support.text import clip, duration

_ERASE_LINE = "\r\x1b[K"


def follow(record: Record, *, progress: bool = False, quiet: bool = False) -> Record:
    """Announce a job that has just started, and return its record once it has ended."""
    job = find_job(record.id)
    is_session = isinstance(job, SessionJob)
    shows_progress = progress or sys.stderr.isatty()
    try:
        if quiet:
            return job.wait()
        if is_session:
            say(f"session {job.id}", err=True)
            if record.detected_verify:
                say(f"will verify with {detected_commands(record)}", err=True)
            if shows_progress:
                show_progress(job.id, from_turn=record.turns)
        else:
            _show_steps(job, with_events=shows_progress)
        return job.wait()
    except KeyboardInterrupt:
        if not quiet:
            whom = "the worker and saving its" if is_session else "the workers and saving their"
            say(f"\nStopping {whom} work.", err=True)
        return job.kill()


def finish(record: Record, *, background: bool, as_json: bool, progress: bool, quiet: bool) -> NoReturn:
    """End a command that has started a job: print its id, or follow it and exit with its code."""
    job = find_job(record.id)
    is_session = isinstance(job, SessionJob)
    if background:
        if is_session and not (quiet or sys.stdout.isatty()):
            say(f"session {job.id}", err=True)
        if as_json:
            print_json(record if is_session else job.summary())
        else:
            say(job.id)
        sys.exit(0)
    record = follow(record, progress=progress, quiet=quiet)
    if record.offered_note and record.succeeded and sys.stderr.isatty() and not (quiet or as_json):
        say(f"It needed a repair. A note for later tasks: {record.offered_note}", err=True)
        say(f"To keep the note: dispatch remember --from {job.id}", err=True)
    if is_session:
        print_verdict(record, as_json)  # as it ended, though another may have resumed it since
    else:
        print_job(job, as_json)
    sys.exit(record.exit_code)


def _show_steps(job: Job, with_events: bool) -> None:
    say(f"{job.id.partition('-')[0]} {job.id}", err=True)
    for item in job.watch(with_events):
        if line := progress_text(item):
            say(line, err=True)


def show_progress(session_id: str, from_turn: int = 1) -> None:
    """Print each step to stderr until the session finishes. A terminal also gets a line that ticks."""
    on_terminal = sys.stderr.isatty()
    path = reading.session_folder(session_id) / "progress.log"
    offset = _start_of_turn(path, from_turn)
    try:
        while True:
            record = reading.show(session_id)
            lines = b""
            with suppress(FileNotFoundError), path.open("rb") as file:
                file.seek(offset)
                lines = b"".join(line for line in file if line.endswith(b"\n"))
            offset += len(lines)
            steps = "".join(f"  {line}\n" for line in lines.decode(errors="replace").splitlines())
            click.echo(f"{_ERASE_LINE}{steps}{_status(record)}" if on_terminal else steps, nl=False, err=True)
            if record.state == "finished":
                return
            with suppress(StillRunning):
                reading.wait(session_id, timeout=0.1)
    finally:
        if on_terminal:
            click.echo(_ERASE_LINE, nl=False, err=True)


def _start_of_turn(progress_log: Path, turn: int) -> int:
    """Return where a turn's lines begin. That is the log's end while the turn has written none."""
    if turn <= 1 or not progress_log.exists():
        return 0
    log = progress_log.read_bytes()
    heading = log.find(f"\nturn {turn}\n".encode())
    return len(log) if heading < 0 else heading + 1


def _status(record: Record) -> str:
    parts = (duration(record.seconds), usage_text(record.usage), record.step or record.state)
    return click.style(clip(" · ".join(filter(None, parts)), shutil.get_terminal_size().columns - 2), dim=True)
