"""A machine's stored data as one JSON file.

When a format's version rises, add a sample beside the old ones, which never change:

    cd tests && python -m stored.sample stored/format-N.json
"""

import json
import sqlite3
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from dispatch_core import api
from dispatch_core.support.files import remove
from harness.machine import Machine, event, eventually

# Always the same, because stored data holds paths and names that are made from them.
FOLDER = Path("/tmp/dispatch-stored-sample")
PLAN = '[defaults]\nworker = "sh"\n[tasks.one]\nprompt = "touch one"\n[tasks.two]\nprompt = "false"\nneeds = ["one"]\n'
# Workspaces, caches and locks are left out: dispatch rebuilds them.
KEPT = [
    "home/dispatch/config.toml", "home/dispatch/keys/*", "home/dispatch/sessions/*/*.*",
    "home/dispatch/work/*/state/turn", "home/dispatch/extensions/**/*", "repo/*.*", "repo/.dispatch/**/*",
    "home/dispatch/stores/*/HEAD", "home/dispatch/stores/*/config", "home/dispatch/stores/*/objects/info/alternates",
]  # fmt: skip


@contextmanager
def empty_machine():
    with api.locked(FOLDER.with_suffix(".lock")):  # against another checkout's tests
        remove(FOLDER)
        try:
            machine = Machine(FOLDER)
            machine.env["TZ"] = "UTC"
            yield machine
            eventually(lambda: not machine.processes())  # supervisors tidy up after their verdict
        finally:
            remove(FOLDER)


def use(machine):
    """Store one of everything. Returns the sessions' ids, and the commands that read it all."""
    machine.commit({"plan.toml": PLAN})
    machine.dispatch("config", "set", "prices.m", "{input = 1, output = 2}")
    machine.dispatch("auth", "set", "sh", stdin="a-stored-key")
    work = event("usage", input_tokens=1000, output_tokens=10) + "echo $TURN > turn"
    ids = {
        "repaired": machine.run(work, "--model", "m", "--verify", "grep -v 1 turn", "--retries", "1")["id"],
        "applied": machine.run("echo two > a.txt", "--apply")["id"],
    }
    flow = machine.json("route", "touch routed", "--with", "sh", "--background")["id"]
    machine.dispatch("wait", flow)
    machine.dispatch("rate", ids["repaired"], "4")
    machine.dispatch("recipe", "save", "usual", "touch cooked", "--with", "sh")
    machine.dispatch("plan", "run", "plan.toml")
    readings = ["sessions", "usage --days 0", "config get prices", "recipe show usual", "plan status plan.toml"]
    return ids, [*readings, f"flow show {flow}", f"diff {ids['repaired']}"]


def record(machine):
    ids, readings = use(machine)
    files = (path for pattern in KEPT for path in sorted(FOLDER.glob(pattern)) if path.is_file())
    with closing(sqlite3.connect(machine.state / "history/history.db")) as history:
        (version,) = history.execute("PRAGMA user_version").fetchone()
        statements = [*history.iterdump(), f"PRAGMA user_version = {version};"]
    return {
        "ids": ids,
        "files": {str(path.relative_to(FOLDER)): path.read_text() for path in files},
        "history": statements,
        "repository": machine.git("fast-export", "--all") + "\n",
        "stores": {
            store.name: machine.git("--git-dir", store, "fast-export", "--all") + "\n"
            for store in machine.state.glob("stores/*.git")
        },
        "printed": {reading: machine.json(*reading.split()) for reading in readings},
    }


def restore(machine, sample):
    machine.git("fast-import", "--force", "--quiet", stdin=sample["repository"])
    machine.git("reset", "--quiet")
    machine.write(sample["files"], FOLDER)
    for name, commits in sample.get("stores", {}).items():  # format 1 had none
        store = machine.state / "stores" / name
        (store / "refs").mkdir()
        machine.git("--git-dir", store, "fast-import", "--quiet", stdin=commits)
    (machine.state / "history").mkdir()
    with closing(sqlite3.connect(machine.state / "history/history.db")) as history:
        history.executescript("\n".join(sample["history"]))


if __name__ == "__main__":
    with empty_machine() as scratch:
        Path(sys.argv[1]).write_text(json.dumps(record(scratch), indent=1) + "\n")
