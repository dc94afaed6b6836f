"""From a finished turn to its outcome."""

import os
from contextlib import closing
from pathlib import PurePath

import msgspec
from msgspec import Struct, field

from dispatch_core.checks.edits import CheckRules
from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.engine.verdict.checkout_guard import guarding_checkout
from dispatch_core.engine.verdict.early_base import EarlyBase
from dispatch_core.engine.verdict.early_comparisons import EarlyComparisons
from dispatch_core.engine.verdict.reinstalling import reinstall
from dispatch_core.engine.verdict.verifying import Verifier
from dispatch_core.engine.worker import brief
from dispatch_core.evidence.failures import selecting
from dispatch_core.evidence.gathering import Gathered, Options, gather
from dispatch_core.evidence.trees import Change
from dispatch_core.sandbox.environment import withheld
from dispatch_core.sessions.evidence import Evidence, Finding
from dispatch_core.sessions.meta import OwnFailures, Spec
from dispatch_core.sessions.record import Error, FileChange, Outcome, Verify
from dispatch_core.support.files import write_atomically
from dispatch_core.support.text import name_some
from dispatch_core.workspaces import side_work, verify_view
from dispatch_core.workspaces.changes import ask_entries, entries, pathspecs, shown
from dispatch_core.workspaces.dependency_edits import edited_dependencies
from dispatch_core.workspaces.ignored_secrets import TooManyToHide
from dispatch_core.workspaces.setup_output import setup_output
from dispatch_core.workspaces.tool_files import is_cache
from dispatch_core.workspaces.workspace import Workspace

CHECKS_FILE = "checks.json"  # each test's result, from a session that only tries the verify commands
_SWITCHED = "The worker checked out or reset to another commit, so its patch undoes work of yours."
_RED_BEFORE = "The detected verify command is red without the change too, so only what passed before was required."
_NO_PROOF = Error("no_proof", "Verify is green, but no check fails without the change, and --expect change needs one.")


class Work(Struct):
    """What there is to judge. A run in place that only reads has no commits."""

    base: str | None
    commit: str | None
    files: list[FileChange]
    earlier_failures: list[OwnFailures] = []
    task: str = ""


class Judgement(Struct):
    outcome: Outcome
    verify: Verify = field(default_factory=Verify)
    evidence: Evidence | None = None
    error: Error | None = None
    flagged: list[str] = []
    warnings: list[str] = []
    repair: str | None = None  # what to tell the worker, if another turn could help
    own_failures: OwnFailures | None = None


def judge(spec: Spec, work: Work, runner: CommandRunner, early_base: EarlyBase, can_repair: bool) -> Judgement:
    """Decide a turn's outcome. Verify runs only if the work is within what the task allowed."""
    folder = runner.shell.folder
    workspace = folder if isinstance(folder, Workspace) else None
    undone = _undone_work(work, workspace)
    out_of_scope = sorted({*_out_of_scope(spec, work), *undone})
    if not (work.files or spec.read_only or spec.allow_no_change):
        judgement = Judgement("no_change")
    elif out_of_scope:
        judgement = Judgement("out_of_scope", flagged=out_of_scope)
        if undone:
            judgement.warnings.append(_SWITCHED)
    elif not spec.verify.lines:
        judgement = Judgement("done")
    elif spec.read_only:
        return _judge_reading(spec, work, runner)
    else:
        return _judge_change(spec, work, runner, early_base, can_repair)
    if workspace:
        unrecorded = verify_view.unrecorded_among(workspace, workspace.untracked())
        judgement.warnings += _left_out_warning(_left_out(work, workspace, unrecorded))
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


def _judge_reading(spec: Spec, work: Work, runner: CommandRunner) -> Judgement:
    """Judge a read-only run by verify alone, as it has no change to find evidence of."""
    runner.announce_verify()
    if work.base and work.commit:
        with Verifier(spec, work.base, work.commit, runner, None) as verifier:
            run = verifier.on_change("verify")
        verify = run.verify
        if not spec.backend:
            write_atomically(runner.logs / CHECKS_FILE, msgspec.json.encode(run))
    else:
        verify = runner.run(spec.verify, "verify")
    if verify.status == "passed":
        return Judgement("done", verify)
    return Judgement("verify_failed", verify)


