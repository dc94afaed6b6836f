"""Waiting for the checks of a pull request's latest commit."""

import time
from collections.abc import Callable

from msgspec import Struct

from dispatch_core import api, command
from dispatch_github.gh import pulls
from dispatch_github.gh.checks import Check, Result, checks_of
from dispatch_github.gh.program import GhError
from dispatch_github.git import remotes
from dispatch_github.publishing.stored import Publication
from dispatch_github.settings import GitHubSettings

_MOST_FAILED_LOOKS = 5  # in a row


class Ci(Struct):
    checks: list[Check] = []
    is_late: bool = False
    closed_as: str | None = None  # merged or closed

    def named(self, result: Result) -> list[Check]:
        return [check for check in self.checks if check.result == result]

    def names(self, result: Result) -> str:
        return command.name_some([check.name for check in self.named(result)])


def wait_for_ci(
    repository: api.Repository,
    publication: Publication,
    settings: GitHubSettings,
    pause: Callable[[float], None],
    note: Callable[[str], None],
) -> Ci:
    """Return once two looks in a row find the same finished checks, as one check may end before the next appears."""
    assert publication.pull_request
    project, remote, branch = publication.destination.target.project, publication.destination.pushed, publication.branch
    commit, began, earlier, failed_looks = None, time.monotonic(), None, 0
    while True:
        try:
            standing = pulls.standing(project, publication.pull_request.number)
            if standing.state != "open":
                return Ci(closed_as=standing.word)
            tip = remotes.branches_of(repository, remote.name, branch)[0].get(branch)
            if not tip:
                return Ci(closed_as="closed")
            if tip != commit:
                commit, began, earlier = tip, time.monotonic(), None
                note(f"Waiting for the checks of {tip[:10]}.")
            ci, failed_looks = Ci(checks_of(project, tip)), 0
        except (GhError, remotes.PushRefused):
            if (failed_looks := failed_looks + 1) == _MOST_FAILED_LOOKS:
                raise
            pause(settings.poll_interval)
            continue

        waited = time.monotonic() - began
        if ci.named("pending"):
            if waited > settings.ci_timeout:
                return Ci(ci.checks, is_late=True)
        elif any(check.result != "skipped" for check in ci.checks):
            if set(ci.checks) == earlier:
                return ci
        elif waited > settings.ci_start_timeout:
            return ci
        earlier = set(ci.checks)
        pause(settings.poll_interval)
