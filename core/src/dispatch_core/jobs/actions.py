"""What can be done with any job's id. The command, the Python API and the extensions all come through here.

The engine is imported only by the actions that need it, so that reading stays quick.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from dispatch_core.jobs.job import BY_THE_USER, Job, Step, StepEvent, Told
from dispatch_core.jobs.kinds import find_job, job_of
from dispatch_core.jobs.session import SessionJob
from dispatch_core.operations import reading
from dispatch_core.sessions.record import Error, Record, Rejection
from dispatch_core.sessions.transcript import SessionEvent
from dispatch_core.support.errors import DispatchError, NotAccepted

if TYPE_CHECKING:
    from dispatch_core.operations.follow_up import FollowUp
    from dispatch_core.operations.task import Task


def show(job_id: str) -> Record:
    """Return the job's record as it stands."""
    return find_job(job_id).record()


def result(job_id: str) -> Record:
    """Return the record of the session that holds the job's result. A session holds its own."""
    return reading.show(find_job(job_id).result())


def wait(job_id: str, timeout: float | None = None) -> Record:
    """Return the job's record as soon as it has ended. Raises `StillRunning` after `timeout` seconds."""
    return find_job(job_id).wait(timeout)


def watch(job_id: str) -> Iterator[SessionEvent]:
    """Yield every event of the job's sessions so far, then each new one, until the job ends."""
    for item in find_job(job_id).watch():
        if isinstance(item, StepEvent):
            yield item.event
        elif not isinstance(item, Step | str):
            yield item


def kill(job_id: str, *, kind: str = BY_THE_USER.kind, message: str = BY_THE_USER.message) -> Record:
    """Stop the job and all that it started. Returns once they are gone and the work is saved."""
    return find_job(job_id).kill(Error(kind, message))


def tell(job_id: str, text: str) -> list[Told]:
    """Send a correction to the job's running workers: at once where the CLI can take one, or else as the next turn."""
    return find_job(job_id).tell(text)


def revision_of(job_id: str) -> str:
    """Return a value that differs once the job or its result has changed. Read it before the record that you show.

    Given back as `seen`, it makes `apply`, `discard`, `rewind` and `resume` raise `Changed` for any other revision.
    """
    return _acted_on(find_job(job_id)).revision


def _require_revision(job: Job, seen: str | None) -> None:
    if seen is not None:
        _acted_on(job).require_revision(seen)


def _acted_on(job: Job) -> Record:
    """Return the record of the job's result, or its own while it has none."""
    try:
        return reading.show(job.result())
    except DispatchError:
        return job.record()


def resume(
    job_id: str, text: str | None = None, changes: "FollowUp | None" = None, *, seen: str | None = None
) -> Record:
    """Give a session another turn, or let another kind of job go on. Returns at once, with the record to follow."""
    from dispatch_core.operations.follow_up import FollowUp

    named = find_job(job_id)
    _require_revision(named, seen)
    job, changes = job_to_resume(named.id, text), changes or FollowUp()
    if isinstance(job, SessionJob):
        changes = replace(changes, seen=seen or changes.seen)  # to be checked again with its lock in hand
    return job.resume(text, changes)


def job_to_resume(job_id: str, text: str | None) -> Job:
    """Return the job that a resume goes to. For a session that its job waits for, that is the job."""
    job = find_job(job_id)
    if text is not None and isinstance(job, SessionJob):
        with suppress(DispatchError):  # its job cannot be read, so it stands for itself
            if (owner := job_of(job.record())) and owner.goes_on_after(job.id):
                return owner
    return job


def attach(target: "str | Task") -> Record:
    """Open the CLI on this terminal, on the conversation of a job's result or for a new task. Follow it with `wait`."""
    from dispatch_core.operations import steering

    return steering.attach(find_job(target).result() if isinstance(target, str) else target)


def diff(job_id: str) -> Path | None:
    """Return the file that holds the patch of the job's result, or None if it changed nothing."""
    return reading.diff(find_job(job_id).result())


def start_verify(job_id: str | None = None, *, base: str | None = None, **options: Any) -> Record:
    """Start `verify`, and return at once with the record to follow."""
    from dispatch_core.operations import verifying

    if not job_id:
        return verifying.verify_checkout(base, options)
    if base or "cwd" in options:
        raise DispatchError("A job is verified on top of your checkout, where it ran. Leave out --base and --cwd.")
    return verifying.verify_session(find_job(job_id).result(), options)


def verify(job_id: str | None = None, *, base: str | None = None, **options: Any) -> Record:
    """Judge a job's work on top of the user's files, or their own branch against `base`. `options` are `Task`'s."""
    return wait(start_verify(job_id, base=base, **options).id)


