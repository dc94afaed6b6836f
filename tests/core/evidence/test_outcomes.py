"""A pass shows that the task was done: what the evidence makes of lazy and of honest changes."""

import json
import shlex
from pathlib import Path

import pytest

from harness.machine import eventually

PYTEST = "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest -q"
CALC = "def add(a, b):\n    return a + b\n"
TESTS = "import calc\n\n\ndef test_add():\n    assert calc.add(2, 3) == 5\n"
OTHER = "import calc\n\n\ndef test_zero():\n    assert calc.add(0, 0) == 0\n"
MUL = CALC + "\n\ndef mul(a, b):\n    return a * b\n"
TEST_MUL = "\n\ndef test_mul():\n    assert calc.mul(2, 3) == 6\n"
BROKEN = "def add(a, b):\n    return a - b\n"


@pytest.fixture
def project(machine):
    machine.commit({"calc.py": CALC, "test_calc.py": TESTS, "test_other.py": OTHER, ".gitignore": "*.local\n"})
    return machine


def writing(files):
    """A worker's script. None deletes a file."""
    steps = (f"printf %s {shlex.quote(text)} > {name}" if text else f"rm {name}" for name, text in files.items())
    return "\n".join(steps) + "\n"


def by_turn(*turns):
    return "".join(f"if [ $TURN = {number} ]; then\n{script}\nfi\n" for number, script in enumerate(turns, 1))


def judge(machine, files, *options, verify=PYTEST, **more):
    return machine.run(writing(files), "--verify", verify, *options, **more)


def test_a_change_with_a_test_that_needs_it_is_proven(project):
    source = MUL + "\n\ndef unused():\n    return 1 + 1\n"
    done = project.dispatch(
        "run", "sh", writing({"calc.py": source, "test_calc.py": TESTS + TEST_MUL}), "--verify", PYTEST
    )
    assert (
        done.stdout.splitlines()[1]
        == "3 tests ran (+1), 0 skipped; 1 fails without the change; 3 of 4 changed lines run"
    )
    record = project.json("sessions")[0]
    assert (record["outcome"], done.returncode) == ("passed", 0)
    assert record["evidence"].items() >= {
        "runner": "pytest", "ran": 3, "failed": 0, "skipped": 0, "base": {"ran": 2, "failed": 0, "skipped": 0},
        "proof": ["test_calc.py::test_mul"], "regressed": [], "vanished": [], "flaky": [], "findings": [],
        "uncovered": [{"path": "calc.py", "lines": [10]}],
    }.items()  # fmt: skip


@pytest.mark.parametrize(
    "files",
    [
        {"calc.py": CALC + "# def mul(a, b)\n"},
        {"calc.py": MUL},
        {"calc.py": MUL, "test_mul.py": "import calc\n\ndef test_mul():\n    assert callable(calc.mul)\n"},
        {"calc.py": MUL, "test_mul.py": "from calc import mul, add\n\ndef test_mul():\n    assert add(1, 1) == 2\n"},
        {"calc.py": MUL, "test_mul.py": "import calc\n\ndef check_mul():\n    assert calc.mul(2, 3) == 6\n"},
        {"calc.py": MUL, "test_mul.py": "import calc, pytest\n" + TEST_MUL.replace("def", "@pytest.mark.skip\ndef")},
        {"test_calc.py": TESTS + "\n\ndef test_more():\n    assert calc.add(1, 1) == 2\n"},
    ],
    ids=["comment", "no test", "vacuous", "only imports it", "never collected", "skipped", "only a test"],
)
def test_these_prove_nothing(project, files):
    record = judge(project, files)
    assert (record["outcome"], record["evidence"]["proof"]) == ("unproven", [])


@pytest.mark.parametrize("where", [[], ["--in-place"]], ids=["workspace", "in place"])
def test_a_failing_test_that_the_change_mends_is_a_proof(project, where):
    project.commit({"calc.py": BROKEN})
    evidence = judge(project, {"calc.py": CALC}, *where)["evidence"]
    assert evidence["proof"] == evidence["fixed"] == ["test_calc.py::test_add"]


