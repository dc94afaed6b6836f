"""Saving a plan that dispatch has made."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomli_w
from msgspec import Struct

from dispatch_core import api, command


class Written(Struct, kw_only=True):
    file: str
    tasks: int
    done: int = 0
    not_carried_over: list[str] = []
    problems: list[str] = []  # what `plan validate` says of it on this machine
    session: str | None = None  # the planner's

    def __str__(self) -> str:
        done = f", of which {self.done} are done" if self.done else ""
        lines = [f"Wrote {self.file}: {command.counted(self.tasks, 'task')}{done}."]
        for heading, entries in (("Not carried over:", self.not_carried_over), ("To put right:", self.problems)):
            if entries:
                lines += [heading, *(f"  {command.one_line(entry, 400)}" for entry in entries)]
        next_command = "validate" if self.problems else "show"
        return "\n".join([*lines, f"next: dispatch plan {next_command} {shlex.quote(self.file)}"])


def as_written(workers: Sequence[str]) -> str | list[str]:
    return workers[0] if len(workers) == 1 else list(workers)


def refuse_to_replace(output: Path, force: bool) -> None:
    if output.is_dir() or not output.parent.is_dir():
        raise api.DispatchError(f"{output} cannot be written. Give --output a file in a folder that exists.")
    if output.exists() and not force:
        raise api.DispatchError(f"{output} exists. Pass --output for another file, or --force to replace it.")


def write_plan(data: Mapping[str, Any], output: Path) -> None:
    api.write_atomically(output, tomli_w.dumps(data, multiline_strings=True).encode(errors="replace"), mode=0o666)
