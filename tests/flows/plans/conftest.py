import json
import subprocess

import pytest
import tomli_w

from harness.machine import DISPATCH, eventually


class Plans:
    """Writes plan.toml beside the repository and runs `dispatch plan` on it. Stand-in workers execute the prompts."""

    def __init__(self, machine):
        self.machine = machine
        self.file = machine.folder / "plan.toml"
        self.shared = machine.home / "shared"  # the one place outside its workspace that a worker may write
        self.shared.mkdir()
        self.started = []
        self.configure()

    def configure(self, toml=""):
        self.machine.configure(f'allow_write = ["{self.shared}"]\n{toml}')

    def write(self, tasks, defaults=None, **tables):
        """A task is its table, or just its prompt."""
        tasks = {name: {"prompt": task} if isinstance(task, str) else task for name, task in tasks.items()}
        self.file.write_text(
            tomli_w.dumps({"defaults": {"worker": "sh", **(defaults or {})}, "tasks": tasks, **tables})
        )

    def command(self, name, *arguments):
        return self.machine.dispatch("plan", name, self.file, *arguments)

    def json(self, name, *arguments):
        return self.machine.json("plan", name, self.file, *arguments)

    def run(self, *arguments):
        return self.json("run", *arguments)

    def start(self, *arguments, file=None):
        """A run in the foreground of a process group of its own."""
        argv = [DISPATCH, "plan", "run", file or self.file, "--json", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL, "text": True}
        process = subprocess.Popen(argv, cwd=self.machine.repo, env=self.machine.env, start_new_session=True, **pipes)
        self.started.append(process)
        return process

    def verdict_of(self, process):
        stdout, stderr = process.communicate()
        assert stdout, stderr
        return json.loads(stdout)

    def tasks(self, report=None):
        return {task["name"]: task for task in (report or self.json("status"))["tasks"]}

    def states(self, report=None):
        return {name: task["state"] for name, task in self.tasks(report).items()}

    def logged(self, name, script=None):
        """A script that notes its start, and by default then writes a file of its name."""
        return f"echo {name} >> {self.shared}/log\n{script or f'echo {name} > {name}.txt'}"

    def log(self):
        return (self.shared / "log").read_text().split() if (self.shared / "log").exists() else []

    def await_start(self, *names):
        eventually(lambda: set(names) <= set(self.log()))

    def gate(self, name="gate"):
        """A line of shell that waits for `open_gate`."""
        return f"until [ -e {self.shared}/{name} ]; do sleep 0.1; done\n"

    def open_gate(self, name="gate"):
        (self.shared / name).touch()

    def file_in(self, verdict, path):
        return self.machine.stored_file(verdict["commit"], path)

    def paths_in(self, verdict):
        return [file["path"] for file in verdict["files"]]


@pytest.fixture
def plans(machine):
    scratch = Plans(machine)
    yield scratch
    for process in scratch.started:
        process.kill()
        process.communicate()
