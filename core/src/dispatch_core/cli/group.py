"""The `dispatch` group, which imports only the command that is used."""

import errno
import os
import sys
from typing import Any, cast

import click

from dispatch_core import __version__
from dispatch_core.cli.help_cache import remembered_summaries
from dispatch_core.cli.repeated_options import refuse_repeated_options
from dispatch_core.support import entry_points
from dispatch_core.support.errors import DispatchError, did_you_mean
from dispatch_core.support.text import printable

_SECTIONS = {
    "Delegate": ("run", "ask", "resume", "tell", "attach", "kill"),
    "Follow": ("sessions", "show", "watch", "wait", "diff", "log"),
    "Decide": ("verify", "apply", "discard", "rewind", "clean"),
    "Set up": (
        "setup",
        "init",
        "add",
        "doctor",
        "backends",
        "auth",
        "config",
        "remember",
        "models",
        "balance",
        "usage",
    ),
}
_BUILT_IN = [name for names in _SECTIONS.values() for name in names]


class Commands(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        refuse_repeated_options()
        return super().parse_args(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_BUILT_IN, *sorted(entry_points.offered("commands").keys() - set(_BUILT_IN))]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        own = f"dispatch_core.cli.commands.{cmd_name}:{cmd_name}" if cmd_name in _BUILT_IN else None
        if not (target := own or entry_points.offered("commands").get(cmd_name)):
            return None
        try:
            return cast(click.Command, entry_points.load(target))
        except Exception as error:
            return _broken(cmd_name, error)

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name = args[0]
        if any(map(str.isspace, name)):  # no mistyped command holds whitespace, so none can spend money
            from dispatch_core.cli.task_alone import TaskAlone

            return "run", TaskAlone("run"), args
        if not ctx.resilient_parsing and name not in _BUILT_IN and name not in self.list_commands(ctx):
            if hint := entry_points.install_hint("commands", name):
                raise DispatchError(f"`dispatch {name}` is not installed. {hint}")
            advice = did_you_mean(name, self.list_commands(ctx)) or " `dispatch --help` lists them."
            if args[1:]:
                advice += " To give a task, put the whole sentence in quotes."
            raise DispatchError(f"There is no command '{name}'.{advice}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        summaries = remembered_summaries(lambda: self._summaries(ctx))
        for title, names in {**_SECTIONS, "More": list(summaries)[len(_BUILT_IN) :]}.items():
            if names:
                with formatter.section(title):
                    formatter.write_dl([(f"{name:10}", summaries.get(name, "")) for name in names])

    def _summaries(self, ctx: click.Context) -> dict[str, str]:
        found = ((name, self.get_command(ctx, name)) for name in self.list_commands(ctx))
        return {name: command.get_short_help_str(66) for name, command in found if command}

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except DispatchError as error:
            message, exit_code = str(error), error.exit_code
        except OSError as error:
            if error.errno == errno.EPIPE:
                os._exit(141)  # as for SIGPIPE; click's 1 would read as `verify_failed`
            remedy = "Free some space" if error.errno == errno.ENOSPC else "Put that right"
            message, exit_code = f"{error}. {remedy} and try again.", 2
        except KeyboardInterrupt:
            message, exit_code = "Interrupted.", 130
        click.echo(f"dispatch: {printable(message)}", err=True)
        sys.exit(exit_code)


def _broken(name: str, error: Exception) -> click.Command:
    def refuse() -> None:
        raise DispatchError(f"`dispatch {name}` is broken: {error!r}. Upgrade, fix or uninstall its package.")

    anything = {"ignore_unknown_options": True, "allow_extra_args": True}
    return click.Command(name, anything, refuse, short_help=f"(broken: {type(error).__name__})", add_help_option=False)


def _print_version(ctx: click.Context, _: click.Parameter, asked: bool) -> None:
    if asked:
        click.echo(f"dispatch {__version__}")
        ctx.exit()


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.option(
    "--version", is_flag=True, is_eager=True, expose_value=False, callback=_print_version, help="Show the version."
)
def dispatch() -> None:
    """Hand a coding task to an AI coding CLI, and get a verdict that can be trusted.

    \b
    Examples:
      dispatch demo
      dispatch "fix the failing date test"
      dispatch diff && dispatch apply

    A first argument that holds a space is a task for your default worker, with one repair turn. The options of
    `run` may follow it. An ID may be `last` or left out, for this repository's latest job. If another job
    could be meant, a command that changes one asks which.
    """
