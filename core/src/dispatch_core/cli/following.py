"""Following a run from the foreground. Ctrl-C stops the worker; if this process dies, the run goes on."""

import shutil
import sys
from contextlib import suppress
from typing import NoReturn

import click

from dispatch_core.cli.printing import say, usage_text
from dispatch_core.cli.verdict import print_verdict
from dispatch_core.operations import reading
from dispatch_core.sessions.record import Record
from dispatch_core.support.errors import StillRunning
from dispatch_core.support.text import clip, duration

_ERASE_LINE = "\r\x1b[K"


def follow(record: Record, *, progress: bool = False, quiet: bool = False) -> Record:
    """Announce a session that has just started, and return its verdict."""
    try:
        if not quiet:
            say(f"session {record.id}", err=True)
        if not quiet and (progress or sys.stderr.isatty()):
            show_progress(record.id, from_turn=record.turns)
        return reading.wait(record.id)
    except KeyboardInterrupt:
        from dispatch_core.operations import steering  # slow to import, and every command loads this module

        if not quiet:
            say("\nStopping the worker and saving its work.", err=True)
        return steering.kill(record.id)


def finish(record: Record, *, background: bool, as_json: bool, progress: bool, quiet: bool) -> NoReturn:
    """The end of every command that starts a turn."""
    if background:
        if not (quiet or sys.stdout.isatty()):
            say(f"session {record.id}", err=True)
        if as_json:
            print_verdict(record, as_json)
        else:
            say(record.id)
        sys.exit(0)
    record = follow(record, progress=progress, quiet=quiet)
    print_verdict(record, as_json)
    sys.exit(record.exit_code)


def show_progress(session_id: str, from_turn: int = 1) -> None:
    """Print each step to stderr until the session finishes. A terminal also gets a line that ticks."""
    on_terminal = sys.stderr.isatty()
    path = reading.session_folder(session_id) / "progress.log"
    offset = path.read_bytes().find(f"\nturn {from_turn}\n".encode()) + 1 if from_turn > 1 and path.exists() else 0
    if from_turn > 1 and not offset and path.exists():
        offset = path.stat().st_size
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


def _status(record: Record) -> str:
    parts = (duration(record.seconds), usage_text(record.usage), record.step or record.state)
    return click.style(clip(" · ".join(filter(None, parts)), shutil.get_terminal_size().columns - 2), dim=True)
