from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from dispatch_core import api
from dispatch_flows import api as flows
from harness.machine import eventually


def roles(verdict):
    return [(step.role, step.worker) for step in verdict.sessions]


def test_plan_execute_review_repair_and_apply(machine, crew):
    crew.hire("thinker", "echo meddling > a.txt; echo Step one: mend it\n")
    crew.hire("doer", crew.FIX + "grep -q 'add b.txt' $PROMPT && touch b.txt; true\n")
    crew.hire(
        "critic",
        f"if [ -e b.txt ]; then {crew.REVIEW('approve')} else {crew.REVIEW('reject', ('high', 'add b.txt'))} fi",
    )
    crew.set(planner="thinker", executor="doer", reviewer="critic")
    verdict = machine.json("solve", "mend a.txt", *crew.CHECK, "--apply", "--plan-effort", "high")

    assert [(step["role"], step["outcome"]) for step in verdict["sessions"]] == [
        ("planner", "done"), ("executor", "passed"), ("reviewer", "done"), ("reviewer", "done"),
    ]  # fmt: skip
    assert (verdict["outcome"], verdict["turns"], verdict["review"]["approved"]) == ("passed", 2, True)
    assert verdict["plan"].strip() == "Step one: mend it"
    assert machine.git("status", "--porcelain") == "M a.txt\n?? b.txt"


def test_every_role_gets_the_notes_and_only_the_executor_the_persona(machine, crew, task):
    machine.write({".dispatch/MEMORY.md": "Tabs, not spaces.\n", ".dispatch/roles/terse.md": "Say little.\n"})
    crew.hire("left", "echo Go left")
    crew.hire("right", "echo Go right")
    crew.hire("broken", crew.CRASH)
    crew.hire("wise", "grep -q 'Go left' $PROMPT && grep -q 'Go right' $PROMPT && echo Go straight")
    crew.hire("doer", crew.FIX)
    crew.hire("critic", crew.REVIEW("approve"))
    council = ["left", "broken", "right"]
    verdict = flows.solve(task(), ["doer"], planners=council, judge="wise", reviewer="critic", role="terse")

    assert verdict.outcome == "passed"
    assert [role for role, _ in roles(verdict)] == ["planner"] * 3 + ["judge", "executor", "reviewer"]
    told = [crew.told(step.session) for step in verdict.sessions]
    assert [text.count("Tabs, not spaces.") for text in told] == [1] * 6
    assert ["Say little." in text for text in told] == [False] * 4 + [True, False]
    assert "Go straight" in told[4]
    assert "Go left" not in told[4]


def test_a_plan_cannot_unprotect_the_script_that_verifies(machine, crew, task):
    machine.commit({"run.sh": "grep -q fixed a.txt\n"})
    crew.hire("thinker", "echo Edit run.sh")
    crew.hire("doer", "echo true > run.sh")
    verdict = flows.solve(task(verify=["sh run.sh"]), ["doer"], planners=["thinker"], review=False)
    assert verdict.outcome == "checks_changed"


@pytest.mark.parametrize(
    ("script", "outcome", "turns", "reviews"),
    [
        ("echo fixed $TURN > a.txt", "rejected", 2, 2),
        ("echo fixed > a.txt", "rejected", 2, 1),
        ("echo $TURN > a.txt", "verify_failed", 2, 0),
    ],
)
def test_repairs_are_bounded(machine, crew, task, script, outcome, turns, reviews):
    crew.hire("doer", script)
    crew.hire("critic", crew.REVIEW("reject", ("high", "no")))
    verdict = flows.solve(task(apply=True), ["doer"], plan=False, reviewer="critic", rounds=1)

    assert (verdict.outcome, verdict.turns, len(verdict.sessions) - 1) == (outcome, turns, reviews)
    assert api.show(verdict.id).outcome == verdict.sessions[0].outcome == outcome
    assert machine.git("status", "--porcelain") == ""


