"""Options that extensions add to `run` and `ask`.

An entry point `NAME = function` under `dispatch.task_options` adds `--NAME VALUE`. The function takes the task and the
value, and returns the task to run. The first line of its docstring is the option's help.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

from dispatch_core.support import entry_points
from dispatch_core.support.errors import DispatchError

if TYPE_CHECKING:
    from dispatch_core.operations.task import Task

F = TypeVar("F", bound=Callable[..., Any])

_GROUP = "task_options"


class _AddedOption(click.Option):
    """Imports its extension only when the help is shown."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        if not self.hidden:
            try:
                self.help = (_function(self.opts[0].removeprefix("--")).__doc__ or "").partition("\n")[0]
            except DispatchError as error:
                self.help = str(error)
        return super().get_help_record(ctx)


def added_options(command: F) -> F:
    """Declare the options. Those of packages that are not installed are hidden, and say how to install them."""
    installed = entry_points.offered(_GROUP)
    for name in reversed(entry_points.known_names(_GROUP)):
        option = click.option(f"--{name}", _parameter(name), cls=_AddedOption, metavar="NAME")
        if name not in installed:
            option = click.option(f"--{name}", _parameter(name), hidden=True)
        command = option(command)
    return command


def take_added_options(options: dict[str, Any]) -> dict[str, str]:
    """Remove the added options from those that click has parsed, and return the ones that were given."""
    values = {name: options.pop(_parameter(name), None) for name in entry_points.known_names(_GROUP)}
    return {name: value for name, value in values.items() if value}


def with_added_options(task: "Task", given: dict[str, str]) -> "Task":
    for name, value in given.items():
        task = _function(name)(task, value)
    return task


def _parameter(name: str) -> str:
    return f"added_{name.replace('-', '_')}"


def _function(name: str) -> "Callable[[Task, str], Task]":
    target = entry_points.offered(_GROUP).get(name)
    if not target:
        raise DispatchError(f"--{name} is not installed. {entry_points.install_hint(_GROUP, name)}")
    try:
        function: Callable[[Task, str], Task] = entry_points.load(target)
    except Exception as error:
        raise DispatchError(f"--{name} is broken: {error!r}. Upgrade, fix or uninstall its package.") from None
    return function
