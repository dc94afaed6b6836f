import re
import sys

import pytest

from harness.machine import need

CALC = """
    def add(a, b):
        return a + b

    def never():
        return 0
"""
EVERY_OUTCOME = """
    import os, pytest, calc

    def test_passes(): assert calc.add(1, 2) == 3
    def test_fails(): assert calc.add(1, 2) == 4
    def test_new_function(): calc.mul(1, 2)
    def test_new_parameter(): calc.add(1, 2, carry=1)
    def test_wrong_value(): None.real
    def test_skips(): pytest.skip("needs DATABASE_URL")

    @pytest.mark.xfail(reason="known")
    def test_expected(): assert False

    @pytest.mark.parametrize("path", [__file__])
    def test_path(path): pass

    @pytest.fixture
    def breaks_after():
        yield
        raise OSError

    def test_teardown(breaks_after): pass

    def test_subtests(subtests):
        for number in (1, 2):
            with subtests.test(number=number):
                assert number == 2

    def test_skipped_subtest(subtests):
        with subtests.test():
            pytest.skip("one part")
"""
TWO_TESTS = "import calc\ndef test_a(): assert calc.add(1, 1) == 2\ndef test_b(): pass\n"


@pytest.mark.parametrize("options", ["", "-p xdist -n 2"])
def test_every_outcome_is_reported_with_coverage(project, options):
    project.write({"calc.py": CALC, "test_calc.py": EVERY_OUTCOME, "doc.py": '"""\n>>> 1\n1\n"""'})
    ran = project.record(f"pytest --doctest-modules {options}", measure=["calc.py"])
    assert {name.partition("::")[2]: status for name, status in ran.statuses.items()} == {
        "doc": "passed",
        "test_passes": "passed",
        "test_fails": "failed",
        "test_new_function": "failed",
        "test_new_parameter": "failed",
        "test_wrong_value": "failed",
        "test_skips": "skipped",
        "test_expected": "skipped",
        "test_path[test_calc.py]": "passed",
        "test_teardown": "failed",
        "test_subtests": "failed",
        "test_skipped_subtest": "passed",
    }
    assert ran.lacking == {"test_calc.py::test_new_function", "test_calc.py::test_new_parameter"}
    assert ran.tests["test_calc.py::test_skips"].message == "needs DATABASE_URL"
    failure = ran.tests["test_calc.py::test_fails"]
    assert (failure.file, failure.line) == ("test_calc.py", 4)
    assert failure.message.startswith("assert 3 == 4")
    assert ran.coverage["calc.py"].executed == {1, 2, 4}
    assert ran.coverage["calc.py"].missed | ran.coverage["calc.py"].unknown == {5}


def test_the_output_and_the_exit_code_stay_as_they_are(project):
    project.write({"calc.py": CALC, "test_calc.py": EVERY_OUTCOME})
    plain, recorded = project.by_hand("pytest --tb=short"), project.record("pytest --tb=short", measure=["calc.py"])
    assert recorded.exit_code == plain.exit_code == 1
    assert re.sub(r".* in \d.*|0x\w+", "", recorded.output) == re.sub(r".* in \d.*|0x\w+", "", plain.output)
    assert recorded.coverage["calc.py"].missed == {5}


def test_the_tests_see_nothing_of_the_recorder_and_their_own_runners_are_not_counted(project):
    project.env["PYTHONPATH"] = "lib"
    inspecting = """
        import os, sys
        pytest_plugins = "pytester"

        def test_clean():
            assert os.environ["PYTHONPATH"] == "lib" and sys.own_sitecustomize
            assert not [text for text in [*os.environ.values(), *sys.path] if "run 0" in text]
            assert sys.gettrace() is None and "dispatch" not in repr(sys.meta_path)

        def test_nested(pytester):
            pytester.makepyfile("def test_inner(): assert False")
            pytester.runpytest_inprocess().assert_outcomes(failed=1)
            pytester.runpytest_subprocess().assert_outcomes(failed=1)
    """
    own = "import sys; sys.own_sitecustomize = True"
    project.write({"calc.py": CALC, "test_it.py": inspecting, "lib/sitecustomize.py": own})
    ran = project.record("pytest", measure=["calc.py"])
    assert ran.statuses == {"test_it.py::test_clean": "passed", "test_it.py::test_nested": "passed"}
    assert not ran.coverage["calc.py"].missed, "a child process may have run these lines"
    assert ran.coverage["calc.py"].unknown == {1, 2, 4, 5}


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="measuring is cheap there")
def test_a_long_suite_is_not_traced_and_so_misses_no_line(project):
    project.write({"calc.py": CALC, "test_it.py": "import calc\n\ndef test_it(): pass\n"})
    lines = project.record("pytest", measure=["calc.py"], usual_seconds=60).coverage["calc.py"]
    assert (lines.executed, lines.missed, lines.unknown) == (set(), set(), {1, 2, 4, 5})


def test_a_selection_loads_and_runs_only_what_is_chosen(project):
    project.write({"calc.py": CALC, "tests/test_old.py": TWO_TESTS})
    earlier = project.record("python -m pytest")
    project.write(
        {
            "tests/test_broken.py": "from calc import mul",
            "tests/test_new.py": "def test_x(): assert False\ndef test_y(): pass",
            "tests/test_other.py": "open('imported', 'w')",
            "elsewhere/test_never_collected.py": "def test_z(): pass",
        }
    )
    files = ["tests/test_broken.py", "tests/test_new.py", "elsewhere/test_never_collected.py"]
    chosen = [earlier.tests["tests/test_old.py::test_b"]]
    ran = project.record("python -m pytest -x -p xdist -n 2 tests", files=files, tests=chosen)
    assert ran.statuses == {
        "tests/test_broken.py": "failed",
        "tests/test_new.py::test_x": "failed",
        "tests/test_new.py::test_y": "passed",
        "tests/test_old.py::test_b": "passed",
    }
    assert ran.groups == ran.lacking == {"tests/test_broken.py"}
    assert not (project.root / "imported").exists()


def test_a_runner_that_ran_no_test_differs_from_no_runner(project):
    assert [(report.runner, report.tests) for report in project.record("pytest").reports] == [("pytest", [])]
    assert project.record("python -c 'import pytest, unittest'; pytest --help").reports == []


def test_a_broken_conftest_and_a_dying_process_are_failures(project):
    project.write({"test_it.py": "import os\ndef test_a(): pass\ndef test_b(): os._exit(0)"})
    assert project.record("pytest").statuses == {"test_it.py::test_a": "passed", "test_it.py::test_b": "failed"}
    project.write({"conftest.py": "import missing_module"})
    ran = project.record("pytest")
    assert ran.groups == ran.lacking == {"conftest.py"}


def test_names_start_from_the_root_behind_make_and_a_report_file_is_not_counted_again(project):
    need("make")
    project.write({"part/calc.py": CALC, "part/test_it.py": TWO_TESTS, "part/pytest.ini": ""})
    project.write({"Makefile": "test:\n\tcd part && pytest --junitxml=report.xml\n"})
    ran = project.record("make test")
    assert ran.runners == ["pytest"]
    assert ran.statuses == {"part/test_it.py::test_a": "passed", "part/test_it.py::test_b": "passed"}