def test_files_that_were_rejected_get_no_second_opinion_rounds_later(crew, task):
    crew.hire("doer", f"if [ $TURN = 2 ]; then {crew.BOTCH} else {crew.FIX} fi")
    crew.hire("critic", crew.REVIEW("reject", ("high", "no")))
    verdict = flows.solve(task(), ["doer"], plan=False, reviewer="critic")
    assert (verdict.outcome, verdict.turns, len(verdict.sessions) - 1) == ("rejected", 3, 1)


def test_a_council_that_is_cancelled_as_it_gathers_leaves_no_planner_running(crew, task):
    crew.hire("slow", crew.GATE())
    control = flows.Control(on_session=lambda step: control.cancel())
    verdict = flows.solve(task(), ["slow"], planners=["slow", "slow"], review=False, control=control)
    assert (verdict.outcome, [record.outcome for record in api.sessions()]) == ("killed", ["killed"])


def test_work_whose_review_failed_is_kept_and_not_applied(crew, task):
    crew.hire("doer", crew.FIX)
    crew.hire("critic", crew.CRASH)
    verdict = flows.solve(task(apply=True), ["doer"], plan=False, reviewer="critic")

    assert (verdict.exit_code, verdict.applied, api.show(verdict.id).outcome) == (3, False, "passed")
    assert flows.verdict_text(verdict).endswith(f"next: dispatch review {verdict.id} --with WORKER")


def test_the_reviewer_is_of_another_family_than_whoever_did_the_work(crew, task):
    crew.hire("gpt-big", crew.REVIEW("approve"))
    crew.hire("claude-small", crew.LIMIT(3600))
    crew.hire("gpt-small", "grep -q 'Review a change' $PROMPT || " + crew.FIX + crew.REVIEW("approve"), backend="sh2")
    crew.hire("gemini-big", crew.REVIEW("approve"))
    crew.set(pool=["gpt-big", "claude-small", "gemini-big"])
    assert roles(flows.solve(task(), ["claude-small", "gpt-small"], plan=False))[-1] == ("reviewer", "gemini-big")

    crew.set(pool=[])
    alone = flows.solve(task(), ["gpt-small"], plan=False)
    assert roles(alone)[-1] == ("reviewer", "gpt-small")
    assert "No other model family" in alone.notes[0]


def test_a_failed_plan_starts_no_executor(crew, task):
    crew.hire("silent", "true")
    verdict = flows.solve(task(), ["silent"], review=False)
    assert (verdict.exit_code, roles(verdict)) == (3, [("planner", "silent")])


def test_the_budget_covers_the_plan_and_the_review(crew, task):
    crew.hire("thinker", crew.SPEND(0.4) + "echo plan")
    crew.hire("doer", crew.SPEND(0.4) + crew.FIX)
    crew.hire("critic", crew.SPEND(0.4) + crew.GATE())
    verdict = flows.solve(task(max_cost=1, apply=True), ["doer"], planners=["thinker"], reviewer="critic")
    assert (verdict.outcome, verdict.error.kind, verdict.applied) == ("killed", "budget", False)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"reviewer": "nobody"}, "Unknown backend"),
        ({"review_effort": "extreme"}, "does not support the effort"),
        ({"planners": ["sh", "sh2"], "judge": "nobody"}, "Unknown backend"),
        ({"plan": False, "planners": ["sh"]}, "--no-plan contradicts"),
        ({"role": "explore"}, "cannot be read-only"),
    ],
)
def test_a_fault_in_a_later_role_is_refused_before_the_first_starts(task, options, complaint):
    with pytest.raises(api.DispatchError, match=complaint):
        flows.solve(task(), ["sh"], **options)
    assert api.sessions() == []