def _judge_change(spec: Spec, work: Work, runner: CommandRunner, early_base: EarlyBase, can_repair: bool) -> Judgement:
    """Verify a change, gather the evidence, and return the outcome with its warnings and any request for a repair."""
    assert spec.repository
    assert work.base
    assert work.commit
    runner.announce_verify()
    workspace = runner.shell.folder if isinstance(runner.shell.folder, Workspace) else None
    rules = CheckRules(spec.root, spec.verify.lines, spec.verify.folder, spec.protect)
    change = Change(spec.repository, rules, work.base, work.commit, work.task)
    options = Options(
        can_repair=can_repair,
        is_one_command=len(spec.verify.lines) == 1,
        allow_check_edits=spec.allow_check_edits,
        allow_old_failures=spec.allow_old_failures,
        is_detected=spec.verify.is_detected,
        mutants=spec.mutants,
        expects_same=spec.expect == "same",
        withheld=withheld(os.environ, spec.pass_env) + (workspace.copies.held_back if workspace else []),
        outdated=workspace.copies.outdated(spec.repository.git, work.commit) if workspace else [],
        earlier_failures=work.earlier_failures,
    )
    with guarding_checkout(spec, runner.shell, work.base, work.commit) as problem:
        if problem:
            verify = Verify("error", tail=problem, command=spec.verify.lines[0])
            if spec.verify.is_detected and not spec.expect:
                return Judgement("done", verify, warnings=[problem])
            return Judgement("verify_failed", verify)
        with Verifier(spec, work.base, work.commit, runner, early_base) as verifier:
            folders = edited_dependencies(workspace, verifier.untracked) if workspace else []
            install_note = reinstall(workspace, work.commit, folders, runner) if workspace else None
            options.unlike_checkout = workspace.unlike_checkout if workspace else []
            verifier.toolchains = change.checks.toolchains
            with closing(EarlyComparisons(spec, change, runner, verifier)) as checks:
                gathered = gather(change, checks, options)

    edited = [path for folder in folders if not folder.install_command for path in folder.files]
    if workspace and not edited:
        workspace.renew_ready()  # what setup and verify wrote among the dependencies is not the worker's

    evidence = gathered.evidence
    message = "It was edited inside a dependency folder, so no patch holds the edit."
    evidence.findings += [Finding("edited_dependency", shown(path), None, message) for path in edited[:20]]
    if workspace and not (gathered.is_acceptable or can_repair):
        evidence.passes_in_checkout = _passes_in_checkout(spec, change, gathered, runner)
    judgement = _decide(spec, gathered)
    judgement.warnings += gathered.warnings
    if gathered.own_failures:
        judgement.own_failures = OwnFailures(work.commit, gathered.own_failures[:100])

    outdated, left_out = options.outdated, []
    if workspace:
        left_out = _left_out(work, workspace, [path for path in verifier.moved_aside if path not in outdated])
    judgement.warnings += _left_out_warning(left_out)
    if outdated and not gathered.is_acceptable:
        judgement.warnings.append(
            f"Verify did not see {name_some(list(map(shown, outdated)), 3)}, as the change touches what that was "
            "built from. Build it in setup or in verify."
        )
    if install_note and not gathered.is_acceptable:
        judgement.warnings.append(install_note)
    if verifier.rewritten and gathered.is_acceptable:
        names = name_some(list(map(shown, verifier.rewritten)))
        judgement.warnings.append(f"Verify itself rewrote {names}. That is not in the patch: run it after you apply.")
    if _is_repairable(judgement):
        judgement.repair = brief.repair(judgement.verify, gathered.result.failed, evidence, left_out)
        if install_note and not gathered.is_acceptable:
            judgement.repair = f"{install_note}\n{judgement.repair}"
    return judgement


def _decide(spec: Spec, gathered: Gathered) -> Judgement:
    """The outcome that the evidence supports. The first that applies wins."""
    evidence, result = gathered.evidence, gathered.result
    judgement = Judgement("verify_failed", result.verify, evidence)
    if gathered.base:
        judgement.verify.base_status = gathered.base.verify.status
    # Tests that were skipped for want of something may be the ones that the change breaks.
    is_proven = bool(evidence.proof) and not evidence.withheld

    is_excused = spec.verify.is_detected and not spec.expect
    if not gathered.is_acceptable or not (result.is_green or is_proven or is_excused):
        return judgement
    if spec.verify.is_detected and not result.is_green:
        judgement.warnings.append(_RED_BEFORE)
    if spec.expect == "change" and not evidence.proof:
        judgement.error = _NO_PROOF
    elif gathered.broken_checks:
        judgement.outcome, judgement.flagged = "checks_changed", gathered.broken_checks.edits
        evidence.regressed = gathered.broken_checks.tests if result.runners else None
    elif evidence.findings:
        judgement.outcome, judgement.flagged = "suspect", sorted({finding.path for finding in evidence.findings})
    elif spec.expect == "same":
        judgement.outcome = "passed" if gathered.is_same else "unproven"
    elif not (result.passed or any(command.status == "passed" for command in result.commands)):
        judgement.outcome = "done"  # a detected command, which checked nothing
    else:
        judgement.outcome = "passed" if is_proven and not gathered.own_failures else "unproven"
    if gathered.doubt and judgement.outcome in ("passed", "unproven"):
        judgement.outcome = "unproven"
        judgement.warnings.append(gathered.doubt)
    return judgement


def _is_repairable(judgement: Judgement) -> bool:
    is_red = judgement.outcome == "verify_failed" and judgement.verify.status != "error"
    return is_red or judgement.outcome == "suspect"


def _passes_in_checkout(spec: Spec, change: Change, gathered: Gathered, runner: CommandRunner) -> bool:
    """Whether what fails on the base passes in the user's own folder, tried there read-only and with no network."""
    base, repository = gathered.base, change.repository
    if not base or base.is_green or spec.enforcer != "bubblewrap" or spec.allow_write:
        return False
    if repository.visible_tree() != repository.tree(change.base):
        return False
    only = selecting(base.failed) if base.failed else None
    try:
        there = runner.moved_to(runner.shell.reading_checkout())
    except TooManyToHide:
        return False
    run = there.check(spec.verify, "checkout", change.checks.toolchains, only=only, seconds=base.seconds * 5 + 60)
    if only:
        return bool(run.passed) and not run.failed
    return run.is_green


def _left_out(work: Work, workspace: Workspace, unrecorded: list[str]) -> list[str]:
    """What the worker wrote that git ignores, but for caches and the folders that it emptied."""
    if not unrecorded:
        return []
    emptied = {str(folder) for file in work.files for folder in PurePath(file.old_path or file.path).parents}
    built = {path.rstrip("/") for path in setup_output(workspace).built}
    return [shown(path) for path in unrecorded if not (is_cache(path) or path in emptied or path in built)]


def _left_out_warning(left_out: list[str]) -> list[str]:
    if not left_out:
        return []
    return [f"Not in the patch or verified, as ignored or empty: {name_some(left_out)}"]
