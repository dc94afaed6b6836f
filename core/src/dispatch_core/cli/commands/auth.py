import sys

import click

from dispatch_core import command
from dispatch_core.accounts.logins import KeyChange, key_holder, logins, remove_key, set_key
from dispatch_core.cli.commands.doctor import print_finding, timeout_option, workers_argument
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import read_text

_backend_argument = click.argument("backend", shell_complete=command.complete_worker)


@click.group()
def auth() -> None:
    """Store API keys, and see which backends are signed in.

    \b
    Examples:
      dispatch auth set BACKEND
      dispatch auth set WORKER < key.txt
      dispatch auth status
    """


# Click's own refusal of an extra argument would repeat it, and it is likely to be the key.
@auth.command("set", context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
@_backend_argument
@command.json_option
@click.pass_context
def set_(context: click.Context, backend: str, as_json: bool) -> None:
    """Store a key, from a hidden prompt or stdin.

    The key is sent only to the address that this backend or worker has now.
    """
    if context.args not in ([], ["-"]) or "=" in backend:
        raise DispatchError("A key in an argument stays in the shell's history. Run `dispatch auth set BACKEND`.")
    backend = key_holder(backend).name
    if sys.stdin.isatty():
        key = click.prompt(f"API key for {backend}", hide_input=True, err=True)
    else:
        key = read_text(sys.stdin.buffer, "The key on stdin", 1)
    (command.print_json if as_json else print_stored)(set_key(backend, key))


def print_stored(change: KeyChange) -> None:
    in_file = f"{change.stored_in}, which only you can read, because no keyring works here"
    command.say(f"Stored the key of {change.backend} in {'the keyring' if change.stored_in == 'keyring' else in_file}.")
    if change.address:
        command.say(f"It is sent only to {change.address}.")
    if change.variable:
        command.say(f"{change.variable} is set, and comes first. Unset it to use the stored key.", err=True)


@auth.command()
@_backend_argument
@command.json_option
def remove(backend: str, as_json: bool) -> None:
    """Remove a stored key. The CLI's own login stays."""
    change = remove_key(backend)
    if as_json:
        command.print_json(change)
        return
    command.say(f"Removed the key of {change.backend}." if change.stored_in else f"{change.backend} has no stored key.")
    if change.variable:
        command.say(f"{change.variable} is set, and still gives it one.", err=True)


@auth.command()
@workers_argument
@timeout_option
@command.json_option
def status(workers: tuple[str, ...], timeout: float, as_json: bool) -> None:
    """Say which backends are signed in, and how. Exits 1 if a named one is not."""
    if as_json:
        command.print_json(found := logins(workers, timeout))
    else:
        found = logins(workers, timeout, print_finding)
    sys.exit(1 if workers and any(login.state != "yes" for login in found) else 0)
