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
    added = command.take_added_options(options)
    of_run = {name: options.pop(name) for name in (*api.Task.__struct_fields__, "no_verify") if name in options}

    def start(task: api.Task) -> api.Record:
        return api.show(flows.start(strategy, task, **options).id)

    record = command.start_with_added_options(api.Task(worker, prompt, **command.task_fields(of_run)), added, start)
    command.finish(record, background=background, as_json=as_json, progress=progress, quiet=quiet)
