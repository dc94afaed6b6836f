"""While a slow verify runs, the comparisons are made in a second workspace, whose oddities decide nothing."""

import shlex
from pathlib import Path

from harness.machine import eventually

PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
CALC = "def add(a, b):\n    return a + b\n"
MUL = CALC + "\n\ndef mul(a, b):\n    return a * b\n"
# It makes the base slow enough, and holds verify on the change back until it is told to go on.
SLOW = """\
import os, time, calc

def test_slow():
    time.sleep(0 if hasattr(calc, "mul") else 2)
    while hasattr(calc, "mul") and not os.path.exists("go"):
        time.sleep(0.02)
"""
IN_FIRST_WORKSPACE = "'/base/' not in __file__"


def verdict_with_verify_held_back(machine, old_test, new_test, until):
    """Return the record of a session whose verify ends only once the second workspace has written the log `until`."""
    machine.commit({"calc.py": CALC, "test_slow.py": SLOW, "test_calc.py": f"import calc\n\n{old_test}\n"})
    tests = f"import calc\n\n{new_test}\n"
    script = f"printf %s {shlex.quote(MUL)} > calc.py; printf %s {shlex.quote(tests)} > test_calc.py"
    record = machine.run(f"{script}; until rm go; do sleep 0.02; done 2> /dev/null", "--verify", PYTEST, "--background")
    logs, go = machine.state / "sessions" / record["id"], Path(record["workspace"], "go")
    second_workspace = machine.state / "work" / record["id"] / "base"
    for log in (logs / "early-base.log", logs / until):
        eventually(lambda log=log: log.exists() and not second_workspace.exists())
        go.touch()
    return machine.json("wait", record["id"])


def test_a_proof_is_found_while_verify_runs_and_a_broken_old_test_is_tried_again_in_the_first_workspace(machine):
    old = f"def test_add():\n    assert {IN_FIRST_WORKSPACE} or not hasattr(calc, 'mul')"
    new = "def test_add():\n    assert calc.add(2, 3) == 5\n\ndef test_mul():\n    assert calc.mul(2, 3) == 6"
    record = verdict_with_verify_held_back(machine, old, new, until="names-only.log")
    evidence, logs = record["evidence"], machine.state / "sessions" / record["id"]
    assert (record["outcome"], evidence["proof"], evidence["uncovered"]) == ("passed", ["test_calc.py::test_mul"], [])
    assert "1 failed" in (logs / "base-checks.log").read_text()
    assert (logs / "names-only.log").stat().st_mtime < (logs / "verify.log").stat().st_mtime


def test_a_test_that_fails_only_in_the_second_workspace_is_no_proof(machine):
    old = "def test_add():\n    assert calc.add(2, 3) == 5"
    new = f"{old}\n\ndef test_place():\n    assert calc.add(1, 1) == 2 and {IN_FIRST_WORKSPACE}"
    record = verdict_with_verify_held_back(machine, old, new, until="proof-again.log")
    assert (record["outcome"], record["evidence"]["proof"]) == ("unproven", [])
