"""The limits on one run or resume, its repair turns included."""

import time

from dispatch_core.engine.endings import Ending
from dispatch_core.sessions.record import Error, Usage
from dispatch_core.settings.schema import Limits
from dispatch_core.support.text import duration


class Guards:
    """Says when a worker has passed a limit.

    `steps` and `usage` are the session's totals. Those given at the start count against no limit.
    """

    def __init__(self, limits: Limits, steps: int, usage: Usage) -> None:
        self._limits = limits
        self._steps_before = steps
        self._cost_before = usage.cost_usd or 0
        self._seconds_left = limits.max_runtime
        self._deadline = 0.0

    def start_clock(self) -> None:
        self._deadline = time.monotonic() + self._seconds_left

    def stop_clock(self) -> None:
        """Stop counting the worker's time. Set-up and verify have a limit of their own."""
        self._seconds_left = self._deadline - time.monotonic()

    def stalled(self, idle: float, repeats: int) -> Ending | None:
        """The ending for a worker that has run out of time, fallen silent or got into a loop."""
        limits = self._limits
        if time.monotonic() > self._deadline:
            message = f"It ran for {duration(limits.max_runtime)}. --max-runtime allows longer."
            return Ending("timed_out", Error("runtime", message))
        if idle > limits.idle_timeout:
            message = f"It was silent for {duration(limits.idle_timeout)}. --idle-timeout allows longer."
            return Ending("timed_out", Error("idle", message))
        if repeats >= limits.max_repeats:
            message = f"It made one call with one result {limits.max_repeats} times in a row."
            return Ending("killed", Error("loop", message))
        return None

    def over_budget(self, steps: int, usage: Usage) -> Ending | None:
        limits = self._limits
        spent = (usage.cost_usd or 0) - self._cost_before
        if limits.max_cost is not None and spent > limits.max_cost:
            message = f"It spent ${spent:.4f}, past the --max-cost of ${limits.max_cost:g}."
            return Ending("killed", Error("budget", message))
        if limits.max_tool_calls is not None and steps - self._steps_before > limits.max_tool_calls:
            message = f"It made more than the {limits.max_tool_calls} calls of --max-tool-calls."
            return Ending("killed", Error("budget", message))
        return None
