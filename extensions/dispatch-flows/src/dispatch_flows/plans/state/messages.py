"""The commit messages of a plan's work: one for each task, and one for all of it."""

from dispatch_core import command
from dispatch_flows.plans.file.plan import Plan, PlanTask
from dispatch_flows.plans.store.journal import Attempt

_LONGEST_SUBJECT, _MOST_LISTED = 72, 50


def task_message(task: PlanTask, attempt: Attempt) -> str:
    """Return the message that the task's worker wrote, or else make one from the task."""
    if attempt.commit_message:
        return attempt.commit_message
    asked = command.clip(command.printable(task.prompt.strip()), 2000)
    if task.spec.title:
        subject = task.title
    elif task.spec.run:
        subject = f"Run {asked.splitlines()[0]}"
    else:
        subject = asked.splitlines()[0]
    subject = command.one_line(subject, _LONGEST_SUBJECT)
    if task.spec.run and subject != f"Run {asked}":
        return f"{subject}\n\nMade by running:\n\n{asked}"
    if not task.spec.run and subject != asked:
        return f"{subject}\n\n{asked}"
    return subject


def merge_message(plan: Plan, passed: list[tuple[PlanTask, Attempt]]) -> str | None:
    """Return the plan's title over a list of what its tasks did."""
    messages = [task_message(task, attempt) for task, attempt in passed if attempt.has_work]
    if not messages:
        return None
    if len(messages) == 1 and not plan.heading.title:
        return messages[0]
    subjects = [message.partition("\n")[0] for message in messages]
    title = plan.heading.title or f"{subjects[0]}, and {command.counted(len(subjects) - 1, 'more change')}"
    lines = [f"- {subject}" for subject in subjects[:_MOST_LISTED]]
    if len(subjects) > _MOST_LISTED:
        lines.append(f"- and {len(subjects) - _MOST_LISTED:,} more")
    return "\n".join([command.one_line(title, 200), "", *lines])
