"""The hooks. A plugin describes and the core acts; an implementation lists only the arguments it needs."""

from collections.abc import Iterable
from typing import Any

import pluggy

from dispatch_core.backends.contract import Auth, Balance, Confinement, Launch, Stream, Turn
from dispatch_core.backends.events import WorkerEvent
from dispatch_core.backends.host import Host
from dispatch_core.settings.schema import Mode

hookspec = pluggy.HookspecMarker("dispatch")
hookimpl = pluggy.HookimplMarker("dispatch")


@hookspec(firstresult=True)
def dispatch_launch(turn: Turn, host: Host) -> Launch | None:
    """Describe the process for one turn. Required.

    Also called once beforehand as a rehearsal, so it must change nothing. Raise `DispatchError` to refuse.
    """


@hookspec(firstresult=True)
def dispatch_parse(
    line: str, stream: Stream, state: dict[str, Any], turn: Turn, exit_code: int | None
) -> Iterable[WorkerEvent] | None:
    """Turn one line of output into events. `state` starts empty in each turn.

    Called once more at the end, with the stream "exit", an empty line and the exit code.
    Without this hook, stdout is the answer and the exit code decides.
    """


@hookspec(firstresult=True)
def dispatch_auth_probe(host: Host) -> Auth | None:
    """Say whether the CLI can sign in, without spending tokens."""


@hookspec(firstresult=True)
def dispatch_balance(host: Host) -> Balance | None:
    """Say how much money or quota is left, or why that cannot be known."""


@hookspec(firstresult=True)
def dispatch_sandbox(mode: Mode, host: Host) -> Confinement | None:
    """Give the CLI's flags for the mode, what it must write, where it keeps its login, and which hosts it needs.

    Also called when another backend runs, to hide this one's login, so it must be quick.
    """


@hookspec(firstresult=True)
def dispatch_models(host: Host) -> list[str] | None:
    """List the models that the CLI offers."""
