"""The daily job: what it runs, and how it last went."""

import os
import shlex
import sys
from datetime import UTC, datetime
from pathlib import Path

from msgspec import Struct

from dispatch_core import api
from dispatch_schedule.schedulers import Cron, Launchd

_CARRIED = ("PATH", "DISPATCH_HOME", "XDG_STATE_HOME", "XDG_CONFIG_HOME")


class Schedule(Struct):
    scheduler: str
    installed: bool
    last_run: datetime | None = None
    last_result: str | None = None


def _scheduler() -> Cron | Launchd:
    return Launchd() if sys.platform == "darwin" else Cron()


def install() -> None:
    """Schedule the job, with absolute paths and today's variables, as a scheduler's environment is bare."""
    variables = [f"{name}={os.environ[name]}" for name in _CARRIED if name in os.environ]
    argv = ["/usr/bin/env", *variables, sys.executable, "-P", "-m", "dispatch_core", "clean", "--remove"]
    log = api.extension_folder("schedule") / "clean.log"
    _scheduler().install(f"{shlex.join(argv)} > {shlex.quote(str(log))} 2>&1")


def uninstall() -> None:
    _scheduler().uninstall()


def status() -> Schedule:
    """Say whether the job is scheduled, and read its last run from the log that it names."""
    scheduler = _scheduler()
    job = scheduler.job()
    found = Schedule(scheduler.name, installed=job is not None)
    words = shlex.split(job or "")
    if ">" in words[:-1] and (log := Path(words[words.index(">") + 1])).is_file():
        found.last_run = datetime.fromtimestamp(log.stat().st_mtime, UTC)
        found.last_result = log.read_text(errors="replace").rstrip().rpartition("\n")[2] or None
    return found