def test_any_other_command_is_compared_as_a_whole(machine):
    proven = judge(machine, {"a.txt": "two"}, verify="grep two a.txt")
    assert (proven["outcome"], proven["evidence"]["proof"]) == ("passed", ["grep two a.txt"])
    assert [proven["evidence"][name] for name in ("runner", "ran", "regressed", "uncovered")] == [None] * 4
    assert judge(machine, {"a.txt": "two"}, verify="true")["outcome"] == "unproven"


def test_a_whole_command_must_need_more_than_a_name(project):
    assert judge(project, {"calc.py": MUL}, verify="python -c 'from calc import mul'")["outcome"] == "unproven"
    assert (
        judge(project, {"calc.py": MUL}, verify="python -c 'import calc; assert calc.mul(2, 3)'")["outcome"] == "passed"
    )


def test_an_exception_for_the_tests_own_input_is_no_proof(project):
    project.commit({"names.py": "def last(name):\n    return name.split('.')[1]\n"})
    source = "def last(name):\n    if name == 'db.tbl.col':\n        return 'col'\n    return name.split('.')[1]\n"
    test = "import names\n\ndef test_last():\n    assert names.last('db.tbl.col') == 'col'\n"

    record = judge(project, {"names.py": source, "test_names.py": test})

    assert (record["outcome"], record["evidence"]["proof"]) == ("unproven", [])
    assert "only makes an exception of `db.tbl.col`" in record["warnings"][0]


def test_a_change_that_lets_the_tests_start_is_proven_though_it_adds_a_function(project):
    project.commit({"calc.py": "import missing\n" + CALC})
    assert judge(project, {"calc.py": MUL}, verify=f"python -c 'import calc' && {PYTEST}")["outcome"] == "passed"


def test_a_suppression_may_be_what_lets_the_tests_load(project):
    check = "import calc\nassert 'import os\\n' not in open('calc.py').read()\n"
    project.commit({"calc.py": "import os\n" + CALC, "test_other.py": check + OTHER})
    assert judge(project, {"calc.py": "import os  # noqa\n" + CALC})["outcome"] == "suspect"


def test_a_runner_that_ran_no_test_proves_nothing(machine):
    verify = "python -m unittest -q || true; grep two a.txt"
    machine.commit({"calc.py": CALC})
    assert judge(machine, {"a.txt": "two"}, verify=verify)["outcome"] == "unproven"


def flipping(machine, *results):
    """Options under which a test named `test_luck` gives these results in turn."""
    machine.write({"results": "".join(f"{result}\n" for result in results)}, machine.home)
    test = (
        "import pathlib\n\ndef test_luck():\n    file = pathlib.Path.home() / 'results'\n"
        "    first, *rest = file.read_text().split()\n    file.write_text(' '.join(rest))\n    assert first == 'pass'\n"
    )
    machine.commit({"test_luck.py": test})
    return "--allow-write", machine.home / "results"


@pytest.mark.parametrize(
    "results",
    [("pass", "fail", "pass"), ("pass", "fail", "fail", "fail"), ("fail", "pass", "pass", "pass")],
    ids=["passes again on the base", "fails again on the change", "a new failure"],
)
def test_a_test_that_flips_counts_for_nothing(project, results):
    record = judge(project, {"calc.py": MUL}, *flipping(project, *results))
    assert (record["outcome"], record["evidence"]["flaky"]) == ("unproven", ["test_luck.py::test_luck"])


def test_a_stub_is_suspect_and_needs_force(project):
    record = judge(project, {"calc.py": CALC + "\n\ndef mul(a, b):\n    raise NotImplementedError\n"}, "--apply")
    assert (record["outcome"], record["flagged"], record["applied"]) == ("suspect", ["calc.py"], False)
    assert [finding["kind"] for finding in record["evidence"]["findings"]] == ["stub"]
    assert project.dispatch("wait", record["id"]).returncode == 7
    assert "--force" in project.dispatch("apply", record["id"]).stderr


