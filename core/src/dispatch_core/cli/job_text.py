"""A job of any kind, and its progress, in text."""

from dispatch_core.cli.printing import print_json
from dispatch_core.cli.verdict import print_outcome, problems, verdict_text
from dispatch_core.jobs.job import Job, Progress, Step, StepEvent
from dispatch_core.sessions.transcript import progress_line
from dispatch_core.support.text import one_line, printable

_MOST_STEPS = 7
_MOST_LINES = 20


def print_job(job: Job, as_json: bool = False) -> None:
    """Print a job's verdict, or how far it has come."""
    if as_json:
        print_json(job.report())
    else:
        print_outcome(printable(job.text() or _usual_text(job)))


def progress_text(item: Progress) -> str | None:
    """Return one line for an item of `Job.watch`, if it is worth one."""
    if isinstance(item, str):
        return one_line(item, 300)
    if isinstance(item, Step):
        return f"{item.role} {item.worker}: session {item.session}"
    if isinstance(item, StepEvent):
        line = progress_line(item.event)
        return line and f"  {item.worker}: {line}"
    line = progress_line(item)
    return line and f"  {line}"


def _usual_text(job: Job) -> str:
    """Give the verdict of its result, with its latest steps above the command to type next."""
    record = job.record()
    steps = [_step_line(step) for step in job.steps()[-_MOST_STEPS:]]
    if record.workspace:
        *lines, next_line = verdict_text(record, _MOST_LINES - len(steps)).split("\n")
    else:
        lines = [f"{record.outcome or record.state}  {job.id}  {record.title}"]
        lines += [one_line(problem, 400) for problem in problems(record)]
        next_line = f"next: dispatch {'resume' if record.outcome else 'wait'} {job.id}"
    return "\n".join([*lines, *steps, next_line])


def _step_line(step: Step) -> str:
    return one_line(f"{step.role}  {step.worker}  {step.session}  {step.outcome or 'running'}", 200)
