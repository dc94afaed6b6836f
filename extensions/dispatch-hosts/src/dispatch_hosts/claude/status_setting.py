"""Adding dispatch to Claude Code's `statusLine` setting, which holds only one command."""

import shlex
from pathlib import Path
from typing import Any

from dispatch_core import api
from dispatch_hosts.claude import files

_PROGRAM = "dispatch-statusline"
_REFRESH_SECONDS = 2  # the host is idle while a worker runs, so nothing else would move the clock


def is_on(settings: dict[str, Any]) -> bool:
    command = _command(settings)
    return _users_part(command) != command


def switch(on: bool) -> Path | None:
    """Returns the backup, if anything changed."""
    settings = files.read_settings()
    if (changed := switched(settings, on)) == settings:
        return None
    backup = files.back_up_settings()
    files.write_settings(changed)
    return backup


def switched(settings: dict[str, Any], on: bool) -> dict[str, Any]:
    """The settings with dispatch's part of the status line added or taken out."""
    yours = _users_part(_command(settings))
    command = _joined(yours, files.own_program(_PROGRAM)) if on else yours
    if command == _command(settings):
        return settings
    if not command:
        return {key: value for key, value in settings.items() if key != "statusLine"}
    line = settings.get("statusLine") or {"type": "command", "refreshInterval": _REFRESH_SECONDS}
    return settings | {"statusLine": line | {"command": command}}


def _joined(yours: str, program: str) -> str:
    """Make one command of the user's and ours. Theirs runs by itself, so it survives even if dispatch is deleted."""
    if not yours:
        return shlex.quote(program)
    return (
        f'yours={shlex.quote(yours)}; json=$(cat); printf "%s\\n" "$(printf %s "$json" | eval "$yours")"; '
        f'printf %s "$json" | {shlex.quote(program)} || true'
    )


def _users_part(command: str) -> str:
    """Undoes `_joined`. Any other command is wholly the user's."""
    try:
        words = shlex.split(command)
        if len(words) == 1:
            yours, program = "", words[0]
        else:  # yours=COMMAND; ... PROGRAM || true
            yours, program = words[0].removeprefix("yours=").removesuffix(";"), words[-3]
    except (ValueError, IndexError):
        return command
    return yours if program.endswith(f"/{_PROGRAM}") and _joined(yours, program) == command else command


def _command(settings: dict[str, Any]) -> str:
    source = f"statusLine in {files.settings_file()}"
    line = api.convert(settings.get("statusLine") or {}, dict[str, Any], source)
    return api.convert(line.get("command", ""), str, source)
