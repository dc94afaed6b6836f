"""What waits for a person's approval, and keeping an edit of the file from standing in for it."""

from msgspec import Struct

from dispatch_core import api, command
from dispatch_flows.plans.file import graph
from dispatch_flows.plans.file.plan import Group, Plan
from dispatch_flows.plans.file.snapshot import read_snapshot
from dispatch_flows.plans.state.commits import Commits
from dispatch_flows.plans.state.progress import Progress
from dispatch_flows.plans.store.journal import Header, PlanJournal


class Approval(Struct):
    """One that is awaited. A task with `each` has one for all its files."""

    task: str
    stamp: str  # changes when the task does, or the work that it builds on
    action: str  # what will happen once it is given


def awaited(progress: Progress, header: Header | None) -> list[Approval]:
    """List the approvals that a run has reached. Before that, the work that they are about is not fixed."""
    plan, reached = progress.plan, header.awaited if header else {}
    stamps = {name: stamp for name, stamp in progress.awaited.items() if reached.get(name) == stamp}
    return [Approval(name, stamp, _action(plan.groups[name], plan)) for name, stamp in stamps.items()]


def _action(group: Group, plan: Plan) -> str:
    spec = group.spec
    if spec.kind == "approval":
        followers = [name for name, needs in plan.needs.items() if group.name in needs]
        return f"Go on to {command.name_some(followers, 20)}." if followers else "Accept the work."
    files = [path for batch in group.batches for path in batch]
    repeated = f" for {command.name_some(files, 20)}" if files else ""
    if spec.run:
        return "\n".join([f"Run{repeated}:", *spec.run])
    return f"Ask {', '.join(spec.worker) or 'your usual worker'}{repeated}:\n{spec.prompt}"


def work_before(plan: Plan, task: str, *options: str) -> str:
    """Return the patch of the work that a task builds on. `options` are for `git diff-tree`. Raises `Conflict`."""
    journal = PlanJournal(plan.id)
    header = journal.read_header()
    if task not in plan.groups:
        raise api.DispatchError(f"{plan.title} has no task '{task}'.{api.did_you_mean(task, plan.groups)}")
    if not (header and header.base):
        return ""
    needed = Progress(plan, journal.read_attempts(), journal.approved()).passed_attempts(plan.needs[task])
    merged = Commits(plan.repository, plan.id).merged(header.base, needed)
    asked = ("-r", "--find-renames", "--no-ext-diff", "--no-textconv", *(options or ["--patch"]), header.base, merged)
    return plan.repository.git.start("diff-tree", *asked).output().decode(errors="replace")


def refuse_dropped_approvals(plan: Plan) -> None:
    """Refuse a plan in which a task that waits for a person would no longer. An agent may have edited the file."""
    journal = PlanJournal(plan.id)
    header = journal.read_header()
    if not (header and header.awaited and (earlier := read_snapshot(journal))):
        return
    approved = journal.approved()
    unapproved = [name for name, stamp in header.awaited.items() if stamp not in approved and name in earlier.groups]
    waited = graph.with_descendants(earlier.needs, unapproved)
    # An approval further up has been given already, so it holds nothing back.
    unreached = (group for name, group in plan.groups.items() if name in waited or name not in earlier.groups)
    waits = graph.with_descendants(
        plan.needs, (one.name for one in unreached if one.spec.approve and not one.spec.done)
    )
    freed = [name for name in plan.groups if name in waited and name not in waits]
    for name in (name for name in unapproved if name not in plan.groups):
        is_renamed = any(other not in earlier.groups and other not in waits for other in plan.groups)
        if is_renamed or earlier.groups[name].spec.kind == "approval":
            freed.append(name)
    if freed:
        raise api.DispatchError(
            f"{command.name_some(freed)} waited for a person's approval, and an edit of the file cannot give it. "
            f"Put `approve = true` back. Or run `dispatch plan approve plan-{plan.id}`, or `dispatch plan discard`."
        )
