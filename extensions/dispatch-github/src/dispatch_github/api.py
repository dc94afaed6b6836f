"""Opening a job's pull request from a program that has a person's answer, as the dashboard has."""

from collections.abc import Sequence

from msgspec import Struct

from dispatch_core import api
from dispatch_github.publishing.options import Options
from dispatch_github.publishing.publisher import Published, Publisher, plan, preview
from dispatch_github.publishing.work import find_work

__all__ = ["Proposal", "Published", "propose", "publish"]


class Proposal(Struct):
    title: str
    body: str
    verifies_again: bool
    remote: str
    branch: str
    base: str
    url: str | None  # of the pull request that it would update
    unpushed: dict[str, str]  # the user's own commits that would go along: each id, and a line that names it


def propose(job_id: str) -> Proposal:
    """Return what `publish` would push and where, without pushing anything."""
    work, options = find_work(job_id), Options(force=True)
    shown = preview(work, options)
    publication, unpushed = plan(work, options)
    return Proposal(
        title=shown.title,
        body=shown.body,
        verifies_again=shown.verifies_again,
        remote=publication.destination.pushed.name,
        branch=publication.branch,
        base=publication.destination.base,
        url=publication.pull_request.url if publication.pull_request else None,
        unpushed=unpushed,
    )


def publish(job_id: str, *, agreed: Sequence[str] = (), force: bool = False, seen: str | None = None) -> Published:
    """Do what `dispatch pr` does. `agreed` are the unpushed commits that may go along. `seen` is as for `apply`."""
    work = find_work(job_id)
    work.record.require_revision(seen)
    return Publisher(work, Options(force=force, agreed=list(agreed)), lambda check: api.wait(check.id)).publish()
