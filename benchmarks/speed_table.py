"""The headline table: dispatch beside bare git or Python, and beside cli-dispatch if you give its checkout.

python benchmarks/speed_table.py [--peer DIR] [--repeats N] [ROW...]
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from rig import DISPATCH, Rig, medians, print_row

FLOOR = """
    [ -d "$1" ] || git worktree add -q --detach "$1"
    cd "$1" && git reset -q --hard && git clean -fdq && echo x > result && git add -A && git diff --cached --binary
"""


class Peer:
    def __init__(self, rig, checkout):
        self.rig = rig
        self.scripts = Path(checkout).resolve() / "plugins/cli-dispatch/scripts"
        self.sessions = rig.folder / "peer-sessions"
        self.env = {
            "CLI_DISPATCH_NO_GH_TOKEN": "1",
            "CLI_DISPATCH_MAX_SESSIONS": "0",
            "CLI_DISPATCH_SESSIONS_DIR": str(self.sessions),
            "PATH": f"{rig.env['PATH']}:{self.scripts}",
        }

    def call(self, script, *arguments, stdin="", **env):
        return self.rig.run(["bash", self.scripts / script, *arguments], stdin=stdin, **self.env, **env)

    def delegate(self, repository, **env):
        self.call(
            "cli-dispatch-run", "--backend", "cx", "--cwd", repository, "--prompt", "x", "--verify", "true", **env
        )

    def multiply_sessions(self, count):
        stored = [path for path in self.sessions.iterdir() if path.is_dir()]
        for number in range(len(stored), count):
            shutil.copytree(stored[0], self.sessions / f"copy-{number}")


def remove_worktrees(rig, repository, keep=None):
    """The peer's and the floor's, which git lists for this scratch repository."""
    for line in rig.run(["git", "worktree", "list", "--porcelain"], repository).splitlines():
        if line.startswith("worktree ") and Path(line[9:]) not in (repository, keep):
            rig.run(["git", "worktree", "remove", "--force", line[9:]], repository)


def report(work, own, peer, floor, note=""):
    print_row(work, own, peer, floor, f"{peer / own:.1f} times" if peer else "", note)


def one_run(rig, peer, repeats, files=200, work="One run, 200 files", **env):
    repository, tree, records = rig.repository(files), rig.folder / "floor", []
    recycles = files > 1000

    def tidy():
        while records:
            rig.run([DISPATCH, "discard", records.pop()["id"]])
        remove_worktrees(rig, repository, keep=tree if recycles else None)

    actions = [
        lambda: records.append(rig.delegate(repository, **env)),
        peer and (lambda: peer.delegate(repository, **env)),
        None if env else lambda: rig.run(["sh", "-c", FLOOR, "floor", tree], repository),
    ]
    times = medians(actions, repeats, tidy)
    report(work, *times, f"{peak_megabytes(rig, repository, **env):.0f} MB at most" if env else "")


def large_run(rig, peer, repeats):
    one_run(rig, peer, max(3, repeats // 3), 30_000, "One run, 30,000 files, after a discard")


def first_runs(rig, peer, repeats):
    """With nothing stored of the repository, so each pays for a whole checkout."""
    repository = rig.repository(30_000)

    def forget():
        time.sleep(0.5)  # a supervisor tidies up after its verdict
        shutil.rmtree(rig.state, ignore_errors=True)
        remove_worktrees(rig, repository)
        os.sync()

    def at_once(tool, count):
        with ThreadPoolExecutor(count) as pool:
            list(pool.map(tool.delegate, [repository] * count))

    for count, work in ((1, "The first run, 30,000 files"), (8, "Eight first runs at once, 30,000 files")):
        actions = [tool and partial(at_once, tool, count) for tool in (rig, peer)]
        report(work, *medians(actions, max(1, repeats // 10), forget), None)


def large_apply(rig, _peer, _repeats):
    """The most memory that `apply`, or any git that it starts, takes for a change of four files of 50 MB."""
    record = rig.delegate(rig.repository(200), LARGE_FILES="a.bin b.bin c.bin d.bin")
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    began = time.perf_counter()
    kilobytes = int(rig.run([sys.executable, "-c", measure, DISPATCH, "apply", record["id"]], rig.repository(200)))
    milliseconds = (time.perf_counter() - began) * 1000
    report("`apply` of 200 MB", milliseconds, None, None, f"{kilobytes / 1000:.0f} MB at most")


def flood(rig, peer, repeats):
    with (path := rig.folder / "events.jsonl").open("w") as file:
        for number in range(100_000):
            item = {"id": f"item_{number}", "type": "command_execution", "command": f"grep -rn name_{number} src"}
            for kind, output, status in (
                ("started", "", "in_progress"),
                ("completed", "a line of output\n" * 23, "completed"),
            ):
                fields = item | {"aggregated_output": output, "exit_code": 0, "status": status}
                file.write(json.dumps({"type": f"item.{kind}", "item": fields}, separators=(",", ":")) + "\n")
    work = f"One run that prints 200,000 events ({path.stat().st_size / 1e6:.0f} MB)"
    one_run(rig, peer, max(3, repeats // 3), work=work, EVENTS=str(path))


def peak_megabytes(rig, repository, **env):
    """Of the supervisor, which reads the events."""
    record, peak = rig.delegate(repository, "--background", **env), 0
    with suppress(psutil.NoSuchProcess):
        supervisor = psutil.Process(record["pid"])
        while memory := supervisor.memory_info().rss:
            peak = max(peak, memory)
            time.sleep(0.005)
    return peak / 1e6


def stored_sessions(rig, peer, repeats):
    repository, host = rig.repository(200), '{"session_id":"p"}'
    record = rig.delegate(repository)
    if peer:
        peer.delegate(repository)
        remove_worktrees(rig, repository)
    commands = {
        "Status line": ((100, 1000), [f"{DISPATCH}-statusline"], "cli-dispatch-statusline.sh"),
        "List the newest": ((100, 10_000), [DISPATCH, "sessions"], "cli-dispatch-sessions.sh"),
    }
    for count in (100, 1000, 10_000):
        rig.multiply_sessions(record, count)
        if peer:
            peer.multiply_sessions(count)
        for work, (counts, own, theirs) in commands.items():
            if count in counts:
                actions = [
                    lambda own=own: rig.run(own, stdin=host),
                    peer and (lambda theirs=theirs: peer.call(theirs, stdin=host)),
                    lambda: rig.run([sys.executable, "-c", ""]),
                ]
                report(f"{work}, {count:,} sessions", *medians(actions, repeats))


def waiting(rig, _peer, repeats):
    delays = []
    for _ in range(repeats):
        name = rig.delegate(rig.repository(200), "--background", PAUSE="0.5")["id"]
        record = json.loads(subprocess.check_output([DISPATCH, "wait", name, "--json"], env=rig.env))
        delays.append((time.time() - datetime.fromisoformat(record["finished_at"]).timestamp()) * 1000)
    report("`wait` returns after the run ends", statistics.median(delays), None, None, "the peer polls every 10 s")


ROWS = {
    "run": one_run, "large": large_run, "first": first_runs, "apply": large_apply, "flood": flood,
    "sessions": stored_sessions, "wait": waiting,
}  # fmt: skip

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=", ".join(ROWS))
    parser.add_argument("--peer", help="a checkout of rbinar/cli-dispatch")
    parser.add_argument("--repeats", type=int, default=21)
    options = parser.parse_args()
    print_row("Work", "dispatch", "Peer", "Floor", "Faster by", "")
    print_row(*["---"] * 6)
    for row in options.rows or ROWS:
        with TemporaryDirectory(prefix="dispatch-bench-") as folder:
            scratch = Rig(folder)
            ROWS[row](scratch, options.peer and Peer(scratch, options.peer), options.repeats)
