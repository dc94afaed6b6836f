"""A scratch home with a stand-in `codex`, repositories of any size, and a stopwatch."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

DISPATCH = str(Path(sys.executable).with_name("dispatch"))

# Takes both tools' arguments. It writes one file, and prints $EVENTS first if that is set.
STAND_IN = """#!/bin/sh
while [ $# -gt 0 ]; do
    case $1 in
        app-server) exit ;;
        -C) cd "$2" ;;
        -o) echo done > "$2" ;;
        -) cat > /dev/null ;;
    esac
    shift
done
read -r thread < /proc/sys/kernel/random/uuid
echo '{"type":"thread.started","thread_id":"'$thread'"}'
[ -z "$EVENTS" ] || cat "$EVENTS" || exit
[ -z "$PAUSE" ] || sleep "$PAUSE"
for name in $LARGE_FILES; do head -c 50000000 /dev/urandom > "$name"; done
[ -w . ] && if [ -n "$LINES_WRITTEN" ]; then seq "$LINES_WRITTEN"; else echo "$thread"; fi > "result-$thread.txt"
echo '{"type":"item.completed","item":{"id":"last","type":"agent_message","text":"done"}}'
echo '{"type":"turn.completed","usage":{"input_tokens":100,"cached_input_tokens":40,"output_tokens":20}}'
"""


class Rig:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.state = self.folder / "home/.local/state/dispatch"
        for name, text in {
            "bin/codex": STAND_IN,
            "home/.codex/config.toml": "",
            "home/.gitconfig": "[user]\nname = Bench\nemail = bench@example.com\n",
        }.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)
        (self.folder / "bin/codex").chmod(0o755)
        node = Path(shutil.which("node") or "/usr/bin/node").parent
        self.env = {
            "HOME": str(self.folder / "home"),
            "PATH": f"{self.folder}/bin:{node}:/usr/bin:/bin",
            "LANG": "C.UTF-8",
        }

    def run(self, argv, cwd=None, stdin="", **env):
        done = subprocess.run(
            list(map(str, argv)),
            cwd=cwd or self.folder,
            env=self.env | env,
            input=stdin,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            sys.exit(f"{argv} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout

    def delegate(self, repository, *options, **env):
        """One run with `true` as verify. Returns its record."""
        argv = [DISPATCH, "run", "codex", "x", "--verify", "true", "--json", *options]
        if "EVENTS" in env:
            argv += ["--allow-read", env["EVENTS"]]
        return json.loads(self.run(argv, repository, **env))

    def repository(self, files):
        root = self.folder / f"repo-{files}"
        if not root.exists():
            for number in range(files):
                path = root / f"package{number // 50}" / f"module{number}.py"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text("".join(f"value_{line} = {number * line}\n" for line in range(40)))
            time.sleep(1.1)  # or git would distrust, and reread, files as new as its index
            self.run(
                ["sh", "-c", "git init -qb main && git add -A && git -c gc.auto=0 commit -qm start && git gc -q"], root
            )
            self.run(["git", "update-ref", "refs/remotes/origin/main", "HEAD"], root)
        return root

    def multiply_sessions(self, record, count):
        """Copy a finished session until `count` are stored."""
        self.env["DISPATCH_KEEP_SESSIONS"] = "0"
        source = self.state / "sessions" / record["id"]
        files = {path.name: path.read_text() for path in source.iterdir()}
        for number in range(sum(not name.startswith(".") for name in os.listdir(source.parent)), count):
            (folder := source.with_name(f"{number:013}")).mkdir()
            for name, text in files.items():
                (folder / name).write_text(text.replace(record["id"], folder.name))


def timed(action):
    began = time.perf_counter()
    action()
    return (time.perf_counter() - began) * 1000


def medians(actions, repeats, between=lambda: None):
    """Each action's median milliseconds, after one warm-up. They take turns, so that drift hits all alike."""
    samples = [[] for _ in actions]
    for _ in range(repeats + 1):
        for action, times in zip(actions, samples, strict=True):
            if action:
                times.append(timed(action))
                between()
    return [statistics.median(times[1:]) if times else None for times in samples]


def print_row(*cells):
    texts = [
        "" if cell is None else f"{cell:,.{int(cell < 10)}f} ms" if isinstance(cell, float) else str(cell)
        for cell in cells
    ]
    print(f"| {' | '.join(texts)} |", flush=True)
