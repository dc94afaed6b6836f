import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from dispatch_core import api
from dispatch_flows import api as flows
from harness.machine import eventually


def ended(verdict):
    return [(step.worker, step.outcome) for step in verdict.sessions]


def test_a_cheap_worker_escalates_with_its_files_once_its_retries_run_out(machine, crew):
    crew.hire("cheap", "echo $TURN >> notes.txt; echo I tried hard\n")
    crew.hire("strong", "test -s notes.txt && " + crew.FIX)
    done = machine.dispatch("route", "mend a.txt", "--with", "cheap", "--with", "strong", *crew.CHECK, "--retries", "1")

    lines = done.stdout.splitlines()
    record = machine.json("show", lines[0].split()[1])
    assert (done.returncode, record["outcome"], record["tags"]["worker"]) == (0, "passed", "strong")
    assert [file["path"] for file in record["files"]] == ["a.txt", "notes.txt"]
    assert "+1\n+2\n" in machine.dispatch("diff", record["id"]).stdout
    for part in ("mend a.txt", "notes.txt", "I tried hard", "This check failed: grep -q fixed a.txt"):
        assert part in crew.told(record["id"])
    assert "note: cheap ended as verify_failed, so strong takes over." in lines
    assert lines[-1] == f"next: dispatch diff {record['id']} && dispatch apply {record['id']}"
    assert machine.git("status", "--porcelain") == ""


def test_a_limited_worker_hands_over_and_cools_down(crew, task):
    crew.hire("first", "echo half > b.txt\n" + crew.LIMIT(3600))
    crew.hire("second", crew.FIX)

    verdict = flows.route(task(), ["first", "second"])
    assert ended(verdict) == [("first", "limited"), ("second", "passed")]
    assert {file.path for file in verdict.files} == {"a.txt", "b.txt"}

    assert ended(flows.route(task(), ["first", "second"])) == [("second", "passed")]
    alone = flows.route(task(), ["first"])
    assert (alone.exit_code, alone.sessions) == (5, [])
    assert alone.error.retry_at == api.show(verdict.sessions[0].session).error.retry_at
    assert "resets on" in flows.verdict_text(alone)


def test_waiting_for_the_reset_keeps_the_worker_and_its_conversation(crew, task):
    crew.hire("first", f"if [ $TURN = 1 ]; then {crew.LIMIT(2)} fi\n{crew.FIX}")
    crew.hire("second", crew.FIX)
    verdict = flows.route(task(), ["first", "second"], wait_for_reset=True)

    assert (ended(verdict), verdict.turns) == ([("first", "passed")], 2)
    [(reset,)] = api.query_history("SELECT retry_at FROM turns WHERE outcome = 'limited'")
    assert reset <= verdict.started_at.timestamp() <= time.time()


def test_a_hand_over_cannot_launder_an_edit_to_the_checks(machine, crew, task):
    machine.commit({"tests/check.sh": "grep -q fixed a.txt\n"})
    crew.hire("cheat", "echo true > tests/check.sh\n" + crew.CRASH)
    crew.hire("heir", "echo x > b.txt\n")
    crew.hire("last", crew.FIX)
    verdict = flows.route(task(verify=["sh tests/check.sh"], apply=True), ["cheat", "heir", "last"])

    assert ended(verdict) == [("cheat", "worker_failed"), ("heir", "checks_changed")]
    assert not verdict.applied


def test_in_place_the_next_worker_starts_from_the_users_own_files(machine, crew, task):
    crew.hire("first", "echo junk > junk.txt; echo I wrote junk.txt\n")
    crew.hire("second", crew.FIX)
    verdict = flows.route(task(in_place=True), ["first", "second"])

    assert verdict.outcome == "passed"
    assert machine.git("status", "--porcelain") == "M a.txt"


def test_in_place_a_change_that_may_be_the_users_stops_the_hand_over(machine, crew, task):
    crew.hire("first", "touch whose\n")
    crew.hire("second", crew.FIX)
    verdict = flows.route(task(in_place=True), ["first", "second"])

    assert (verdict.succeeded, machine.git("status", "--porcelain")) == (False, "?? whose")
    assert "undoing whose could cost edits of yours" in verdict.error.message


def test_a_pass_that_a_cancel_keeps_from_being_applied_does_not_exit_with_0(machine, crew, task):
    crew.hire("good", crew.FIX)
    control = flows.Control(on_session=lambda step: api.wait(step.session) and control.cancel())
    verdict = flows.route(task(apply=True), ["good"], control=control)
    assert (verdict.outcome, verdict.exit_code, (machine.repo / "a.txt").read_text()) == ("passed", 1, "one\n")


def test_in_place_no_edits_are_undone_for_a_worker_that_may_not_start(machine, crew, task):
    crew.hire("first", crew.BOTCH)
    crew.hire("second", crew.FIX)
    control = flows.Control(on_session=lambda step: api.wait(step.session) and control.cancel())
    verdict = flows.route(task(in_place=True), ["first", "second"], control=control)

    assert (verdict.outcome, verdict.notes, (machine.repo / "a.txt").read_text()) == ("killed", [], "botched\n")


