"""The end of a run: all that has passed is merged and verified together, in a session like any other."""

import os
import shlex
from contextlib import suppress
from functools import cache
from pathlib import Path

from dispatch_core import api, command
from dispatch_flows.briefing.roles import briefed
from dispatch_flows.plans.file.identity import digest
from dispatch_flows.plans.file.plan import PlanTask
from dispatch_flows.plans.state.messages import merge_message
from dispatch_flows.plans.state.outcomes import update_result
from dispatch_flows.plans.state.run_state import RunState
from dispatch_flows.plans.state.sessions import release_sessions
from dispatch_flows.plans.store.journal import Result
from dispatch_flows.running.control import Control

_MOST_PROMPT = 1_000_000
_REPLACED = api.Error("user", "A newer merge has replaced it.")


def merge_and_verify(run: RunState, control: Control) -> None:
    """Merge the work of all tasks that have passed, verify it, and store the result in the header."""
    earlier = run.header.result
    result = Result(stamp=run.progress.result_stamp(), commit=earlier.commit if earlier else None)
    run.header.result = result
    try:
        commit = run.commits.merged(run.base, run.progress.tips())
    except api.Conflict as conflict:
        result.outcome, result.error = "verify_failed", api.Error("conflict", str(conflict))
    else:
        check = _check_of(run, commit)
        if not run.commits.have_same_files(commit, run.base):
            result.commit = run.commits.pin("result", commit)
            _verify(run, result, check, control)
        elif earlier and earlier.stamp == result.stamp and _was_applied(earlier):
            run.header.result = result = earlier
        elif check.verify and run.header.passed == run.plan.size:  # nothing changes, but is all as it should be?
            _verify(run, result, check, control)
        else:
            result.outcome = "done"
    run.save_header()
    # One that was applied keeps its commits, for `dispatch rewind`.
    release_sessions(r.id for r in _earlier_merges(run) if r.id != result.session and not r.applied)


def _earlier_merges(run: RunState) -> list[api.Record]:
    return [record for record in run.sessions if "merge" in record.tags]


def _was_applied(result: Result) -> bool:
    record = api.session_if_kept(result.session)
    return bool(record and record.applied and not record.discarded)


def _verify(run: RunState, result: Result, check: api.Task, control: Control) -> None:
    """Verify the merge. An earlier session of the same check counts, unless it failed, which may have been luck."""
    earlier = _earlier_merges(run)
    same = (r for r in earlier if r.tags["merge"] == check.tags["merge"] and not (r.applied or r.discarded))
    reusable = next((record for record in same if record.succeeded or record.outcome in (None, "rejected")), None)
    control.kill([record.id for record in earlier if not record.outcome and record is not reusable], _REPLACED)
    of_this_work = (record.id for record in earlier if record.tags.get("work") == check.tags["work"])
    if (latest := api.session_if_kept(next(of_this_work, None))) and latest.rejection:
        check.builds_on = latest.id  # so that editing the plan does not get round the rejection
    result.session = (control.adopt(reusable.id) if reusable else control.start(check, "merge")).id
    run.save_header()
    update_result(result, control.wait(result.session))