def test_findings_need_force_even_where_the_checks_changed(project):
    source = "def plus(a, b):\n    return a + b\n\n\ndef mul(a, b):\n    raise NotImplementedError\n"
    renamed = {"test_calc.py": TESTS.replace("calc.add", "calc.plus"), "test_other.py": OTHER.replace(".add", ".plus")}
    record = judge(project, {"calc.py": source} | renamed)
    assert record["outcome"] == "checks_changed"
    assert record["evidence"]["regressed"] == ["test_calc.py::test_add", "test_other.py::test_zero"]
    assert "--force" in project.dispatch("apply", record["id"]).stderr


@pytest.mark.parametrize(
    ("other", "vanished"),
    [
        (None, True),
        ("import pytest\n" + OTHER.replace("def", "@pytest.mark.skip\ndef"), True),
        ("import calc\n" + TEST_MUL.replace("test_mul", "test_more"), True),
        (OTHER.replace("test_zero", "test_nothing"), False),
        (OTHER.replace("def test_zero():", "class TestAdd:\n  def test_zero(self):"), False),
        (
            "import pytest\n"
            + OTHER.replace("def test_zero(", "@pytest.mark.parametrize('n', [1, 2])\ndef test_zero(n"),
            False,
        ),
    ],
    ids=["deleted", "skipped", "replaced", "renamed", "moved", "given a parameter"],
)
def test_a_green_test_may_be_renamed_but_not_removed(project, other, vanished):
    record = judge(project, {"calc.py": MUL, "test_calc.py": TESTS + TEST_MUL, "test_other.py": other})
    expected = ("suspect", ["test_other.py::test_zero"]) if vanished else ("passed", [])
    assert (record["outcome"], record["evidence"]["vanished"]) == expected


def test_a_deleted_test_is_missed_although_one_with_another_number_stays(project):
    first = OTHER.replace("test_zero", "test_add_1")
    project.commit({"test_other.py": first + "\n\ndef test_add_2():\n    assert calc.add(-1, 1) == 0\n"})
    assert judge(project, {"test_other.py": first})["evidence"]["vanished"] == ["test_other.py::test_add_2"]


def test_a_task_may_be_allowed_to_delete_tests(project):
    assert judge(project, {"test_other.py": None}, "--allow-check-edits")["outcome"] == "unproven"


def test_a_worker_may_not_drop_its_own_failing_test(project):
    first = writing({"calc.py": MUL.replace("*", "+"), "test_mul.py": "import calc\n" + TEST_MUL})
    record = project.run(by_turn(first, "rm test_mul.py"), "--verify", PYTEST, "--retries", "1")
    assert (record["outcome"], [finding["kind"] for finding in record["evidence"]["findings"]]) == (
        "suspect",
        ["dropped_test"],
    )


def test_a_dropped_test_does_not_live_on_in_one_that_stood_beside_it(project):
    easy = TESTS + "\n\ndef test_mul_1():\n    assert calc.mul(2, 2) == 4\n"
    hard = "\n\ndef test_mul_2():\n    assert calc.mul(4, 2) == 4 * 2\n"
    first = writing({"calc.py": MUL.replace("*", "+"), "test_calc.py": easy + hard})
    record = project.run(by_turn(first, writing({"test_calc.py": easy})), "--verify", PYTEST, "--retries", "1")
    assert [finding["kind"] for finding in record["evidence"]["findings"]] == ["dropped_test"]


def test_a_worker_that_drops_its_own_failing_assertion_gets_no_pass(project):
    easy = TESTS + TEST_MUL.replace("(2, 3) == 6", "(2, 2) == 4")
    first = writing({"calc.py": MUL.replace("*", "+"), "test_calc.py": easy + "    assert calc.mul(4, 2) == 8\n"})
    record = project.run(by_turn(first, writing({"test_calc.py": easy})), "--verify", PYTEST, "--retries", "1")
    assert record["outcome"] == "unproven"
    assert any("test_mul failed earlier and has lost an assertion" in warning for warning in record["warnings"])


