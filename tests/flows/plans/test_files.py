"""Reading, checking and drawing a plan, none of which starts a worker."""

import subprocess

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dispatch_core import api
from dispatch_flows.plans.assignment import core_task
from dispatch_flows.plans.calls import plan_status
from dispatch_flows.plans.file import graph, placeholders
from dispatch_flows.plans.file.problems import InvalidPlan
from dispatch_flows.plans.file.reading import build_plan, read_plan
from dispatch_flows.plans.file.schema import Spec
from dispatch_flows.plans.state.progress import Progress
from dispatch_flows.plans.store.journal import Attempt
from harness.machine import event

shared_machine = settings(suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
NAMES = list("abcdefg")
graphs = st.fixed_dictionaries({name: st.lists(st.sampled_from(NAMES), unique=True, max_size=2) for name in NAMES})
dags = graphs.map(lambda needs: {name: [n for n in needs[name] if n < name] for name in NAMES})


def problems_of(plans):
    with pytest.raises(InvalidPlan) as refusal:
        read_plan(plans.file)
    return list(map(str, refusal.value.problems))


def test_every_problem_is_reported_at_once_with_its_task(plans):
    plans.file.write_text("""
        [defaults]
        retries = "two"
        [tasks]
        a = {prompt = "x", worker = "sh", needs = ["b"]}
        b = {prompt = "x", worker = "sh", needs = ["a", "schem"]}
        own = {prompt = "x", worker = "sh", needs = "own", verfy = "true"}
        schema = {prompt = "x"}
        mute = {worker = "shh"}
        nul = {prompt = "x\\u0000", worker = []}
        none = {prompt = "x", worker = "sh", each = "*.rs", verify = " ", only = "../x"}
    """)
    done, report = plans.command("validate"), plans.json("validate")
    assert (done.returncode, report["valid"]) == (2, False)
    expected = [
        "[defaults]: 'retries' has a wrong value",
        "own: unknown key 'verfy'. Did you mean 'verify'?",
        "schema: it has no worker",
        "mute: Unknown backend 'shh'. Did you mean 'sh'?",
        "mute: it has no prompt",
        "nul: it has no worker",
        "nul: its prompt holds a NUL",
        "none: a blank verify command",
        "none: the pattern '../x'",
        "none: 'each' matches no file",
        "b: it needs 'schem', which is not a task. Did you mean 'schema'?",
        "a: it is in a cycle: a -> b -> a",
        "own: it is in a cycle: own -> own",
    ]
    assert [text for text in expected if text not in done.stderr] == []
    assert len(report["problems"]) == len(expected)


@pytest.mark.parametrize(
    "keys",
    [
        {"sandbox": "none"},
        {"allow_write": ["/"]},
        {"Allow-Write": "/"},
        {"in_place": True},
        {"apply": True},
        {"executable": "/bin/sh"},
        {"base_url": "http://127.0.0.1:1"},
        {"pass_env": ["*"]},
        {"cwd": ".."},
        {"cwd": "/"},
        {"cwd": "link"},
    ],
    ids=str,
)
def test_a_plan_cannot_reach_beyond_the_sandbox(plans, inside, keys):
    (inside.repo / "link").symlink_to(inside.home)
    plans.write({"a": {"prompt": "x"} | keys})
    assert [problem[:2] for problem in problems_of(plans)] == ["a:"]
    plans.write({"a": "x", "b": "x"}, keys)
    assert [problem[:11] for problem in problems_of(plans)] == ["[defaults]:"]


def test_a_windows_path_is_refused_before_a_worker_is_paid_to_fall_outside_it(plans, inside):
    patterns = {"a": {"only": r"src\api\**"}, "b": {"each": r"src\*.py"}, "c": {"only": r"app/\[id\]/**"}}
    plans.write({name: {"prompt": "x"} | keys for name, keys in patterns.items()})
    assert [(problem[:2], "Write /" in problem) for problem in problems_of(plans)] == [("a:", True), ("b:", True)]


def test_a_prompt_file_is_in_the_repository_or_beside_the_plan(plans, inside):
    inside.write({"task.md": "beside", "home/notes.md": "private"}, inside.folder)
    (inside.repo / "link.md").symlink_to(inside.home / "notes.md")
    plans.write({"a": {"prompt_file": "task.md"}, "b": {"prompt_file": "repo/a.txt"}})
    assert [task.spec.prompt for task in read_plan(plans.file).tasks()] == ["beside", "one\n"]
    plans.write({"a": {"prompt_file": "home/notes.md"}, "b": {"prompt_file": "repo/link.md"}})
    assert ["is outside the repository" in problem for problem in problems_of(plans)] == [True, True]


def test_a_prompt_file_is_no_way_to_a_secret_of_the_checkout(plans, inside):
    inside.write({".gitignore": ".env\nnotes/", ".env": "KEY=secret", "notes/task.md": "my own notes"})
    plans.write({name: {"prompt_file": f"repo/{name}"} for name in (".env", ".git/config", "notes/task.md")})
    assert [problem.partition(":")[0] for problem in problems_of(plans)] == [".env", ".git/config"]


def test_a_task_takes_every_option_of_run_but_those_that_widen_its_rights():
    refused = {"allow_read", "allow_write", "allow_host", "network", "in_place", "apply"}
    refused |= {"attach", "image", "registry_credentials", "settings_from"}
    set_by_the_plan = {"start", "parent", "tags", "context", "budget", "commands", "commit_message"}
    set_by_the_plan |= {"sealed", "with_notes", "builds_on", "review_command"}
    assert set(api.Task.__struct_fields__) - set(Spec.__struct_fields__) == refused | set_by_the_plan


def test_a_file_as_people_save_it_reads_like_a_clean_one(plans, inside):
    plans.file.write_text('[tasks.a]\nworker = ["sh"]\nprompt = """one\ntwo"""\nmax_cost = 1\nverify = []\n')
    clean = read_plan(plans.file).groups
    text = '\ufeff\n[Tasks.a]\n\nWorker = "sh"\nprompt = """one\ntwo"""\nmax-cost = 1\nno_verify = true'
    plans.file.write_text(text, newline="\r\n")
    assert read_plan(plans.file).groups == clean


def test_the_limit_counts_tasks_and_expansions(plans, inside):
    chain = {f"t{n}": {"prompt": "x", "needs": [f"t{n - 1}"] if n else []} for n in range(10_000)}
    plans.write(chain)
    assert read_plan(plans.file).size == 10_000
    plans.write(chain | {"more": "x"})
    assert "at most 10,000 tasks" in problems_of(plans)[0]
    inside.write({"b.txt": ""})
    plans.write(chain | {"t0": {"prompt": "x", "each": "*.txt"}})
    assert "at most 10,000 tasks" in problems_of(plans)[0]


@shared_machine
@given(
    st.dictionaries(
        st.sampled_from([*Spec.__struct_fields__, "other"]),
        st.recursive(st.text(max_size=4) | st.integers() | st.floats() | st.booleans(), st.lists, max_leaves=3),
        max_size=3,
    )
)
def test_any_table_is_a_task_or_a_problem(inside, table):
    repository = api.Repository(inside.repo, inside.repo / ".git", inside.repo / ".git")
    try:
        plan = build_plan({"tasks": {"a": {"worker": "sh", "prompt": "x"} | table}}, inside.repo / "p", repository)
    except InvalidPlan as invalid:
        assert {problem.task for problem in invalid.problems} == {"a"}
    else:
        assert all(core_task(plan, task).title for task in plan.tasks())


@given(graphs)
def test_needs_come_first_unless_a_real_cycle_is_reported(needs):
    cycles = list(graph.cycles(needs))
    for cycle in cycles:
        assert all(after in needs[name] for name, after in zip(cycle, [*cycle[1:], cycle[0]], strict=True))
    in_a_cycle = [name for cycle in cycles for name in cycle]
    assert len(set(in_a_cycle)) == len(in_a_cycle)
    rest = needs | dict.fromkeys(in_a_cycle, ())
    ordered = graph.in_order(rest)
    assert sorted(ordered) == NAMES
    assert all(ordered.index(other) < ordered.index(name) for name in NAMES for other in rest[name])


@shared_machine
@given(dags, st.sampled_from(NAMES))
def test_an_edit_reopens_exactly_the_task_and_its_descendants(inside, needs, edited):
    repository = api.Repository(inside.repo, inside.repo / ".git", inside.repo / ".git")
    tasks = {name: {"prompt": name, "worker": "sh", "needs": needs[name]} for name in NAMES}
    attempts = {}

    def run(number):
        progress, ran = Progress(build_plan({"tasks": tasks}, inside.repo / "p", repository), attempts), []
        ready = list(progress.open_at_first)
        while ready:
            task = ready.pop()
            facts = {"task": task.name, "stamp": progress.stamp(task.group), "token": f"{task.name}{number}"}
            attempts[task.name] = Attempt(**facts, base="", start="", state="passed")
            ran.append(task.name)
            ready += progress.advance(task)
        return sorted(ran)

    assert (run(1), run(2)) == (NAMES, [])
    tasks[edited]["prompt"] = "edited"
    affected = {edited}
    for name in NAMES:
        affected |= {name} if affected.intersection(needs[name]) else set()
    assert run(3) == sorted(affected)


@given(st.text("a '\"$`\\;*(){}#", min_size=1, max_size=6), st.sampled_from(["{}", '"{}"', "'{}'", "''{}\"\""]))
def test_a_files_name_stays_one_word_in_a_command(name, quoting):
    lines = [f"printf '<%s>' {quoting.format(placeholder)}" for placeholder in ("{path}", "{paths}")]
    script = "\n".join(placeholders.in_commands(lines, [name, "b"]))
    assert subprocess.run(["/bin/sh", "-c", script], capture_output=True, text=True).stdout == f"<{name}><b>" * 2


def test_show_draws_the_graph_and_estimates_from_history(plans, machine):
    plans.configure("[prices.m]\ninput = 1000\noutput = 1000")
    tasks = {
        "old": {"done": True},
        "a": {"prompt": "x", "needs": "old"},
        'b"]': {"prompt": "x", "needs": "a"},
        "alone": "x",
        "held": {"prompt": "x", "hold": "not yet"},
    }
    plans.write(tasks, {"worker": "sh:m"})
    assert plans.json("show")["estimate"] == {"seconds": None, "tokens": None, "cost_usd": None}

    machine.run(event("usage", input_tokens=900, output_tokens=100) + "touch x", "--model", "m")
    outline = plans.json("show")
    assert outline["waves"] == [["old", "alone", "held"], ["a"], ['b"]']]
    assert (outline["ready"], outline["critical_path"]) == (["alone", "a"], ["a", 'b"]'])
    assert (outline["estimate"]["tokens"], outline["estimate"]["cost_usd"]) == (4000, 4)
    assert plans.json("show", "--jobs", "1")["estimate"]["seconds"] == pytest.approx(2 * outline["estimate"]["seconds"])
    assert "4.0k tokens, $4.00" in plans.command("run", "--dry-run").stdout
    picture = plans.command("show", "--mermaid").stdout
    assert 't4["b#34;#93;"]\n  t3 ==> t4' in picture
    assert len(machine.json("sessions")) == 1


def test_an_id_from_outside_is_never_a_path(inside):
    for name in ("../flows", "0123456789ab"):
        with pytest.raises(api.DispatchError, match="There is no plan"):
            plan_status(name)
