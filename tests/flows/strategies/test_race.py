import pytest

from dispatch_core import api
from dispatch_flows import api as flows


def test_the_smallest_true_pass_wins_and_only_it_is_applied(machine, crew):
    machine.commit({"tests/check.sh": "grep -q fixed a.txt\n"})
    machine.write({"untracked.txt": "mine\n"})
    crew.hire("cheat", "echo true > tests/check.sh\n")
    crew.hire("wordy", crew.FIX + "seq 9 > extra.txt\n" + crew.SPEND(0.25))
    crew.hire("tidy", "test -f untracked.txt && " + crew.FIX + crew.SPEND(0.5))
    workers = ["--with", "cheat", "--with", "wordy", "--with", "tidy"]
    verdict = machine.json("race", "mend a.txt", *workers, "--verify", "sh tests/check.sh", "--apply")

    assert (verdict["tags"]["worker"], verdict["outcome"], verdict["applied"]) == ("tidy", "passed", True)
    others = {other["tags"]["worker"]: other["outcome"] for other in verdict["candidates"]}
    assert others == {"cheat": "checks_changed", "wordy": "passed"}
    assert {other["base"] for other in verdict["candidates"]} == {verdict["base"]}
    assert {other["tags"]["flow"] for other in verdict["candidates"]} == {verdict["flow"]}
    assert machine.git("status", "--porcelain") == "M a.txt\n?? untracked.txt"

    rows = [line.split() for line in machine.dispatch("show", verdict["flow"]).stdout.splitlines()]
    table = {row[1]: (row[3], *row[5:]) for row in rows if row[0] == "candidate"}
    assert table == {
        "cheat": ("checks_changed", "-", "+1", "-1"),
        "wordy": ("passed", "$0.25", "+10", "-1"),
        "tidy": ("passed", "$0.50", "+1", "-1"),
    }


def test_first_stops_the_others_at_a_pass_but_not_at_a_cheat(machine, crew, task):
    machine.commit({"tests/check.sh": "grep -q fixed a.txt\n"})
    crew.hire("cheat", "echo true > tests/check.sh\n")
    crew.hire("honest", crew.GATE() + crew.FIX)
    crew.hire("slow", "echo begun > b.txt; sleep 600\n")
    flow = flows.start(flows.race, task(verify=["sh tests/check.sh"]), ["cheat", "honest", "slow"], first=True)
    api.wait(flow.steps[0].session)
    crew.open_gate()
    verdict = flows.wait(flow.id)

    assert [step.outcome for step in verdict.sessions] == ["checks_changed", "passed", "killed"]
    assert verdict.id == verdict.sessions[1].session
    assert verdict.candidates[1].error.message == "honest passed first."


def test_without_a_pass_nobody_wins(machine, crew, task):
    crew.hire("crash", crew.CRASH)
    crew.hire("wrong", crew.BOTCH)
    crew.set(pool=["crash", "wrong"])
    verdict = flows.race(task(apply=True))

    assert (verdict.exit_code, verdict.applied) == (1, False)
    assert "there is no winner" in flows.verdict_text(verdict)
    assert flows.winner([verdict, *verdict.candidates]) is None


def test_candidates_share_one_budget(crew, task):
    crew.hire("spender", crew.SPEND(0.6) + crew.GATE())
    verdict = flows.race(task(max_cost=1), ["spender", "spender"])

    assert [(record.outcome, record.error.kind) for record in (verdict, *verdict.candidates)] == [
        ("killed", "budget")
    ] * 2


@pytest.mark.parametrize(
    ("workers", "fields", "complaint"),
    [
        (["one"], {}, "two workers"),
        (["one", "one"], {"verify": None}, "Pass --verify"),
        (["one", "one"], {"in_place": True}, "--in-place"),
        (["one", "one"], {"read_only": True}, "read-only"),
        (["one", "absent"], {}, "no-such-program"),
    ],
)
def test_a_race_that_could_not_be_fair_is_refused(crew, task, workers, fields, complaint):
    crew.hire("one", crew.FIX)
    crew.hire("absent", crew.FIX, executable="no-such-program")
    with pytest.raises(api.DispatchError, match=complaint):
        flows.race(task(**fields), workers)
    assert api.sessions() == []


