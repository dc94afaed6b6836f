"""How close a plan comes to its lower bound, and how fast one is read: python benchmarks/plans.py

The full size takes over two minutes. `--tasks 20 --scale 0.2` is a quick look, and `--tasks 0` only reads.
"""

import argparse
import json
import random
import time
from functools import partial
from tempfile import TemporaryDirectory

import tomli_w
from rig import DISPATCH, Rig, medians, print_row

# The last line of its prompt is a file to write and the seconds to sleep first.
SLEEPER = """#!/bin/sh
set -- $(tail -n 1)
echo '{"type":"thread.started","thread_id":"'$1'"}'
sleep "$2"
echo "$1" > "$1.txt"
echo '{"type":"item.completed","item":{"id":"last","type":"agent_message","text":"done"}}'
echo '{"type":"turn.completed","usage":{"input_tokens":100,"cached_input_tokens":40,"output_tokens":20}}'
"""


def write_plan(path, size, scale, seed):
    """Each task needs up to two of those before it. Returns the total work and the critical path, in seconds."""
    chance, tasks, work, ends = random.Random(seed), {}, 0, []
    for number in range(size):
        seconds = round(chance.uniform(5, 15) * scale, 2)
        needs = chance.sample(range(number), min(number, chance.randrange(3)))
        tasks[f"t{number}"] = {"prompt": f"t{number} {seconds}", "needs": [f"t{other}" for other in needs]}
        work += seconds
        ends.append(seconds + max((ends[other] for other in needs), default=0))
    path.write_text(tomli_w.dumps({"defaults": {"worker": "codex", "verify": ["true"]}, "tasks": tasks}))
    return work, max(ends)


def time_commands(rig, repository, plan, *names):
    return medians([partial(rig.run, [DISPATCH, "plan", name, plan], repository) for name in names], repeats=7)


def time_reading(rig, repository, plan, seed):
    for size in (20, 200, 2000):
        write_plan(plan, size, 1, seed)
        times = " / ".join(f"{ms:.0f}" for ms in time_commands(rig, repository, plan, "validate", "show", "status"))
        print_row(f"Validate / show / status, {size:,} tasks", f"{times} ms", "under 100 ms" if size == 20 else "")
    write_plan(plan, 10_000, 1, seed)
    print_row("Validate 10,000 tasks", *time_commands(rig, repository, plan, "validate"), "under 1,000 ms")


def time_running(rig, repository, plan, options):
    work, critical_path = write_plan(plan, options.tasks, options.scale, options.seed)
    bound, began = max(critical_path, work / options.jobs), time.perf_counter()
    verdict = json.loads(rig.run([DISPATCH, "plan", "run", plan, "--jobs", options.jobs, "--json"], repository))
    seconds = time.perf_counter() - began
    assert (verdict["outcome"], len(verdict["files"])) == ("unproven", options.tasks)
    bounds = f"critical path {critical_path:.1f} s, work over jobs {work / options.jobs:.1f} s"
    print_row(
        f"Run {options.tasks} tasks at --jobs {options.jobs} ({bounds})",
        f"{seconds:.1f} s, {seconds / bound:.3f} times the bound",
        "1.15 times",
    )
    print_row("Status after that run", *time_commands(rig, repository, plan, "status"), "")
    left = [len(list(rig.state.glob(pattern))) for pattern in ("work/*/tree", "sessions/[!.]*")]
    print_row("Workspaces and session records left", f"{left[0]} and {left[1]}", "")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=16)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the tasks' 5 to 15 seconds")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    with TemporaryDirectory() as folder:
        rig = Rig(folder)
        (rig.folder / "bin/codex").write_text(SLEEPER)
        repository, plan = rig.repository(200), rig.folder / "plan.toml"
        print_row("Work", "Measured", "Target")
        print_row("---", "---", "---")

        time_reading(rig, repository, plan, options.seed)
        if options.tasks:
            time_running(rig, repository, plan, options)


if __name__ == "__main__":
    main()
