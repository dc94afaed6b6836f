"""A Dask scheduler and two workers on loopback, each worker with a home and a key of its own."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from harness.machine import Machine, event, eventually, need

REVIEW = """echo 'Verdict: {"verdict": "approve", "summary": "Fine.", "findings": []}'"""


def critic(plans):
    """The config of a worker that approves, and that can also plan."""
    (plans.shared / "critic").write_text(REVIEW)
    return f'\n[workers.critic]\nbackend = "sh"\nscript = "{plans.shared}/critic"\n'


class Cluster:
    def __init__(self, plans, folder):
        self.processes, self.machines = {}, {}
        self._plans, self._folder = plans, folder
        address_file = folder / "scheduler.json"
        self._start("scheduler", "scheduler", "--port", "0", "--scheduler-file", address_file)
        for name in ("north", "south"):
            alone = ("--no-nanny", "--nthreads", "1", "--local-directory", folder / name)
            self._start(name, "worker", "--scheduler-file", address_file, *alone)
        eventually(lambda: (folder / "scheduler.log").read_text().count("Starting worker compute stream") == 2, 150)
        self.address = json.loads(address_file.read_text())["address"]

    def _start(self, name, *arguments):
        (self._folder / name).mkdir()
        machine = self.machines[name] = Machine(self._folder / name)
        prices = "[prices.m]\ninput = 1000\noutput = 1000"
        machine.configure(f'allow_write = ["{self._plans.shared}"]\n{prices}{critic(self._plans)}')
        env = machine.env | {"STANDIN_API_KEY": f"{name}-0123456789abcdef"}
        loopback = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        argv = [need("dask", str(Path(sys.executable).parent)), *map(str, arguments), *loopback]
        with (self._folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(
                argv, env=env, cwd=machine.home, stdout=log, stderr=log, start_new_session=True
            )

    def kill(self, name):
        with suppress(ProcessLookupError):
            os.killpg(self.processes[name].pid, signal.SIGKILL)
        self.processes.pop(name).wait()


@pytest.fixture
def cluster(plans, tmp_path_factory):
    plans.machine.env["STANDIN_API_KEY"] = "mine-0123456789abcdef"
    started = Cluster(plans, tmp_path_factory.mktemp("cluster"))
    yield started
    for name in list(started.processes):
        started.kill(name)
    plans.open_gate()
    plans.open_gate("never")


WHO = "${STANDIN_API_KEY%%-*}"


def test_tasks_run_with_each_machines_own_key_and_outlive_a_killed_worker_and_a_killed_run(plans, machine, cluster):
    machine.write({"uncommitted.txt": "sent\n", ".dispatch.toml": 'verify = "test -f uncommitted.txt"\n'})
    plans.write(
        {
            "top": "cp uncommitted.txt top.txt",
            "slow": {
                "prompt": plans.logged(WHO, f"{plans.gate()}echo {WHO} | cat top.txt - > slow.txt"),
                "needs": "top",
            },
            "end": {"prompt": "cp slow.txt end.txt", "needs": "slow"},
        },
        plan={"verify": "ls uncommitted.txt end.txt"},
    )
    first = plans.start("--cluster", cluster.address)
    eventually(lambda: plans.log() or first.poll() is not None)
    assert plans.log(), first.communicate()
    [victim] = plans.log()
    [survivor] = {"north", "south"} - {victim}
    cluster.kill(victim)
    plans.await_start(survivor)
    eventually(lambda: cluster.machines[victim].json("sessions", "--state", "killed"))
    first.kill()
    first.wait()
    assert plans.command("status").stdout.endswith(f"--cluster {cluster.address}\n")
    assert "paid for twice" in plans.command("run").stderr

    second = plans.start("--cluster", cluster.address)
    plans.open_gate()
    verdict = plans.verdict_of(second)
    assert verdict["outcome"] == "passed", verdict
    assert plans.file_in(verdict, "end.txt").split() == ["sent", survivor]
    assert plans.log() == [victim, survivor]
    assert {task["outcome"] for task in verdict["tasks"]} == {"unproven"}  # verified, by the project's own command
    assert [session["backend"] for session in machine.json("sessions")] == ["none"]
    assert list(cluster.machines[survivor].state.glob("work/*/tree")) == []

    plans.configure(critic(plans))
    pipeline = {
        "make": {"run": "echo made > new.in"},
        "solve": {"each": "*.in", "prompt": "cp {path} solved", "flow": "solve", "planner": "critic", "needs": "make"},
        "race": {"prompt": "cp solved raced", "flow": "race", "worker": ["sh", "sh2"], "needs": "solve"},
    }
    plans.write(pipeline)
    assert "needs a reviewer by name" in plans.command("run", "--cluster", cluster.address).stderr
    pipeline["solve"]["reviewer"], pipeline["race"]["approve"] = "critic", True
    plans.write(pipeline)
    waiting = plans.run("--cluster", cluster.address)
    assert [step["role"] for step in plans.tasks(waiting)["solve:new.in"]["steps"]] == [
        "planner",
        "executor",
        "reviewer",
    ]
    assert plans.file_in(plans.json("approve"), "raced") == "made"
    assert plans.tasks()["race"]["host"]

    spend = event("usage", input_tokens=1000, output_tokens=0)
    plans.write({name: f"touch {name}\n{spend}{plans.gate('never')}" for name in ("x", "y")}, {"worker": "sh:m"})
    stopped = plans.run("--cluster", cluster.address, "--max-cost", "0.5")
    assert (stopped["outcome"], stopped["error"]["kind"]) == ("killed", "budget")
    assert sorted(task["usage"]["cost_usd"] or 0 for task in stopped["tasks"]) == [0, 1]

    halves = f"if [ -e half ]; then touch whole; else touch half; {plans.logged('half', plans.gate('never'))} fi"
    plans.write({"halves": halves})
    killed = plans.start("--cluster", cluster.address)
    plans.await_start("half")
    eventually(lambda: plans.tasks()["halves"]["session"])
    killed.kill()
    killed.wait()
    assert plans.json("stop") == {"stopped": True}
    assert plans.paths_in(plans.run()) == ["half", "whole"]

    plans.write({"last": plans.logged("last", plans.gate("never"))})
    orphaned = plans.start("--cluster", cluster.address)
    plans.await_start("last")
    other = shutil.copy(plans.file, machine.folder / "other.toml")
    abandoned = plans.start("--cluster", cluster.address, file=other)
    eventually(lambda: machine.json("plan", "status", other)["tasks"][0]["state"] == "running")
    abandoned.kill()
    abandoned.wait()
    cluster.kill("scheduler")
    assert machine.json("plan", "stop", other) == {"stopped": True}
    assert machine.json("plan", "status", other)["outcome"] == "lost"
    assert plans.verdict_of(orphaned)["outcome"] == "lost"
    eventually(lambda: cluster.machines[survivor].json("sessions", "--state", "running") == [])


def test_a_malformed_address_is_refused(plans):
    plans.write({"a": "touch a"})
    refused = plans.command("run", "--cluster", "")
    assert (refused.returncode, "is not an address" in refused.stderr) == (2, True)
