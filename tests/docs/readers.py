"""The projects and the scripted models behind the pages that show their output."""

from dispatch_scaffold.model import Say, Shell
from harness.machine import ROOT

from .manual import examples

RULE = "year % 4 == 0 and (year % 100 != 0 or year % 400 == 0)"
FIX = f"printf '%s\\n' 'def is_leap(year):' '    return {RULE}' > leap.py"
ADD_TEST = "printf '\\n    def test_1900(self):\\n        self.assertFalse(is_leap(1900))\\n' >> test_leap.py"
FIXED = "Centuries are now leap years only if they divide by 400."


def with_the_tutorials_project(machine, model):
    machine.repo = machine.folder / "leap"
    machine.repo.mkdir()
    machine.git("init", "-q", "-b", "main")
    for example in examples(ROOT / "docs/tutorial/first-pull-request.md"):
        if example.command.startswith("cat >"):
            machine.execute(["bash", "-c", example.command])
    machine.commit({})


def of_the_readme(machine, model):
    with_the_tutorials_project(machine, model)
    machine.env["DISPATCH_CODEX_MODEL"] = "gpt-5.5"
    model.script = [Shell(f"{FIX}; {ADD_TEST}"), Say(FIXED)]


def of_the_tutorial(machine, model):
    machine.repo = machine.folder
    machine.env["DISPATCH_CODEX_MODEL"] = "gpt-5.5"
    last_words = "Added a test for 1900.\n\n```commit\nFollow the Gregorian rule for centuries\n```"
    model.script = [Shell(FIX), Say(FIXED), Shell(ADD_TEST), Say(last_words)]


def with_a_branch(machine, model):
    with_the_tutorials_project(machine, model)
    machine.git("switch", "-qc", "centuries")
    machine.execute(["bash", "-c", f"{FIX}; {ADD_TEST}"])
    machine.commit({})


def with_a_monorepo(machine, model):
    """The tests at the top are red, so the page's commands succeed only if they keep to the package."""
    machine.commit({"packages/api/Makefile": "test:\n\ttrue\n"})
    machine.env["DISPATCH_WORKER"] = "codex"
