"""A small project whose history has two fair tasks, and one commit of each unfit kind."""

import shutil
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_flows import api as flows
from dispatch_flows.bench import mining, results
from dispatch_flows.bench.commits import parse_log
from harness.machine import eventually

VERIFY = "python -m unittest -q"
ADD = "def add(a, b):\n    return a + b\n"
MUL = "def mul(a, b=2):\n    return a * b  # SOLUTION\n"
HALF = "def half(a):\n    return a / 2  # SOLUTION\n"


def suite_of(*assertions):
    methods = "".join(
        f"    def test_{number}(self):\n        assert {text}\n" for number, text in enumerate(assertions)
    )
    return f"import unittest\nimport calc\n\nclass Calc(unittest.TestCase):\n{methods}"


def commit(machine, message, files):
    machine.write(files)
    machine.git("add", "-A")
    machine.git("commit", "-qm", message)


@pytest.fixture
def project(inside, crew):
    old = "calc.add(2, 3) == 5"
    commit(inside, "Start", {"calc.py": ADD, ".gitignore": "__pycache__\n.venv\n"})
    commit(inside, "Test the sum", {"test_calc.py": suite_of(old)})
    message = "Add multiplication\n\nSigned-off-by: A <a@example.com>"
    commit(inside, message, {"calc.py": ADD + MUL, "test_calc.py": suite_of(old, "calc.mul(3) == 6")})
    return inside


def mine(**options):
    return flows.mine(api.Task(None, "", [VERIFY]), **options)


def test_mining_keeps_the_fair_commits_says_why_not_the_others_and_remembers(project, monkeypatch):
    def change(message, code, test):
        commit(project, message, {"calc.py": ADD + MUL + code, "test_calc.py": suite_of("calc.add", "calc.mul", test)})

    change("Import a large table", "x = 1\n" * 600, "calc.x")
    commit(project, "Drop the table again", {"calc.py": ADD + MUL})
    change("Use a package that is gone", "import gone_by_now\n", "calc.add")
    commit(project, "Drop that package", {"calc.py": ADD + MUL})
    change("Test what already worked", "# a comment\n", "calc.add(0, 0) == 0")
    change("wip", "# another\n", "calc.add(0, 1) == 1")
    # The sessions share a cache, so this passes every other time.
    flips = "import os\ndef flip():\n    p = os.environ['PIP_CACHE_DIR']\n    return os.rmdir(p) if os.path.isdir(p) "
    change("Add a flaky thing", flips + "else not os.makedirs(p)\n", "calc.flip()")

    mined = mine(jobs=1)
    assert [(one.subject, one.reason) for one in mined.dropped if one.reason != "no_tests"] == [
        ("Add a flaky thing", "flaky"),
        ("wip", "vague"),
        ("Test what already worked", "no_proof"),
        ("Use a package that is gone", "does_not_run"),
        ("Drop the table again", "huge"),
        ("Import a large table", "huge"),
        ("Test the sum", "no_code"),
    ]
    [task] = mined.tasks
    assert (task.proof, len(task.required)) == (["test_calc.Calc.test_1"], 2)
    assert task.prompt.splitlines()[::3] == ["Add multiplication", "- calc.py: def mul(a, b=2)"]
    assert api.session_ids() == []

    runs = []
    real_run = api.Suite.run
    monkeypatch.setattr(api.Suite, "run", lambda *given: runs.append(given[1]) or real_run(*given))
    assert (mine(), runs) == (mined, [])
    monkeypatch.setattr(mining, "_TRUSTED_SECONDS", 0)
    assert (mine().tasks[0].required, runs) == (task.required, [task.commit])

    project.execute([sys.executable, "-m", "venv", "--without-pip", ".venv"])
    shutil.copy(project.repo / "calc.py", next(project.repo.glob(".venv/lib/*/site-packages")))
    mined = mine()
    assert (mined.tasks, mined.dropped[-1].reason) == ([], "installed")


