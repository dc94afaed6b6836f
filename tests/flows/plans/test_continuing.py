"""A second run: after a pass, an edit, a question, an apply or a kill."""

import os
import random
import signal
import time
from contextlib import suppress

import psutil
import pytest

from dispatch_core import api
from harness.machine import event, eventually

ASK = "echo 'QUESTION: Which colour?'"


def test_only_an_edited_task_and_its_descendants_are_paid_for_again(plans, machine):
    tasks = {
        "top": {"prompt": plans.logged("top")},
        "mid": {"prompt": plans.logged("mid", "touch old"), "needs": "top"},
        "end": {"prompt": plans.logged("end"), "needs": "mid"},
    }
    plans.write(tasks)
    first = plans.run()
    plans.write(tasks, {"max_runtime": 99})
    assert plans.run()["id"] == first["id"]

    tasks["mid"]["prompt"] = plans.logged("mid", "touch new")
    plans.write(tasks)
    assert plans.states() == {"top": "passed", "mid": "ready", "end": "waiting"}
    machine.dispatch("clean", "--keep", "0", "--remove")
    machine.git("gc", "--quiet", "--prune=now")
    assert plans.paths_in(plans.run()) == ["end.txt", "new", "top.txt"]
    assert plans.log() == ["top", "mid", "end", "mid", "end"]
    assert machine.json("show", first["id"])["discarded"]

    assert plans.json("discard") == {"discarded": True}
    assert not machine.pins()
    assert plans.states()["top"] == "ready"


def test_a_failed_task_is_tried_again_on_the_files_as_the_user_has_mended_them(plans, machine):
    plans.write({"a": plans.logged("a"), "b": {"prompt": "cp mended b", "needs": "a"}})
    assert plans.run()["outcome"] == "worker_failed"
    machine.write({"mended": "yes"})
    assert plans.paths_in(plans.run()) == ["a.txt", "b"]
    assert plans.log() == ["a"]


def test_another_default_worker_takes_only_what_is_left(plans, machine):
    limit = """echo '{"type": "failure", "kind": "limit", "message": "spent"}'"""
    tasks = {"top": plans.logged("top"), "end": {"prompt": f'[ "$MODEL" ] && touch end || {limit}', "needs": "top"}}
    plans.write(tasks)
    assert plans.run()["outcome"] == "limited"
    plans.write(tasks, {"worker": "sh2:other"})
    assert (plans.paths_in(plans.run()), plans.log()) == (["end", "top.txt"], ["top"])
    plans.write(tasks | {"top": {"prompt": tasks["top"], "worker": "sh2"}})
    assert plans.states()["top"] == "ready"


def test_after_an_apply_new_tasks_build_on_the_users_later_edits(plans, machine):
    tasks = {"first": plans.logged("first")}
    plans.write(tasks)
    applied = plans.run("--apply")
    again = plans.run("--apply")
    assert (again["id"], again["outcome"], again["applied"]) == (applied["id"], "done", True)

    machine.write({"first.txt": "reworded\n"})
    plans.write(tasks | {"second": {"prompt": "cp first.txt second.txt", "needs": "first"}})
    assert plans.paths_in(plans.run("--apply")) == ["second.txt"]
    assert (machine.repo / "second.txt").read_text() == "reworded\n"
    assert plans.log() == ["first"]


def test_a_part_of_the_applied_work_that_the_user_took_out_stays_out(plans, machine):
    tasks = {"first": "echo kept > kept.txt; echo junk > junk.txt"}
    plans.write(tasks)
    plans.run("--apply")
    (machine.repo / "junk.txt").unlink()
    plans.write(tasks | {"second": {"prompt": "touch second.txt", "needs": "first"}})
    assert plans.paths_in(plans.run()) == ["second.txt"]


def test_work_that_was_applied_and_thrown_away_can_be_had_again(plans, machine):
    plans.write({"first": plans.logged("first")})
    plans.run("--apply")
    plans.run()
    machine.git("clean", "-fq")
    plans.run("--apply")
    assert (machine.repo / "first.txt").exists()
    assert plans.log() == ["first"]


def test_a_second_run_is_refused_while_the_first_lives_and_adopts_its_tasks_once_it_is_killed(plans):
    plans.write({"a": plans.logged("a", f"{plans.gate()}touch a"), "b": {"prompt": "touch b", "needs": "a"}})
    first = plans.start()
    plans.await_start("a")
    refused = plans.command("run")
    assert (refused.returncode, "already being run" in refused.stderr) == (2, True)

    first.kill()
    first.wait()
    assert plans.states() == {"a": "running", "b": "waiting"}
    second = plans.start()
    eventually(lambda: plans.json("status")["running"])
    plans.open_gate()
    assert plans.paths_in(plans.verdict_of(second)) == ["a", "b"]
    assert plans.log() == ["a"]