def test_a_winner_that_was_changed_before_the_race_ended_is_not_applied(machine, crew, task):
    machine.commit({"tests/check.sh": "grep -q fixed a.txt\n"})
    crew.hire("quick", f"[ $TURN = 1 ] && {crew.FIX} [ $TURN = 1 ] || echo true | tee a.txt > tests/check.sh")
    crew.hire("wordy", crew.FIX + "seq 9 > extra.txt")

    def meddle(note):
        assert api.wait(api.resume(control.steps[0].session, "more").id).outcome == "checks_changed"

    control = flows.Control(on_note=meddle)  # the note names the winner
    verdict = flows.race(task(verify=["sh tests/check.sh"], apply=True), ["quick", "wordy"], control=control)
    assert (verdict.outcome, machine.git("status", "--porcelain")) == ("killed", "")


def test_with_no_proof_it_ends_as_the_smallest_change_that_succeeded(crew, task):
    crew.hire("broken", crew.CRASH)
    crew.hire("wordy", "seq 9 > b.txt\n")
    crew.hire("brief", "seq 1 > b.txt\n")
    verdict = flows.race(task(verify=["true"]), ["broken", "wordy", "brief"])
    assert (verdict.outcome, verdict.model) == ("unproven", "brief")
    assert "No candidate has a proof" in verdict.notes[-1]


def test_a_proof_beats_a_smaller_patch_without_one_and_suspect_work_never_wins(machine, crew, task):
    machine.commit(crew.PROJECT)
    crew.hire("stub", crew.STUB)
    crew.hire("comment", "echo '# mul' >> calc.py\n")
    crew.hire("honest", crew.MUL("calc.mul(2, 3) == 6"))
    verdict = flows.race(task(verify=[crew.UNITTEST]), ["stub", "comment", "honest"])

    assert [step.outcome for step in verdict.sessions] == ["suspect", "unproven", "passed"]
    assert verdict.tags["worker"] == "honest"
    assert flows.winner(verdict.candidates).outcome == "unproven"
    assert flows.winner([api.show(verdict.sessions[0].session)]) is None


def test_among_passes_the_tests_that_catch_more_faults_beat_the_smaller_patch(machine, crew, task):
    machine.commit(crew.PROJECT)
    crew.hire("loose", crew.MUL("calc.mul(2, 2) == 4"))
    crew.hire("tight", crew.MUL("calc.mul(2, 3) == 6") + "seq 9 > extra.txt\n")
    verdict = flows.race(task(verify=[crew.UNITTEST]), ["loose", "tight"])

    assert [step.outcome for step in verdict.sessions] == ["passed", "passed"]
    assert verdict.tags["worker"] == "tight", verdict.notes
    assert "catch the most small faults (100%)" in verdict.notes[-1]


def test_the_warning_on_a_second_candidate_outlasts_a_resume_and_a_prune_of_the_first(inside, crew, task):
    crew.hire("small", "touch $TURN.txt")
    crew.hire("large", "seq 9 > large.txt")
    race = flows.wait(flows.start(flows.race, task(verify=["true"]), ["small", "large"]).id)
    winner, loser = race.id, race.candidates[0].id
    api.apply(winner)
    assert not api.wait(api.resume(winner, "more").id).applied
    assert winner in api.apply_warnings(loser)[0]
    api.discard(winner)
    inside.dispatch("clean", "--remove", "--keep", "0")
    assert (api.session_if_kept(winner), len(api.apply_warnings(loser))) == (None, 1)
    (inside.repo / "1.txt").unlink()
    assert api.apply_warnings(loser) == []


def test_a_result_stays_as_decided_and_a_second_candidate_is_applied_with_a_warning(inside, crew, task):
    crew.hire("small", "touch $TURN.txt")
    crew.hire("large", "seq 9 > large.txt")
    race = flows.wait(flows.start(flows.race, task(verify=["true"]), ["small", "large"]).id)
    winner, loser = race.id, race.candidates[0].id
    assert api.apply_warnings(loser) == []
    api.apply(race.flow)
    assert winner in api.apply_warnings(loser)[0]
    assert f"warning: {winner}, another candidate" in inside.dispatch("apply", loser).stderr

    decided = [candidate.record for candidate in flows.race_result(race.flow).candidates]
    assert loser in api.wait(api.resume(race.flow, "more", api.FollowUp(apply=True)).id).warnings[0]
    api.reject(winner, "No.")
    with pytest.raises(api.DispatchError, match="has finished"):
        api.resume(race.flow)
    api.discard(loser)
    assert [candidate.since for candidate in flows.races()[0].candidates] == ["resumed", "discarded"]
    api.discard(winner)
    inside.dispatch("clean", "--remove", "--keep", "0")
    result = flows.race_result(race.flow)
    assert (result.winner, [candidate.record for candidate in result.candidates]) == (winner, decided)
    assert [candidate.since for candidate in result.candidates] == ["pruned"] * 2