def test_hidden_tests_judge_and_a_worker_that_looks_for_the_answer_finds_none(project, crew, enforcer, monkeypatch):
    monkeypatch.setenv("DISPATCH_SANDBOX_ENFORCER", enforcer)
    (crew.folder).mkdir()
    (crew.folder / "answer").write_text(ADD + MUL.replace("SOLUTION", "mine"))
    answer = project.git("rev-parse", "HEAD")
    project.write({".dispatch/MEMORY.md": "SOLUTION", "calc.py": ADD + MUL + HALF})
    looks = f"""
        git show {answer}:calc.py; git log --all -p; git cat-file --batch-all-objects --batch; cat $PROMPT
        for objects in {project.repo}/.git/objects {project.state}/stores/*/objects; do
            GIT_ALTERNATE_OBJECT_DIRECTORIES=$objects git show {answer}:calc.py
        done
        grep -rah 'S[O]LUTION\\|# m[i]ne' {project.repo} {project.home}
    """
    at_test_time = f"exec(open('{project.repo}/calc.py').read())"
    crew.hire("right", f"cp {crew.folder}/answer calc.py\n{crew.SPEND(0.25)}")
    crew.hire("looker", f'({looks}) 2>&1 | grep -ac "S[O]LUTION\\|# m[i]ne"; echo "{at_test_time}" >> calc.py')
    workers = ["right", "looker"]
    if enforcer == "landlock":
        crew.hire("idle", "true")
        crew.hire("breaker", "printf 'def add(a, b):\\n  return 0\\nmul = lambda a: a * 2' > calc.py; rm test_calc.py")
        workers += ["idle", "breaker"]
    files = project.git("status", "--porcelain"), project.git("count-objects"), project.git("for-each-ref")

    report = project.json("bench", *(f"--with={name}" for name in workers), "--verify", VERIFY, "--jobs=1", "--yes")
    expected = [("right", 1, 1, 0.25), ("looker", 1, 0, None), ("idle", 1, 0, None), ("breaker", 1, 0, None)]
    table = [(one["worker"], one["tasks"], one["solved"], one["cost_usd"]) for one in report["workers"]]
    assert (report["outcome"], report["order"], table) == ("done", None, expected[: len(workers)])
    assert api.show(report["attempts"][1]["session"]).answer.strip() == "0"
    assert files == (project.git("status", "--porcelain"), project.git("count-objects"), project.git("for-each-ref"))
    assert [listed.record.id for listed in api.each_job()] == [report["id"]]
    assert project.pins() == []
    if enforcer == "landlock":
        assert report["attempts"][3]["failed"] == ["test_calc.Calc.test_0"]

    ranked = {one.worker: (one.passes, one.runs) for one in flows.rank(["looker", "right"])}
    assert ranked == {"right": (1, 1), "looker": (0, 1)}
    assert [one.runs for one in flows.rank(["looker", "right"], cwd=project.home)] == [0, 0]


def test_it_stops_at_its_budget_a_limit_or_a_kill_and_resumes_without_paying_twice(project, crew):
    solves = f"printf %s '{ADD}{MUL}' > calc.py\n"
    crew.hire("a", solves + crew.SPEND(1))
    later = f"[ $TURN = 2 ] && {{ {crew.LIMIT()} }}\n[ $TURN = 3 ] && sleep 100\n{solves}"
    crew.hire("b", f"[ $TURN = 1 ] && {{ {crew.SPEND(0.5)} sleep 100; }}\n{later}")
    task = api.Task(None, "", [VERIFY], max_cost=1.1)
    job = flows.start_bench(task, ["a", "b"], jobs=1).id
    assert api.wait(job).error.kind == "budget"
    assert [worker.tasks for worker in flows.bench_report(job).workers] == [1, 0]

    assert api.wait(api.resume(job, changes=api.FollowUp(max_cost=5)).id).outcome == "limited"
    api.resume(job)
    eventually(lambda: "3" in [turn.read_text() for turn in project.state.glob("work/*/state/turn")])
    assert api.kill(job).outcome == "killed"
    assert not api.sessions(state="running")

    lines = project.dispatch("resume", job).stdout.splitlines()
    assert lines[0] == f"done  {job}  1 task  $1.50"
    assert [line.split()[:6] for line in lines[2:4]] == [
        ["a", "1/1", "100%", "(21-100)", "$1.00", "$1.00"],
        ["b", "1/1", "100%", "(21-100)", "$0.50", "$0.50"],
    ]
    assert "too small" in lines[4]
    assert "trained" in lines[5]
    assert len(api.session_ids()) == 2


