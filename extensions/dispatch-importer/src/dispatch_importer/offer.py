"""The step of `dispatch setup` that offers the import and reports it."""

import click

from dispatch_core import api, command
from dispatch_importer.importing import Import, import_config, importable_file


def offer_import(requested: bool, can_ask: bool) -> None:
    """Import if `--import` was given, or if there is something new and the user says yes."""
    if requested or (importable_file().is_file() and _user_agrees(can_ask)):
        _print_imports(import_config())


def _user_agrees(can_ask: bool) -> bool:
    try:
        new = dict.fromkeys(item.variable for item in import_config(dry_run=True) if not item.skipped)
    except api.DispatchError as error:
        command.say(str(error), err=True)
        return False
    if not new:
        return False
    command.say(f"cli-dispatch has {', '.join(new)} in {importable_file()}.")
    if can_ask:
        return click.confirm("Import them?")
    command.say("`dispatch setup --import` copies them.\n")
    return False


def _print_imports(imports: list[Import]) -> None:
    for item in imports:
        if item.skipped:
            command.say(f"Skipped {item.variable}. {item.skipped}")
        else:
            target = item.setting or f"the key of {item.backend}"
            command.say(f"Imported {item.variable} as {target}, in {item.saved}.")
    command.say("" if imports else f"{importable_file()} sets nothing.\n")
