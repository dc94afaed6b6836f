"""A review cannot be walked round: a rejection stands until a reviewer approves."""

import pytest

from dispatch_core import api, command
from dispatch_flows import api as flows
from harness.machine import eventually


@pytest.fixture
def reviewers(crew, inside):
    crew.hire("critic", crew.REVIEW("reject", ("high", "It loses data.")))
    crew.hire("friend", crew.REVIEW("approve", ("low", "A nit.")))


def turn(job_id, text, **changes):
    return api.wait(api.resume(job_id, text, api.FollowUp(**changes)).id)


def review(session_id, *workers, **options):
    return flows.review(api.Task(None, ""), session_id, reviewers=workers, **options)


def test_a_rejection_stands_through_resume_rewind_and_verify_until_an_approval(inside, crew, reviewers):
    name = api.run(api.Task("sh", crew.FIX, [crew.CHECK[1]])).id
    turn(name, "echo more > b.txt")
    api.rewind(name, 1)
    review(name, "critic")
    assert api.query_history("SELECT outcome FROM turns WHERE session = ?", [name]) == [("rejected",), ("passed",)]
    assert [api.rewind(name, number).outcome for number in (2, 1)] == ["rejected"] * 2

    unchanged = turn(name, "true # look again", apply=True)
    assert (unchanged.outcome, unchanged.applied, unchanged.needs_reviewer) == ("rejected", False, False)
    assert "It loses data." in crew.told(name)
    assert api.verify(name).outcome == "rejected"

    reworked = turn(name, "echo safe > c.txt")
    assert (reworked.outcome, command.next_command(reworked)) == ("rejected", f"dispatch review {name} --with critic")
    with pytest.raises(api.NotAccepted, match="waits for a reviewer's approval"):
        api.apply(name)
    handed_on = api.run(api.Task("sh2", "true", base=reworked.base, start=reworked.commit, builds_on=name))
    assert (handed_on.outcome, "It loses data." in crew.told(handed_on.id)) == ("rejected", True)

    approval = review(name, "friend")
    assert "It loses data." in crew.told(approval.id)
    assert (api.show(name).outcome, api.show(name).error) == ("passed", None)
    assert [api.rewind(name, number).outcome for number in (1, 2, 4)] == ["rejected", "rejected", "passed"]
    assert turn(name, "echo later > d.txt", apply=True).applied
    assert "It loses data." not in crew.told(name)


def test_a_rejection_counts_though_the_session_is_resumed_during_the_review(crew, reviewers):
    name = api.run(api.Task("sh", crew.FIX)).id
    control = flows.Control(on_session=lambda step: api.resume(name, crew.GATE() + "touch b.txt"))
    review(name, "critic", control=control)
    crew.open_gate()
    assert api.wait(name).outcome == "rejected"


def test_every_reviewer_runs_and_any_rejection_counts(inside, crew, reviewers):
    crew.hire("broken", crew.CRASH)
    flow = flows.wait(flows.start(flows.route, api.Task("sh", crew.FIX)).id).flow
    verdict = inside.json("review", flow, "--with", "friend", "--with", "broken", "--with", "critic")
    assert [finding["message"] for finding in verdict["review"]["findings"]] == ["It loses data.", "A nit."]
    assert [opinion["approved"] for opinion in verdict["review"]["opinions"]] == [True, False]
    assert (verdict["outcome"], api.show(flow).outcome) == ("rejected", "rejected")

    assert review(flow, "friend", "broken").outcome == "worker_failed"
    assert api.show(flow).outcome == "rejected"


def test_the_reviewer_is_told_what_the_tests_do_not_reach(inside, crew, reviewers):
    inside.commit(crew.PROJECT)
    untested = "printf 'def div(a, b):\\n    a = a / b\\n    return a\\n' >> calc.py\n"
    work = api.run(api.Task("sh", crew.MUL("calc.mul(2, 3) == 6") + untested, [crew.UNITTEST]))
    told = crew.told(review(work.id, "friend").id)
    assert "These pass only with the change:\n- test_calc.Calc.test_mul" in told
    assert "No test runs these changed lines:\n- calc.py: 6-7" in told


def test_an_answer_or_a_follow_up_to_a_solves_session_goes_on_to_the_review(crew, task):
    crew.hire(
        "doer", crew.SPEND(0.1) + 'if [ $TURN = 1 ]; then echo "QUESTION: Which?"; else echo fixed $TURN > a.txt; fi'
    )
    approve, reject = crew.REVIEW("approve"), crew.REVIEW("reject", ("high", "Not yet."))
    crew.hire("critic", crew.SPEND(0.1) + f"if grep -q 3 a.txt; then {approve} else {reject} fi\n")
    asked = flows.wait(flows.start(flows.solve, task(), ["doer"], plan=False, reviewer="critic", rounds=0).id)

    answered = turn(asked.id, "a.txt")
    assert (answered.id, answered.outcome) == (asked.flow, "rejected")
    assert turn(asked.id, "Mend it.", apply=True).applied
    verdict = flows.wait(asked.flow)
    assert (verdict.outcome, verdict.review.approved, verdict.total.cost_usd) == ("passed", True, pytest.approx(0.5))


def test_a_solves_work_is_not_applied_without_a_review_however_it_comes_to_pass(crew, task, reviewers):
    crew.hire("doer", f"if [ $TURN = 1 ]; then {crew.BOTCH} else {crew.FIX} fi")
    name = flows.solve(task(), ["doer"], plan=False, reviewer="friend", rounds=0).id
    repaired = turn(name, "Mend it.", apply=True)
    assert (repaired.applied, repaired.exit_code) == (False, 1)
    assert command.next_command(repaired) == f"dispatch review {name} --with friend"
    with pytest.raises(api.NotAccepted):
        api.apply(name)


def test_a_correction_to_a_flow_reaches_its_later_steps_and_is_refused_during_the_review(inside, crew, task):
    crew.hire("thinker", crew.GATE() + "echo Mend it\n")
    crew.hire("doer", crew.FIX)
    crew.hire("critic", f"until [ -e {crew.folder}/go ]; do sleep 0.05; done\n" + crew.REVIEW("approve"))
    flow = flows.start(flows.solve, task(), ["doer"], planners=["thinker"], reviewer="critic").id
    api.tell(flow, "Keep it short.")
    crew.open_gate()
    eventually(lambda: len(flows.show(flow).steps) == 3)
    with pytest.raises(api.DispatchError, match="being reviewed"):
        api.tell(flow, "Too late.")
    (crew.folder / "go").touch()
    assert ["Keep it short." in crew.told(step.session) for step in flows.wait(flow).sessions] == [True] * 3
