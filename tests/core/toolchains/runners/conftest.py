import itertools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from dispatch_core.evidence import recording
from dispatch_core.toolchain import reports
from dispatch_core.toolchain.registry import installed

VENDOR = Path(__file__).parents[3] / "vendor" / "node_modules"


class Recorded:
    def __init__(self, found, exit_code, output):
        self.reports, self.exit_code, self.output = found, exit_code, output
        self.runners = [report.runner for report in found]
        self.tests = {test.name: test for report in found for test in report.tests}
        self.statuses = {name: test.status for name, test in self.tests.items()}
        self.lacking = {name for name, test in self.tests.items() if test.lacks_name}
        self.groups = {name for name, test in self.tests.items() if test.is_group}
        self.coverage = recording.coverage(found)


class Project:
    """A folder of files, in which commands run with and without recording."""

    def __init__(self, scratch, shared):
        self.root = scratch / "a project"
        self.root.mkdir()
        self._folders = (scratch / f"run {number}" for number in itertools.count())
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:{VENDOR / '.bin'}:{os.environ['PATH']}",
            "HOME": str(scratch),
            "LANG": "C.UTF-8",
            "NO_COLOR": "1",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "GOCACHE": str(shared / "go-cache"),
            "npm_config_update_notifier": "false",
        }

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(textwrap.dedent(text).lstrip("\n"))

    def link_vendor_packages(self):
        (self.root / "node_modules").mkdir()
        for name in ("vitest", "jest"):
            (self.root / "node_modules" / name).symlink_to(VENDOR / name)

    def reach_registries(self):
        """For tests that install packages, with this machine's settings for its package managers."""
        self.env = {**os.environ, **self.env, "HOME": os.environ["HOME"]}

    def by_hand(self, command):
        return Recorded([], *self._start(command, self.env, self.root))

    def record(self, command, files=None, tests=None, measure=(), directory=".", usual_seconds=0):
        folder = next(self._folders)
        folder.mkdir()
        only = None if files is None and tests is None else reports.Selection(files or [], tests or [])
        run = reports.TestRun(
            command=command,
            root=self.root,
            directory=self.root / directory,
            env=self.env,
            folder=folder,
            only=only,
            measure=list(measure),
            usual_seconds=usual_seconds,
        )
        exit_code, output = self._start(command, recording.prepare(installed(), run), run.directory)
        log = folder.with_name(f"{folder.name}.log")
        log.write_text(output)
        print(output)
        return Recorded(recording.read(installed(), run, log), exit_code, output)

    def _start(self, command, env, directory):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        done = subprocess.run(["bash", "-o", "pipefail", "-c", command], env=env, cwd=directory, text=True, **pipes)
        return done.returncode, done.stdout


@pytest.fixture
def project(tmp_path, tmp_path_factory):
    return Project(tmp_path, tmp_path_factory.getbasetemp())
