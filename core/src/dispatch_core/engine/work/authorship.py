"""Telling the worker's edits from the user's, in a run in place.

The system does not say who wrote a file. So a change counts as the worker's only if each time that the file was
saved, a tool call that named the file was just beginning or ending. A worker that reports nothing of its calls is
credited with one save of each file that its task or its own output names.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import msgspec
from msgspec import Struct

from dispatch_core.backends.events import Text, Tokens, ToolFinished, ToolStarted
from dispatch_core.engine.work.saves import Saves
from dispatch_core.sessions.transcript import SessionEvent, TurnStarted, event_decoder

_DELAY = 1.0  # seconds by which the report of a call may follow its start
_EDGE = 2.0  # a save that is further than this from both ends of a long call, such as a test run, may be anyone's
_ONE_SAVE = 0.1  # writes that are closer together than this are one save
_ONLY_READS = r"read|view|grep|glob|search|list|ls\b"  # how the names of such tools begin
_REMOVES = r"\b(rm|mv|delete|remove|move|rename)"


class _Call(Struct):
    text: str
    began: float
    ended: float = float("inf")
    is_announced: bool = True  # or else it began at some time after `began`

    def may_have_saved_at(self, moment: float) -> bool:
        if not self.began - _DELAY <= moment <= self.ended + 0.01:
            return False
        return not self.is_announced or moment <= self.began + _EDGE or moment >= self.ended - _EDGE


def written_by_worker(transcript: Path, root: Path, folder: str, paths: list[str], saves: Saves) -> set[str]:
    """Return those of the last turn's changed `paths` that are known to be the worker's doing.

    `folder` is where the worker started, relative to `root`. `saves` has the earlier changes that were seen.
    """
    calls = _calls_of_last_turn(transcript) if paths else []
    known = set()
    for path in paths:
        try:
            changed_at = (root / path).lstat().st_ctime
        except OSError:
            if any(_accounts_for_removal(call.text, root, folder, path) for call in calls):
                known.add(path)
            continue
        naming = [call for call in calls if _names(call.text, root, folder, path)]
        if _each_has_a_call([*saves.get(path, ()), changed_at], naming):
            known.add(path)
    return known


def _each_has_a_call(moments: list[float], calls: list[_Call]) -> bool:
    """Say whether every save can be put down to a call. A call takes only one that came before its report."""
    unused = sorted(calls, key=lambda call: call.ended)
    for moment, following in pairwise([*moments, float("inf")]):
        if following - moment < _ONE_SAVE:
            continue
        if not (call := next((call for call in unused if call.may_have_saved_at(moment)), None)):
            return False
        if not (call.is_announced and call.began <= moment):
            unused.remove(call)
    return True


def _calls_of_last_turn(transcript: Path) -> list[_Call]:
    """Return the calls that may have written. For a worker that reports none, all that was said stands for one."""
    calls: list[_Call] = []
    open_calls: dict[str, _Call] = {}
    said: list[str] = []
    is_reporting = False
    now = earlier = 0.0  # when this event's batch was read, and when the batch before it was
    for event in _events(transcript):
        if event.at != now:
            now, earlier = event.at, now
        match event:
            case TurnStarted():
                calls, is_reporting = [], False
                if not event.repair:
                    said = [event.prompt, "\n"]
            case ToolStarted() | ToolFinished():
                is_reporting = True
                if not (call := open_calls.pop(event.id, None)):
                    calls.append(call := _Call(event.name, began=now))
                call.text += f" {event.detail}"
                if isinstance(event, ToolStarted):
                    open_calls[event.id] = call
                    continue
                call.ended = now
                if call.began == now:  # it was over before we heard of it
                    call.began, call.is_announced = earlier, False
            case Tokens():
                is_reporting = True
            case Text():
                said.append(event.text)
    if not is_reporting:
        return [_Call("".join(said), began=0, is_announced=False)]
    return [call for call in calls if not re.match(_ONLY_READS, call.text, re.IGNORECASE)]


def _events(transcript: Path) -> Iterator[SessionEvent]:
    decoder = event_decoder()
    with suppress(FileNotFoundError), transcript.open("rb") as file:
        for line in file:
            with suppress(msgspec.DecodeError, UnicodeError):  # cut by a crash
                yield decoder.decode(line)


def _names(text: str, root: Path, folder: str, path: str) -> bool:
    """Whether the text has the path: in full, from the root, from `folder`, or from a folder that it changes to."""
    if os.path.basename(path) not in text:
        return False
    entered = [os.path.join(folder, place) for place in re.findall(r"\bcd +[\"']?([^\s\"';&|]+)", text)]
    spellings = {f"{root}/{path}", *(os.path.relpath(root / path, root / start) for start in (".", folder, *entered))}
    return any(re.search(rf"(?<![\w./-])(\./)?{re.escape(one)}(?!\.?[\w-]|/[\w.])", text) for one in spellings)


def _accounts_for_removal(text: str, root: Path, folder: str, path: str) -> bool:
    """Say whether a tool call's text names a removed file, or removes a folder above it.

    A file that is gone has no time by which to tell who changed it.
    """
    names = [path, *map(str, Path(path).parents[:-1])] if re.search(_REMOVES, text, re.IGNORECASE) else [path]
    return any(_names(text, root, folder, name) for name in names)
