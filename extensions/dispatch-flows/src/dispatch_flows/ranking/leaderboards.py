"""The leaderboards that the user has imported, and finding a worker's model on one."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from dispatch_core import api, command
from dispatch_flows.ranking.profiles import Profile
from dispatch_flows.settings import Benchmark

FORMAT = 1
_RELEASE = r"([-@](\d{8}|(\d{4}-)?\d\d-\d\d|latest))?(\[.*\])?$"


class Entry(Struct, omit_defaults=True):
    model: str
    score: Annotated[float, Meta(ge=0, le=100)]  # percent
    effort: str | None = None
    date: str = ""


class Leaderboard(Struct, omit_defaults=True):
    name: str
    source: str
    entries: list[Entry]
    category: str | None = None

    def for_workers(self, workers: Sequence[Profile]) -> Benchmark:
        """Keep the scores of these workers. Against the mean of a whole table, every recent model would excel."""
        scores = {worker.name: entry.score for worker in workers if (entry := self._entry_of(worker))}
        return Benchmark(name=self.name, source=self.source, category=self.category, scores=scores)

    def _entry_of(self, worker: Profile) -> Entry | None:
        """Of a model's entries, prefer that of the worker's effort, then that of its exact name, then the latest."""
        if not (model := worker.model):
            return None
        efforts = (worker.effort,) if worker.effort else (None, "medium")
        spelling = _spelling(model)
        entries = (entry for entry in self.entries if _spelling(entry.model) == spelling)
        return max(entries, key=lambda one: (one.effort in efforts, one.model == model, one.date), default=None)


class _Stored(Struct):
    format: int = FORMAT
    leaderboards: list[Leaderboard] = []


def _spelling(model: str) -> tuple[list[str], list[str]]:
    """Reduce a model's name to what tables agree on: no provider or date, and the words in any order."""
    name = re.sub(_RELEASE, "", model.lower().rpartition("/")[2])
    parts = re.findall(r"[a-z0-9]+", name)
    return sorted(part for part in parts if not part.isdigit()), [part for part in parts if part.isdigit()]


def imported() -> list[Leaderboard]:
    return api.read_stored(_path(), _Stored, FORMAT).leaderboards if _path().exists() else []


def keep(leaderboard: Leaderboard) -> None:
    """Store a leaderboard, in place of any that has its name."""
    with api.locked(_path().with_suffix(".lock")):
        _store([*(other for other in imported() if other.name != leaderboard.name), leaderboard])


def forget_leaderboard(name: str) -> None:
    with api.locked(_path().with_suffix(".lock")):
        boards = imported()
        others = [board for board in boards if board.name.lower() != name.lower()]
        if len(others) == len(boards):
            names = command.name_some([board.name for board in boards]) or "none"
            raise api.DispatchError(f"No leaderboard is named '{command.one_line(name)}'. Imported so far: {names}.")
        _store(others)


def _store(boards: list[Leaderboard]) -> None:
    api.write_atomically(_path(), msgspec.json.encode(_Stored(leaderboards=boards)))


def _path() -> Path:
    return api.extension_folder("flows") / "leaderboards.json"
