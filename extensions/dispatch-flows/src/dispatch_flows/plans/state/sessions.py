"""A plan's sessions."""

from collections.abc import Iterable
from contextlib import suppress

from dispatch_core import api


def sessions_of(plan_id: str) -> list[api.Record]:
    """List the plan's sessions, running ones first and then the newest."""
    return api.sessions(tags={"plan": plan_id}, limit=None)


def release_sessions(names: Iterable[str]) -> None:
    """Free their workspaces. Their records and patches stay until they are pruned."""
    for name in names:
        with suppress(api.DispatchError, FileNotFoundError):  # pruned, on a cluster, or resumed by the user
            if not api.show(name).discarded:
                api.discard(name)
