"""From a finished turn to its outcome."""

from pathlib import PurePath

from msgspec import Struct, field

from dispatch_core.checks.edits import CheckRules, EditedChecks
from dispatch_core.engine import brief
from dispatch_core.engine.commands import CommandRunner
from dispatch_core.engine.verifying import verifying
from dispatch_core.sessions.meta import Spec
from dispatch_core.sessions.record import FileChange, Outcome, Verify
from dispatch_core.support.text import name_some
from dispatch_core.workspaces import side_work, verify_view
from dispatch_core.workspaces.changes import ask_entries, entries, pathspecs, shown
from dispatch_core.workspaces.workspace import Workspace

_CACHES = ("__pycache__", "_cache", ".cache", ".coverage", ".hypothesis", ".DS_Store")


class Work(Struct):
    """What there is to judge. A run in place that only reads has no commits."""

    base: str | None
    commit: str | None
    files: list[FileChange]


class Judgement(Struct):
    outcome: Outcome
    verify: Verify = field(default_factory=Verify)
    flagged: list[str] = []
    warnings: list[str] = []
    repair: str | None = None  # what to tell the worker, if another turn could help


def judge(spec: Spec, work: Work, runner: CommandRunner, is_last_try: bool) -> Judgement:
    folder = runner.shell.folder
    workspace = folder if isinstance(folder, Workspace) else None
    undone = _undone_work(work, workspace)
    out_of_scope = sorted({*_out_of_scope(spec, work), *undone})
    if not (work.files or spec.read_only or spec.allow_no_change):
        judgement = Judgement("no_change")
    elif out_of_scope:
        judgement = Judgement("out_of_scope", flagged=out_of_scope)
    elif not spec.verify.lines:
        judgement = Judgement("done")
    else:
        return _verify(spec, work, runner, is_last_try)
    if undone:
        judgement.warnings.append(
            "The worker checked out or reset to another commit, so its patch undoes work of yours."
        )
    if workspace:
        judgement.warnings += _left_out_warning(_left_out(work, verify_view.unrecorded_paths(workspace)))
    return judgement


def _out_of_scope(spec: Spec, work: Work) -> list[str]:
    paths = []
    if spec.only and spec.repository and work.base and work.commit:
        outside = pathspecs(spec.only, spec.folder, "exclude,glob")
        changed = entries(ask_entries(spec.repository.git, work.base, work.commit, outside))
        paths += [shown(entry.path) for entry in changed]
    if spec.no_delete:
        paths += [file.old_path or file.path for file in work.files if file.status in ("deleted", "renamed")]
    return paths


def _undone_work(work: Work, workspace: Workspace | None) -> list[str]:
    if not (workspace and work.base and work.commit):
        return []
    return list(map(shown, side_work.undone_by_a_switch(workspace, work.base, work.commit)))


def _verify(spec: Spec, work: Work, runner: CommandRunner, is_last_try: bool) -> Judgement:
    runner.progress.enter("verifying")
    checks = None
    if spec.repository and work.base and work.commit and not spec.allow_check_edits:
        rules = CheckRules(spec.root, spec.verify.lines, spec.verify.folder, spec.protect)
        checks = EditedChecks(spec.repository, rules, work.base, work.commit)
    with verifying(spec, work.commit, runner) as verifier:
        left_out = _left_out(work, verifier.moved_aside)
        edits, added_tests = checks.find() if checks else ([], [])
        judgement = Judgement("done" if spec.read_only else "passed", verifier.run_on_change())
        judgement.warnings = _left_out_warning(left_out)
        verify = judgement.verify
        if verify.status != "passed":
            judgement.outcome = "verify_failed"
            judgement.repair = brief.repair(verify, left_out) if verify.status == "failed" else None
            if work.base and (verify.status == "error" or is_last_try):
                verify.base_status = verifier.run_on(work.base, "base").status
        # Added tests go too, as they may lean on the edited helpers.
        elif checks and edits and verifier.run_on(checks.undone(edits + added_tests), "base-checks").status != "passed":
            judgement.outcome, judgement.flagged = "checks_changed", sorted(shown(entry.path) for entry in edits)
    if verifier.rewritten and verify.status == "passed":
        names = name_some(list(map(shown, verifier.rewritten)))
        judgement.warnings.append(f"Verify itself rewrote {names}. That is not in the patch: run it after you apply.")
    return judgement


def _left_out(work: Work, unrecorded: list[str]) -> list[str]:
    """What the worker wrote that git ignores, but for caches and the folders that it emptied."""
    files = work.files if unrecorded else []
    emptied = {str(folder) for file in files for folder in PurePath(file.old_path or file.path).parents}
    return [shown(path) for path in unrecorded if not (path.endswith(_CACHES) or path in emptied)]


def _left_out_warning(left_out: list[str]) -> list[str]:
    return [f"Not in the patch or verified, as ignored or empty: {name_some(left_out)}"] if left_out else []
