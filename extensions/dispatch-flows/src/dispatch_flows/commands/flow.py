import click

from dispatch_core import api, command
from dispatch_flows.jobs import calls
from dispatch_flows.jobs.base import Flow


@click.group()
def flow() -> None:
    """List reviews, solves, races and routes.

    \b
    Examples:
      dispatch flow list
      dispatch wait flow-ID

    A flow goes on when its caller ends. Every command that takes a session's id takes a flow's too.
    """


@flow.command("list")
@click.option("--limit", type=click.IntRange(1), default=20, metavar="N", help="How many (20).")
@command.json_option
def list_flows(limit: int, as_json: bool) -> None:
    """List the newest flows."""
    found = calls.flows(limit)
    if as_json:
        command.print_json(found)
    elif not found:
        command.say("No flows yet. `dispatch solve`, `race`, `route` and `review` start them.", err=True)
    else:
        command.print_table(("ID", "KIND", "OUTCOME", "STARTED", "TITLE"), list(map(_row, found)))


def _row(one: Flow) -> tuple[object, ...]:
    outcome = one.verdict.outcome if one.verdict else one.state
    title = one.verdict.title if one.verdict and one.kind == "review" else one.title  # a review starts unnamed
    return one.id, one.kind, outcome, command.local_time(one.created_at), title


def _same_as(name: str) -> click.Command:
    """Make `dispatch flow NAME`, which is `dispatch NAME` for ids that may lack their prefix."""

    @click.command(name, context_settings={"ignore_unknown_options": True}, help=f"The same as `dispatch {name}`.")
    @click.argument("arguments", metavar="ID [OPTIONS]", nargs=-1, required=True, type=click.UNPROCESSED)
    @click.pass_context
    def forward(context: click.Context, arguments: tuple[str, ...]) -> None:
        root = context.find_root()
        assert isinstance(root.command, click.Group)
        built_in = root.command.get_command(root, name)
        assert built_in
        with built_in.make_context(name, list(arguments), parent=root) as parsed:
            if name == "wait":
                parsed.params["session_ids"] = tuple(map(_flow_or_session, parsed.params["session_ids"]))
            elif parsed.params["session_id"]:
                parsed.params["session_id"] = calls.full_id(parsed.params["session_id"])
            built_in.invoke(parsed)

    return forward


def _flow_or_session(part: str) -> str:
    try:
        return calls.full_id(part)
    except api.DispatchError:
        return part


for _name in ("show", "watch", "wait", "kill", "diff", "apply", "discard"):
    flow.add_command(_same_as(_name))
