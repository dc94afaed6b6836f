import json
import shlex

import pytest
import tomli_w

from dispatch_core import api
from harness.machine import event


class Crew:
    """Named stand-in workers, each with a script of its own. The methods in capitals give pieces of script."""

    FIX = "echo fixed > a.txt\n"
    BOTCH = "echo botched > a.txt\n"
    CRASH = "echo broken >&2; exit 1\n"
    CHECK = ("--verify", "grep -q fixed a.txt")
    UNITTEST = "python -m unittest"
    PROJECT = {
        "calc.py": "def add(a, b):\n    return a + b\n",
        "test_calc.py": "import unittest\nimport calc\n\nclass Calc(unittest.TestCase):\n"
        "    def test_add(self):\n        assert calc.add(2, 3) == 5\n",
        ".gitignore": "__pycache__\n",
    }
    STUB = "printf 'def mul(a, b):\\n    raise NotImplementedError\\n' >> calc.py\n"

    def __init__(self, machine):
        self.machine = machine
        self.folder = machine.folder / "crew"
        self.config = {"allow_read": [str(self.folder)], "workers": {}, "flows": {}, "prices": {}}

    def hire(self, name, script, backend="sh", **settings):
        """A million tokens cost a dollar."""
        self.machine.write({name: script}, self.folder)
        entry = {"backend": backend, "script": str(self.folder / name), "model": name, **settings}
        self.config["workers"][name] = entry
        self.config["prices"][entry["model"]] = {"input": 1, "output": 1}
        self.set()

    def set(self, **flows):
        self.config["flows"] |= flows
        self.machine.configure(tomli_w.dumps(self.config))

    def open_gate(self):
        (self.folder / "gate").touch()

    def GATE(self):
        return f"until [ -e {self.folder}/gate ]; do sleep 0.05; done\n"

    def MUL(self, assertion):
        """Adds a working `mul` to the project, in place of any stub, and a test of it."""
        source = self.PROJECT["calc.py"] + "def mul(a, b):\n    return a * b\n"
        test = f"    def test_mul(self):\n        assert {assertion}\n"
        return f"printf %s {shlex.quote(source)} > calc.py; printf %s {shlex.quote(test)} >> test_calc.py\n"

    def SPEND(self, dollars):
        return event("usage", input_tokens=int(dollars * 1e6), output_tokens=0)

    def LIMIT(self, seconds=None):
        reset = f',"retry_at":"\'$(date -u -d "+{seconds} sec" +%FT%T.%6NZ)\'"' if seconds else ""
        return f"""echo '{{"type":"failure","kind":"limit","message":"limit reached"{reset}}}'; exit 1\n"""

    def REVIEW(self, verdict, *findings):
        listed = [{"file": "a.txt", "line": 1, "severity": level, "message": text} for level, text in findings]
        answer = {"verdict": verdict, "summary": f"I {verdict}.", "findings": listed}
        return f"echo {shlex.quote('Verdict: ' + json.dumps(answer))}\n"

    def told(self, session):
        """The prompt of the session's latest turn."""
        return (self.machine.state / "work" / session / "state/prompt").read_text()


@pytest.fixture
def task(inside):
    """Makes a task for the Python API, which passes once a.txt is fixed."""
    return lambda **fields: api.Task(None, **{"prompt": "mend a.txt", "verify": [Crew.CHECK[1]]} | fields)


@pytest.fixture
def crew(machine):
    yield Crew(machine)
    for flow in (machine.state / "extensions/flows/runs").glob("flow-*"):
        (flow / "stop").touch()  # a failed test must leave none waiting
