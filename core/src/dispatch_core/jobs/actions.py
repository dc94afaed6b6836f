"""What can be done with any job's id. The command, the Python API and the extensions all come through here.

The engine is imported only by the actions that need it, so that reading stays quick.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from dispatch_core.jobs.job import BY_THE_USER, Step, StepEvent
from dispatch_core.jobs.kinds import find_job, job_of
from dispatch_core.operations import reading
from dispatch_core.sessions.record import Error, Record
from dispatch_core.sessions.transcript import SessionEvent
from dispatch_core.support.errors import DispatchError

if TYPE_CHECKING:
    from dispatch_core.operations.resuming import FollowUp
    from dispatch_core.operations.task import Task


class NotAccepted(DispatchError):
    """The work did not succeed, so only `force` applies it."""

    def __init__(self, job_id: str, reason: str) -> None:
        super().__init__(f"{reason} Read `dispatch diff {job_id}`, and pass --force to apply it anyway.")
        self.reason = reason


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


def resume(job_id: str, text: str | None = None, changes: "FollowUp | None" = None) -> Record:
    """Give a session another turn, or let another kind of job go on. Returns at once, with the record to follow."""
    from dispatch_core.operations.resuming import FollowUp

    return find_job(job_id).resume(text, changes or FollowUp())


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
) -> Record:
    """Merge the job's result into the checkout, uncommitted unless asked. Raises `Conflict`, having changed nothing.

    Pass `unattended` when no person has seen the patch. One with `hazards` that `only` did not name is then refused.
    With `verify_merge`, work whose files have moved on since its verdict must first pass `verify` on top of it.
    """
    from dispatch_core.operations import deciding

    job_id = find_job(job_id).id  # once, since another job may become `last` meanwhile
    if not force:
        require_accepted(job_id)
    if verify_merge and deciding.is_merge_unverified(find_job(job_id).result()):
        check = verify(job_id)
        if not check.succeeded:
            raise DispatchError(
                f"Your checkout has changed, and on top of it the work is {check.outcome}: dispatch show {check.id}"
            )
    return deciding.apply(
        find_job(job_id).result(),
        force=force,
        commit=commit,
        branch=branch,
        message=message,
        no_verify=no_verify,
        unattended=unattended,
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
    if job.id != session.id:
        _require_success(job.id, job.record(), job.id)
    elif (owner := job_of(session)) and (verdict := owner.verdict()):
        is_its_result = (verdict.id, verdict.turns, verdict.commit) == (session.id, session.turns, session.commit)
        if is_its_result:
            _require_success(job.id, verdict, f"Session {session.id} is the result of {owner.id}, which")
        elif verdict.outcome == "lost":  # it may have been about to review this work
            _require_success(job.id, verdict, f"Session {session.id} is a step of {owner.id}, which")
    _require_success(job.id, session, f"Session {session.id}")


def _require_success(job_id: str, record: Record, subject: str) -> None:
    if record.applies_as_it_is:
        return
    besides = ""
    if record.outcome == "checks_changed":  # which alone would not stand in the way
        besides = ", and a reviewer rejected it" if record.error else ", with findings"
    raise NotAccepted(job_id, f"{subject} ended as {record.outcome}{besides}.")


def discard(job_id: str) -> Record:
    """Drop the workspace, commits and conversation of the job's result. Its record and patch stay until pruned."""
    return find_job(job_id).discard()


def rewind(job_id: str, turn: int | None = None, *, others: Literal["keep", "undo"] | None = None) -> Record:
    """Return the job's result to the end of `turn`. With none, undo an apply or a run in place, or the last turn.

    In place, `others` says what to do with changes that are not known to be the worker's. Without it they conflict.
    """
    from dispatch_core.operations import deciding

    return deciding.rewind(find_job(job_id).result(), turn, others=others)


def reject(job_id: str, reason: str) -> Record:
    """Record that a reviewer turned the job's result down. An outcome that is already worse stays."""
    from dispatch_core.operations import steering

    return steering.reject(find_job(job_id).result(), reason)
