"""The opt-in delegation policy. It is in one place at a time, so that no conversation gets it twice."""

import re
import shlex
from pathlib import Path
from typing import Literal

from dispatch_core import api
from dispatch_hosts.claude.files import Edit, config_folder, read_bytes

Place = Literal["hook", "claude-md", "off"]

_BEGIN, _END = b"<!-- dispatch:begin -->", b"<!-- dispatch:end -->"
# With the line break that was put before it, which is of the same kind as those inside.
_BLOCK = re.compile(rb"(\r\n(?=%s\r)|\n)?%s.*?%s(\r?\n)?" % (_BEGIN, _BEGIN, _END), re.S)


def current_place() -> Place:
    if _hook_file().exists():
        return "hook"
    return "claude-md" if _BEGIN in read_bytes(_memory_file()) else "off"


def edits(place: Place, worker: str | None = None) -> list[Edit]:
    """What it takes to put the policy in `place` alone. Changes nothing."""
    if worker:
        api.resolve_worker(worker, api.load_settings())
    named = shlex.quote(worker) if worker else _current_worker()
    text = Path(__file__).with_name("policy.md").read_text().format(worker=named).encode()
    return [
        Edit(_memory_file(), with_block(read_bytes(_memory_file()), text if place == "claude-md" else b"")),
        Edit(_hook_file(), text if place == "hook" else b""),
    ]


def with_block(memory: bytes, text: bytes) -> bytes:
    """CLAUDE.md with `text` between the marks, or with no block if there is no text. Other bytes stay as they are."""
    if b"\0" in memory:
        if text:
            raise api.DispatchError(f"{_memory_file()} is not UTF-8 text. Save it as UTF-8.")
        return memory
    if re.findall(_BEGIN + b"|" + _END, memory) not in ([], [_BEGIN, _END]):
        raise api.DispatchError(
            f"The marks {_BEGIN.decode()} and {_END.decode()} are not one pair in {_memory_file()}. "
            "Delete dispatch's block there by hand, and try again."
        )
    found = _BLOCK.search(memory)
    before, after = (memory[: found.start()], memory[found.end() :]) if found else (memory, b"")
    newline = b"\r\n" if b"\r\n" in before + after else b"\n"
    if text:
        block = b"%s\n%s%s\n" % (_BEGIN, text, _END)
        return before + (newline if before else b"") + block.replace(b"\n", newline) + after
    joins_two_lines = before and after and not before.endswith(b"\n")
    return before + (newline if joins_two_lines else b"") + after


def _current_worker() -> str:
    """Return the worker as the policy now spells it, so that moving the policy keeps the user's choice."""
    block = _BLOCK.search(read_bytes(_memory_file()))
    found = re.search(rb"^dispatch run (.+?) - ", block[0] if block else read_bytes(_hook_file()), re.M)
    return found[1].decode(errors="replace") if found else "WORKER"


def _hook_file() -> Path:
    """Return the file that the plugin's SessionStart hook prints, if it exists."""
    return config_folder() / "dispatch-policy.md"


def _memory_file() -> Path:
    return config_folder() / "CLAUDE.md"
