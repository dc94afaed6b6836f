"""One run of a plan: order, merging, failures and limits."""

import re
import signal
import time

from dispatch_flows import api as flows
from harness.machine import event, eventually

PRICES = "[prices.m]\ninput = 1000\noutput = 1000\n"
SPEND_A_DOLLAR = event("usage", input_tokens=600, output_tokens=400)


def test_tasks_start_from_their_needs_and_end_in_one_record_to_apply(plans, machine):
    machine.write({"untracked.txt": "mine\n"})
    plans.write(
        {
            "top": "cat untracked.txt > top.txt",
            "left": {"prompt": "cat top.txt > left.txt", "needs": "top"},
            "right": {"prompt": "ls *.txt > right.list", "needs": "top"},
            "join": {
                "prompt": "cat left.txt right.list > join.txt",
                "needs": ["left", "right"],
                "verify": "ls join.txt",
            },
        },
        {"verify": "test -f top.txt"},
    )
    done = plans.command("run", "--progress")

    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.startswith("passed  plan.toml  4 of 4 tasks passed (2 unproven)")
    assert "✓ join  passed" in done.stderr
    result = plans.json("status")["result"]
    assert re.fullmatch(rf"merged: passed  {result['id']}  [\d.ms]+", done.stdout.splitlines()[1])
    assert done.stdout.splitlines()[-1] == f"next: dispatch diff {result['id']} && dispatch apply {result['id']}"
    assert machine.git("status", "--porcelain") == "?? untracked.txt"
    assert [path.parent.name for path in machine.state.glob("work/*/tree")] == [result["id"]]

    machine.git("gc", "--quiet", "--prune=now")
    assert machine.dispatch("apply", result["id"]).returncode == 0
    assert (machine.repo / "join.txt").read_text().split() == ["mine", "a.txt", "top.txt", "untracked.txt"]
    assert [(plan["passed"], plan["total"]) for plan in machine.json("plan", "list")] == [(4, 4)]


def test_the_longest_path_starts_first(plans):
    chain = {"first": plans.logged("first"), "second": {"prompt": plans.logged("second"), "needs": "first"}}
    plans.write({"alone": plans.logged("alone")} | chain)
    assert plans.run("--jobs", "1")["outcome"] == "done"
    assert plans.log() == ["first", "alone", "second"]


def test_a_task_does_not_wait_for_the_rest_of_its_wave(plans):
    plans.write(
        {
            "slow": plans.gate() + "touch slow",
            "quick": "touch quick",
            "next": {"prompt": f"touch next {plans.shared}/gate", "needs": "quick"},
        }
    )
    assert plans.paths_in(plans.run()) == ["next", "quick", "slow"]


def test_a_failure_blocks_only_its_descendants_and_nothing_is_applied(plans, machine):
    plans.write(
        {
            "bad": {"prompt": "touch bad", "verify": "echo the reason; false"},
            "child": {"prompt": "touch child", "needs": "bad"},
            "grandchild": {"prompt": "touch grandchild", "needs": "child"},
            "good": "touch good",
        }
    )
    done = plans.command("run", "--apply")
    status = plans.json("status")

    assert done.returncode == 1
    assert "the reason" in done.stdout
    assert plans.states(status) == {"bad": "failed", "good": "passed", "child": "blocked", "grandchild": "blocked"}
    assert plans.tasks(status)["grandchild"]["blocked_by"] == "bad"
    assert plans.paths_in(status["result"]) == ["good"]
    assert status["result"]["title"] == "plan.toml, only 1 of 4 tasks"
    assert machine.git("status", "--porcelain") == ""


def test_a_conflict_blocks_the_task_that_needs_both_until_one_needs_the_other(plans):
    tasks = {
        "x": plans.logged("x", "echo x >> a.txt"),
        "y": {"prompt": plans.logged("y", "echo y >> a.txt")},
        "both": {"prompt": "touch both", "needs": ["x", "y"]},
    }
    plans.write(tasks)
    verdict = plans.run()
    assert (verdict["outcome"], verdict["error"]["kind"]) == ("verify_failed", "conflict")
    assert plans.tasks(verdict)["both"]["state"] == "blocked"
    assert "x and y conflict in a.txt" in plans.tasks(verdict)["both"]["reason"]

    tasks["y"]["needs"] = "x"
    plans.write(tasks)
    assert plans.file_in(plans.run(), "a.txt").split() == ["one", "x", "y"]
    assert sorted(plans.log()) == ["x", "y", "y"]


def test_a_conflict_at_the_end_names_the_files_whatever_else_stopped_short(plans):
    others = (({}, 1), ({"z": {"prompt": "true", "hold": "later"}}, 1), ({"z": "exit 1"}, 3))
    for other, exit_code in others:
        plans.write({"x": "echo x > a.txt", "y": "echo y > a.txt"} | other)
        done = plans.command("run")
        assert (done.returncode, done.stdout.count("x and y conflict in a.txt")) == (exit_code, 1)
    assert "x and y conflict in a.txt" in plans.command("status").stdout


