"""Load and bad luck. `STRESS=full pytest -s` runs these at full size, and prints the figures."""

import os
import random
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from dispatch_core import api
from harness.machine import DISPATCH, event, need

FULL = os.environ.get("STRESS") == "full"
pytestmark = pytest.mark.timeout(1800 if FULL else 180)


def test_many_runs_at_once_in_one_repository(machine):
    count, began = 50 if FULL else 8, time.monotonic()

    def run(number):
        return machine.run(f"touch {number}; git add -A; git commit -qm x", "--verify", f"ls {number}", "--apply")

    with ThreadPoolExecutor(count) as pool:
        records = list(pool.map(run, range(count)))
    print(f"{count} runs in {time.monotonic() - began:.1f} s")
    assert [(record["outcome"], record["applied"], record["warnings"]) for record in records] == [
        ("passed", True, [])
    ] * count
    assert [str(number) in [file["path"] for file in records[number]["files"]] for number in range(count)] == [
        True
    ] * count
    assert len(machine.git("status", "--porcelain").splitlines()) == count
    machine.git("fsck", "--no-dangling")


def test_the_supervisor_is_killed_at_random_moments(inside):
    chance, outcomes, edits = random.Random(5), Counter(), 0
    inside.configure("keep_sessions = 0")
    inside.commit({".gitignore": "*.local\n"})
    ledger = inside.home / "ledger"
    script = "touch x.local; setsid sleep 999 & "
    script += "for n in 1 2 3; do touch $TURN-$n; echo $TURN-$n >> ~/ledger; sleep 0.01; done"
    task = api.Task("sh", script, ["touch dropping; test -f 2-3"], retries=1, allow_write=[str(ledger)])
    ledger.touch()
    whole_run = api.run(task).seconds

    for attempt in range(200 if FULL else 16):
        os.environ["DISPATCH_SANDBOX_ENFORCER"] = ("bubblewrap", "landlock")[attempt % 2]
        ledger.write_text("")
        started = api.start(task)
        supervisor = psutil.Process(started.pid)
        time.sleep(chance.uniform(0, whole_run))
        with suppress(psutil.NoSuchProcess):
            supervisor.send_signal(signal.SIGKILL)

        record = api.wait(started.id)
        assert [process for process in inside.processes() if "DISPATCH_RUN_MARK" in _environment(process)] == []
        assert record.outcome in ("lost", "passed")
        paths, written = {file.path for file in record.files}, set(ledger.read_text().split())
        assert written <= paths <= {f"{turn}-{n}" for turn in "12" for n in "123"}
        assert not written or Path(record.workspace, "x.local").exists()
        outcomes[record.outcome] += 1
        edits += len(written)
        if attempt % 4 == 0 or FULL:
            assert api.wait(api.resume(record.id, "touch 2-3").id).outcome == "passed"
    print(f"{dict(outcomes)}, {edits} edits kept")
    assert outcomes["lost"]
    assert api.sessions(state="running") == []


def _environment(process):
    with suppress(psutil.Error):
        return process.environ()
    return {}


def test_a_full_disk_loses_nothing(machine):
    disk = machine.folder / "disk"
    disk.mkdir()
    script = f"""
        set -e; mount -t tmpfs -o size=2m none {disk}; export DISPATCH_HOME={disk}/state
        {DISPATCH} run sh 'echo two > a.txt; cat /dev/zero > $STATE/filler; echo said' || echo "exit $?"
        {DISPATCH} run sh 'touch x' 2>&1 || echo "exit $?"
        id=$(ls {disk}/state/sessions); rm {disk}/state/work/$id/state/filler
        {DISPATCH} apply $id --force
    """
    done = machine.execute([need("unshare"), "--mount", "--map-root-user", "bash", "-c", script])
    assert "Traceback" not in done.stdout + done.stderr
    assert done.stdout.index("The work is only in") < done.stdout.index("exit 9") < done.stdout.index("exit 2")
    assert "No space left" in done.stdout.partition("exit 9")[2]
    assert (machine.repo / "a.txt").read_text() == "two\n"


def test_a_flood_and_huge_lines_fit_in_bounded_memory(machine):
    megabytes = 500 if FULL else 40
    script = f"""
        touch x; yes $(printf '%0999d' 0) | head -c {megabytes}000000
        head -c 20000000 /dev/zero | tr '\\0' x; echo; head -c 70000000 /dev/zero | tr '\\0' y; echo; echo the end
    """
    verify = f"yes $(printf '%0999d' 0) | head -c {megabytes}000000 || true"
    limited = ["bash", "-c", 'ulimit -v 200000; exec "$@"', "limited", DISPATCH]
    began = time.monotonic()
    done = machine.execute([*limited, "run", "sh", script, "--verify", verify, "--json"])
    print(f"{megabytes} MB from the worker and again from verify in {time.monotonic() - began:.1f} s")
    assert done.returncode == 0, done.stdout[-2000:]
    assert "over 64 MB" in done.stdout
    assert "the end" in done.stdout


def test_terminal_escapes_from_a_worker_stay_text(machine):
    hostile = "\x1b]0;title\x07\x1b[2J\x9b1m\u202e\r"
    script = event("tool_started", id="1", name="shell", detail=hostile) + event("warning", message=hostile)
    script += f"echo 'said{hostile}' | tee 'file{hostile}'"
    shown = machine.dispatch(
        "run", "sh", script, "--progress", "--title", hostile + "t", "--verify", "cat file*; false"
    )
    name = shown.stderr.split()[1]
    views = [shown, machine.dispatch("ask", "sh", script + "; true")]
    views += [machine.dispatch(*view) for view in (["sessions"], ["watch", name], ["diff", name, "--stat"])]
    assert "said" in shown.stdout
    assert all((view.stdout + view.stderr).replace("\n", "").isprintable() for view in views)
