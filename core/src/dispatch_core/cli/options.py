"""Options and arguments that several commands share, each declared once."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from dispatch_core.jobs.kinds import load_kind, prefixes
from dispatch_core.operations import reading
from dispatch_core.settings.load import load_settings
from dispatch_core.settings.schema import PROMPT_LIMIT_MB
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import read_text

F = TypeVar("F", bound=Callable[..., Any])

_SECONDS = click.FloatRange(0, min_open=True)
_AS_TEXT = "\0"  # cannot occur in a real argument

# Keyed by the field of `Task` that each one fills.
_TASK_OPTIONS: dict[str, dict[str, Any]] = {
    "verify": {"multiple": True, "metavar": "CMD", "help": "A command that must pass afterwards. Repeatable."},
    "no_verify": {"is_flag": True, "help": "Skip the configured verify commands."},
    "retries": {"type": click.IntRange(0), "metavar": "N", "help": "Repair turns after a failed verify."},
    "model": {"metavar": "M", "help": "The model, as the backend names it."},
    "effort": {"metavar": "E", "help": "Reasoning effort, such as low or high."},
    "image": {"multiple": True, "metavar": "FILE", "help": "Show the model this picture. Repeatable."},
    "attach": {"multiple": True, "metavar": "FILE", "help": "Give the worker a copy of this file. Repeatable."},
    "cwd": {"metavar": "DIR", "help": "Work from this folder."},
    "base": {"metavar": "REF", "help": "Start from this commit, not from your checkout."},
    "in_place": {"is_flag": True, "help": "Edit your checkout directly. Works outside git."},
    "sandbox": {"type": click.Choice(["read-only", "workspace-write", "none"]), "help": "What it may write."},
    "read_only": {"is_flag": True, "help": "The worker may change nothing."},
    "allow_read": {"multiple": True, "metavar": "PATH", "help": "Make this path readable too. Repeatable."},
    "allow_write": {"multiple": True, "metavar": "PATH", "help": "Make this path writable too. Repeatable."},
    "allow_host": {"multiple": True, "metavar": "HOST[:PORT]", "help": "Let it reach this host too. Repeatable."},
    "network": {"type": click.Choice(["filtered", "open"]), "help": "open lets it reach any host."},
    "registry_credentials": {"is_flag": True, "help": "Give it your logins for package registries."},
    "only": {"multiple": True, "metavar": "GLOB", "help": "Other changes are out of scope. Repeatable."},
    "no_delete": {"is_flag": True, "help": "Deleting or renaming a file is out of scope."},
    "allow_check_edits": {"is_flag": True, "help": "The task is meant to change or delete tests."},
    "expect": {"type": click.Choice(["change", "same"]), "help": "Demand a proof of change, or the same behaviour."},
    "allow_old_failures": {"is_flag": True, "help": "Pass a proven change beside tests that already failed."},
    "mutants": {"is_flag": True, "help": "Also try small faults in the changed lines on the tests."},
    "max_runtime": {"type": _SECONDS, "metavar": "S", "help": "Seconds for the worker (3600)."},
    "idle_timeout": {"type": _SECONDS, "metavar": "S", "help": "Seconds of silence allowed (600)."},
    "verify_timeout": {"type": _SECONDS, "metavar": "S", "help": "Seconds for verify (1800)."},
    "max_cost": {"type": click.FloatRange(0), "metavar": "USD", "help": "Stop once it has spent this much."},
    "max_tool_calls": {"type": click.IntRange(0), "metavar": "N", "help": "Stop after this many tool calls."},
    "title": {"metavar": "TEXT", "help": "A name for lists and commits."},
    "apply": {"is_flag": True, "help": "Apply the result if nothing is known to be wrong with it."},
}


def task_options(*names: str, without: tuple[str, ...] = ()) -> Callable[[F], F]:
    """The named options of `dispatch run`, or all. Give what they parse to `task_fields`."""

    def decorate(function: F) -> F:
        for name in reversed([name for name in names or _TASK_OPTIONS if name not in without]):
            function = click.option(f"--{name.replace('_', '-')}", **_TASK_OPTIONS[name])(function)
        return function

    return decorate


def task_fields(options: dict[str, Any]) -> dict[str, Any]:
    """Parsed options as fields of `Task`, leaving out those that were not given."""
    given = {name: value for name, value in options.items() if value is not None and value is not False}
    fields = {name: list(value) if isinstance(value, tuple) else value for name, value in given.items() if value != ()}
    if fields.pop("no_verify", False):
        if "verify" in fields:
            raise DispatchError("--verify contradicts --no-verify. Leave one of the two out.")
        fields["verify"] = []
    return fields


json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
background_option = click.option("--background", is_flag=True, help="Return at once, and print the id.")
prompt_file_option = click.option("--prompt-file", metavar="F", help="Read the text from this file.")


def progress_options(function: F) -> F:
    function = click.option("-q", "--quiet", is_flag=True, help="Print neither the id nor progress.")(function)
    return click.option("--progress", is_flag=True, help="Show progress even without a terminal.")(function)


def complete_session(_ctx: click.Context, _param: click.Parameter, start: str) -> list[str]:
    ids = reading.session_ids()
    for prefix in prefixes():
        if start and f"{prefix}-".startswith(start[: len(prefix) + 1]):
            with suppress(DispatchError):
                ids += [job.id for job in load_kind(prefix).all()]
    return [name for name in ids if name.startswith(start)][:50]


def complete_worker(_ctx: click.Context, _param: click.Parameter, start: str) -> list[str]:
    from dispatch_core.backends.registry import backend_names  # slow to import, and every command loads this module

    return [name for name in (*backend_names(), *load_settings().workers) if name.startswith(start)]


session_argument = click.argument("session_id", metavar="ID", shell_complete=complete_session)
worker_argument = click.argument("worker", shell_complete=complete_worker)


def read_prompt(text: str | None, prompt_file: str | None) -> str:
    """The text of an argument, of stdin for `-`, or of `--prompt-file`."""
    if text is not None and prompt_file:
        raise DispatchError("The text was given twice. Give an argument or --prompt-file.")
    if "-" in (text, prompt_file):
        return read_text(sys.stdin.buffer, "The text on stdin", PROMPT_LIMIT_MB)
    if prompt_file:
        return read_text(Path(prompt_file), prompt_file, PROMPT_LIMIT_MB)
    return (text or "").removeprefix(_AS_TEXT)


def is_prose(argument: str) -> bool:
    """Say whether an argument is text or `-` for stdin, and so can be neither an id nor a worker."""
    return argument == "-" or len(argument.split()) > 1


class TakesProse(click.Command):
    """Reads an argument such as "--force is ignored" as text. Pass that argument through `read_prompt`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = (param for param in self.params if isinstance(param, click.Option))
        take_values = {name for option in options if not option.is_flag for name in option.opts}
        marked = []
        for before, arg in zip(["", *args], args, strict=False):
            is_an_options_value = before in take_values or arg.partition("=")[0] in take_values
            if arg.startswith("-") and len(arg.split()) > 1 and not is_an_options_value:
                arg = _AS_TEXT + arg
            marked.append(arg)
        return super().parse_args(ctx, marked)
