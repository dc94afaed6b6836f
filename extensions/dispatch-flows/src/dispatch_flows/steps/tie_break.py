"""Telling apart candidates that have all passed, by how many small faults their tests catch."""

import time
from contextlib import suppress

from dispatch_core import api
from dispatch_flows.running.control import Control

_SECONDS = 300  # for all candidates together
_POLL = 0.1
_TOO_LATE = api.Error("race", "The race could wait no longer for its mutants.")


def share_caught(record: api.Record) -> float | None:
    """Return the share of mutants that the session's checks caught, or None if none was tried."""
    mutants = record.evidence.mutants if record.evidence else None
    return mutants.caught / mutants.tried if mutants and mutants.tried else None


def measure_shares_caught(records: list[api.Record], control: Control) -> dict[str, float | None]:
    """Try mutants on each session that has had none, side by side. One that fails or runs out of time gets None."""
    shares = {record.id: share_caught(record) for record in records}
    checks: dict[str, str] = {}
    for record in records:
        has_mutants = record.evidence and record.evidence.mutants
        if record.base and record.commit and not (control.stopped or has_mutants):
            with suppress(api.DispatchError):  # it may have been discarded meanwhile
                # On its own base, which in a plan holds work that the checkout lacks.
                options = {"mutants": True, "tags": control.tags | {"role": "mutants"}}
                checks[record.id] = api.start_verify_commit(record.id, record.base, record.commit, **options).id

    deadline = time.monotonic() + _SECONDS
    for session, check in checks.items():
        with suppress(api.DispatchError):  # a check holds no work, so it may have been pruned
            shares[session] = share_caught(_wait_or_stop(check, deadline, control))
    return shares


def _wait_or_stop(check: str, deadline: float, control: Control) -> api.Record:
    while time.monotonic() < deadline and not control.stopped:
        with suppress(api.StillRunning):
            return api.wait(check, timeout=_POLL)
    return api.kill(check, kind=_TOO_LATE.kind, message=_TOO_LATE.message)