def _check_of(run: RunState, commit: str) -> api.Task:
    plan, repository, passed = run.plan, run.plan.repository, run.header.passed
    tasks = [task for task in plan.tasks() if not task.spec.does_no_work and run.progress.has_passed(task)]
    with_work = [task.spec for task in tasks if run.attempts[task.name].has_work]
    cwd, verify = ".", plan.heading.verify
    if verify is None:
        cwd, verify = _verify_of_tasks(run, tasks)
    # Each task has met its own `expect`. Only a plan of nothing but refactors has one as a whole.
    is_refactor = bool(verify) and {spec.expect for spec in with_work} == {"same"}
    check = api.Task(
        worker=None,
        prompt=command.clip("\n\n".join(f"{t.name}: {t.prompt}" for t in tasks) or "the plan", _MOST_PROMPT),
        title=plan.title if passed == plan.size else f"{plan.title}, only {passed} of {plan.size} tasks",
        cwd=str(repository.root / cwd),
        base=run.base,
        start=commit,
        sandbox="none" if plan.unconfined else None,
        verify=verify,
        verify_timeout=max(filter(None, (task.spec.verify_timeout for task in tasks)), default=None),
        allow_check_edits=any(spec.allow_check_edits for spec in with_work),
        allow_old_failures=any(spec.allow_old_failures for spec in with_work),
        expect="same" if is_refactor else None,
        mutants=any(spec.mutants for spec in with_work),
        allow_no_change=True,
        commit_message=merge_message(plan, [(task, run.attempts[task.name]) for task in tasks]),
        parent=plan.parent,
        **plan.allowed,
    )
    trees = [repository.tree(run.base), repository.tree(commit)]
    chosen = [name for name in ("allow_old_failures", "expect", "mutants") if getattr(check, name)]
    key = digest(trees, check.verify, check.cwd, check.allow_check_edits, check.title, *chosen)
    check.tags = {"plan": plan.id, "merge": key, "work": f"plan-{plan.id}-{run.header.begun_as}"}
    if passed < plan.size:
        check.tags["partial"] = f"{passed} of {plan.size}"
        check.tags["caveat"] = f"This is no finished plan: it holds only {passed} of {plan.size} tasks."
        check.tags["next"] = f"dispatch plan status plan-{plan.id}"
    return check


def _verify_of_tasks(run: RunState, tasks: list[PlanTask]) -> tuple[str, list[str] | None]:
    """Return the folder to verify the merge in, and every task's commands, once. None has them detected again."""
    root = run.plan.repository.root
    folders = {os.path.normpath(task.spec.cwd) for task in tasks}
    cwd = next(iter(folders)) if len(folders) == 1 else "."
    commands = _given_commands(root, tasks, cwd)
    if commands or len(folders) > 1:  # detecting them once more would miss some
        commands += _detected_commands(run, tasks, cwd)
    if not commands and not run.plan.unconfined and any(task.verify is None for task in tasks):
        return cwd, None
    return cwd, list(dict.fromkeys(commands))


def _given_commands(root: Path, tasks: list[PlanTask], cwd: str) -> list[str]:
    """Collect the commands that the tasks have from the plan or from the settings."""
    settings_in, role_only_reads = cache(api.load_settings), cache(_role_only_reads)
    commands: list[str] = []
    for task in tasks:
        folder, lines = root / task.spec.cwd, task.verify
        if task.spec.only_reads or role_only_reads(task.spec.role, root):
            continue  # they describe the files before the change
        if lines is None:
            settings = settings_in(folder)
            folder, lines = settings.folders.get("verify", folder), settings.verify
        commands += _in_folder(lines, folder, root / cwd)
    return commands


def _detected_commands(run: RunState, tasks: list[PlanTask], cwd: str) -> list[str]:
    """Collect the commands that were detected for the tasks, and passed."""
    root = run.plan.repository.root
    starts = {}  # one commit for each folder, at which its commands can be detected
    for task in tasks:
        attempt = run.attempts[task.name]
        if attempt.passed_detected_verify:
            starts[task.spec.cwd] = attempt.start
    commands: list[str] = []
    for folder, start in starts.items():
        with suppress(api.DispatchError):  # the settings have turned verify off since
            detected = api.Suite(api.Task(None, "", cwd=root / folder, base=start)).task
            commands += _in_folder(detected.verify or [], detected.folder, root / cwd)
    return commands


def _in_folder(lines: list[str], folder: Path, start: Path) -> list[str]:
    """Make commands that start in one folder run in another."""
    way = os.path.relpath(folder, start)
    if way == ".":
        return lines
    return [f"cd {shlex.quote(f'./{way}')} || exit\n{line}" for line in lines]


def _role_only_reads(role: str | None, root: Path) -> bool:
    return briefed(api.Task(None, "", cwd=root), role).read_only