def test_a_live_task_that_was_edited_is_stopped(plans, machine):
    plans.write({"a": plans.logged("a", plans.gate())})
    first = plans.start()
    plans.await_start("a")
    first.kill()
    first.wait()
    plans.write({"a": "touch edited"})
    assert plans.paths_in(plans.run()) == ["edited"]
    assert machine.json("sessions", "--state", "running") == []


@pytest.mark.parametrize("seed", range(int(os.environ.get("DISPATCH_TEST_SEEDS", "2"))))
def test_sigkill_at_random_moments_loses_nothing_and_pays_for_nothing_twice(plans, machine, seed):
    """An odd seed kills the supervisors and workers too, as a power cut would."""
    needs = {"a0": [], "b": ["a0"], "c": ["a0"], "d": ["b", "c"]}
    tasks = {name: {"prompt": plans.logged(name), "needs": needs[name]} for name in needs}
    plans.write(tasks, {"verify": "ls a0.txt"})
    chance, paid = random.Random(seed), {}

    def marks():
        """Grows as the run does, so that the kills are spread over it on a machine of any speed."""
        journals = machine.state.glob("extensions/plans/*/attempts.jsonl")
        return sum(len(journal.read_bytes().splitlines()) for journal in journals)

    def progress():
        return len(plans.log()), [
            path.stat().st_mtime_ns for path in machine.state.glob("extensions/plans/*/plan.json")
        ]

    for _ in range(6):
        before, run = progress(), plans.start()
        eventually(lambda: progress() != before or run.poll() is not None)  # noqa: B023
        target = marks() + chance.randrange(4)
        eventually(lambda: marks() >= target or run.poll() is not None)  # noqa: B023
        time.sleep(chance.random() ** 2 / 5)
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)
        run.wait()
        while seed % 2 and (left := machine.processes()):
            for process in left:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        paid = {name: plans.log().count(name) for name, state in plans.states().items() if state == "passed"} | paid

    verdict = plans.run()
    assert (verdict["outcome"], plans.paths_in(verdict)) == ("passed", ["a0.txt", "b.txt", "c.txt", "d.txt"])
    assert {name: plans.log().count(name) for name in paid} == paid
    assert seed % 2 or sorted(plans.log()) == ["a0", "b", "c", "d"]
    assert [s["id"] for s in machine.json("sessions", "--all") if s["files"] and not s["discarded"]] == [verdict["id"]]


def test_a_task_whose_supervisor_died_too_is_continued(plans):
    plans.write({"a": f"if [ -e half ]; then touch whole; else touch half; {plans.logged('a', plans.gate())} fi"})
    run = plans.start()
    plans.await_start("a")
    session = eventually(lambda: plans.tasks()["a"]["session"])
    os.killpg(run.pid, signal.SIGKILL)
    os.kill(plans.machine.json("show", session)["pid"], signal.SIGKILL)
    run.wait()
    eventually(lambda: not api.JobFolder(plans.machine.state / "sessions" / session).is_running())
    assert plans.paths_in(plans.run()) == ["half", "whole"]


def test_a_script_is_not_kept_waiting_by_a_question_and_the_next_run_takes_the_answer(plans, machine):
    spend = event("usage", input_tokens=700, output_tokens=50)
    plans.write({"ask": plans.logged("ask", spend + ASK), "then": {"prompt": "cp colour copy", "needs": "ask"}})
    assert plans.command("run").returncode == 11
    assert plans.run()["outcome"] == "needs_input"
    shown, session = plans.command("status").stdout, plans.tasks()["ask"]["session"]
    assert "ask asks: Which colour?" in shown
    assert " 750 " in shown
    assert f'next: dispatch resume {session} "ANSWER"' in shown

    answered = machine.dispatch("resume", session, "echo green > colour")
    assert answered.stdout.endswith(f"next: dispatch plan status {plans.file}\n")
    assert plans.states() == {"ask": "passed", "then": "ready"}
    assert plans.file_in(plans.run(), "copy") == "green"
    assert plans.log() == ["ask"]


