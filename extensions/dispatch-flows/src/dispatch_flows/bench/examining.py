"""Deciding whether one commit makes a fair task. The questions that run nothing come first."""

import time
from collections.abc import Callable

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.bench.commits import Commit
from dispatch_flows.bench.tasks import BenchTask, Dropped, Reason, time_limit

MOST_LINES, MOST_FILES = 500, 20  # outside the tests
_FEWEST_WORDS = 3
_MOST_NAMES = 40
_LONGEST_MESSAGE = 8000


def unfit_as_read(commit: Commit, suite: api.Suite) -> Dropped | None:
    """Drop a commit for what its message and its files show."""
    code = _code_of(commit, suite)
    if not code:
        return _dropped(commit, "no_code")
    if len(code) > MOST_FILES or sum(code.values()) > MOST_LINES:
        return _dropped(commit, "huge", f"{sum(code.values()):,} lines in {command.counted(len(code), 'file')}")
    if not suite.changes_tests(commit.parent, commit.id):
        return _dropped(commit, "no_tests")
    if len(commit.message.split()) < _FEWEST_WORDS and not suite.needed_by_tests(commit.parent, commit.id):
        return _dropped(commit, "vague")
    return None


def examine(commit: Commit, suite: api.Suite, meanwhile: Callable[[], object]) -> BenchTask | Dropped:
    """Run the commit's checks twice with its change, and twice without."""
    began = time.monotonic()
    after = suite.run(commit.id, meanwhile=meanwhile)
    seconds = time.monotonic() - began
    if not passed(after):
        return _dropped(commit, "does_not_run", after.problem or "No test ran.")
    without_change = suite.with_checks(commit.parent, commit.id)
    before = suite.run(without_change, time_limit(seconds), meanwhile)
    if not before.checks and before.problem:
        return _dropped(commit, "does_not_run", before.problem)
    # A test that only one of the two has heard of may just have a name that differs each time.
    if not (passed(after) - passed(before) and before.problem):
        own_failures = [name for name in _own_tests(commit, after) if after.checks[name] == "failed"]
        if own_failures:
            return _dropped(commit, "does_not_run", after.problem or "")
        return _dropped(commit, "no_proof")

    after_again = suite.run(commit.id, time_limit(seconds), meanwhile)
    before_again = suite.run(without_change, time_limit(seconds), meanwhile)
    flaky = sorted(_flipped(after, after_again) | _flipped(before, before_again))
    required = (passed(after) & passed(after_again)).difference(flaky)
    proof = required - passed(before) - passed(before_again)
    own_tests = _own_tests(commit, after)
    if flaky and not (proof and own_tests.isdisjoint(flaky)):
        return replace(_dropped(commit, "flaky", command.name_some(flaky, 2)), flaky=flaky)
    if not proof:
        return _dropped(commit, "no_proof")
    # One file that cannot be loaded keeps all the other tests from running.
    proof = {name for name in proof if name in before.checks} or proof & own_tests or proof
    return BenchTask(
        commit=commit.id,
        parent=commit.parent,
        subject=commit.subject,
        prompt=_prompt(commit, suite),
        lines=sum(_code_of(commit, suite).values()),
        proof=sorted(proof),
        required=sorted(required),
        flaky=flaky,
        seconds=seconds,
    )


def examine_again(
    task: BenchTask, commit: Commit, suite: api.Suite, meanwhile: Callable[[], object]
) -> BenchTask | Dropped:
    """Confirm a remembered task with one run, since the dependencies may have changed."""
    if passed(suite.run(task.commit, time_limit(task.seconds), meanwhile)).issuperset(task.required):
        return replace(task, examined_at=time.time())
    return examine(commit, suite, meanwhile)


def passed(result: api.SuiteResult) -> set[str]:
    return {name for name, status in result.checks.items() if status == "passed"}


def _flipped(first: api.SuiteResult, second: api.SuiteResult) -> set[str]:
    return {name for name, status in first.checks.items() if second.checks.get(name, status) != status}


def _own_tests(commit: Commit, result: api.SuiteResult) -> set[str]:
    return {name for name, file in result.files.items() if file in commit.lines}


def _code_of(commit: Commit, suite: api.Suite) -> dict[str, int]:
    return {path: lines for path, lines in commit.lines.items() if not suite.is_check(path)}


def _dropped(commit: Commit, reason: Reason, detail: str = "") -> Dropped:
    return Dropped(commit.id, commit.subject, reason, detail)


def _prompt(commit: Commit, suite: api.Suite) -> str:
    """Give the commit's message, and the names without which no answer could pass its tests."""
    lines = []
    for needed in suite.needed_by_tests(commit.parent, commit.id)[:_MOST_NAMES]:
        place = f"{needed.path}, in {needed.owner}" if needed.owner else needed.path
        lines.append(f"- {command.exact_line(place, 400)}: {command.one_line(needed.signature or needed.name, 400)}")
    message = command.clip(commit.message, _LONGEST_MESSAGE)
    if not lines:
        return message
    return "\n".join([message, "", "The tests use these names, which are new or have a new signature:", *lines])
