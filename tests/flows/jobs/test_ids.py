"""Every command takes a flow's id, and one rule says whether its result may be applied."""

import pytest

from dispatch_core import api


@pytest.fixture
def unreviewed(machine, crew):
    """The verdict of a solve whose work passed, and whose reviewer crashed."""
    crew.hire("good", crew.FIX)
    crew.hire("broken", crew.CRASH)
    return machine.json("solve", "mend a.txt", "--with", "good", "--no-plan", "--reviewer", "broken", *crew.CHECK)


def test_each_command_acts_on_the_session_that_holds_the_result(inside, crew):
    crew.hire("good", 'echo "fixed $TURN" > a.txt\n')
    verdict = inside.json("route", "mend a.txt", "--with", "good", *crew.CHECK)
    flow, session = verdict["flow"], verdict["id"]

    assert (api.show(flow).id, api.result(flow[:5] + flow[-6:].upper()).id) == (flow, session)
    completing = {"_DISPATCH_COMPLETE": "bash_complete", "COMP_WORDS": "dispatch show fl", "COMP_CWORD": "2"}
    assert flow in inside.dispatch(env=completing).stdout
    assert inside.json("rate", flow, "7")["session"] == session
    assert inside.json("apply", flow)["applied"]
    assert api.show(flow).applied
    assert not inside.json("rewind", flow)["applied"]
    assert (inside.repo / "a.txt").read_text() == "one\n"
    assert inside.json("resume", flow, "once more")["turns"] == 2
    assert "needs a terminal" in inside.dispatch("attach", flow).stderr
    assert [event.turn for event in api.watch(flow) if isinstance(event, api.TurnStarted)] == [1, 2]
    assert inside.json("flow", "discard", flow.removeprefix("flow-"))["discarded"]


def test_a_flow_is_one_row_with_its_steps_on_request(machine, unreviewed):
    plain = machine.run("true")["id"]

    def rows(*options):
        return [
            line.replace("└ ", "└").split()[:2]
            for line in machine.dispatch("sessions", *options).stdout.splitlines()[1:]
        ]

    flow_row = [unreviewed["flow"], "worker_failed"]
    assert rows() == [[plain, "no_change"], flow_row]
    assert rows("--steps")[1:] == [
        flow_row,
        *([f"└{step['session']}", step["outcome"]] for step in unreviewed["sessions"]),
    ]
    assert (rows("--state", "passed"), rows("--state", "worker_failed")) == ([], [flow_row])
    assert [record["id"] for record in machine.json("sessions", "--jobs")] == [plain, unreviewed["flow"]]
    assert len(machine.json("sessions")) == 3


def test_the_work_of_a_failed_flow_needs_force_by_either_id(inside, unreviewed):
    assert api.show(unreviewed["id"]).succeeded
    for name in (unreviewed["flow"], unreviewed["id"]):
        refused = inside.dispatch("apply", name)
        assert (refused.returncode, "ended as worker_failed" in refused.stderr) == (2, True)
        with pytest.raises(api.NotAccepted):
            api.apply(name)
    assert (inside.repo / "a.txt").read_text() == "one\n"
    assert inside.json("apply", unreviewed["flow"], "--force")["applied"]


@pytest.mark.parametrize("second_try", ["review", "resume"])
def test_it_may_be_applied_once_a_reviewer_has_approved(machine, crew, unreviewed, second_try):
    crew.hire("broken", crew.REVIEW("approve"))
    options = ["--with", "broken"] if second_try == "review" else []
    assert machine.json(second_try, unreviewed["flow"], *options)["review"]["approved"]
    assert machine.json("apply", unreviewed["flow"])["applied"]


def test_a_limit_that_is_no_number_is_refused_and_not_dropped(machine):
    refused = machine.dispatch("route", "x", "--with", "sh", "--max-cost", "nan")
    assert (refused.returncode, machine.json("flow", "list"), machine.json("sessions")) == (2, [], [])


def test_a_flow_is_the_latest_job_and_a_review_of_it_is_not_the_change(crew, machine):
    crew.hire("good", crew.FIX)
    crew.hire("bad", crew.BOTCH)
    crew.hire("judge", """echo '{"verdict": "approve", "summary": "Fine.", "findings": []}'""")
    machine.json("race", "fix it", "--with", "good", "--with", "bad", *crew.CHECK)
    assert machine.json("show")["kind"] == "race"
    assert "grep -q fixed" in machine.dispatch("log").stdout
    assert "good" in machine.json("rate", "9")["worker"]
    assert machine.dispatch("review", "last", "--with", "judge").returncode == 0
    assert machine.dispatch("apply").returncode == 0
    assert (machine.repo / "a.txt").read_text() == "fixed\n"


def test_a_result_that_is_resumed_after_its_flow_has_ended_is_the_latest_job(crew, machine):
    crew.hire("slow", f'if [ "$TURN" = 1 ]; then {crew.BOTCH}else {crew.GATE()}{crew.FIX}fi\n')
    failed = machine.json("route", "mend a.txt", "--with", "slow", *crew.CHECK)
    machine.dispatch("resume", "try again", "--background")
    rows = [(record["id"], record["outcome"]) for record in machine.json("sessions", "--jobs")]
    killed = machine.json("kill")
    crew.open_gate()
    assert rows == [(failed["id"], None), (failed["flow"], "verify_failed")]
    assert killed["outcome"] == "killed"

    assert machine.json("resume", "once more")["outcome"] == "passed"
    assert machine.json("apply")["applied"]
