"""What both measurements share: a scratch home, and a stand-in worker behind the real `dispatch`."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DISPATCH = str(Path(sys.executable).with_name("dispatch"))


def share(part, whole):
    return f"{part} of {whole} ({part / whole:.1%})" if whole else "0 of 0"


def indented(text):
    return "\n".join(f"    {line}" for line in text.strip().splitlines())


class Bench:
    """A scratch home, and an environment that holds only the way to the languages' tools."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        home = self.folder / "home"
        home.mkdir()
        (home / ".gitconfig").write_text("[user]\nname = Bench\nemail = bench@example.com\n")
        tools = [sys.executable, *filter(None, map(shutil.which, ["node", "go", "cargo"]))]
        folders = [*(str(Path(tool).parent) for tool in tools), "/usr/local/bin", "/usr/bin", "/bin"]
        self.env = {
            "HOME": str(home),
            "PATH": ":".join(dict.fromkeys(folders)),
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "GIT_CONFIG_NOSYSTEM": "1",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
            "npm_config_update_notifier": "false",
        }

    def git(self, repository, *arguments, stdin=None, **env):
        options = {"cwd": repository, "env": self.env | env, "input": stdin, "errors": "surrogateescape"}
        done = subprocess.run(["git", *arguments], capture_output=True, **options)
        if done.returncode:
            sys.exit(f"git {shlex.join(arguments)} failed in {repository}:\n{done.stderr}")
        return done.stdout.rstrip("\n")

    def by_hand(self, repository, command):
        """Run a command without dispatch. Return whether it succeeded within two minutes, and its output."""
        # Bytecode is matched by size and whole seconds, so it could outlive a quick edit.
        env = self.env | {"PYTHONDONTWRITEBYTECODE": "1"}
        argv = ["timeout", "--kill-after=5", "120", "bash", "-o", "pipefail", "-c", command]
        options = {"cwd": repository, "env": env, "stdin": subprocess.DEVNULL, "errors": "replace"}
        done = subprocess.run(argv, capture_output=True, **options)
        return done.returncode == 0, done.stdout + done.stderr

    def delegate(self, repository, task, scripts, options, follow_up=None):
        """Have a worker run one shell script in each turn. Return the outcome, the record and the text verdict.

        Later turns are repair turns, or with `follow_up` they are resumes with that message.
        """
        folder = Path(tempfile.mkdtemp(dir=self.folder))
        # Runs on one repository share their state, and so their build caches, as a user's do.
        state, worker = self.folder / f"state-{Path(repository).name}", folder / "worker"
        state.mkdir(exist_ok=True)
        worker.mkdir()
        for number, script in enumerate(scripts, 1):
            (worker / f"{number}.sh").write_text(script)
        (worker / "main.sh").write_text(f"bash -e {shlex.quote(str(worker))}/$TURN.sh && echo 'The task is done.'\n")
        (state / "config.toml").write_text(f"[backends.sh]\nscript = {json.dumps(str(worker / 'main.sh'))}\n")
        env = self.env | {
            "DISPATCH_HOME": str(state),
            "PYTHONPATH": str(ROOT / "tests/harness/standin"),
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
        }

        def dispatch(*arguments):
            argv = [DISPATCH, *arguments]
            return subprocess.run(argv, cwd=repository, env=env, input="", capture_output=True, errors="replace")

        began = time.perf_counter()
        later_turns = len(scripts) - 1
        retries = 0 if follow_up else later_turns
        done = dispatch("run", "sh", task, *options, f"--retries={retries}", f"--allow-read={worker}", "--json")
        for _ in range(later_turns if follow_up else 0):
            if done.stdout:
                done = dispatch("resume", json.loads(done.stdout)["id"], follow_up, "--json")
        seconds = round(time.perf_counter() - began, 2)

        record = json.loads(done.stdout or "{}")
        if "outcome" in record:
            outcome, verdict = record["outcome"], dispatch("wait", record["id"]).stdout
            transcript = (state / "sessions" / record["id"] / "transcript.jsonl").read_bytes()
            events = map(json.loads, transcript.splitlines())
            runs = [event["purpose"] for event in events if event["type"] == "command_finished"]
        else:
            outcome, verdict, runs = "error", done.stdout + done.stderr, []
        shutil.rmtree(folder, ignore_errors=True)
        return {"outcome": outcome, "seconds": seconds, "runs": runs, "verdict": verdict, "record": record}
