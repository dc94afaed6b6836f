"""A scratch home and repository, in which the real `dispatch` runs one backend."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import tomli_w

from dispatch_core import api
from dispatch_scaffold.contract.subject import BASE_PATHS, Subject
from dispatch_scaffold.isolation import DUMMY_KEY, python_locations, scratch_environment

OTHERS_KEY = "dummy-key-of-another-provider-9876543210zyxwvutsrqponmlkjihgfedcba"
PATIENCE = 240  # seconds; only a backend that hangs ever meets this limit
_OTHER_VARIABLES = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "OPENROUTER_API_KEY")


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)


class Scratch:
    def __init__(self, subject: Subject, folder: Path, url: str, enforcer: str) -> None:
        self.home, self.repository = folder / "home", folder / "project"
        self.state = self.home / "dispatch"
        self._backend = subject.name
        self._places = {"{url}": url, "{key}": DUMMY_KEY, "{home}": str(self.home)}
        self._started: list[api.Record] = []
        self._env = self._environment(subject, enforcer)
        files = {
            ".gitconfig": "[user]\nname = Contract\nemail = contract@example.com\n",
            "dispatch/config.toml": tomli_w.dumps(self._config(subject, url)),
            **self._filled(subject.hookup.files),
        }
        for name, text in files.items():
            (self.home / name).parent.mkdir(parents=True, exist_ok=True)
            (self.home / name).write_text(text)
        self.repository.mkdir()
        (self.repository / "old.txt").write_text("before\n")
        for arguments in (["init", "-q", "--template="], ["add", "."], ["commit", "-qm", "Start"]):
            subprocess.run(["git", *arguments], cwd=self.repository, env=self._env, check=True)

    def _environment(self, subject: Subject, enforcer: str) -> dict[str, str]:
        # The user's PATH holds no secret, and a CLI needs it to find its interpreter.
        path = os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
        return {
            **scratch_environment(self.home, path),
            **dict.fromkeys(_OTHER_VARIABLES if subject.takes_base_url else (), OTHERS_KEY),
            **python_locations(),
            "DISPATCH_HOME": str(self.state),
            "DISPATCH_SANDBOX_ENFORCER": enforcer,
            f"DISPATCH_{subject.name.upper().replace('-', '_')}_API_KEY": DUMMY_KEY,
            "PYTHON_KEYRING_BACKEND": "keyring.backends.fail.Keyring",
            **self._filled(subject.hookup.env),
        }

    def _config(self, subject: Subject, url: str) -> dict[str, Any]:
        about, table = subject.about, {}
        if about.wire in BASE_PATHS:
            table["base_url"] = url + BASE_PATHS[about.wire]
        if about.check_model:
            table["model"] = about.check_model
        return {
            "max_runtime": PATIENCE,
            # A CLI with no `base_url` is sent to the model by a setting that its plugin may know nothing of.
            "allow_host": [] if subject.takes_base_url else [url.removeprefix("http://")],
            "pass_env": list(subject.hookup.env),
            "backends": {subject.name: table | self._filled(subject.hookup.settings)},
        }

    def _filled(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self._filled(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self._filled, value))
        if isinstance(value, str):
            for placeholder, text in self._places.items():
                value = value.replace(placeholder, text)
        return value

    def dispatch(self, *arguments: str, stdin: str = "") -> api.Record:
        argv = [sys.executable, "-P", "-m", "dispatch_core", *arguments, "--json"]
        done = subprocess.run(argv, input=stdin, cwd=self.repository, env=self._env, capture_output=True, text=True)
        try:
            return msgspec.json.decode(done.stdout, type=api.Record)
        except msgspec.DecodeError:
            said = (done.stderr or done.stdout).strip()
            raise api.DispatchError(f"`dispatch {arguments[0]}` gave no record. {said}") from None

    def start(self, prompt: str, *options: str) -> api.Record:
        record = self.dispatch("run", self._backend, "-", "--background", *options, stdin=prompt)
        self._started.append(record)
        return record

    def has_ended(self, record: api.Record) -> bool:
        return (self.state / "sessions" / record.id / "verdict.json").exists()

    def stop(self, record: api.Record) -> api.Record:
        """A run that has already ended keeps its verdict."""
        return self.dispatch("kill", record.id)

    def stop_all(self) -> None:
        for record in self._started:
            if not self.has_ended(record):
                self.stop(record)
