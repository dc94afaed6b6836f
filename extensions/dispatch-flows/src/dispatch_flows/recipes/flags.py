"""Between the keys of a recipe and the flags of its flow's command."""

from typing import Any

import click
from click.core import ParameterSource

from dispatch_core import api, command

# A repository's file may not widen the sandbox or reach outside it, and how to print is the caller's choice.
ONLY_BY_FLAG = (
    "sandbox", "allow_read", "allow_write", "allow_host", "network", "in_place", "cwd", "prompt_file", "background",
    "progress", "quiet", "json", "image", "attach", "registry_credentials",
)  # fmt: skip
_SWITCHES_OFF = {
    "no_verify": {"verify"},
    "no_plan": {"planner", "judge", "plan_effort"},
    "no_review": {"reviewer", "review_effort", "adversarial"},
}


def given(parsed: click.Context) -> dict[str, Any]:
    """Return the options on a command line, as a recipe would hold them."""
    return {
        key: True if option.is_flag else parsed.params[str(option.name)]
        for key, option in _by_key(parsed.command).items()
        if parsed.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE
    }


def refuse_unfit(options: dict[str, Any], flow: click.Command, source: str) -> None:
    # What another extension's option does is unknown here. One may push the work.
    only_by_flag = {*ONLY_BY_FLAG, *command.take_added_options({str(option.name): True for option in flow.params})}
    for key in options:
        if key in only_by_flag:
            raise api.DispatchError(f"{source} may not set '{key}'. Pass --{key.replace('_', '-')} to `recipe run`.")
    api.refuse_unknown(options, [key for key in _by_key(flow) if key not in only_by_flag], source)


def not_replaced(options: dict[str, Any], parsed: click.Context) -> dict[str, Any]:
    """Return the options of a recipe that this command line leaves standing."""
    typed = set(given(parsed))
    replaced = set(typed)
    for switch, keys in _SWITCHES_OFF.items():
        if switch in typed:
            replaced |= keys
        elif typed & keys:
            replaced.add(switch)
    if "with" in typed:
        replaced.add("model")  # it was another worker's
    return {key: value for key, value in options.items() if key not in replaced}


def as_words(options: dict[str, Any], flow: click.Command, source: str) -> list[str]:
    known = _by_key(flow)
    return [word for key, value in options.items() for word in _words(known[key], value, f"{source}, {key}")]


def _words(option: click.Option, value: object, source: str) -> list[str]:
    if option.is_flag:
        return [_long_flag(option)] if api.convert(value, bool, source) else []
    values = value if option.multiple and isinstance(value, list) else [value]
    if any(isinstance(one, list | dict | bool) for one in values):
        raise api.DispatchError(f"{source}: expected text or a number. Correct that value.")
    return [f"{_long_flag(option)}={one}" for one in values]


def _by_key(flow: click.Command) -> dict[str, click.Option]:
    options = (param for param in flow.params if isinstance(param, click.Option))
    return {_long_flag(option)[2:].replace("-", "_"): option for option in options}


def _long_flag(option: click.Option) -> str:
    return next(flag for flag in option.opts if flag.startswith("--"))
