"""The user's Claude Code files, and changing them without harm."""

import json
import os
import shutil
import stat
import sys
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from dispatch_core import api

PLUGIN = "dispatch@dispatch"  # as the settings name it
_LIMIT_MB = 10


def config_folder() -> Path:
    return Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser().absolute()


def settings_file() -> Path:
    return config_folder() / "settings.json"


def own_program(name: str) -> str:
    """The full path of one of dispatch's programs. pipx and uv put only `dispatch` on PATH, and a venv none."""
    if found := shutil.which(name, path=os.path.dirname(sys.executable)) or shutil.which(name):
        return os.path.abspath(found)
    raise api.DispatchError(f"`{name}` is neither beside {sys.executable} nor on PATH. Add its folder to PATH.")


class Edit(NamedTuple):
    """What a file should hold. Nothing, and it is removed."""

    path: Path
    content: bytes

    def save(self) -> None:
        # These files are often links into a dotfiles repository, and must stay links.
        target = self.path.resolve()
        if self.content == read_bytes(target):
            return
        if not self.content and not self.path.is_symlink():
            target.unlink()
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        api.write_atomically(target, self.content, stat.S_IMODE(target.stat().st_mode) if target.exists() else 0o600)


def read_bytes(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def read_settings() -> dict[str, Any]:
    path = settings_file()
    text = api.read_text(path, str(path), _LIMIT_MB) if path.exists() else ""
    try:
        return api.convert(json.loads(text.strip() or "{}"), dict[str, Any], path)
    except (ValueError, RecursionError) as error:
        raise api.DispatchError(f"{path} is not valid JSON: {error}. Correct it; nothing was changed.") from None


def write_settings(settings: dict[str, Any]) -> None:
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    Edit(settings_file(), text.encode(errors="backslashreplace")).save()


def back_up_settings() -> Path | None:
    """Copy the settings to a file that is named after its content, so that it replaces no other backup."""
    if not (content := read_bytes(settings_file())):
        return None
    backup = config_folder() / f"settings.json.{zlib.crc32(content):08x}.bak"
    api.write_atomically(backup, content)
    return backup
