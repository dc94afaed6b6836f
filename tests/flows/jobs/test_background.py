import json
import os
import signal
import subprocess

import pytest

from dispatch_flows import api as flows
from harness.machine import DISPATCH, eventually


@pytest.fixture
def route(crew):
    crew.hire("slow", crew.GATE() + crew.BOTCH)
    crew.hire("good", crew.FIX)
    return ["route", "mend a.txt", "--with", "slow", "--with", "good", *crew.CHECK]


def follower(machine, arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    process = subprocess.Popen(
        [DISPATCH, *arguments], cwd=machine.repo, env=machine.env, start_new_session=True, **pipes
    )
    flow = process.stderr.readline().split()[1]
    return process, flow, process.stderr.readline().split()[-1]


def test_a_flows_id_stands_for_its_result(machine, crew, route):
    name = machine.json(*route, "--background")["id"]
    assert machine.dispatch("apply", name).returncode == 124
    crew.open_gate()
    session = machine.json("wait", name)["id"]
    assert machine.dispatch("diff", name).stdout == machine.dispatch("diff", session).stdout != ""
    assert machine.json("apply", name, "--branch", "plan-b")["applied"]
    assert machine.git("branch", "--list", "plan-b")


def test_a_step_that_is_pruned_while_its_flow_runs_keeps_its_outcome(machine, crew, route):
    crew.hire("broken", crew.CRASH)
    name = machine.json("route", "mend a.txt", "--with", "broken", *route[2:], "--background")["id"]
    eventually(lambda: len(machine.json("flow", "show", name)["steps"]) == 2)
    machine.dispatch("clean", "--keep", "0", "--remove")
    assert len(machine.json("sessions")) == 1
    assert [step["outcome"] for step in machine.json("flow", "show", name)["steps"]] == ["worker_failed", None]


def test_a_flow_outlives_its_caller(machine, crew, route):
    process, flow, _ = follower(machine, [*route, "--apply"])
    with process:
        os.killpg(process.pid, signal.SIGKILL)
    waited = machine.dispatch("wait", flow, "--timeout", "0")
    assert (waited.returncode, waited.stdout.splitlines()[-1]) == (124, f"next: dispatch wait {flow}")

    crew.open_gate()
    assert machine.json("wait", flow)["applied"]
    assert [(one["id"], one["kind"], one["title"]) for one in machine.json("flow", "list")] == [
        (flow, "route", "mend a.txt")
    ]
    story = [json.loads(line) for line in machine.dispatch("watch", flow, "--json").stdout.splitlines()]
    assert [item["worker"] for item in story if "role" in item] == ["slow", "good"]
    assert [item["event"]["outcome"] for item in story if "outcome" in item.get("event", ())] == [
        "verify_failed",
        "passed",
    ]


def test_ctrl_c_stops_the_flow_and_starts_nobody_else(machine, route):
    process, _, session = follower(machine, [*route, "--json"])
    os.killpg(process.pid, signal.SIGINT)
    verdict = json.loads(process.communicate()[0])

    assert (process.returncode, verdict["id"], len(verdict["sessions"])) == (8, session, 1)


def test_killing_a_step_ends_the_flow(machine, route):
    flow = machine.json(*route, "--background")
    machine.dispatch("kill", flow["steps"][0]["session"])
    assert [step["outcome"] for step in machine.json("wait", flow["id"])["sessions"]] == ["killed"]


def test_a_flow_that_waits_for_a_reset_can_be_killed(machine, crew):
    crew.hire("spent", crew.LIMIT(3600))
    flow = machine.dispatch("route", "x", "--with", "spent", "--wait-for-reset", "--background").stdout.strip()
    eventually(lambda: "Waiting until" in machine.dispatch("show", flow).stdout)
    assert machine.json("kill", flow)["outcome"] == "killed"


def test_a_dead_flow_is_lost_while_its_session_lives_on(machine, route):
    flow = machine.json(*route, "--background")
    session = flow["steps"][0]["session"]
    os.kill(flow["pid"], signal.SIGKILL)

    lost = machine.dispatch("wait", flow["id"])
    assert (lost.returncode, lost.stdout.splitlines()[-1]) == (9, f"next: dispatch resume {flow['id']}")
    assert machine.json("show", session)["state"] == "running"
    assert machine.json("kill", flow["id"])["sessions"][0]["outcome"] == "killed"


def test_a_refusal_reaches_even_a_background_caller_and_leaves_no_flow(machine):
    done = machine.dispatch("route", "x", "--with", "nobody", "--background")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("dispatch: Unknown backend 'nobody'")
    assert machine.json("flow", "list") == []
    assert "No flow matches" in machine.dispatch("flow", "show", "../..").stderr


def test_a_task_given_by_keyword_names_the_flow(crew, task):
    crew.hire("good", crew.FIX)
    flow = flows.start(flows.route, task=task(), workers=["good"])
    assert (flow.title, flows.wait(flow.id).outcome) == ("mend a.txt", "passed")
