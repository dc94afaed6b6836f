"""What speaks for or against a worker: how its sessions ended, how they did in a bench, and the user's ratings."""

import time
from collections.abc import Iterator

import msgspec
from msgspec import Struct

from dispatch_core import api
from dispatch_flows.ranking import marks
from dispatch_flows.ranking.estimates import Grade
from dispatch_flows.ranking.profiles import Profile
from dispatch_flows.ranking.ratings import BEST
from dispatch_flows.ranking.traits import HANDED_OVER, repository_of, traits_of

_HALF_LIFE = 60 * 86400  # models change, and an early failure should not count for ever
# Weights, in verified sessions.
_RATING = 2
_OTHER_ACCOUNT = 0.5  # it is the same model, so a new key need not start from nothing


class Attempt(Struct):
    """A session, as far as it shows what its worker can do."""

    ended_at: float
    traits: frozenset[str]
    follows_failure: bool
    is_own_account: bool
    rating: float | None
    passed: bool | None = None  # None: nothing was shown either way
    seconds: float = 0
    cost_usd: float | None = None


def attempts(
    worker: Profile, most_turns: int, repository: str, ratings: dict[str, float], solved: dict[str, bool]
) -> list[Attempt]:
    """Make one attempt of each session, judged by its last verdict on the work: a repair is no second attempt.

    The sessions of a bench are judged by `solved`, and count only in their own repository.
    """
    found: dict[str, Attempt] = {}
    judged: set[str] = set()
    for turn in worker.past_turns(most_turns):
        tags = msgspec.json.decode(turn.tags)
        if marks.TAG in tags and repository_of(turn.repository) != repository:
            continue
        if turn.session not in found:
            traits, is_own = traits_of(tags, turn.repository), turn.account in (None, worker.account)
            found[turn.session] = Attempt(turn.ended_at, traits, HANDED_OVER in tags, is_own, ratings.get(turn.session))
        attempt = found[turn.session]
        if marks.TAG in tags:
            attempt.passed = solved.get(turn.session)
        elif turn.session not in judged:
            attempt.passed = _passed(turn, was_to_be_verified="verified" in tags)
            if attempt.passed is not None or _is_neutral(turn):
                judged.add(turn.session)
        attempt.seconds += turn.seconds
        if turn.cost_usd is not None:
            attempt.cost_usd = (attempt.cost_usd or 0) + turn.cost_usd
    return list(found.values())


def _is_neutral(turn: api.PastTurn) -> bool:
    """Say whether the checks ran, and spoke neither for nor against the worker."""
    was_red_before = turn.outcome == "done" and turn.verify_status in ("failed", "error")  # a detected command
    return turn.outcome == "unproven" or turn.error_kind == "old_failures" or was_red_before


def _passed(turn: api.PastTurn, was_to_be_verified: bool) -> bool | None:
    if _is_neutral(turn) or turn.outcome == "checks_changed":
        return None
    if turn.outcome == "passed":
        return True
    if turn.verify_status == "failed" or turn.error_kind == "no_proof":
        return False
    if turn.outcome in ("suspect", "out_of_scope", "rejected"):
        return False
    gave_up = turn.outcome in ("no_change", "timed_out") or turn.error_kind == "loop"
    return False if gave_up and was_to_be_verified else None


def grades(worker: str, attempts: list[Attempt]) -> Iterator[Grade]:
    now = time.time()
    for attempt in attempts:
        weight = 0.5 ** (max(0, now - attempt.ended_at) / _HALF_LIFE)
        if not attempt.is_own_account:
            weight *= _OTHER_ACCOUNT
        if attempt.passed is not None:
            yield Grade(worker, attempt.passed, weight, attempt.traits, attempt.follows_failure)
        if attempt.rating is not None:
            yield Grade(worker, attempt.rating / BEST, _RATING * weight, attempt.traits, attempt.follows_failure)
