from itertools import takewhile
from pathlib import Path

import click

from dispatch_core import api, command
from dispatch_flows.commands.race import race
from dispatch_flows.commands.route import route
from dispatch_flows.commands.solve import solve
from dispatch_flows.recipes import files, flags, trust
from dispatch_flows.recipes.recipe import FlowName

_FLOWS = {"route": route, "race": race, "solve": solve}
_PASSES_ON = {"ignore_unknown_options": True}


@click.group()
def recipe() -> None:
    """Keep reusable tasks as files in .dispatch/recipes/.

    \b
    Examples:
      dispatch recipe save cover "Add tests for {{file}}" --with WORKER --verify "pytest -q"
      dispatch recipe run cover file=src/cart.py
    """


@recipe.command(context_settings=_PASSES_ON)
@click.argument("name")
@click.argument("arguments", metavar="TASK [FLOW'S OPTIONS]", nargs=-1, type=click.UNPROCESSED)
@click.option("--flow", type=click.Choice(list(_FLOWS)), default="route", help="The command that runs it (route).")
@click.option("--description", default="", metavar="TEXT", help="A line for the list.")
@click.option("--force", is_flag=True, help="Replace a recipe of that name.")
@command.json_option
def save(name: str, arguments: tuple[str, ...], flow: FlowName, description: str, force: bool, as_json: bool) -> None:
    """Save a task with its options. {{name}} leaves a blank to fill."""
    parsed = _FLOWS[flow].make_context(f"dispatch recipe save {name}", list(arguments))
    task = command.read_prompt(parsed.params["task"], parsed.params["prompt_file"])
    command.task_fields(parsed.params)  # refuses contradictions
    options = flags.given(parsed)
    options.pop("prompt_file", None)
    flags.refuse_unfit(options, _FLOWS[flow], "A recipe")
    saved = files.save(name, flow, task, options, description, force)
    if as_json:
        command.print_json(saved)
    else:
        blanks = "".join(f" {blank}=VALUE" for blank in saved.blanks)
        command.say(f"Saved {saved.path}\nnext: dispatch recipe run {name}{blanks}")


@recipe.command("list")
@command.json_option
def list_recipes(as_json: bool) -> None:
    """List this project's recipes."""
    found = []
    for name in files.names():
        try:
            found.append(files.load(name))
        except api.DispatchError as error:
            command.say(f"warning: {error}", err=True)
    if as_json:
        command.print_json(found)
    elif found:
        rows = [(one.name, one.flow, " ".join(one.blanks), one.description or one.task) for one in found]
        command.print_table(("NAME", "FLOW", "BLANKS", "TASK"), rows)
    else:
        command.say("No recipes here. `dispatch recipe save NAME TASK` makes one.", err=True)


@recipe.command()
@click.argument("name")
@command.json_option
def show(name: str, as_json: bool) -> None:
    """Print a recipe."""
    found = files.load(name)
    if as_json:
        command.print_json(found)
    else:
        command.say(api.read_text(Path(found.path), found.path, limit_mb=1).rstrip())


@recipe.command(context_settings=_PASSES_ON)
@click.argument("name")
@click.argument("arguments", metavar="[BLANK=VALUE]... [FLOW'S OPTIONS]", nargs=-1, type=click.UNPROCESSED)
def run(name: str, arguments: tuple[str, ...]) -> None:
    """Run a recipe. Options given here replace its own."""
    found = files.load(name)
    flow = _FLOWS[found.flow]
    pairs = list(takewhile(lambda word: "=" in word and not word.startswith("-"), arguments))
    names = [pair.partition("=")[0] for pair in pairs]
    if repeated := [blank for blank in names if names.count(blank) > 1]:
        raise api.DispatchError(f"The blank '{repeated[0]}' is given more than once, and takes one value. Keep one.")
    task, options = found.filled(dict(pair.split("=", 1) for pair in pairs))
    flags.refuse_unfit(options, flow, found.path)

    usage, typed = f"dispatch recipe run {name}", arguments[len(pairs) :]
    parsed = flow.make_context(usage, list(typed))
    if parsed.params["task"] or parsed.params["prompt_file"]:
        raise api.DispatchError("The task is the recipe's own. After its name, give BLANK=VALUE and then options.")
    options = flags.not_replaced(options, parsed)
    trust.refuse_unknown_workers(options, found.path)
    with flow.make_context(usage, [*flags.as_words(options, flow, found.path), *typed]) as context:
        context.params["task"] = task
        flow.invoke(context)
