"""Options that extensions add to the commands that take a task.

An entry point `NAME = function` under `dispatch.task_options` adds `--NAME VALUE`. The function takes the task and the
value, and returns the task to run. One under `dispatch.task_flags` adds `--NAME`. That function takes the task and a
function that starts it, and returns the record of the job to follow. The first line of a docstring is the help.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import click

from dispatch_core.support import entry_points
from dispatch_core.support.errors import DispatchError

if TYPE_CHECKING:
    from dispatch_core.operations.task import Task
    from dispatch_core.sessions.record import Record

F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS, _FLAGS = "task_options", "task_flags"


class _AddedOption(click.Option):
    """Imports its extension only when the help is shown."""

    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        try:
            function = _function(_FLAGS if self.is_flag else _OPTIONS, self.opts[0].removeprefix("--"))
            self.help = (function.__doc__ or "").partition("\n")[0]
        except DispatchError as error:
            self.help = str(error)
        return super().get_help_record(ctx)


def added_options(*, flags: bool = True, without: tuple[str, ...] = ()) -> Callable[[F], F]:
    """Declare the options. Those of packages that are not installed are hidden, and say how to install them."""

    def decorate(command: F) -> F:
        for group in (_FLAGS, _OPTIONS) if flags else (_OPTIONS,):
            for name in reversed([name for name in entry_points.known_names(group) if name not in without]):
                command = _declared(group, name)(command)
        return command

    return decorate


def _declared(group: str, name: str) -> Callable[[F], F]:
    names, is_hidden = (f"--{name}", _parameter(name)), name not in entry_points.offered(group)
    if group == _FLAGS:
        return click.option(*names, cls=_AddedOption, hidden=is_hidden, is_flag=True)
    return click.option(*names, cls=_AddedOption, hidden=is_hidden, metavar=name.upper())


def take_added_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove the added options from those that click has parsed, and return the ones that were given."""
    names = (*entry_points.known_names(_OPTIONS), *entry_points.known_names(_FLAGS))
    values = {name: options.pop(_parameter(name), None) for name in names}
    return {name: value for name, value in values.items() if value}


def start_with_added_options(task: "Task", given: dict[str, Any], start: "Callable[[Task], Record]") -> "Record":
    """Start the task as the given options and flags would have it, and return the record of the job to follow."""
    for name, value in given.items():
        if value is True:
            start = partial(_function(_FLAGS, name), start=start)
        else:
            task = _function(_OPTIONS, name)(task, value)
    return start(task)


def _parameter(name: str) -> str:
    return f"added_{name.replace('-', '_')}"


def _function(group: str, name: str) -> Callable[..., Any]:
    target = entry_points.offered(group).get(name)
    if not target:
        raise DispatchError(f"--{name} is not installed. {entry_points.install_hint(group, name)}")
    try:
        function: Callable[..., Any] = entry_points.load(target)
    except Exception as error:
        raise DispatchError(f"--{name} is broken: {error!r}. Upgrade, fix or uninstall its package.") from None
    return function
