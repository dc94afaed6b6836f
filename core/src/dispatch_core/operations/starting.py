"""Starting a session. All that can be refused is refused here, before anything runs."""

import os
from contextlib import suppress

from dispatch_core.delivery.checkout_lock import settle_checkout
from dispatch_core.operations.detaching import supervisor_for
from dispatch_core.operations.notes import NOTES, read_notes
from dispatch_core.operations.reading import wait
from dispatch_core.operations.rehearsal import rehearse_turn
from dispatch_core.operations.task import Task, checked_prompt, to_spec
from dispatch_core.sessions import attachments, reviews
from dispatch_core.sessions.mailbox import Mailbox
from dispatch_core.sessions.meta import Meta, Spec
from dispatch_core.sessions.record import Record, Sandbox
from dispatch_core.sessions.store import Session, find_session, new_id
from dispatch_core.support import entry_points, places
from dispatch_core.support.errors import DispatchError
from dispatch_core.support.files import remove
from dispatch_core.support.text import name_some
from dispatch_core.system import locks
from dispatch_core.workspaces import path_dependencies
from dispatch_core.workspaces.changes import shown
from dispatch_core.workspaces.limits import LIMITS


def start(task: Task, *, interactive: bool = False, verifies: str | None = None) -> Record:
    """Start a session and return at once."""
    prompt = checked_prompt(task.prompt)
    session = Session(new_id())
    spec = None
    try:
        (places.state_folder("sessions") / session.id).mkdir(mode=0o700)
        lock = locks.try_lock(session.lock)
        assert lock is not None
        with supervisor_for(session, lock, interactive) as begin:  # first, so that it loads while the task is checked
            session.mark_live()  # early, so that housekeeping finds a start that was killed
            spec = to_spec(task, session)
            launch = rehearse_turn(spec, session, prompt, interactive=interactive)
            if launch and launch.model:  # or a resume would follow the CLI's changing default
                spec.worker.model = spec.worker.model or launch.model
            record = _first_record(task, spec, session, interactive, verifies)
            _store(task, prompt, spec, session, record)
            record.pid = begin()
    except BaseException:
        if not session.exists():
            _abandon(session, spec)
        raise
    return record


def run(task: Task) -> Record:
    """Start a session and return its verdict."""
    return wait(start(task).id)


def ask(worker: str, question: str, **options: object) -> Record:
    """Put a question to a worker that can read the folder and write nothing. `options` are fields of `Task`."""
    return run(Task(worker, question, in_place=True, read_only=True, **options))  # type: ignore[arg-type]


def _first_record(task: Task, spec: Spec, session: Session, interactive: bool, verifies: str | None) -> Record:
    record = Record(
        id=session.id,
        backend=spec.backend or "none",
        model=spec.worker.model,
        title=task.headline,
        commit_message=task.commit_message,
        state="attached" if interactive else "running",
        repository=str(spec.root),
        workspace=str(spec.root if spec.in_place else places.workspace_in(session.home, spec.root)),
        in_place=spec.in_place,
        verifies=verifies,
        detected_verify=spec.verify.lines if spec.verify.is_detected else [],
        sandbox=Sandbox(spec.mode, spec.enforcer),
        turns=1,
        parent=task.parent or _parent(),
        tags=task.tags,
    )
    spec.describe_sandbox(record)
    if spec.in_place and spec.enforcer == "landlock" and not spec.read_only and (spec.root / ".git").exists():
        record.warn("In place, Landlock cannot keep the worker out of .git. bubblewrap can.")
    return record


def _store(task: Task, prompt: str, spec: Spec, session: Session, record: Record) -> None:
    """Write all that the supervisor will read."""
    review_log = _review_log(task)
    context = _context(task, spec, review_log)
    spec.has_context = bool(context)
    meta = _starting_point(task, spec, session, record)
    session.write_text("prompt.txt", prompt)
    attachments.keep(spec.attachments, session.folder)
    if spec.has_context:
        session.write_text("context.txt", checked_prompt(context))
    if review_log:
        reviews.add_to_log(session, *review_log)
    if spec.backend and record.state != "attached":
        Mailbox(session).open()
    session.write_record(record)
    session.write_meta(meta)  # last: this makes the session visible


def _review_log(task: Task) -> list[reviews.Entry]:
    """Return what the session owes to reviewers from its start."""
    log = [reviews.Entry("required", command=task.review_command)] if task.review_command else []
    if task.builds_on:  # otherwise only the supervisor loads the engine
        from dispatch_core.engine.held import HeldSession
        from dispatch_core.engine.verdict.review_gate import inherited_log

        log += inherited_log(HeldSession(find_session(task.builds_on)))
    return log


def _context(task: Task, spec: Spec, review_log: list[reviews.Entry]) -> str:
    """Return what the worker is told before its task."""
    parts = [task.context.strip()]
    if spec.backend and task.with_notes and not task.sealed and (notes := read_notes(spec.root)):
        parts.insert(0, f"The project's notes, from {NOTES}:\n\n{notes}")
    if review_log:
        from dispatch_core.engine.worker import brief

        parts.append(brief.rejection(review_log[-1].rejection))
    return "\n\n".join(filter(None, parts))


def _parent() -> str | None:
    """Packages name, as entry points, the variables in which host agents put their conversation's id."""
    variables = ("DISPATCH_PARENT", *entry_points.offered("parents"))
    return next(filter(None, map(os.environ.get, variables)), None)


def _starting_point(task: Task, spec: Spec, session: Session, record: Record) -> Meta:
    """Save where the work starts, and pin it at once so that `git gc` cannot take it."""
    if not (repository := spec.repository):
        return Meta(spec=spec)
    if repository.git_dir.is_relative_to(session.home):
        places.state_folder(f"work/{session.id}")
        repository.create()
    settle_checkout(repository)
    if task.base:
        base, filled = repository.starting_point(task.base)
        if filled:
            record.warn(f"These submodules are as in your checkout, not as at {task.base}: {name_some(filled)}")
    else:
        too_large: list[str] = []
        base = repository.snapshot(on_left_out=too_large.extend)
        if too_large:
            record.warn(f"Left out of the snapshot, as {LIMITS}: {name_some(list(map(shown, too_large)), 3)}")
    commit = repository.starting_point(task.start)[0] if task.start else base
    repository.pin(f"{session.id}/base", base)
    if commit != base:
        repository.pin(f"{session.id}/start", commit)
    spec.path_dependencies = path_dependencies.find(repository.git, base)
    if not spec.in_place:
        record.workspace = str(spec.workspace_in(session.home))
    record.base, record.store = base, str(repository.store.path)
    places.state_folder("work")
    return Meta(spec=spec, base=base, commit=commit)


def _abandon(session: Session, spec: Spec | None) -> None:
    with suppress(DispatchError, OSError):
        if spec and spec.repository:
            spec.repository.unpin(session.id)
    for leftover in (session.folder, session.home, session.live_marker):
        with suppress(OSError):
            remove(leftover)