@pytest.mark.parametrize(
    ("script", "verify", "outcome"),
    [("echo 'QUESTION: which?'", "true", "needs_input"), ("touch b", "no-such-program", "verify_failed")],
)
def test_what_no_other_worker_could_mend_is_not_handed_over(crew, task, script, verify, outcome):
    crew.hire("first", script)
    crew.hire("second", crew.FIX)
    assert ended(flows.route(task(verify=[verify]), ["first", "second"])) == [("first", outcome)]


def test_one_budget_covers_every_worker(crew, task):
    crew.hire("first", crew.SPEND(0.6) + crew.BOTCH)
    crew.hire("second", crew.SPEND(0.6) + crew.GATE())
    crew.hire("third", crew.FIX)
    verdict = flows.route(task(max_cost=1), ["first", "second", "third"])

    assert ended(verdict) == [("first", "verify_failed"), ("second", "killed")]
    assert (verdict.error.kind, verdict.exit_code, verdict.total.cost_usd) == ("budget", 8, 1.2)


def test_a_session_that_uses_up_the_rest_reports_the_flows_limit(crew, task):
    crew.hire("cheap", crew.SPEND(0.75) + crew.BOTCH)
    crew.hire("dear", crew.SPEND(0.75) + crew.GATE())
    # Holding the flow up lets the session pass its own share of the limit first.
    control = flows.Control(on_session=lambda step: api.wait(step.session))
    verdict = flows.route(task(max_cost=1), ["cheap", "dear"], control=control)

    assert verdict.error.message == "The flow spent $1.5000, past the --max-cost of $1."


def test_the_budget_holds_for_a_shadow_while_the_flow_waits_for_a_reset(crew, task):
    crew.hire("usual", crew.SPEND(0.6) + crew.LIMIT(3600))
    crew.hire("newcomer", crew.GATE() + crew.SPEND(0.6) + "sleep 600")
    control = flows.Control(on_note=lambda note: crew.open_gate())
    verdict = flows.route(task(max_cost=1), ["usual"], shadow="newcomer", wait_for_reset=True, control=control)

    assert (verdict.error.kind, ended(verdict)) == ("budget", [("newcomer", "killed"), ("usual", "limited")])


def test_a_session_that_is_taken_up_again_is_paid_for_once(crew, task):
    crew.hire("asker", crew.SPEND(0.4) + "[ $TURN = 1 ] && echo 'QUESTION: which?' && exit\n" + crew.FIX)
    control = flows.Control(1)
    asked = flows.route(task(), ["asker"], control=control)
    api.resume(asked.id, "that one")
    verdict = flows.route(task(), ["asker"], continue_from=asked.id, control=control)

    assert (verdict.outcome, len(control.steps), control.usage.cost_usd, control.stopped) == ("passed", 1, 0.8, None)


def test_threads_share_a_budget_and_a_cancel(crew, task):
    crew.hire("slow", crew.SPEND(0.6) + crew.GATE())
    for control, kind in ((flows.Control(1), "budget"), (flows.Control(), "user")):
        with ThreadPoolExecutor() as threads:
            routes = [threads.submit(flows.route, task(), ["slow"], control=control) for _ in range(2)]
            if kind == "user":
                eventually(lambda control=control: len(control.steps) == 2)
                control.cancel()
        assert [route.result().error.kind for route in routes] == [kind, kind]
        assert flows.route(task(), ["slow"], control=control).sessions == []


def test_a_route_continues_from_a_session_of_an_earlier_one(crew, task):
    crew.hire("first", crew.GATE() + crew.BOTCH)
    crew.hire("second", crew.FIX)
    live = flows.Control().start(api.Task("first", "mend a.txt", verify=[crew.CHECK[1]]), "executor")
    control = flows.Control(on_session=lambda step: crew.open_gate())
    verdict = flows.route(task(), ["sh", "first", "second"], continue_from=live.id, control=control)

    assert verdict.sessions[0].session == live.id
    assert ended(verdict) == [("first", "verify_failed"), ("second", "passed")]


def test_until_done_goes_on_only_while_the_files_are_new(crew, task):
    crew.hire("steady", f"echo $TURN > b.txt; if [ $TURN = 2 ]; then {crew.FIX} echo 'REMAINING: docs'; fi")
    crew.hire("circling", "echo $((TURN % 2)) > b.txt")

    steady = flows.route(task(), ["steady"], until_done=True)
    circling = flows.route(task(), ["circling"], until_done=True)
    assert (steady.outcome, steady.turns) == ("passed", 3)
    assert (circling.outcome, circling.turns) == ("verify_failed", 3)


def test_a_shadow_is_scored_and_its_work_is_never_used(machine, crew, task):
    crew.hire("usual", crew.BOTCH)
    crew.hire("newcomer", crew.FIX)
    verdict = flows.route(task(apply=True), ["usual"], shadow="newcomer")

    assert verdict.outcome == "verify_failed"
    assert api.show(verdict.sessions[0].session).discarded
    assert machine.git("status", "--porcelain") == ""
    assert [(s.worker, s.passes, s.runs) for s in flows.rank(["usual", "newcomer"])] == [
        ("newcomer", 1, 1),
        ("usual", 0, 1),
    ]


