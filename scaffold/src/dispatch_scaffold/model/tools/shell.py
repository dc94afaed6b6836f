"""A CLI's shell tool, which is known by its name and its parameters."""

import re

from dispatch_scaffold.model.request import Json, Request, Tool
from dispatch_scaffold.model.schemas import parameter_among, parameters_of, type_of, with_required
from dispatch_scaffold.model.steps import Call, Shell

# These can be called without a schema, as they must be where the CLI does not offer them.
_USUAL_TOOLS = {"Bash": "command", "bash": "command", "run_shell_command": "command", "exec_command": "cmd"}
_NAME = re.compile("bash|shell|terminal|exec|command|cmd", re.IGNORECASE)
_COMMAND = ("command", "cmd", "commands", "command_line", "script")
_EXTRA_ARGUMENTS = {
    "description": "Run a scripted command",
    # Without these, a CLI may go on to the next step while a slow command still runs.
    "initial_wait": 600,
    "yield_time_ms": 30_000,
}


def offered_shell(request: Request) -> Tool | None:
    usual = (tool for tool in request.tools if tool.name in _USUAL_TOOLS)
    alike = (tool for tool in request.tools if _NAME.search(tool.name) and parameter_among(tool, _COMMAND))
    return next(usual, None) or next(alike, None)


def shell_call(step: Shell, request: Request, usual: str) -> Call:
    tool = offered_shell(request) or Tool(usual)
    accepted = parameters_of(tool)
    key = parameter_among(tool, _COMMAND) or _USUAL_TOOLS[tool.name]
    command: str | list[str] = step.command
    if type_of(accepted.get(key, {})) == "array":  # of several commands, or of one command's words
        command = [step.command] if key.endswith("s") else ["bash", "-c", step.command]
    extras: Json = {name: value for name, value in _EXTRA_ARGUMENTS.items() if name in accepted}
    return Call(tool.name, with_required(tool, {key: command, **extras}))