def test_tasks_that_pass_apart_can_fail_together(plans, machine):
    machine.commit({"sub/keep": ""})
    plans.write({"x": {"prompt": "touch x", "cwd": "sub", "verify": "test -f x -a ! -f ../y"}, "y": "touch y"})
    verdict = plans.run("--apply")
    assert set(plans.states(verdict).values()) == {"passed"}
    assert (verdict["outcome"], verdict["applied"]) == ("verify_failed", False)

    plans.write(
        {"x": {"prompt": "touch x", "cwd": "sub", "verify": "test -f x -a ! -f ../y"}, "y": "touch y"},
        plan={"verify": "test -f sub/x -a -f y"},
    )
    verdict = plans.run("--apply")
    assert (verdict["outcome"], verdict["applied"]) == ("passed", True)


def test_a_merged_result_with_hazards_is_left_for_a_person(plans, machine):
    machine.env["STANDIN_API_KEY"] = "sk-test-0123456789abcdef"
    plans.write({"x": "touch .envrc", "y": "printenv STANDIN_API_KEY > leaked"})
    done = plans.command("run", "--apply")
    assert (done.returncode, machine.git("status", "--porcelain", ".envrc", "leaked")) == (1, "")
    assert "Holds a key that the worker was given: leaked" in done.stdout
    assert "Runs by itself, outside the sandbox: .envrc" in done.stdout


def test_an_unverified_task_cannot_weaken_the_checks_of_the_whole(plans, machine):
    machine.commit({"tests/check.sh": "test ! -f cheat\n"})
    plans.write({"cheat": "touch cheat; echo true > tests/check.sh"}, plan={"verify": "sh tests/check.sh"})
    assert plans.run()["outcome"] == "checks_changed"


def test_each_makes_a_task_for_every_file_whatever_its_name(plans, machine):
    odd = "src/it's $(touch x) [1].py"
    machine.commit({"src/a.py": "", odd: "", "src/b.txt": "", ".gitignore": "ignored.py\n"})
    machine.write({"src/ignored.py": ""})
    migrate = {"each": "src/**/*.py", "prompt": "read -r f <<'E'\n{path}\nE\necho new > \"$f\"", "only": "{path}"}
    plans.write(
        {
            "migrate": migrate | {"verify": ["grep new {path}", 'grep new "./{path}"']},
            "count": {"prompt": "cat src/*.py > all", "needs": "migrate"},
        }
    )
    verdict = plans.run()
    assert plans.states(verdict) == dict.fromkeys(["migrate:src/a.py", f"migrate:{odd}", "count"], "passed")
    assert (verdict["outcome"], plans.file_in(verdict, "all")) == ("passed", "new\nnew")


def test_no_change_fails_unless_allowed_and_a_reader_hands_on_its_answer(plans):
    tasks = {
        "look": {"prompt": "echo the answer is 42", "read_only": True},
        "idle": {"prompt": plans.logged("idle", "true")},
        "use": {"prompt": "grep -c 'answer is 4[2]' $PROMPT > count", "needs": ["look", "idle"]},
    }
    plans.write(tasks)
    assert plans.command("run").returncode == 6

    tasks["idle"]["allow_no_change"] = True
    plans.write(tasks)
    assert plans.file_in(plans.run(), "count") == "1"
    assert plans.log() == ["idle"]


def test_the_checks_of_a_task_that_only_reads_do_not_bind_the_merged_result(plans):
    look = {"prompt": "cat a.txt", "verify": "grep -q one a.txt"}
    fix = {"prompt": "echo fixed > a.txt", "verify": "grep -q fixed a.txt"}
    plans.write({"by key": look | {"read_only": True}, "by role": look | {"role": "explore"}, "fix": fix})

    assert plans.run()["outcome"] == "passed"


def test_a_task_whose_workers_are_all_limited_keeps_its_work_and_names_the_key_that_waits(plans, machine):
    plans.write({"a": "touch half\n" + event("failure", kind="limit", message="limit reached") + "exit 1"})
    plans.run()
    verdict = plans.run()

    task = plans.tasks(verdict)["a"]
    assert (verdict["outcome"], task["session"]) == ("limited", None)
    assert "wait_for_reset = true" in task["reason"]
    assert verdict["error"]["retry_at"]
    assert "half" in machine.stored_file(task["commit"], "").split()


