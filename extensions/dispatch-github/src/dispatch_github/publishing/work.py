"""The work that a pull request is made of, and how the pull request describes it."""

from functools import cached_property, reduce
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_github.publishing.stored import key_of
from dispatch_github.writing.evidence import evidence_text
from dispatch_github.writing.prompts import without_quotation
from dispatch_github.writing.quoting import code, code_block, prose, without_commands

_MOST_PARTS = 40


class Work(Struct, dict=True):
    job_id: str  # as the user named it
    record: api.Record  # of the session that holds the result
    repository: api.Repository
    start: str  # the user's own commit that it began from

    @property
    def key(self) -> str:
        return key_of(self.record)

    @cached_property
    def job(self) -> api.Job:
        """The flow or plan that it is the result of, or else the job that was named."""
        return api.job_of(self.record) or api.find_job(self.job_id)

    @cached_property
    def parts(self) -> list[api.Part]:
        """The tasks that it was merged from, with their messages as they may be pushed."""
        try:
            parts = self.job.parts() if self.job.result() == self.record.id else []
        except api.DispatchError:  # the job has gone on without it
            return []
        return [replace(part, message=self.cleaned(part.message)) for part in parts]

    @cached_property
    def task(self) -> str:
        """The user's own words."""
        return without_quotation(api.read_log(self.record.id, "prompt").text)

    @property
    def message(self) -> str:
        return self.cleaned(api.commit_message(self.record.id))

    def cleaned(self, workers_message: str) -> str:
        return without_commands(workers_message, f"{self.task}\n{self.record.tags.get('commit_footer', '')}")


def find_work(job_id: str) -> Work:
    """Return the job's result, or refuse one that holds nothing to push."""
    job_id = api.find_job(job_id).id
    record = api.result(job_id)
    if job_id.startswith("pr-"):  # how CI went must not keep the fix from being pushed
        job_id = record.id
    name = f"Session {record.id}"
    if record.state != "finished":
        raise api.StillRunning(f"{name} is still running. Run `dispatch wait {record.id}` first.")
    if record.discarded:
        raise api.DispatchError(f"{name} was discarded, so there is nothing to push.")
    if record.in_place:
        raise api.DispatchError(
            f"{name} worked in place, so any edits are in your files. Commit and push them yourself."
        )
    if record.verifies:
        raise api.DispatchError(f"{name} only verified {record.verifies}, so it has nothing to push.")
    if not record.files:
        raise api.DispatchError(f"{name} changed nothing, so there is nothing to push.")
    start = api.starting_commit(record.id)
    repository = api.Repository.find(Path(record.repository)) if Path(record.repository).is_dir() else None
    if not repository:
        raise api.DispatchError(f"{record.repository}, where session {record.id} ran, is gone. Put it back first.")
    if not start:
        raise api.DispatchError(f"{name} began before the first commit, so a pull request would have no base.")
    return Work(job_id, record, repository, start)


def subject_of(message: str) -> str:
    return command.one_line(message.strip().partition("\n")[0], 250)


def sections(work: Work, message: str, checked: api.Record, commit: str | None) -> dict[str, str]:
    """Write dispatch's parts of the body. `checked` is the verdict on `commit`, which a dry run does not have."""
    footer = work.record.tags.get("commit_footer", "")
    explanation = message.strip().partition("\n")[2].removesuffix(footer).strip()
    change = [prose(command.clip(explanation, 4000)), footer, "**Task**", code_block(command.clip(work.task, 4000))]
    heading = f"**Evidence** for {commit}" if commit else "**Evidence**"
    evidence = [heading, evidence_text(checked), _table(work.parts), _cost(work)]
    return {"change": "\n\n".join(filter(None, change)), "evidence": "\n\n".join(filter(None, evidence))}


def _table(parts: list[api.Part]) -> str:
    """List a plan's tasks with their own outcomes, since a plan that passed can hold unproven ones."""
    if not parts:
        return ""
    lines = ["| Task | Done by | Outcome |", "|---|---|---|"]
    for part in parts[:_MOST_PARTS]:
        cells = (code(part.name), code(part.worker) if part.worker else "a shell command", part.outcome)
        lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    if len(parts) > _MOST_PARTS:
        lines.append(f"| and {len(parts) - _MOST_PARTS:,} more | | |")
    return "\n".join(lines)


def _cost(work: Work) -> str:
    """Name the worker and what was spent, by every session if the work is that of a flow or a plan."""
    record = work.record
    if work.parts:  # its steps are only those of its latest run
        total, effort = work.job.record().usage, command.counted(len(work.parts), "task")
    else:
        used = {step.session: step.usage for step in work.job.steps()} | {record.id: record.usage}
        total = reduce(api.Usage.plus, used.values())
        effort = command.counted(len(used), "session") if len(used) > 1 else command.counted(record.turns, "turn")
    worker = "" if record.backend == "none" else f" by {prose(record.worker)}"
    return f"**Cost**: {command.usage_text(total) or 'not reported'}. Written{worker} in {effort}, through dispatch."
