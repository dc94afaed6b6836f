"""Nothing outlives a run, and a dead supervisor loses no work."""

import json
import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from harness.machine import DISPATCH, event, eventually

STUBBORN = """
    echo edit > new.txt
    setsid sh -c 'touch 1; exec sleep 999' > /dev/null 2>&1 &
    (trap '' TERM; touch 2; exec sleep 999) &
    (env -i /usr/bin/setsid /bin/sh -c '/bin/touch 3; exec /bin/sleep 999' &)
"""


def start_stubborn(machine, ending, *options):
    """The record, and every process of the run."""
    record = machine.run(STUBBORN + ending, "--background", *options)
    eventually(lambda: all(Path(record["workspace"], name).exists() for name in "123"))
    processes = psutil.Process(record["pid"]).children(recursive=True)
    assert len(processes) >= 4
    return record, processes


def alive(processes):
    def lives(process):
        try:
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return list(filter(lives, processes))


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def confinement(request, machine):
    if request.param == "none":
        return ["--sandbox", "none"]
    machine.env["DISPATCH_SANDBOX_ENFORCER"] = request.param
    return []


@pytest.mark.parametrize("how", ["killed", "timed_out", "done"])
def test_no_descendant_survives(machine, confinement, how):
    waits = "until [ -f go ]; do echo .; sleep 0.02; done" + ("; sleep 999" if how == "timed_out" else "")
    record, processes = start_stubborn(
        machine, waits, *confinement, "--idle-timeout", "2" if how == "timed_out" else "99"
    )
    if how != "killed":
        Path(record["workspace"], "go").touch()
    ended = machine.json("kill" if how == "killed" else "wait", record["id"])
    assert ended["outcome"] == how
    assert alive(processes) == []
    assert "new.txt" in [file["path"] for file in ended["files"]]


def test_a_killed_supervisor_is_lost_and_its_work_resumes(machine, confinement):
    record, processes = start_stubborn(machine, "sleep 999", *confinement, "--verify", "test -f more")
    waiting = subprocess.Popen([DISPATCH, "wait", record["id"]], env=machine.env, stdout=subprocess.DEVNULL)
    os.kill(record["pid"], signal.SIGKILL)

    assert waiting.wait() == 9
    lost = machine.json("show", record["id"])
    assert (lost["state"], lost["outcome"], lost["usage"]["partial"]) == ("finished", "lost", True)
    assert alive(processes) == []
    assert "+edit" in machine.dispatch("diff", record["id"]).stdout
    assert machine.json("resume", record["id"], "touch more")["outcome"] == "passed"


def test_orphans_are_ended_on_the_next_read_if_the_keeper_died_too(machine):
    record = machine.run("setsid sleep 999 & touch started; wait", "--background", "--sandbox", "none")
    eventually(Path(record["workspace"], "started").exists)
    supervisor = psutil.Process(record["pid"])
    keeper, orphans = supervisor.parent(), supervisor.children(recursive=True)
    keeper.kill()
    supervisor.kill()
    eventually(lambda: not alive([keeper, supervisor]))
    assert alive(orphans)
    assert machine.json("sessions")[0]["outcome"] == "lost"
    assert alive(orphans) == []


def test_a_supervisor_killed_during_verify_keeps_its_droppings_out_and_ignored_files_in(machine):
    machine.commit({".gitignore": "*.local\n"})
    verify = "echo spoilt > a.txt; touch dropping; sleep 999"
    record = machine.run("echo two > a.txt; touch notes.local", "--verify", verify, "--background")
    eventually(Path(record["workspace"], "dropping").exists)
    assert machine.json("show", record["id"])["state"] == "verifying"
    os.kill(record["pid"], signal.SIGKILL)
    assert [file["path"] for file in machine.json("wait", record["id"])["files"]] == ["a.txt"]
    assert "+two" in machine.dispatch("diff", record["id"]).stdout
    assert Path(record["workspace"], "notes.local").exists()


def test_kill_stops_verify_too(machine):
    record = machine.run("touch x", "--verify", "touch verifying; sleep 999", "--background")
    eventually(Path(record["workspace"], "verifying").exists)
    killed = machine.json("kill", record["id"])
    assert (killed["outcome"], killed["error"]["kind"], killed["verify"]["status"]) == ("killed", "user", None)


@pytest.mark.parametrize(("number", "outcome"), [(signal.SIGINT, "killed"), (signal.SIGKILL, "done")])
def test_ctrl_c_stops_the_worker_but_a_killed_caller_does_not(machine, number, outcome):
    argv = [DISPATCH, "run", "sh", "touch started; until [ -f go ]; do sleep 0.02; done"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(argv, cwd=machine.repo, env=machine.env, start_new_session=True, **pipes) as caller:
        name = caller.stderr.readline().split()[1]
        workspace = Path(machine.json("show", name)["workspace"])
        eventually((workspace / "started").exists)
        os.killpg(caller.pid, number)
        caller.communicate()
    (workspace / "go").touch()
    assert machine.json("wait", name)["outcome"] == outcome
    assert caller.returncode == (8 if outcome == "killed" else -signal.SIGKILL)


def test_a_running_session_can_be_watched_and_waited_for_but_not_touched(machine):
    script = event("tool_started", id="1", name="shell", detail="think") + "until [ -f go ]; do sleep 0.02; done"
    record = machine.run(script, "--background")
    name = record["id"]
    with subprocess.Popen([DISPATCH, "watch", name, "--json"], env=machine.env, stdout=subprocess.PIPE) as watching:
        kinds = (json.loads(line)["type"] for line in watching.stdout)
        assert "tool_started" in kinds
        assert machine.dispatch("wait", name, "--timeout", "0.1").returncode == 124
        for refused in (["apply", name], ["discard", name], ["resume", name, "x"]):
            assert "still running" in machine.dispatch(*refused).stderr
        assert machine.json("show", name)["step"] == "shell: think"
        Path(record["workspace"], "go").touch()
        assert list(kinds)[-1] == "turn_ended"
    assert machine.dispatch("wait", name, machine.run("true")["id"]).returncode == 6


@pytest.mark.parametrize("opening", [event("tool_started", id="1", name="shell"), event("busy", busy=True)])
def test_an_open_tool_call_is_not_idleness(machine, opening):
    script = opening + "sleep 2.5; touch x"
    assert machine.run(script, "--idle-timeout", "2")["outcome"] == "done"
