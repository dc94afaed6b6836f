"""One run of one runner in this process: its settings, its file of records, and its coverage."""

import atexit
import functools
import os
from collections.abc import Callable
from json import dumps, load
from os import close, getpid, write
from os import open as open_descriptor
from typing import Any

from . import stop_watching
from .lines import Lines

# The functions above are imported by name because tests replace them in their modules.

STOPPED = "The runner stopped during this test."
_FOLDER = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_MESSAGE_LIMIT = 2000


def harmless(function: "Callable[..., Any]") -> "Callable[..., Any]":
    """Make a function return None in place of raising, since a fault of the recorder must not fail the tests."""

    @functools.wraps(function, updated=())
    def guarded(*arguments: Any, **options: Any) -> Any:
        try:
            return function(*arguments, **options)
        except Exception:
            return None

    return guarded


class Session:
    current: "Session | None" = None

    def __init__(self, runner: str) -> None:
        with open(os.path.join(_FOLDER, "settings.json"), encoding="utf-8") as file:
            settings = load(file)
        self.root: str = settings["root"]
        self.is_choosing = settings["only"] is not None
        only = settings["only"] or {"files": [], "tests": [], "functions": []}
        groups = {test["file"] for test in only["tests"] if test["is_group"] and test["file"]}
        self._whole_files = set(only["files"]) | groups
        self._whole_folders = tuple("" if group == "." else group + "/" for group in groups)
        self._functions = only["functions"]
        self._chosen_names = {test["name"] for test in only["tests"]}
        self._files_of_chosen = {test["file"] for test in only["tests"]}

        self._process = getpid()
        self._path = os.path.join(_FOLDER, "records", f"{runner}.{os.urandom(8).hex()}")
        self._write({"coverage": None})
        self._relative: dict[str, str | None] = {}
        self._hidden = _clean_environment(settings["additions"])
        stop_watching()
        Session.current = self
        lines = harmless(Lines)(self.root, settings["measure"], not self.is_choosing, settings["usual_seconds"])
        self.lines: Lines = lines or Lines(self.root, [])
        atexit.register(self.finish)

    def relative(self, path: str) -> "str | None":
        """Return a path as reports give it, or None if it lies outside the root."""
        if path not in self._relative:
            spellings = (os.path.abspath(path), os.path.realpath(path))
            inside = [spelling for spelling in spellings if spelling.startswith(self.root + "/")]
            self._relative[path] = inside[0][len(self.root) + 1 :] if inside else None
        return self._relative[path]

    def is_chosen(self, name: str, file: "str | None") -> bool:
        if name in self._chosen_names:
            return True
        return self._is_whole(file) and (not self._functions or any(part in name for part in self._functions))

    def may_hold_chosen(self, file: "str | None") -> bool:
        return file in self._files_of_chosen or self._is_whole(file)

    def _is_whole(self, file: "str | None") -> bool:
        return file is not None and (file in self._whole_files or file.startswith(self._whole_folders))

    def record(self, name: str, status: str, message: str = "", **fields: Any) -> None:
        message = message[:_MESSAGE_LIMIT].encode(errors="replace").decode()
        self._write(dict(fields, name=name.encode(errors="replace").decode(), status=status, message=message))

    @harmless
    def withdraw(self) -> None:
        """End the session as if no runner had started."""
        self.finish()
        os.remove(self._path)

    @harmless
    def finish(self) -> None:
        if Session.current is not self:
            return
        Session.current = None
        os.environ.update(self._hidden)  # a script may start another runner next
        self._write({"coverage": self.lines.finish()})

    def _write(self, record: "dict[str, Any]") -> None:
        """The file is never left open, since tests count and close descriptors."""
        if getpid() != self._process:
            return
        descriptor = open_descriptor(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
        try:
            write(descriptor, (dumps(record) + "\n").encode())
        finally:
            close(descriptor)


@harmless
def begin(runner: str) -> "Session | None":
    """Start a session, unless this runner was started by the tests of another."""
    return None if Session.current else Session(runner)


def _clean_environment(additions: "list[dict[str, str]]") -> "dict[str, str]":
    """Take dispatch's additions out of the environment, and return the variables as they were."""
    hidden: dict[str, str] = {}
    for addition in additions:
        name, text, separator = addition["variable"], addition["text"], addition["separator"]
        value = os.environ.get(name, "")
        if text not in value:
            continue
        hidden.setdefault(name, value)
        cleaned = value.replace(text + separator, "").replace(separator + text, "").replace(text, "")
        if cleaned:
            os.environ[name] = cleaned
        else:
            del os.environ[name]
    return hidden
