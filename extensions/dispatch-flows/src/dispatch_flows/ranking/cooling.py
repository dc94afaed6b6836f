"""How long a worker rests after a limit. It follows from the history, so nothing is stored."""

import time
from datetime import UTC, datetime
from itertools import takewhile

from dispatch_core import api
from dispatch_flows.ranking.profiles import Profile

_RECENT_TURNS = 20
_DAY = 86400
# For a limit that names no reset: seconds after the first, second and later ones in a row.
_BACK_OFF = {"free": (900, 3600, 18000), "subscription": (3600, 18000, _DAY), "metered": (60, 900, 3600)}


def cooling_until(worker: Profile) -> datetime | None:
    """Return when the worker's limit resets, if the latest turn on its endpoint and account hit one."""
    turns = (turn for turn in worker.turns_on_its_account(_RECENT_TURNS) if turn.outcome not in ("killed", "lost"))
    if not (limits := list(takewhile(lambda turn: turn.outcome == "limited", turns))):
        return None
    end = _named_reset(limits) or _backed_off(limits)
    return datetime.fromtimestamp(end, UTC) if end > time.time() else None


def _named_reset(limits: list[api.PastTurn]) -> float | None:
    """Return the reset that the provider named, unless it was over at once and the limit has come again."""
    latest = limits[0]
    was_over_at_once = (latest.retry_at or 0) <= latest.ended_at
    return None if was_over_at_once and len(limits) > 1 else latest.retry_at


def _backed_off(limits: list[api.PastTurn]) -> float:
    """Guess the reset. Parallel sessions hit a limit together, so only a try after a whole wait lengthens the next."""
    waits = _BACK_OFF[limits[0].billing or "metered"]
    strikes, end = 0, 0.0
    for turn in reversed(limits):
        if turn.ended_at >= end:
            strikes = strikes + 1 if turn.ended_at - end < _DAY else 1
        end = turn.ended_at + waits[min(strikes, len(waits)) - 1]
    return end
