"""Keeping a call open until its job ends, for as long as the host will wait."""

import math
import time
from collections.abc import Callable
from typing import TypeVar

import anyio

from dispatch_core import api
from dispatch_hosts.mcp.hosts import Context, patience
from dispatch_hosts.mcp.jobs import ends_within, look_at
from dispatch_hosts.mcp.results import Verdict

T = TypeVar("T")

_LOOK_EVERY = 0.5
_HEARTBEAT = 10


async def follow(job: api.Job, context: Context, seconds: float | None) -> Verdict:
    """The verdict, or the state after `seconds`. The job has its own process, so cancelling this leaves it going."""
    limit = patience(context) if seconds is None else seconds
    began, told, told_at = time.monotonic(), "", 0.0
    while True:
        state, elapsed = await in_thread(look_at, job), time.monotonic() - began
        message = f"{job.id}: {state.now or state.outcome}"
        if message != told or elapsed - told_at >= _HEARTBEAT:
            await context.session.report_progress(elapsed, message=message)
            told, told_at = message, elapsed
        has_ended = await in_thread(ends_within, job, min(_LOOK_EVERY, limit - elapsed))
        if has_ended or time.monotonic() - began >= limit:
            return await in_thread(look_at, job)


async def in_thread(function: Callable[..., T], *arguments: object) -> T:
    # With anyio's shared limit, forty waits would hold up a `kill`.
    return await anyio.to_thread.run_sync(function, *arguments, limiter=anyio.CapacityLimiter(math.inf))
