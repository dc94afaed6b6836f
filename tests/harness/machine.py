"""A scratch home, an environment built from nothing, and a small repository."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from dispatch_scaffold.isolation import DUMMY_KEY, scratch_environment

ROOT = Path(__file__).parents[2]
VENDOR_BIN = ROOT / "tests/vendor/node_modules/.bin"
DISPATCH = str(Path(sys.executable).with_name("dispatch"))
# For the contract of a CLI that takes seconds to start.
SLOW_CLI_ENFORCERS = ("bubblewrap", "landlock") if os.environ.get("STRESS") == "full" else ("bubblewrap",)
_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def need(program, path=None):
    """A tool's full path. In CI a missing tool is a failure."""
    if not (found := shutil.which(program, path=path)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return found


def eventually(condition, seconds=60):
    """The first true value of `condition()`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def event(kind, /, **fields):
    """A shell command with which the stand-in worker emits an event."""
    return f"echo '{json.dumps({'type': kind, **fields})}'\n"


class Machine:
    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.state = self.home / "dispatch"
        self.repo = folder / "repo"
        self.gates = self.home / "gates"  # the stand-in worker can read this, so it can wait for a file here
        tools = [Path(sys.executable).parent, *(Path(found).parent for found in [shutil.which("node")] if found)]
        self.env = scratch_environment(self.home, ":".join([*map(str, tools), _SYSTEM_PATH])) | {
            "DISPATCH_HOME": str(self.state),
            "PYTHONPATH": str(Path(__file__).with_name("standin")),
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.write({".gitconfig": "[user]\nname = Test\nemail = test@example.com\n"}, self.home)
        self.gates.mkdir()
        self.repo.mkdir()
        self.git("init", "-q", "-b", "main", "--template=")
        self.commit({"a.txt": "one\n"})

    def write(self, files, folder=None):
        for name, content in files.items():
            path = (folder or self.repo) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    def commit(self, files):
        self.write(files)
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "work")

    def configure(self, toml):
        self.write({"config.toml": toml}, self.state)

    def use_real(self, backend, model, cli=None, url_suffix="", model_name=None):
        """Point a backend's real CLI at the scripted model."""
        prefix = f"DISPATCH_{backend.upper()}"
        self.env[f"{prefix}_EXECUTABLE"] = need(cli or backend, VENDOR_BIN)
        self.env |= {f"{prefix}_BASE_URL": model.url + url_suffix, f"{prefix}_API_KEY": DUMMY_KEY}
        if model_name:
            self.env[f"{prefix}_MODEL"] = model_name

    def execute(self, argv, cwd=None, stdin="", env=None):
        options = {"cwd": cwd or self.repo, "env": self.env | (env or {}), "errors": "surrogateescape"}
        return subprocess.run(list(map(str, argv)), input=stdin, capture_output=True, **options)

    def git(self, *arguments, **options):
        done = self.execute(["git", *arguments], **options)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def pins(self):
        """The names under which dispatch keeps commits for sessions and plans."""
        refs = (path for path in self.state.glob("stores/*/refs/dispatch/*/**/*") if path.is_file())
        return sorted(str(path).partition("refs/dispatch/")[2] for path in refs)

    def stored_file(self, commit, path):
        """A file of one of dispatch's commits, whichever store holds it."""
        stores = ":".join(map(str, self.state.glob("stores/*/objects")))
        return self.git("show", f"{commit}:{path}", env={"GIT_ALTERNATE_OBJECT_DIRECTORIES": stores})

    def fetch(self, record, revision=None):
        """Bring a session's commit, or another of its store, into the repository, and return its id."""
        self.git("fetch", "-q", record["store"], revision or record["commit"])
        return self.git("rev-parse", "FETCH_HEAD")

    def dispatch(self, *arguments, **options):
        done = self.execute([DISPATCH, *arguments], **options)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return done

    def json(self, *arguments, **options):
        done = self.dispatch(*arguments, "--json", **options)
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    def run(self, script, *arguments, **options):
        """The record of a run in which the stand-in worker executes `script`."""
        return self.json("run", "sh", script, *arguments, **options)

    def processes(self):
        """The live processes that this machine's commands started."""
        found = []
        for process in psutil.process_iter():
            try:
                if process.environ().get("DISPATCH_HOME") == str(self.state) and process.pid != os.getpid():
                    found.append(process)
            except psutil.Error:
                continue
        return found

    def shut_down(self):
        for process in (
            self.processes() if (self.state / "live").is_dir() and len(os.listdir(self.state / "live")) > 1 else ()
        ):
            try:
                process.kill()
            except psutil.Error:
                continue
