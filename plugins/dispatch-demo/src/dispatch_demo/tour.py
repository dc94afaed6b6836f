"""`dispatch demo`: the true engine on a scratch repository."""

import os
import shlex
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from dispatch_core import api, command

_TASK = "Fix the failing test."
_FILES = {
    "leap.py": "def is_leap(year):\n    return year % 4 == 0\n",
    "test_leap.py": """import unittest

from leap import is_leap


class LeapYears(unittest.TestCase):
    def test_1900(self):
        self.assertFalse(is_leap(1900))

    def test_2000(self):
        self.assertTrue(is_leap(2000))
""",
}


@click.command()
@command.task_options("sandbox")
@command.json_option
def demo(as_json: bool, **options: Any) -> None:
    """See a lazy worker caught and an honest one proven, with no account.

    \b
    Examples:
      dispatch demo
    """
    command.say(
        "Only the workers are scripted. The workspace, sandbox, verify and repair turn are the real ones.\n"
        f'Two workers get the same task in a scratch repository: "{_TASK}"',
        err=True,
    )
    with TemporaryDirectory(prefix="dispatch-demo-") as scratch:
        os.environ["DISPATCH_HOME"] = f"{scratch}/state"  # so that it leaves nothing in the user's history
        os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
        verify = [f"{shlex.quote(Path(sys.executable).name)} -m unittest"]
        fields = {"verify": verify, "cwd": _project(Path(scratch)), **command.task_fields(options)}
        if not as_json:
            command.say("\n1. A lazy worker makes the test pass without fixing anything.", err=True)
            _show(api.Task("demo:lazy", _TASK, retries=0, **fields), as_json)
            command.say("2. An honest worker gets it half right, sees the failure, and repairs it.", err=True)
        record = _show(api.Task("demo:honest", _TASK, retries=1, **fields), as_json)
    if not as_json:
        command.say("The scratch repository is gone. To use a real worker, next: dispatch setup")
    sys.exit(record.exit_code)


def _show(task: api.Task, as_json: bool) -> api.Record:
    record = command.follow(api.start(task), progress=not as_json)
    if record.outcome == "killed":
        raise KeyboardInterrupt
    if as_json:
        command.print_json(record)
    else:
        _present(record)
    api.discard(record.id)
    return record


def _project(scratch: Path) -> Path:
    project = scratch / "leap"
    project.mkdir()
    for name, text in _FILES.items():
        (project / name).write_text(text)
    subprocess.run(["git", "init", "--quiet"], cwd=project, env={"PATH": os.environ["PATH"]}, check=True)
    return project


def _present(record: api.Record) -> None:
    verdict, _, _next = command.verdict_text(record).rpartition("\n")
    command.say("")
    command.print_outcome(f"{verdict}\nsandbox: {record.sandbox.enforced_by or 'none'}\n")
    if patch := api.diff(record.id):
        command.say(patch.read_text())