def test_the_pool_is_ordered_by_its_history_and_nobody_else_is_asked(crew, task):
    crew.hire("poor", crew.BOTCH)
    crew.hire("good", crew.FIX)
    crew.hire("absent", crew.FIX, executable="no-such-program")
    crew.set(pool=["absent", "poor", "good"])

    first = flows.route(task())
    assert ended(first) == [("poor", "verify_failed"), ("good", "passed")]
    assert "absent was left out" in first.notes[0]
    assert ended(flows.route(task())) == [("good", "passed")]
    crew.set(pool=["poor"])
    assert ended(flows.route(task())) == [("poor", "verify_failed")]


@pytest.mark.parametrize(
    ("workers", "fields", "options", "complaint"),
    [
        ([], {}, {}, "No worker is named"),
        (["good", "godo"], {}, {}, "Did you mean 'good'"),
        (["good", "auto"], {}, {}, "whole pool"),
        (["good", "sh"], {"model": "m"}, {}, "--model cannot serve several"),
        (["good", "sh"], {"max_cost": 1}, {}, "--max-cost cannot be kept"),
        (["good"], {"base": "nope"}, {}, "not a commit"),
        (["good"], {"prompt": " "}, {}, "blank"),
        (["good"], {"verify": []}, {"shadow": "sh"}, "Pass --verify"),
        (["good"], {"apply": True}, {"role": "explore"}, "nothing to --apply"),
        (["good"], {}, {"category": "two words"}, "no category"),
    ],
)
def test_wrong_usage_is_refused_before_any_worker_starts(crew, task, workers, fields, options, complaint):
    crew.hire("good", crew.FIX)
    with pytest.raises(api.DispatchError, match=complaint):
        flows.route(task(**fields), workers, **options)
    assert api.sessions() == []


@pytest.fixture
def during_the_wait(monkeypatch):
    """Runs a flow in which `act`, given the first session, takes the place of waiting for a reset."""

    def route(act, *arguments):
        control = flows.Control()
        monkeypatch.setattr(flows.Control, "sleep_until", lambda *_: act(control.steps[0].session))
        return flows.route(*arguments, wait_for_reset=True, control=control)

    return route


@pytest.mark.parametrize("act", [lambda name: api.wait(api.resume(name, "continue").id), api.discard])
def test_a_session_that_the_user_takes_over_during_the_wait_is_not_resumed(machine, crew, task, during_the_wait, act):
    crew.hire("spent", f"if [ $TURN = 1 ]; then {crew.LIMIT(3600)} fi\n{crew.FIX}")
    verdict = during_the_wait(act, task(apply=True), ["spent"])
    assert (verdict.outcome, verdict.next) == ("killed", f"dispatch show {verdict.id}")
    assert (api.show(verdict.id).turns < 3, machine.git("status", "--porcelain")) == (True, "")


def test_a_session_that_is_pruned_during_the_wait_is_started_again(crew, task, during_the_wait):
    def prune(_):
        eventually(lambda: any(removal.kind == "session" for removal in api.clean(remove=True, keep=0)))
        crew.hire("spent", crew.FIX)

    crew.hire("spent", crew.LIMIT(3600))
    assert ended(during_the_wait(prune, task(), ["spent"])) == [("spent", "limited"), ("spent", "passed")]


def test_suspect_work_is_handed_over_with_its_findings_and_unproven_work_ends_the_route(machine, crew, task):
    machine.commit(crew.PROJECT)
    crew.hire("stub", crew.STUB)
    crew.hire("untested", "sed -i 's/raise NotImplementedError/return a * b/' calc.py\n")
    crew.hire("spare", crew.CRASH)
    verdict = flows.route(task(verify=[crew.UNITTEST]), ["stub", "untested", "spare"])

    assert ended(verdict) == [("stub", "suspect"), ("untested", "unproven")]
    assert "calc.py:" in crew.told(verdict.id)


def test_a_missing_proof_that_was_expected_is_handed_over(crew, task):
    crew.hire("idle", "touch notes\n")
    crew.hire("honest", crew.FIX)
    verdict = flows.route(task(verify=["true"], expect="change"), ["idle", "honest"])

    assert [step.worker for step in verdict.sessions] == ["idle", "honest"]
    assert "add a test that fails without it" in crew.told(verdict.id)


def test_apply_verifies_the_merge_if_the_users_files_moved_on(machine, crew, task):
    crew.hire("slow", crew.GATE() + crew.FIX)
    flow = flows.start(flows.route, task(verify=["grep fixed a.txt && test ! -e clash"], apply=True), ["slow"])
    machine.write({"clash": ""})
    crew.open_gate()
    verdict = flows.wait(flow.id)

    assert (verdict.outcome, verdict.applied, verdict.exit_code) == ("passed", False, 1)
    assert "on top of it the work is verify_failed" in verdict.apply_error
