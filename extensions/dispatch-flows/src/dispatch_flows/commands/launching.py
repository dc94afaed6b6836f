"""The end of the four commands that start a flow."""

from collections.abc import Callable
from typing import Any, NoReturn

from dispatch_core import api, command
from dispatch_flows import api as flows
from dispatch_flows.running.verdict import Verdict


def launch(
    strategy: Callable[..., Verdict],
    worker: str | None,
    prompt: str,
    *,
    background: bool,
    as_json: bool,
    progress: bool,
    quiet: bool,
    **options: Any,
) -> NoReturn:
    """Start the flow and follow it. The options of `dispatch run` go into the task, the rest to the strategy."""
    of_run = {name: options.pop(name) for name in (*api.Task.__struct_fields__, "no_verify") if name in options}
    flow = flows.start(strategy, api.Task(worker, prompt, **command.task_fields(of_run)), **options)
    command.finish(api.show(flow.id), background=background, as_json=as_json, progress=progress, quiet=quiet)