def test_work_that_may_be_empty_is_still_verified_and_goes_to_no_second_worker(plans):
    idle = {"prompt": plans.logged("idle", "true"), "allow_no_change": True}
    plans.write({"idle": idle | {"verify": "false"}, "then": {"prompt": "touch then", "needs": "idle"}})
    verdict = plans.run()
    assert (verdict["outcome"], plans.states(verdict)) == ("verify_failed", {"idle": "failed", "then": "blocked"})

    plans.write({"idle": idle | {"worker": ["sh", "sh2"]}}, plan={"verify": "false"})
    verdict = plans.run()
    assert (verdict["outcome"], plans.states(verdict)) == ("verify_failed", {"idle": "passed"})
    assert plans.log() == ["idle", "idle"]


def test_allowing_no_change_afterwards_does_not_pass_over_the_checks(plans):
    plans.write({"idle": {"prompt": "true", "verify": "false"}}, plan={"verify": "true"})
    assert plans.run()["outcome"] == "no_change"
    plans.write({"idle": {"prompt": "true", "verify": "false", "allow_no_change": True}}, plan={"verify": "true"})
    assert plans.run()["outcome"] == "verify_failed"


def test_a_task_with_a_base_of_its_own_sees_that_and_its_needs(plans, machine):
    machine.git("tag", "old")
    machine.commit({"later.txt": ""})
    plans.write({"new": "touch new.txt", "old": {"prompt": "ls *.txt > seen", "base": "old", "needs": "new"}})
    verdict = plans.run()
    assert plans.paths_in(verdict) == ["new.txt", "seen"]
    assert plans.file_in(verdict, "seen").split() == ["a.txt", "new.txt"]


def test_a_backends_limit_holds_for_hand_overs_too_and_delays_no_other(plans, machine):
    alone = f"mkdir {plans.shared}/busy || exit 1\n{plans.gate()}rmdir {plans.shared}/busy\n"
    machine.write({"fail.sh": plans.logged("sh2", "exit 1")}, machine.home)
    plans.configure(
        f'[flows]\nconcurrency = {{sh = 1}}\n[workers.weak]\nbackend = "sh2"\nscript = "{machine.home}/fail.sh"'
    )
    plans.write(
        {
            "one": plans.logged("one", f"{alone}touch one"),
            "two": plans.logged("two", f"{alone}touch two"),
            "handed": {"prompt": plans.logged("handed", f"{alone}touch handed"), "worker": ["weak", "sh"]},
        },
        concurrency={"sh": 3},
    )
    run = plans.start()
    plans.await_start("one", "sh2")
    eventually(lambda: machine.json("sessions", "--state", "worker_failed"))
    time.sleep(0.5)  # gives a wrong start the time to show
    assert sorted(plans.log()) == ["one", "sh2"]
    plans.open_gate()
    verdict = plans.verdict_of(run)
    assert plans.paths_in(verdict) == ["handed", "one", "two"]
    assert plans.tasks(verdict)["handed"]["worker"] == "sh"


def test_max_cost_bounds_all_tasks_together(plans):
    plans.configure(PRICES)
    spend = f"{SPEND_A_DOLLAR}{plans.gate()}"
    plans.write({name: plans.logged(name, f"{spend}touch {name}") for name in "abc"}, {"worker": "sh:m"})
    verdict = plans.run("--max-cost", "1.5", "--jobs", "2")
    assert (verdict["outcome"], verdict["error"]["kind"], verdict["total"]["cost_usd"]) == ("killed", "budget", 2)
    assert sorted(plans.log()) == ["a", "b"]


def test_ctrl_c_stops_the_workers_and_the_next_run_builds_on_their_work(plans):
    script = f"if [ -e half ]; then touch whole; else touch half; {plans.logged('a', plans.gate())} fi"
    plans.write({"a": script, "b": {"prompt": "touch b", "needs": "a"}})
    run = plans.start()
    plans.await_start("a")
    run.send_signal(signal.SIGINT)
    assert (plans.verdict_of(run)["outcome"], run.returncode) == ("killed", 8)
    assert plans.paths_in(plans.run()) == ["b", "half", "whole"]


def test_a_worker_that_cannot_start_is_refused_before_any_does(plans):
    plans.configure('[backends.sh2]\nexecutable = "/no/such/program"')
    plans.write({"a": plans.logged("a"), "b": {"prompt": "touch b", "needs": "a", "worker": "sh2"}})
    for arguments in ((), ("--dry-run",), ("--background",)):
        done = plans.command("run", *arguments)
        assert (done.returncode, done.stderr[:13]) == (2, "dispatch: b: ")
    assert plans.log() == []


def test_auto_chooses_from_the_users_pool(plans):
    plans.configure('[flows]\npool = ["sh2"]')
    plans.write({"a": "touch a"}, {"worker": "auto"})
    assert plans.tasks(plans.run())["a"]["worker"] == "sh2"


def test_python_takes_the_files_name_as_text(plans, inside):
    plans.write({"a": "touch b.txt"})
    assert [file.path for file in flows.run_plan(str(plans.file)).files] == ["b.txt"]
