import time

import click

from dispatch_core import command
from dispatch_core.accounts import providers
from dispatch_core.accounts.providers import BackendBalance
from dispatch_core.backends.contract import Window
from dispatch_core.cli.commands.doctor import timeout_option, workers_argument

_BAR = 20


@click.command()
@workers_argument
@timeout_option
@command.json_option
def balance(workers: tuple[str, ...], timeout: float, as_json: bool) -> None:
    """Show how much money or quota each backend has left.

    \b
    Examples:
      dispatch balance
      dispatch balance BACKEND --json
    """
    if as_json:
        command.print_json(providers.balances(workers, timeout))
    else:
        providers.balances(workers, timeout, _print)


def _print(found: BackendBalance) -> None:
    rows = [(money.label, f"{money.amount:,.2f} {money.currency}") for money in found.money]
    rows += [(window.label, _window(window)) for window in found.windows]
    width = max([16, *(len(label) for label, _ in rows)])
    lines = [f"{command.one_line(label):{width}} {text}" for label, text in rows]
    if found.unknown:
        lines.append(f"{'could not check':{width}} {command.one_line(found.unknown, 400)}")
    if found.as_of:
        lines.append(f"{'as of':{width}} {command.duration(max(0, time.time() - found.as_of.timestamp()))} ago")
    command.say(f"{found.backend:12} " + f"\n{'':13}".join(lines))


def _window(window: Window) -> str:
    used, resets = window.used_percent, window.resets_at
    text = "share used not reported"
    if used is not None:
        text = f"{'█' * round(max(0, min(100, used)) * _BAR / 100):░<{_BAR}} {used:3.0f}% used"
    if not resets:
        return text
    if (left := resets.timestamp() - time.time()) <= 0:
        return f"{text}, but it has reset since ({command.local_time(resets)})"
    return f"{text}, resets {command.local_time(resets)} (in {command.duration(left)})"