def test_a_run_in_the_background_carries_on_by_itself_after_the_answer(plans, machine):
    """The dollar that was spent before the question counts once, so the limit is kept."""
    plans.configure("[prices.m]\ninput = 1000\noutput = 1000")
    ask = event("usage", input_tokens=1000, output_tokens=0) + ASK
    plans.write({"ask": ask, "then": {"prompt": "cp colour copy", "needs": "ask"}}, {"worker": "sh:m"})
    flow = plans.command("run", "--background", "--apply", "--max-cost", "1.5").stdout.strip()
    try:
        asking = eventually(lambda: (task := plans.tasks()["ask"])["state"] == "needs_input" and task)
        machine.dispatch("resume", asking["session"], "echo green > colour")
        assert machine.dispatch("wait", flow, "--timeout", "120").returncode == 0
    finally:
        plans.command("stop")
    assert (machine.repo / "copy").read_text() == "green\n"


def test_the_total_of_a_run_in_the_background_includes_earlier_runs(plans, machine):
    tasks = {name: event("usage", input_tokens=1000, output_tokens=0) + f"touch {name}" for name in "ab"}
    plans.write({"a": tasks["a"]})
    plans.run()
    plans.write(tasks)
    assert machine.json("wait", plans.run("--background")["id"])["total"]["input_tokens"] == 2000


def test_a_question_outlasts_pruning_and_discarding_it_ends_the_wait(plans, machine):
    plans.write({"ask": ASK})
    run = plans.start("--wait-for-answers")
    asking = eventually(lambda: (task := plans.tasks()["ask"])["state"] == "needs_input" and task)
    machine.dispatch("clean", "--keep", "0", "--remove")
    assert machine.dispatch("discard", asking["session"]).returncode == 0
    verdict = plans.verdict_of(run)
    assert (verdict["outcome"], "discarded" in verdict["error"]["message"]) == ("killed", True)


def test_what_a_newer_dispatch_stored_is_left_alone_and_what_is_damaged_can_be_discarded(plans, machine):
    plans.write({"held": {"prompt": "x", "hold": "not yet"}})
    plans.run()
    [header] = machine.state.glob("extensions/plans/*/plan.json")
    header.write_text(newer := '{"format": 2, "file": ["another", "shape"]}')
    for name in ("status", "run", "discard"):
        refused = plans.command(name)
        assert (refused.returncode, "newer dispatch. Upgrade" in refused.stderr) == (2, True)
    assert header.read_text() == newer

    header.write_text("{")
    assert "`dispatch plan discard` drops them" in plans.command("run").stderr
    assert plans.json("discard") == {"discarded": True}


def test_stop_ends_a_run_and_its_workers(plans, machine):
    plans.write({"a": plans.logged("a", plans.gate()), "b": plans.logged("b")})
    run = plans.start("--jobs", "1")
    plans.await_start("a")
    assert plans.command("discard").returncode == 2
    assert plans.json("stop") == {"stopped": True}
    assert machine.json("sessions", "--state", "running") == []
    assert (plans.verdict_of(run)["outcome"], plans.log()) == ("killed", ["a"])


def test_a_migration_that_renames_its_files_stays_passed_once_applied(plans):
    tasks = {"rename": {"each": "*.txt", "prompt": "mv {path} {stem}.md"}}
    plans.write(tasks | {"then": {"prompt": plans.logged("then", "cp a.md copy"), "needs": "rename"}})
    assert plans.run("--apply")["applied"]
    assert plans.states() == {"rename:a.txt": "passed", "then": "passed"}


def test_a_task_that_keeps_failing_keeps_one_workspace(plans, machine):
    plans.write({"bad": {"prompt": "touch bad", "verify": "false"}})
    plans.run()
    latest = plans.tasks(plans.run())["bad"]["session"]
    assert [path.parent.name for path in machine.state.glob("work/*/tree")] == [latest]


def test_running_again_remakes_a_discarded_result_and_does_not_undo_a_rejection(plans, inside):
    plans.write({"a": plans.logged("a")})
    api.discard(plans.run()["id"])
    assert plans.json("status")["outcome"] is None
    api.reject(plans.run()["id"], "Not like this.")
    verdict = plans.run("--apply")
    assert (verdict["outcome"], verdict["applied"], plans.log()) == ("rejected", False, ["a"])

    plans.write({"a": plans.logged("a"), "b": plans.logged("b")})
    verdict = plans.run("--apply")
    assert (verdict["outcome"], verdict["applied"]) == ("rejected", False)
    api.approve(verdict["id"])
    assert plans.run("--apply")["applied"]
