"""A run with no verify uses the detected command, which must not fail honest work."""

import pytest

TESTS = """import unittest, calc
class Calc(unittest.TestCase):
    def test_add(self): self.assertEqual(calc.add(1, 2), 3)
    def test_half(self): self.assertEqual(calc.half(4), 2)
    def test_database(self): open("/no/such/database")
"""
PROJECT = {
    "calc.py": "def add(a, b):\n    return a + b\n\ndef half(a):\n    return a / 3\n",
    "test_calc.py": TESTS,
    ".gitignore": "__pycache__\n",
}


@pytest.mark.parametrize(
    ("script", "outcome"),
    [
        ("sed -i 's,/ 3,/ 2,' calc.py", "passed"),
        ("echo words > README", "unproven"),
        ("sed -i 's,a + b,a - b,' calc.py", "verify_failed"),
        ("echo 'import nothing_there' >> calc.py", "verify_failed"),
        ("sed -i /test_add/d test_calc.py", "suspect"),
    ],
)
def test_on_a_red_base_only_what_passed_before_must_pass(machine, script, outcome):
    machine.commit(PROJECT)
    record = machine.run(script)
    assert (record["outcome"], record["detected_verify"]) == (outcome, ["python3 -m unittest"])


def test_a_command_that_cannot_run_fails_nothing_and_costs_no_repair(machine):
    machine.commit({"Makefile": "test:\n\tno-such-program\n"})
    done = machine.dispatch("run", "sh", "touch b", "--retries", "1")
    assert (done.returncode, done.stdout.startswith("done (not verified)"), "1 turn " in done.stdout) == (0, True, True)
    assert "will verify with `make test`" in done.stderr
    assert (done.stderr + done.stdout).count("Verify is `make test`, as detected") == 1
    assert machine.run("touch b", "--verify", "make test")["outcome"] == "verify_failed"
    assert machine.run("touch b", "--expect", "change")["outcome"] == "verify_failed"


def test_it_is_detected_in_the_part_in_use_and_only_for_a_sandboxed_workspace(machine):
    machine.write({"web/Makefile": "test:\n\ttest ! -e src/bad\n", "web/src/a": ""})
    part = machine.repo / "web/src"
    assert machine.run("touch bad", cwd=part)["outcome"] == "verify_failed"
    assert machine.json("verify", "last")["outcome"] == "verify_failed"
    assert machine.json("verify", cwd=part)["detected_verify"] == ["make test"]
    for options in (["--no-verify"], ["--sandbox", "none"], ["--read-only"], ["--in-place"]):
        assert machine.run("touch b; true", *options, cwd=part)["verify"]["status"] is None
    machine.write({".dispatch.toml": "verify = []"})
    assert machine.run("touch bad", cwd=part)["outcome"] == "done"