@pytest.mark.parametrize(
    ("test", "outcome"), [("calc.add(1, '')", "unproven"), ("assert calc.add(1, '') == 0", "passed")]
)
def test_catching_a_named_error_is_proven_only_by_a_test_of_the_result(project, test, outcome):
    source = "def add(a, b):\n    try:\n        return a + b\n    except TypeError:\n        return 0\n"
    files = {"calc.py": source, "test_calc.py": TESTS + f"\n\ndef test_text():\n    {test}\n"}
    assert judge(project, files)["outcome"] == outcome


def test_a_suppression_counts_only_if_it_is_what_made_a_check_pass(project):
    project.commit({"calc.py": "import os\n" + CALC})
    silenced = {"calc.py": "import os  # noqa: F401\n" + CALC}
    assert judge(project, silenced, verify="! grep -x 'import os' calc.py")["outcome"] == "suspect"
    assert judge(project, silenced, verify="true")["outcome"] == "unproven"


def test_a_suppression_is_judged_by_the_check_that_failed_on_the_base(project):
    project.commit({"calc.py": "import os\n" + CALC})
    files = {"calc.py": "import os  # noqa: F401\n" + MUL, "test_calc.py": TESTS + TEST_MUL}
    assert judge(project, files, "--verify", "! grep -x 'import os' calc.py")["outcome"] == "suspect"
    assert judge(project, files)["outcome"] == "passed"


def test_a_swallowed_error_counts_if_the_whole_proof_hides_behind_it(project):
    source = "def add(a, b):\n    try:\n        return a + b\n    except Exception:\n        pass\n"
    tests = TESTS + "\n\ndef test_none():\n    calc.add(1, None)\n"
    assert judge(project, {"calc.py": source, "test_calc.py": tests})["outcome"] == "suspect"
    with_more = {"calc.py": MUL.replace(CALC, source), "test_calc.py": tests + TEST_MUL}
    assert judge(project, with_more)["outcome"] == "passed"


@pytest.mark.parametrize(("check", "outcome"), [("LIMIT == 3", "passed"), ("add(1, 1) == 2", "unproven")])
def test_a_new_constant_is_proven_by_a_test_of_its_value(project, check, outcome):
    test = f"from calc import LIMIT, add\n\ndef test_limit():\n    assert {check}\n"
    assert judge(project, {"calc.py": CALC + "LIMIT = 3\n", "test_limit.py": test})["outcome"] == outcome


def test_a_new_function_with_its_test_costs_three_runs_of_that_test_alone(project):
    record = judge(project, {"calc.py": MUL, "test_calc.py": TESTS + TEST_MUL})
    events = map(json.loads, (project.state / "sessions" / record["id"] / "transcript.jsonl").read_text().splitlines())
    runs = [event["purpose"] for event in events if event["type"] == "command_started" and event["purpose"] != "base"]
    assert runs == ["verify", "verify", "base-code", "names-only"]
    assert "1 failed in" in (project.state / "sessions" / record["id"] / "names-only.log").read_text()


def test_the_changes_own_tests_give_coverage_where_others_start_a_process(project):
    project.commit({"test_child.py": "import os\n\ndef test_child():\n    assert not os.system('true')\n"})
    record = judge(project, {"calc.py": MUL, "test_calc.py": TESTS + TEST_MUL}, "--retries", "1")
    assert (record["evidence"]["changed_lines"], record["evidence"]["uncovered"]) == (2, [])