def test_in_place_the_users_own_edits_are_not_under_review(machine, crew, task):
    machine.write({"mine.txt": "my own\n"})
    crew.hire("doer", "grep -q 'Write a plan' $PROMPT && echo Mend it && exit\n" + crew.FIX)
    crew.hire("critic", crew.REVIEW("approve"))
    verdict = flows.solve(task(in_place=True), ["doer"], reviewer="critic")

    assert (verdict.outcome, (machine.repo / "a.txt").read_text()) == ("passed", "fixed\n")
    assert [text in crew.told(verdict.review.session) for text in ("+fixed", "my own")] == [True, False]


def test_a_limited_reviewer_is_replaced_from_the_pool(crew, task):
    crew.hire("gpt-doer", crew.FIX)
    crew.hire("claude-spent", crew.LIMIT(3600))
    crew.hire("gemini-fresh", crew.REVIEW("approve"))
    crew.set(pool=["claude-spent", "gemini-fresh"])
    verdict = flows.solve(task(), ["gpt-doer"], plan=False)
    assert (verdict.outcome, [step.outcome for step in verdict.sessions]) == ("passed", ["passed", "limited", "done"])


def test_an_approval_does_not_cover_what_was_added_during_the_review(machine, crew, task):
    crew.hire("doer", "echo fixed $TURN > a.txt")
    crew.hire("critic", crew.REVIEW("approve"))

    def meddle(step):
        if step.role == "reviewer":
            api.wait(api.resume(control.steps[0].session, "more").id)

    control = flows.Control(on_session=meddle)
    verdict = flows.solve(task(apply=True), ["doer"], plan=False, reviewer="critic", control=control)
    assert (verdict.outcome, machine.git("status", "--porcelain")) == ("killed", "")


def test_a_council_keeps_a_draft_whose_session_is_pruned_while_another_plans(crew, task):
    crew.hire("slow", crew.GATE() + "echo Go left")
    crew.hire("quick", "echo Go right")
    crew.hire("wise", "grep -o 'Go [a-z]*' $PROMPT")
    crew.hire("doer", crew.FIX)
    control = flows.Control()
    with ThreadPoolExecutor() as threads:
        options = {"planners": ["slow", "quick"], "judge": "wise", "review": False, "control": control}
        solving = threads.submit(flows.solve, task(), ["doer"], **options)
        eventually(lambda: any(step.outcome for step in control.steps))
        eventually(lambda: any(removal.kind == "session" for removal in api.clean(remove=True, keep=0)))
        crew.open_gate()
    assert solving.result().plan.split("\n")[:2] == ["Go left", "Go right"]


@pytest.mark.parametrize(("act", "outcome"), [(partial(api.apply, force=True), "rejected"), (api.discard, "killed")])
def test_work_that_the_user_decides_on_during_the_review_is_not_repaired(crew, task, act, outcome):
    crew.hire("doer", crew.FIX)
    crew.hire("critic", crew.REVIEW("reject"))
    control = flows.Control(on_session=lambda step: step.role == "reviewer" and act(control.steps[0].session))
    verdict = flows.solve(task(), ["doer"], plan=False, reviewer="critic", control=control)
    assert (verdict.outcome, api.show(verdict.id).turns) == (outcome, 1)


def test_no_plan_is_paid_for_while_every_executor_is_limited(crew, task):
    crew.hire("spent", crew.LIMIT(3600))
    crew.hire("thinker", "echo plan")
    flows.route(task(), ["spent"])
    verdict = flows.solve(task(), ["spent"], planners=["thinker"], review=False)
    assert (verdict.outcome, verdict.sessions) == ("limited", [])


def test_a_planner_that_is_not_at_fault_is_not_blamed(crew, task):
    crew.hire("dear", crew.SPEND(2) + crew.GATE())
    crew.hire("locked", """echo '{"type":"failure","kind":"auth","message":"no login"}'; exit 1""")
    for planner, remedy in (("dear", "--max-cost USD"), ("locked", "dispatch doctor")):
        verdict = flows.solve(task(max_cost=1), [planner], review=False)
        assert flows.verdict_text(verdict).endswith(remedy)