def apply(
    job_id: str,
    *,
    force: bool = False,
    commit: bool = False,
    branch: str | None = None,
    message: str | None = None,
    no_verify: bool = False,
    unattended: bool = False,
    verify_merge: bool = False,
    per_part: bool = False,
    seen: str | None = None,
) -> Record:
    """Merge the job's result into the checkout, uncommitted unless asked. Raises `Conflict`, having changed nothing.

    Pass `unattended` when no person has seen the patch. One with `hazards` that `only` did not name is then refused.
    With `verify_merge`, work whose files have moved on since its verdict must first pass `verify` on top of it.
    `per_part` commits each of the job's parts, such as a plan's tasks, with its own message.
    """
    from dispatch_core.operations import deciding

    job = find_job(job_id)  # once, since another job may become `last` meanwhile
    _require_revision(job, seen)
    if not force:
        require_accepted(job.id)
    parts = job.parts() if per_part else []
    if parts and message:
        raise DispatchError("Each of the commits gets its own message. Leave out -m, or make one commit.")
    if verify_merge and deciding.is_merge_unverified(job.result()):
        check = verify(job.id)
        if not check.succeeded:
            raise DispatchError(
                f"Your checkout has changed, and on top of it the work is {check.outcome}: dispatch show {check.id}"
            )
    return deciding.apply(
        job.result(),
        force=force,
        commit=commit or per_part,
        branch=branch,
        message=message,
        no_verify=no_verify,
        unattended=unattended,
        seen=seen,
        warnings=apply_warnings(job.id),
        parts=parts,
    )


def require_accepted(job_id: str) -> None:
    """Raise `NotAccepted` unless the job's result may be applied. This is the one rule, whoever asks.

    Both the session that holds the work and the job that ended with it must have succeeded. Naming the session
    does not get round its job's verdict, which holds until the session's work changes. A lost job has accepted none.
    """
    job = find_job(job_id)
    session = reading.show(job.result())
    if not (session.files and session.outcome) or session.in_place or session.discarded:
        return  # there is nothing to apply, and trying says why
    owner = job_of(session)
    if job.id != session.id:
        job.record().require_accepted(job.id, job.id)
    elif owner and (verdict := owner.verdict()):
        is_its_result = (verdict.id, verdict.turns, verdict.commit) == (session.id, session.turns, session.commit)
        if is_its_result:
            verdict.require_accepted(job.id, f"Session {session.id} is the result of {owner.id}, which")
        elif verdict.outcome == "lost":  # it may have been about to review this work
            verdict.require_accepted(job.id, f"Session {session.id} is a step of {owner.id}, which")
    session.require_accepted(job.id, f"Session {session.id}")
    if owner and (objection := owner.objection(session)):
        raise NotAccepted(job.id, objection)


def apply_warnings(job_id: str) -> list[str]:
    """Return what a person should know before they apply the job's result. `apply` puts it in the record too."""
    session = result(job_id)
    owner = job_of(session)
    return owner.apply_warnings(session) if owner else []


def discard(job_id: str, *, seen: str | None = None) -> Record:
    """Drop the workspace, commits and conversation of the job's result. Its record and patch stay until pruned."""
    from dispatch_core.operations import deciding

    job = find_job(job_id)
    if isinstance(job, SessionJob):
        return deciding.discard(job.id, seen)
    _require_revision(job, seen)
    return job.discard()


def rewind(
    job_id: str, turn: int | None = None, *, others: Literal["keep", "undo"] | None = None, seen: str | None = None
) -> Record:
    """Return the job's result to the end of `turn`. With none, undo an apply or a run in place, or the last turn.

    In place, `others` says what to do with changes that are not known to be the worker's. Without it they conflict.
    """
    from dispatch_core.operations import deciding

    return deciding.rewind(find_job(job_id).result(), turn, others=others, seen=seen)


def reject(
    job_id: str, rejection: Rejection | str, *, commit: str | None = None, review_command: str | None = None
) -> Record:
    """Record that a reviewer turned the job's result down. That stands through every turn and rewind until `approve`.

    `commit` is what the reviewer saw, in case the session has moved on. `review_command` is as for `Task`.
    """
    from dispatch_core.operations.reviewing import record_review

    if isinstance(rejection, str):
        rejection = Rejection(rejection)
    return record_review(find_job(job_id).result(), commit, rejection, review_command)


def approve(job_id: str, *, commit: str | None = None) -> Record:
    """Record that a reviewer approved the job's result, which lifts a rejection from it and from later turns."""
    from dispatch_core.operations.reviewing import record_review

    return record_review(find_job(job_id).result(), commit, None, None)
