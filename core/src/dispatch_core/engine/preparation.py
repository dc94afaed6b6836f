"""Getting the files ready for a turn."""

from collections.abc import Callable

from dispatch_core.backends.registry import load_backend
from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.engine.endings import Ending, Interrupted
from dispatch_core.engine.held import HeldSession
from dispatch_core.engine.work import commits, ignored_files, in_place
from dispatch_core.sessions.record import Error
from dispatch_core.support.errors import Conflict
from dispatch_core.support.text import last_lines
from dispatch_core.workspaces import verify_view
from dispatch_core.workspaces.git import GitError
from dispatch_core.workspaces.setup_output import note_setup
from dispatch_core.workspaces.user_folder import UserFolder


def prepare(held: HeldSession, runner: CommandRunner, meanwhile: Callable[[], object]) -> None:
    """Build the workspace and run `setup`, unless that is done. Raises `Interrupted` if either fails."""
    folder, commit = held.folder, held.meta.commit
    if not commit:
        return
    if isinstance(folder, UserFolder):
        folder.note_ignored()
        if held.meta.turns and not held.meta.uncaptured:  # the user's edits since then, and what verify left
            _keep_out_of_patch(held, folder.record(since=commit).tree)
        in_place.note_forms(held)
        return
    if folder.is_ready:
        verify_view.restore(folder)
        return
    try:
        instruction_files = load_backend(held.spec.backend).about.instruction_files if held.spec.backend else ()
        provided = folder.build(commit, meanwhile, instruction_files)
    except (GitError, OSError) as error:
        raise Interrupted(Ending("worker_failed", Error("setup", f"No workspace could be made. {error}"))) from None
    if held.spec.setup.lines:
        _run_setup(held, runner)
        tree, provided = note_setup(folder, commit, provided)
        _keep_out_of_patch(held, tree)
    folder.mark_ready(provided)
    if held.meta.turns and held.meta.rewound_to is None:  # an earlier turn may not ignore them
        ignored_files.put_back_in(folder)


def _run_setup(held: HeldSession, runner: CommandRunner) -> None:
    result = runner.run(held.spec.setup, "setup")
    if result.status == "passed":
        return
    message = f"The setup command `{result.command}` failed (log: {result.log})."
    if held.meta.commit == held.meta.base or not held.spec.backend:
        raise Interrupted(Ending("worker_failed", Error("setup", f"{message}\n{last_lines(result.tail or '', 5)}")))
    held.record.warn(message)  # earlier work may have broken it, and only the worker can mend that


def _keep_out_of_patch(held: HeldSession, tree: str) -> None:
    """Move the base by the edits that led to `tree`, since they are not the worker's."""
    repository, meta = held.repository, held.meta
    assert meta.base
    assert meta.commit
    if tree == repository.tree(meta.commit):
        return
    try:
        base = repository.commit(repository.transplant(meta.commit, tree, onto=meta.base), meta.base)
    except Conflict:
        base = meta.base
        held.record.warn("The patch includes edits made by set-up or between turns, as they overlap the worker's.")
    commits.rebase(held, base, repository.commit(tree, *dict.fromkeys((meta.commit, base))))