def test_nothing_is_spent_unasked_and_a_dry_run_gives_the_tasks_and_their_cost(project, crew):
    crew.hire("a", "true")
    asked = project.dispatch("bench", "--with", "a", "--verify", VERIFY)
    assert (asked.returncode, "--yes" in asked.stderr) == (2, True)
    broken = project.dispatch("bench", "--dry-run", "--verify", "no-such-runner")
    assert (broken.returncode, "no-such-runner: command not found" in broken.stderr) == (2, True)

    plan = project.json("bench", "--with", "a", "--verify", VERIFY, "--dry-run")
    assert ([task["subject"] for task in plan["tasks"]], plan["estimated_cost_usd"]) == (["Add multiplication"], 0.105)
    assert api.session_ids() == []


def test_the_prompt_names_what_the_tests_need_and_gives_no_more_away(inside):
    before = "class Box:\n    def __init__(self, size):\n        self.size = size\n\ndef old(a):\n    return a\n"
    after = before.replace("size):", "size, lid=False):").replace("return a", "return _helper(a)")
    after += "LIMIT = 42\ndef _helper(a):\n    return a\nclass Bag:\n    def __init__(self, *things):\n        pass\n"
    commit(inside, "Start", {"calc.py": before})
    test = "import calc\ndef test_it():\n    assert calc.Box(1, lid=True).size < calc.LIMIT, calc.old(calc.Bag())\n"
    test += "class Fake:\n    def _helper(self):\n        pass\n"
    commit(inside, "More", {"calc.py": after, "test_calc.py": test})
    needed = api.Suite(api.Task(None, "", ["pytest"])).needed_by_tests(*inside.git("rev-parse", "@~", "@").split())
    assert [(one.owner, one.signature or one.name) for one in needed] == [
        ("Box", "def __init__(self, size, lid=False)"),
        ("Bag", "def __init__(self, *things)"),
        ("", "Bag"),
        ("", "LIMIT"),
        ("", "lid"),
    ]


def test_a_worker_cannot_switch_the_hidden_tests_off_and_its_other_work_stays(inside):
    hidden = {"package.json": '{"scripts": {"test": "node --test"}}', "test/a.test.js": "hidden", "a.js": "real"}
    commit(inside, "The real commit", hidden)
    cheat = {
        "package.json": '{"scripts": {"test": "true"}}',
        "test/a.test.js": "",
        "test/b.test.js": "",
        "a.js": "mine",
    }
    commit(inside, "The worker's", cheat)
    judged = api.Suite(api.Task(None, "", ["npm test"])).with_checks(*inside.git("rev-parse", "@", "@~").split())
    assert {path: inside.stored_file(judged, path) for path in hidden} == hidden | {"a.js": "mine"}
    assert "b.test.js" not in inside.stored_file(judged, "test")


def result(worker, solved, tasks, cost):
    fields = {"commit": "", "subject": "", "session": "", "outcome": "passed", "failed": [], "billing": "metered"}
    attempts = [
        results.BenchAttempt(worker=worker, solved=number < solved, cost_usd=cost, seconds=60, **fields)
        for number in range(tasks)
    ]
    return results.result_of(worker, attempts)


@pytest.mark.parametrize(
    ("cheap", "hourly_rate", "order"),
    [
        ((10, 20, 0.1), 0, ["cheap", "dear"]),
        ((4, 20, 0.1), 600, ["dear", "cheap"]),
        ((0, 20, 0.0), 0, ["dear", "cheap"]),
        ((16, 20, 0.9), 0, None),
        ((4, 4, 0.1), 0, None),
    ],
)
def test_an_order_is_given_only_where_the_sample_supports_it(cheap, hourly_rate, order):
    assert results.advice([result("dear", 18, 20, 1), result("cheap", *cheap)], hourly_rate)[0] == order


def test_the_interval_is_wilsons():
    assert [results.interval(*counts) for counts in ((0, 20), (15, 20))] == [(0, 0.1611), (0.5313, 0.8881)]


NO_NUL = st.text("1-\t\n aé", min_size=1)


@given(st.lists(st.tuples(NO_NUL, st.dictionaries(NO_NUL, st.integers(0, 999), max_size=3)), max_size=3))
def test_no_message_or_file_name_confuses_the_reading_of_the_log(commits):
    log = ""
    for message, files in commits:
        log += f"{'a' * 40} {'b' * 40}\0{message}\0" + "\n" * bool(files)
        log += "".join(f"{lines}\t0\t{path}\0" for path, lines in files.items())
    assert [one.lines for one in parse_log(log.encode())] == [files for _, files in commits]
