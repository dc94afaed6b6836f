"""Refusing an option that is given twice, where click would keep the last value and drop the first unannounced."""

from collections.abc import Callable

import click

_parse_args: Callable[[click.Command, click.Context, list[str]], list[str]] = click.Command.parse_args


def refuse_repeated_options() -> None:
    """Make every command of this process check its options.

    Extensions bring plain click commands, nested groups, and commands that parse another's arguments. All of those
    pass through this one method, and through nothing of ours.
    """
    click.Command.parse_args = _checked_parse_args  # type: ignore[method-assign, assignment]


def _checked_parse_args(command: click.Command, context: click.Context, args: list[str]) -> list[str]:
    if not context.resilient_parsing:
        _, _, in_order = command.make_parser(context).parse_args(list(args))
        _refuse_repeats([option for option in in_order if isinstance(option, click.Option)], context)
    return _parse_args(command, context, args)


def _refuse_repeats(given: list[click.Option], context: click.Context) -> None:
    by_name: dict[str | None, click.Option] = {}
    for option in given:
        earlier, by_name[option.name] = by_name.get(option.name), option
        if not earlier or option.multiple or option.count:
            continue
        if earlier is not option:  # two flags that set one thing
            raise click.UsageError(f"{_flag(earlier)} contradicts {_flag(option)}. Leave one of the two out.", context)
        if not option.is_flag or option.secondary_opts:
            raise click.UsageError(f"{_flag(option)} is given more than once, and takes one value. Keep one.", context)


def _flag(option: click.Option) -> str:
    return "/".join([max(option.opts, key=len), *option.secondary_opts])
