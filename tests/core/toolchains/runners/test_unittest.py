import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

CALC = """
    def add(a, b):
        return a + b

    def never():
        return 0
"""
EVERY_OUTCOME = """
    import unittest, calc

    class Calc(unittest.TestCase):
        def test_passes(self): self.assertEqual(calc.add(1, 2), 3)
        def test_fails(self): self.assertEqual(calc.add(1, 2), 4)
        def test_new_function(self): calc.mul(1, 2)
        def test_skips(self): self.skipTest("needs samples.json")

        @unittest.expectedFailure
        def test_expected(self): self.fail()

        def test_subtests(self):
            for number in (1, 2):
                with self.subTest(number):
                    self.assertEqual(number, 2)

        def test_nested(self):
            unittest.TextTestRunner(stream=open("/dev/null", "w")).run(unittest.FunctionTestCase(self.fail))

    class Unready(unittest.TestCase):
        @classmethod
        def setUpClass(cls): calc.connect()
        def test_never(self): pass

    if __name__ == "__main__":
        unittest.main(warnings="ignore")
"""
STATUSES = {
    "test_calc.Calc.test_passes": "passed",
    "test_calc.Calc.test_fails": "failed",
    "test_calc.Calc.test_new_function": "failed",
    "test_calc.Calc.test_skips": "skipped",
    "test_calc.Calc.test_expected": "skipped",
    "test_calc.Calc.test_subtests": "failed",
    "test_calc.Calc.test_nested": "passed",
}


def pythons():
    """The interpreter of these tests, and each that pyenv has."""
    found = ["python"]
    if shutil.which("pyenv"):
        root = subprocess.run(["pyenv", "root"], capture_output=True, text=True).stdout.strip()
        found += sorted(map(str, Path(root).glob("versions/3.*/bin/python")))
    return [pytest.param(path, id=path.split(os.sep)[-3:][0]) for path in found]


@pytest.mark.parametrize("python", pythons())
def test_every_outcome_is_reported_with_coverage_on_each_python(project, python):
    project.write({"calc.py": CALC, "test_calc.py": EVERY_OUTCOME, "test_broken.py": "from calc import mul"})
    command = f"{python} -W ignore -m unittest -v"
    plain, ran = project.by_hand(command), project.record(command, measure=["calc.py"])
    groups = {"test_broken": "failed", "setUpClass (test_calc.Unready)": "failed"}
    assert ran.statuses == STATUSES | groups
    assert ran.groups == set(groups)
    assert ran.lacking == {*groups, "test_calc.Calc.test_new_function"}
    assert ran.tests["test_calc.Calc.test_skips"].message == "needs samples.json"
    assert (ran.tests["test_broken"].file, ran.tests["test_calc.Calc.test_fails"].line) == ("test_broken.py", 5)
    assert (ran.coverage["calc.py"].executed, ran.coverage["calc.py"].missed) == ({1, 2, 4}, {5})
    assert ran.exit_code == plain.exit_code
    assert re.sub(r" in \d\S+", "", ran.output) == re.sub(r" in \d\S+", "", plain.output)


def test_a_script_has_the_same_names_and_what_it_imported_first_is_not_called_missed(project):
    project.write({"calc.py": CALC, "test_calc.py": EVERY_OUTCOME})
    ran = project.record("python test_calc.py Calc", measure=["calc.py"])
    assert ran.statuses == STATUSES
    assert (ran.coverage["calc.py"].executed, ran.coverage["calc.py"].missed) == ({2}, set())


@pytest.mark.parametrize("arguments", ["-f", "-f test_broken test_calc"])
def test_a_selection_runs_only_what_is_chosen(project, arguments):
    project.write({"calc.py": CALC, "test_calc.py": EVERY_OUTCOME})
    earlier = project.record("python -m unittest")
    project.write({"test_broken.py": "import calc; calc.mul", "test_other.py": "open('imported', 'w')"})
    chosen = [earlier.tests[f"test_calc.Calc.test_{name}"] for name in ("fails", "passes")]
    ran = project.record(f"python -m unittest {arguments}", files=["test_broken.py"], tests=chosen)
    assert ran.statuses == {"test_broken": "failed", **{test.name: test.status for test in chosen}}
    assert ran.lacking == {"test_broken"}
    assert not (project.root / "imported").exists()


def test_lines_are_never_called_missed_once_another_tracer_has_taken_over(project):
    tracing = """
        import sys, unittest, calc

        class Traced(unittest.TestCase):
            def test_it(self):
                sys.settrace(lambda *arguments: None)
                calc.never()
                sys.settrace(None)
    """
    project.write({"calc.py": CALC, "test_calc.py": tracing})
    assert 5 not in project.record("python -m unittest", measure=["calc.py"]).coverage["calc.py"].missed


def test_a_run_of_no_test_gives_an_empty_report(project):
    assert [(report.runner, report.tests) for report in project.record("python -m unittest").reports] == [
        ("unittest", [])
    ]
