"""What mining makes of a commit: a task, or the reason that it is none."""

import time
from collections import Counter
from typing import Literal

from msgspec import Struct, field

Reason = Literal["no_tests", "no_code", "huge", "vague", "installed", "does_not_run", "no_proof", "flaky"]
REASONS: dict[Reason, str] = {
    "no_tests": "no test added or edited",
    "no_code": "nothing changed but tests",
    "huge": "too large",
    "vague": "the message says too little",
    "installed": "the answer is among the installed packages",
    "does_not_run": "the tests no longer run",
    "no_proof": "the tests pass without the change",
    "flaky": "flaky",
}

# A wrong answer may hang where the commit does not.
_SLOWER_AT_MOST = 5
_SPARE_SECONDS = 60


class BenchTask(Struct, kw_only=True, tag="task"):
    commit: str
    parent: str
    subject: str
    prompt: str
    lines: int  # that the commit adds or removes outside the tests
    proof: list[str]  # the checks that pass only with the commit's change
    required: list[str]  # all the checks that pass on the commit
    flaky: list[str] = []
    seconds: float  # that verify took
    examined_at: float = field(default_factory=time.time)


class Dropped(Struct, tag="dropped"):
    commit: str
    subject: str
    reason: Reason
    detail: str = ""
    flaky: list[str] = []
    examined_at: float = field(default_factory=time.time)


class Mined(Struct):
    tasks: list[BenchTask] = []
    dropped: list[Dropped] = []

    def summary(self) -> str:
        counts = Counter(commit.reason for commit in self.dropped).most_common()
        text = f"Tasks found: {len(self.tasks)}. Commits read: {len(self.tasks) + len(self.dropped)}."
        reasons = ", ".join(f"{count} ({REASONS[reason]})" for reason, count in counts)
        return f"{text} Dropped: {reasons}." if reasons else text

    def why_none(self) -> str:
        """Explain an empty set, with the likeliest remedy."""
        for commit in self.dropped:
            if commit.reason == "does_not_run":
                return f"No task was found. Check verify, which on {commit.commit[:8]} gave: {commit.detail}"
            if commit.reason == "installed":
                remedy = "Remove that copy of the project, or install it as editable."
                return f"No task was found, since a worker could read the answers in {commit.detail}. {remedy}"
        return (
            "No task was found. A task needs a commit that changes code and its tests. Fetch more history if you can."
        )


def time_limit(seconds: float) -> float:
    """Return how long verify may take on other code, given its time on the commit."""
    return seconds * _SLOWER_AT_MOST + _SPARE_SECONDS
