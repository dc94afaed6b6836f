import sys

import click

from dispatch_core import command
from dispatch_core.accounts.doctor import Check, LiveCheck
from dispatch_core.accounts.doctor import doctor as diagnose
from dispatch_core.accounts.logins import Login

workers_argument = click.argument("workers", nargs=-1, shell_complete=command.complete_worker)
timeout_option = click.option(
    "--timeout", type=click.FloatRange(0, 3600, min_open=True), default=20, metavar="S", help="Seconds to answer (20)."
)

_STATES = {
    "yes": ("signed in", "green"),
    "no": ("not signed in", "red"),
    "unknown": ("could not check", "yellow"),
    "no_cli": ("not installed", "yellow"),
    "broken": ("broken", "red"),
}


@click.command()
@workers_argument
@click.option("--live", is_flag=True, help="Send each backend one tiny real prompt.")
@timeout_option
@command.json_option
def doctor(workers: tuple[str, ...], live: bool, timeout: float, as_json: bool) -> None:
    """Check git, the sandbox, the state, and each CLI and login.

    \b
    Examples:
      dispatch doctor
      dispatch doctor WORKER --live

    Exits 1 if a check fails, a plugin is broken, or no backend (or a named one) can be used.
    """
    if as_json:
        command.print_json(found := diagnose(workers, timeout, live=live))
    else:
        found = diagnose(workers, timeout, print_finding, live=live)
        command.say("\nReady." if found.ok else "\nNot ready. Put right what is marked above, or run `dispatch setup`.")
    sys.exit(0 if found.ok else 1)


def print_finding(finding: Check | Login) -> None:
    """Print one result as soon as it comes, so that a slow backend holds up no other."""
    if isinstance(finding, Login):
        name, (state, colour), fix = finding.backend, _STATES[finding.state], finding.fix
        network = finding.open_network and "it names no hosts, so its network stays open"
        parts = [finding.version and f"version {finding.version}", finding.detail, network]
        detail = "; ".join(part for part in parts if part)
    else:
        name, detail, fix = finding.name, finding.detail, None
        state, colour = ("ok", "green") if finding.ok else ("failed", "red")
    if isinstance(finding, LiveCheck):
        if finding.ok:
            state, detail = "answered", f"in {command.duration(finding.seconds or 0)}: {command.one_line(detail, 40)}"
        else:
            state, fix = "no answer", finding.session and f"dispatch show {finding.session}"
    click.echo(f"{command.one_line(name):12} {click.style(f'{state:16}', colour)} {command.one_line(detail, 800)}")
    if fix:
        command.say(f"{'':30}Next: {command.one_line(fix, 800)}")
