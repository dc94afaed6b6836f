"""Getting the files ready for a turn."""

from dispatch_core.engine.commands import Interrupted, run_commands
from dispatch_core.engine.run import Ending, Run
from dispatch_core.sessions.record import Error
from dispatch_core.support.errors import Conflict
from dispatch_core.support.text import last_lines
from dispatch_core.workspaces import trial
from dispatch_core.workspaces.git import GitError
from dispatch_core.workspaces.staging import unrecorded
from dispatch_core.workspaces.workspace import Workspace


def prepare(run: Run) -> None:
    """Raises `Interrupted` if set-up fails."""
    workspace, commit = run.site.workspace, run.meta.commit
    if not commit:
        return
    if not workspace:
        run.site.note_ignored()
        if run.meta.turns and not run.meta.uncaptured:  # the user's edits since then, and what verify left
            _disown(run, run.site.record_tree(commit))
    elif workspace.is_ready:
        trial.end_trial(workspace)
    else:
        try:
            provided = workspace.build(commit, meanwhile=run.warm_up)
        except (GitError, OSError) as error:
            raise Interrupted(Ending("worker_failed", Error("setup", f"No workspace could be made. {error}"))) from None
        workspace.mark_ready(_set_up(run, workspace, provided) if run.spec.setup.lines else provided)


def _set_up(run: Run, workspace: Workspace, provided: list[str]) -> list[str]:
    result = run_commands(run, run.site, run.spec.setup, "setup")
    if result.status != "passed":
        message = f"The setup command `{result.command}` failed (log: {result.log})."
        if run.meta.commit == run.meta.base or not run.spec.backend:
            raise Interrupted(Ending("worker_failed", Error("setup", f"{message}\n{last_lines(result.tail or '', 5)}")))
        run.record.warn(message)  # earlier work may have broken it, and only the worker can mend that
    _disown(run, workspace.record_tree(leave_out=provided))
    made = workspace.git.start("ls-files", "-z", "--others", "--directory").items()
    return [*provided, *workspace.fetched_submodules(), *unrecorded(workspace.git, made)]


def _disown(run: Run, tree: str) -> None:
    """The files have become `tree` by another hand than the worker's, so keep the difference out of its patch."""
    repository, meta = run.repository, run.meta
    assert meta.base
    assert meta.commit
    if tree == repository.tree(meta.commit):
        return
    try:
        base = repository.commit(repository.transplant(meta.commit, tree, onto=meta.base), meta.base)
    except Conflict:
        base = meta.base
        run.record.warn("The patch includes edits made by set-up or between turns, as they overlap the worker's.")
    run.rebase(base, repository.commit(tree, *dict.fromkeys((meta.commit, base))))