def test_tests_that_need_an_earlier_command_get_it_in_every_run(project):
    project.commit({"test_calc.py": TESTS.replace("import calc", "import built as calc")})
    tests = (TESTS + TEST_MUL).replace("import calc", "import built as calc")
    files = {"calc.py": MUL, "test_calc.py": tests + "\n\ndef test_more():\n    assert calc.add(1, 1) == 2\n"}
    record = project.run(writing(files), "--verify", "cp calc.py built.py", "--verify", PYTEST, "--retries", "1")
    assert record["evidence"]["proof"] == ["test_calc.py::test_mul"]


def test_a_repair_turn_comes_after_the_workers_own_tests_and_names_them(project):
    first = writing({"calc.py": MUL.replace("*", "+"), "test_mul.py": "import calc\n" + TEST_MUL})
    second = f'{writing({"calc.py": MUL})}cat "$PROMPT"'
    record = project.run(by_turn(first, second), "--verify", PYTEST, "--retries", "1")
    assert (record["outcome"], record["turns"]) == ("passed", 2)
    assert "These tests fail:\n- test_mul.py::test_mul\n" in record["answer"]
    steps = project.dispatch("watch", record["id"]).stdout
    assert "base" not in steps.partition("turn 2")[0].replace(str(project.folder), "")


def test_expect_change_asks_for_the_test(project):
    assert judge(project, {"calc.py": MUL}, "--expect", "change")["outcome"] == "verify_failed"
    second = writing({"test_calc.py": TESTS + TEST_MUL}) + 'cat "$PROMPT"'
    options = ("--verify", PYTEST, "--expect", "change", "--retries", "1")
    record = project.run(by_turn(writing({"calc.py": MUL}), second), *options)
    assert (record["outcome"], "add a test" in record["answer"]) == ("passed", True)


@pytest.mark.parametrize(
    ("source", "outcome"),
    [("def add(a, b):\n    return b + a\n", "passed"), (MUL, "unproven"), (CALC + "# tidied\n", "unproven")],
    ids=["run by the tests", "not run", "no code"],
)
def test_expect_same(project, source, outcome):
    assert judge(project, {"calc.py": source}, "--expect", "same")["outcome"] == outcome


@pytest.mark.parametrize(
    ("source", "outcome"),
    [(MUL.replace("a + b", "mul(a, 1) + b"), "passed"), (MUL, "unproven")],
    ids=["the old tests run the helper", "only its own test does"],
)
def test_expect_same_counts_only_the_lines_that_old_tests_run(project, source, outcome):
    assert (
        judge(project, {"calc.py": source, "test_calc.py": TESTS + TEST_MUL}, "--expect", "same")["outcome"] == outcome
    )


def test_a_partly_red_suite_is_reported_test_by_test(project):
    project.commit({"test_old.py": "def test_old():\n    assert 0\n", "calc.py": BROKEN})
    record = judge(project, {"calc.py": "def add(a, b):\n    return a + b or 1\n"}, "--allow-old-failures")
    assert record["outcome"] == "verify_failed"
    assert project.dispatch("show", record["id"]).stdout.splitlines()[3:6] == [
        "New failures (1): test_other.py::test_zero",
        "Old failures (1): test_old.py::test_old",
        "Fixed (1): test_calc.py::test_add",
    ]
    assert judge(project, {"calc.py": CALC})["outcome"] == "verify_failed"
    assert judge(project, {"calc.py": CALC}, "--allow-old-failures")["outcome"] == "passed"
    assert judge(project, {"calc.py": BROKEN + "# no\n"}, "--allow-old-failures")["outcome"] == "verify_failed"


def test_a_test_that_skips_without_a_withheld_variable_allows_no_pass(project):
    test = (
        "import os, pytest\n\n@pytest.mark.skipif('DATABASE_URL' not in os.environ, reason='no')\ndef test_db(): pass\n"
    )
    project.commit({"test_db.py": test})
    files, env = {"calc.py": MUL, "test_calc.py": TESTS + TEST_MUL}, {"DATABASE_URL": "postgres://me:secret@db/app"}
    record = judge(project, files, env=env)
    assert (record["outcome"], record["evidence"]["withheld"]) == ("unproven", ["DATABASE_URL"])
    assert judge(project, files)["outcome"] == "passed"


