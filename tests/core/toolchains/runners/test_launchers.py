"""Runners behind the programs that start them, and several runners in one command."""

import sys

import pytest

from harness.machine import need

TEST = "import unittest, calc\nclass Calc(unittest.TestCase):\n    def test_adds(self): calc.add(1, 2)\n"
CALC = "def add(a, b):\n    return a + b\n"
PASSED = {"test_calc.Calc.test_adds": "passed"}


def test_a_makefile_may_set_pythonpath(project):
    need("make")
    project.write({"lib/calc.py": CALC, "test_calc.py": TEST, "Makefile": "test:\n\tPYTHONPATH=lib python -m unittest"})
    assert project.record("make test").statuses == PASSED


def test_a_python_that_ignores_the_environment_runs_unrecorded(project):
    project.write({"calc.py": CALC, "test_calc.py": TEST})
    ran = project.record("python -E -m pytest", measure=["calc.py"])
    assert (ran.exit_code, ran.reports) == (0, [])


def test_a_recorder_that_cannot_write_fails_no_test(project):
    project.write({"calc.py": CALC, "test_calc.py": TEST, "a.test.js": "require('node:test')('a', () => {});"})
    ran = project.record("rm -r ../run*/records && pytest && python -m unittest && node --test", measure=["calc.py"])
    assert (ran.exit_code, ran.reports) == (0, [])


def test_uv_run(project):
    need("uv", project.env["PATH"])
    project.write({"calc.py": CALC, "test_calc.py": TEST})
    assert project.record(f"uv run --offline --no-project -p {sys.executable} python -m unittest").statuses == PASSED


def test_chosen_tests_reach_each_runner_of_a_command(project):
    failing = "import unittest\nclass T(unittest.TestCase):\n    def test_it(self): self.fail()\n"
    project.write({"test_a.py": failing, "a.test.js": "require('node:test')('a', () => { throw 1; });"})
    command = "pytest && python -m unittest && node --test && echo reached"
    ran = project.record(command, files=["test_a.py", "a.test.js"])
    assert list(ran.statuses.values()) == ["failed"] * 3
    assert "reached" in ran.output


def test_a_runner_of_another_language_that_a_test_starts_is_not_counted(project):
    starting = "import subprocess\ndef test_outer(): subprocess.run(['node', '--test'], check=True)"
    project.write({"test_a.py": starting, "a.test.js": "require('node:test')('a', () => {});"})
    assert project.record("pytest").statuses == {"test_a.py::test_outer": "passed"}


@pytest.mark.online
def test_tox_with_an_installed_copy_two_environments_and_the_projects_own_coverage(project):
    project.reach_registries()
    del project.env["PYTEST_DISABLE_PLUGIN_AUTOLOAD"]
    project.write(
        {
            "pyproject.toml": '[project]\nname = "calc"\nversion = "1"\n',
            "src/calc.py": CALC,
            "tests/test_calc.py": TEST,
            "tox.ini": """
                [tox]
                env_list = plain, covered
                [testenv]
                deps = pytest-cov
                commands =
                    plain: pytest
                    covered: pytest --cov calc --cov-fail-under 100
            """,
        }
    )
    ran = project.record("uv tool run --with tox-uv tox", measure=["src/calc.py"])
    assert (ran.exit_code, ran.statuses) == (0, {"tests/test_calc.py::Calc::test_adds": "passed"})
    assert ran.coverage["src/calc.py"].executed == {1, 2}
