"""How many tasks `dispatch bench` finds in a checkout, how long that takes, and whether the tasks judge rightly.

    python benchmarks/mining.py CHECKOUT "VERIFY COMMAND" [TASKS]

Three stand-in workers then try them. `replay` applies the real commit, and must solve all. `idle` does nothing, and
`busy` only adds a file; they must solve none. The checkout needs its dependencies installed, and is not changed.
"""

import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

DISPATCH = Path(sys.executable).with_name("dispatch")
STAND_IN = Path(__file__).parents[1] / "tests/harness/standin"
# Two commits may have one parent, so the subject chooses between them.
REPLAY = """
for subject in {answers}/$(git rev-parse HEAD)-*.subject; do
    if grep -qFf "$subject" "$PROMPT"; then exec git apply "${{subject%.subject}}.patch"; fi
done
"""


def bench(checkout: str, home: Path, *arguments: str) -> dict:
    env = os.environ | {"DISPATCH_HOME": str(home), "PYTHONPATH": str(STAND_IN)}
    command = [DISPATCH, "bench", "--json", "--quiet", *arguments]
    return json.loads(subprocess.run(command, cwd=checkout, env=env, stdout=subprocess.PIPE, check=True).stdout)


def hire_workers(checkout: str, home: Path, answers: Path, tasks: list[dict]) -> None:
    for task in tasks:
        patch = subprocess.check_output(
            ["git", "diff-tree", "-p", "--binary", task["parent"], task["commit"]], cwd=checkout
        )
        (answers / f"{task['parent']}-{task['commit']}.patch").write_bytes(patch)
        (answers / f"{task['parent']}-{task['commit']}.subject").write_text(task["prompt"].partition("\n")[0])
    scripts = {"replay": REPLAY.format(answers=answers), "idle": "true", "busy": "echo done > notes.txt"}
    for name, script in scripts.items():
        (answers / name).write_text(script)
    workers = {name: {"backend": "sh", "script": str(answers / name), "model": name} for name in scripts}
    (home / "config.toml").write_text(tomli_w.dumps({"allow_read": [str(answers)], "workers": workers}))


def main(checkout: str, verify: str, wanted: str = "20") -> None:
    options = ("--verify", verify, "--tasks", wanted)
    with TemporaryDirectory() as state, TemporaryDirectory() as answers:
        for title in ("mining", "mining again"):
            began = time.monotonic()
            plan = bench(checkout, Path(state), "--dry-run", *options)
            print(f"{title}: {time.monotonic() - began:.1f} s")
        tasks, dropped = plan["tasks"], Counter(commit["reason"] for commit in plan["dropped"])
        print(f"{len(tasks)} tasks in {len(tasks) + dropped.total()} commits; dropped: {dict(dropped)}", flush=True)

        hire_workers(checkout, Path(state), Path(answers), tasks)
        began = time.monotonic()
        report = bench(checkout, Path(state), "--with=replay", "--with=idle", "--with=busy", "--yes", *options)
        print(f"the bench: {time.monotonic() - began:.0f} s")
        for worker in report["workers"]:
            print(f"{worker['worker']}: {worker['solved']} of {worker['tasks']} solved, {worker['suspect']} suspect")
        for attempt in report["attempts"]:
            if attempt["solved"] != (attempt["worker"] == "replay"):
                print("wrong:", attempt)


if __name__ == "__main__":
    main(*sys.argv[1:])