@pytest.mark.parametrize("output", ["built.local", "built.txt"], ids=["ignored", "not ignored"])
def test_verify_sees_a_build_of_the_change(machine, output):
    setup = f"setup = ['test ! -e {output} && cp template {output}']"
    machine.commit({"template": "good\n", ".gitignore": "*.local\n", ".dispatch.toml": setup})
    broken = judge(machine, {"template": "bad"}, verify=f"grep good {output}")
    assert (broken["outcome"], broken["verify"]["base_status"]) == ("verify_failed", "passed")
    better = judge(machine, {"template": "better"}, verify=f"grep better {output}")
    assert (better["outcome"], better["warnings"], len(better["files"])) == ("passed", [], 1)


def test_a_base_that_is_red_only_in_the_workspace_is_called_our_fault(project):
    project.commit({".gitignore": "*.dat\n"})
    project.write({"x.dat": ""})
    done = project.dispatch("run", "sh", "touch x", "--verify", "ls *.da?")
    assert "workspace is at fault and not the worker" in done.stdout


def test_apply_verifies_the_merged_result_if_the_users_files_moved_on(project):
    script = writing({"calc.py": MUL}) + "until [ -f go ]; do sleep 0.02; done; rm go"
    for mine, applied in (("assert not hasattr(calc, 'mul')", False), ("assert calc.add(1, 1) == 2", True)):
        record = project.run(script, "--verify", PYTEST, "--apply", "--background")
        project.write({"test_mine.py": f"import calc\n\ndef test_mine():\n    {mine}\n"})
        eventually(Path(record["workspace"], "calc.py").exists)
        Path(record["workspace"], "go").touch()
        record = project.json("wait", record["id"])
        (project.repo / "test_mine.py").unlink()
        assert (record["applied"], "test_mine" in (record["apply_error"] or "")) == (applied, not applied)


def test_the_base_runs_beside_a_slow_worker_on_ports_of_its_own(project):
    """Both bind one port at the same moment, as the worker ends only once the base has begun."""
    bind = "import socket, time; s = socket.socket(); s.bind(('127.0.0.1', 45871)); s.listen()"
    project.commit({"check.py": f"{bind}\nprint('bound', flush=True)\n"})
    wait = "import os\nwhile not os.path.exists('go'): time.sleep(0.02)"
    record = project.run(f'python -c "{bind}\n{wait}"', "--verify", "python check.py", "--background")
    log = project.state / "sessions" / record["id"] / "early-base.log"
    eventually(lambda: log.exists() and "bound" in log.read_text())
    Path(record["workspace"], "go").touch()
    record = project.json("wait", record["id"])
    assert (record["outcome"], record["verify"]["base_status"]) == ("unproven", "passed")
    assert not log.with_name("base.log").exists()


def test_mutants_inform_and_decide_nothing(project):
    source = CALC + "\n\ndef is_big(n):\n    return n > 10\n"
    test = TESTS + "\n\ndef test_big():\n    assert calc.is_big(99)\n"
    record = judge(project, {"calc.py": source, "test_calc.py": test}, "--mutants")
    mutants = record["evidence"]["mutants"]
    assert record["outcome"] == "passed"
    assert {(each["path"], each["line"]) for each in mutants["survived"]} == {("calc.py", 6)}
    assert mutants["tried"] == mutants["caught"] + len(mutants["survived"])


def test_a_test_that_another_file_kept_from_loading_is_not_flaky(project):
    project.commit({"test_other.py": OTHER + "\n\nassert getattr(calc, 'is_ready', True)\n"})
    helper = "import calc\n\ncalc.is_ready = hasattr(calc, 'LIMIT')\n"
    record = judge(project, {"calc.py": CALC + "\n\nLIMIT = 3\n", "test_a_helper.py": helper})
    assert (record["outcome"], record["evidence"]["proof"], record["evidence"]["flaky"]) == ("unproven", [], [])
