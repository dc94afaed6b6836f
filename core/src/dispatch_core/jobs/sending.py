"""For an extension that delivers a job's result somewhere other than the user's files."""

from typing import Any

from dispatch_core.jobs.actions import result
from dispatch_core.sessions.record import Hazard, Record
from dispatch_core.sessions.store import find_session


def commit_message(job_id: str) -> str:
    """Return the message that `apply` would commit the job's result with."""
    from dispatch_core.engine.work.commit_message import full_message

    return full_message(result(job_id))


def starting_commit(job_id: str) -> str | None:
    """Return the user's own commit that the job began from. Its `base` may hold their uncommitted files on top."""
    from dispatch_core.engine.recovery import holding
    from dispatch_core.workspaces.repository import EMAIL

    with holding(find_session(result(job_id).id)) as held:
        repository, commit = held.repository, held.meta.base
    # Where git knows no identity, the user's own branches may hold commits under dispatch's.
    on_no_ref = ("--not", "--branches", "--remotes", "--tags", "--")
    while commit and repository.git("log", "--no-show-signature", "-1", "--format=%ce", commit, *on_no_ref) == EMAIL:
        commit = repository.resolve(f"{commit}^")
    return commit


def unnamed_hazards(job_id: str) -> list[Hazard]:
    """Return the hazards that keep the job's result from being applied while no person is looking."""
    from dispatch_core.engine.recovery import holding
    from dispatch_core.engine.work import hazards

    with holding(find_session(result(job_id).id)) as held:
        return hazards.unnamed_hazards(held, hazards.find_hazards(held, held.meta.commit)) if held.meta.commit else []


def start_verify_commit(job_id: str, base: str, commit: str, **options: Any) -> Record:
    """Start judging the change from `base` to `commit` with the job's own settings. `options` are `Task`'s."""
    from dispatch_core.operations import verifying

    return verifying.verify_session(result(job_id).id, options, (base, commit))


def note_sent(job_id: str, commit: str, where: str) -> None:
    """Set `sent_to` in the record of the job's result, unless its work has moved on from `commit`."""
    from dispatch_core.engine.recovery import holding

    with holding(find_session(result(job_id).id)) as held:
        if held.record.commit == commit:
            held.record.sent_to = where
            held.save()
