import subprocess
import sys

import click

from dispatch_core import command
from dispatch_core.accounts import doctor, logins
from dispatch_core.accounts.logins import Login
from dispatch_core.backends.registry import backend_names
from dispatch_core.cli.commands.auth import print_stored
from dispatch_core.cli.commands.doctor import print_finding, timeout_option, workers_argument
from dispatch_core.support import entry_points
from dispatch_core.support.entry_points import install_command
from dispatch_core.support.errors import DispatchError


@click.command()
@workers_argument
@click.option("--import", "importing", is_flag=True, help="Import another tool's keys and models without asking.")
@timeout_option
def setup(workers: tuple[str, ...], importing: bool, timeout: float) -> None:
    """Find the CLIs, and ask for whatever is missing.

    \b
    Examples:
      dispatch setup
      dispatch setup BACKEND

    Nothing is installed without a yes. With no terminal, it asks nothing and prints what to do.
    """
    asking = sys.stdin.isatty() and sys.stdout.isatty()
    if not backend_names():
        raise DispatchError(f"No backend is installed. Run `{install_command('all')}`.")
    importers = entry_points.offered("importers")
    if importing and not importers:
        raise DispatchError("No importer is installed. Install dispatch as its README says, which includes one.")
    for target in importers.values():
        entry_points.load(target)(requested=importing, can_ask=asking)
    found = doctor.doctor(workers, timeout, print_finding).backends
    if asking:
        installs: dict[str, bool] = {}
        found = [_repair(login, timeout, installs) for login in found]
    ready = next((login.backend for login in found if login.state == "yes"), None)
    command.say(f'\nTry: dispatch ask {ready} "what is in this folder?"' if ready else "\nNo backend is signed in yet.")


def _repair(login: Login, timeout: float, installs: dict[str, bool]) -> Login:
    """Offer to install the CLI and to store a key. `installs` holds earlier answers, as backends may share a CLI."""
    name = login.backend
    if login.state == "no_cli" and (install := login.fix):
        if install not in installs:
            installs[install] = click.confirm(f"\nInstall the CLI of {name} with `{install}`?")
            if installs[install] and (exit_code := subprocess.run(install, shell=True).returncode):
                command.say(f"That command failed, with exit code {exit_code}.")
        if installs[install]:
            login = logins.logins([name], timeout, print_finding, versions=True)[0]
    while login.state == "no" and (backend := _lacking_a_key(login)):
        later = f", to run `{login.fix}` later" if login.fix else ""
        question = f"\nAPI key for {name} (Enter skips{later})"
        if not (key := click.prompt(question, "", hide_input=True, show_default=False)):
            break
        try:
            print_stored(logins.set_key(backend, key))
            login = logins.logins([name], timeout, print_finding)[0]
        except DispatchError as error:
            command.say(str(error))
    return login


def _lacking_a_key(login: Login) -> str | None:
    """The name to store a key under, if a key would sign this worker in."""
    name = logins.key_holder(login.backend).name
    # A probe that names what is at fault knows the only cure.
    key_helps = not login.detail or login.fix == f"dispatch auth set {name}"
    return name if login.takes_key and key_helps else None
