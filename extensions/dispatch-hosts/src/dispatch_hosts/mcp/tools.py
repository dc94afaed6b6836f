"""The tools. A class is a tool: its docstring is the description, and its fields are all that a caller can set.

No field leads to `sandbox`, `allow_write`, `in_place`, `apply` or `force`, and an unknown argument is an error.
"""

from itertools import islice
from typing import Annotated, Any, ClassVar, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from dispatch_core import api, command
from dispatch_hosts.mcp.boundary import require_resumable, require_usual_job, require_usual_sandbox
from dispatch_hosts.mcp.caller import Caller
from dispatch_hosts.mcp.jobs import HAS_FLOWS, look_at
from dispatch_hosts.mcp.patches import page_of
from dispatch_hosts.mcp.results import Lines, Patch, Result, Verdict, job_line, verdict_of

Worker = Annotated[str, Meta(description="A name from `backends`, or backend:model")]
Folder = Annotated[str, Meta(description="A folder of the project")]
Dollars = Annotated[float, Meta(ge=0, description="USD")]
Background = Annotated[bool, Meta(description="Return the id at once")]
Offset = Annotated[int, Meta(ge=0)]
Commands = Annotated[list[str], Meta(description="Shell commands that must pass. Default: the project's own")]
Expect = Annotated[
    Literal["change", "same"], Meta(description="change: a test must need the change. same: behaviour must not change")
]
OldFailures = Annotated[bool, Meta(description="Pass beside tests that already failed")]
Mutants = Annotated[bool, Meta(description="Also try small faults on the tests")]
CheckEdits = Annotated[bool, Meta(description="The task is meant to change or delete tests")]
_CHECKS = ("verify", "expect", "allow_old_failures", "allow_check_edits", "mutants")


class Tool(Struct, forbid_unknown_fields=True, kw_only=True):
    returns: ClassVar[type[Result]] = Verdict
    only_reads: ClassVar[bool] = False
    destroys: ClassVar[bool | None] = False

    def call(self, caller: Caller) -> Result | api.Job:
        """The result, or a job whose verdict is the result. May block."""
        raise NotImplementedError

    def given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name, UNSET)) is not UNSET}


class Starts(Tool, kw_only=True):
    cwd: Folder = ""
    role: Annotated[str, Meta(description="A persona: explore, research, or the project's own")] | UnsetType = UNSET
    effort: str | UnsetType = UNSET
    max_cost: Dollars | UnsetType = UNSET

    def as_task(self, caller: Caller, worker: str | None, prompt: str) -> api.Task:
        options = self.given("effort", "max_cost", "max_runtime", "retries", "only", "base", *_CHECKS)
        return api.Task(worker, prompt, cwd=caller.boundary.folder(self.cwd), parent=caller.conversation, **options)

    def start(self, caller: Caller, task: api.Task) -> api.Job:
        """Start a session for the task, in the role that the call names."""
        if self.role:
            if not HAS_FLOWS:
                raise api.DispatchError(f"`role` needs the flows package: `{api.install_command('flows')}`.")
            from dispatch_flows.api import briefed

            task = briefed(task, self.role)
        return caller.new_job(api.start(task).id)


class Writes(Starts, kw_only=True):
    task: Annotated[str, Meta(description="Self-contained: the goal, relative paths, constraints")]
    verify: Commands | UnsetType = UNSET
    expect: Expect | UnsetType = UNSET
    allow_old_failures: OldFailures | UnsetType = UNSET
    allow_check_edits: CheckEdits | UnsetType = UNSET
    mutants: Mutants | UnsetType = UNSET
    retries: Annotated[int, Meta(ge=0, description="Repair turns after a failed verify")] | UnsetType = UNSET
    only: Annotated[list[str], Meta(description="Globs of the paths that may change")] | UnsetType = UNSET
    max_runtime: Annotated[float, Meta(description="Seconds")] | UnsetType = UNSET
    background: Background = False

    def outcome_of(self, job: api.Job) -> Result | api.Job:
        return look_at(job) if self.background else job


class Run(Writes, kw_only=True):
    """Give a coding task to another AI CLI, which edits a sandboxed copy of the repository. Then dispatch itself runs
    `verify`, and returns the verdict. Nothing changes until `apply`. For sizeable, checkable work; make small edits
    yourself.
    """

    worker: Worker

    def call(self, caller: Caller) -> Result | api.Job:
        return self.outcome_of(self.start(caller, self.as_task(caller, self.worker, self.task)))


class Ask(Starts, kw_only=True):
    """Put a question to another AI CLI, which can read the project and write nothing."""

    worker: Worker
    question: str

    def call(self, caller: Caller) -> api.Job:
        task = self.as_task(caller, self.worker, self.question)
        return self.start(caller, msgspec.structs.replace(task, in_place=True, read_only=True))


class Wait(Tool):
    """Wait for the verdict of a job that is still going."""

    only_reads = True
    id: str

    def call(self, caller: Caller) -> api.Job:
        return caller.job(self.id)


class Show(Tool):
    """A job's state or verdict, at once. Give `answer_from` (0, or `answer_continues_at`) to read a long answer."""

    only_reads = True
    id: str
    answer_from: Offset | UnsetType = UNSET

    def call(self, caller: Caller) -> Result:
        return look_at(caller.job(self.id), **self.given("answer_from"))


class Diff(Tool):
    """A page of a job's patch. For the next, give `continues_at` as `offset`."""

    returns, only_reads = Patch, True
    id: str
    offset: Offset = 0

    def call(self, caller: Caller) -> Result:
        return page_of(api.diff(caller.job(self.id).id), self.offset)


class Resume(Tool):
    """Send a follow-up to a finished job's worker, which keeps its conversation and files, and verify again.
    With no `message`, a flow or plan that was cut short goes on.
    """

    id: str
    message: str | UnsetType = UNSET
    verify: Annotated[list[str], Meta(description="Replaces the job's commands")] | UnsetType = UNSET
    expect: Expect | UnsetType = UNSET
    allow_old_failures: OldFailures | UnsetType = UNSET
    allow_check_edits: CheckEdits | UnsetType = UNSET
    mutants: Mutants | UnsetType = UNSET
    retries: Annotated[int, Meta(ge=0)] | UnsetType = UNSET

    def call(self, caller: Caller) -> api.Job:
        message = None if self.message is UNSET else self.message
        job = api.job_to_resume(caller.job(self.id).id, message)  # which may be the flow that waits for this session
        require_resumable(job, message)
        return api.find_job(job.resume(message, api.FollowUp(**self.given("retries", *_CHECKS))).id)


class Tell(Tool):
    """Correct the worker of a job that you started, while it runs."""

    returns = Lines
    id: str
    message: str

    def call(self, caller: Caller) -> Result:
        job = caller.own_job(self.id, "tell")  # the user's own may apply its result unasked
        require_usual_job(job, "tell")
        told = job.tell(self.message)
        return Lines(items=[f"{one.session}: {'at once' if one.at_once else 'as its next turn'}" for one in told])


class Verify(Tool):
    """The verdict with no worker: on a job (`id`) on top of the user's checkout, or else on the current branch
    and files, whoever wrote them. Changes nothing.
    """

    id: str | UnsetType = UNSET
    base: Annotated[str, Meta(description="With no id: the branch to compare with. Default: main")] | UnsetType = UNSET
    cwd: Annotated[str, Meta(description="With no id: a folder of the project")] | UnsetType = UNSET
    verify: Commands | UnsetType = UNSET
    expect: Expect | UnsetType = UNSET
    allow_old_failures: OldFailures | UnsetType = UNSET
    allow_check_edits: CheckEdits | UnsetType = UNSET
    mutants: Mutants | UnsetType = UNSET

    def call(self, caller: Caller) -> api.Job:
        options = self.given("base", "cwd", *_CHECKS) | {"parent": caller.conversation}
        if self.id is UNSET:
            options["cwd"] = caller.boundary.folder(self.cwd or ".")
            return caller.new_job(api.start_verify(**options).id)
        session = api.show(caller.job(self.id).result())
        require_usual_sandbox(session, "verify")  # the check runs with whatever the session was granted
        return caller.new_job(api.start_verify(session.id, **options).id)


class Kill(Tool):
    """Stop a job. Its work is kept."""

    id: str

    def call(self, caller: Caller) -> Result:
        job = caller.job(self.id)
        job.kill(api.Error("user", "Stopped by the host."))
        return look_at(job)


class Apply(Tool):
    """Merge a job's change into the user's checkout, uncommitted. A conflict changes nothing, and only the user can
    apply work that failed or has hazards. A warning says if the merged result was not verified.
    """

    destroys = None  # it replaces lines of the user's, though `rewind` brings them back
    id: str

    def call(self, caller: Caller) -> Result:
        try:
            applied = api.apply(caller.job(self.id).id, unattended=True)
        except api.NotAccepted as refusal:
            raise api.DispatchError(
                f"{refusal.reason} So only the user can apply it. `show` has the next step."
            ) from None
        whole = verdict_of(applied)  # of which the host has read the rest
        return Verdict(id=whole.id, outcome=whole.outcome, applied=whole.applied, warnings=whole.warnings)


class Rewind(Tool):
    """Undo the apply of a job that you started, or else its last turn. Or return to the end of `turn`."""

    destroys = True
    id: str
    turn: Offset | UnsetType = UNSET

    def call(self, caller: Caller) -> Result:
        before = api.show(caller.own_job(self.id, "rewind").result())
        require_usual_sandbox(before, "rewind")  # in place, it would be the user's files that go back
        after = api.rewind(before.id, **self.given("turn"))
        result = verdict_of(after)
        result.now = command.one_line(command.what_was_rewound(before, after), 400)
        return result


class Discard(Tool):
    """Throw away the work of a job that you started, for good."""

    destroys = True
    id: str

    def call(self, caller: Caller) -> Result:
        discarded = caller.own_job(self.id, "discard").discard()
        return Verdict(id=discarded.id, outcome=discarded.outcome or discarded.state, discarded=True)


class Sessions(Tool):
    """The project's latest jobs, running ones first. Finds the id after a call has timed out."""

    returns, only_reads = Lines, True

    def call(self, caller: Caller) -> Result:
        return Lines(items=[job_line(listed) for listed in islice(caller.boundary.jobs(), 10)])


class Backends(Tool):
    """The workers that can be named."""

    returns, only_reads = Lines, True

    def call(self, caller: Caller) -> Result:
        named = [f"{name}: from the user's config" for name in api.load_settings().workers]
        return Lines(items=[command.one_line(line) for line in (*map(_backend_line, api.backends()), *named)][:50])


def _backend_line(info: api.BackendInfo) -> str:
    if info.broken:
        return f"{info.name}: broken: {info.broken}"
    return f"{info.name}: {'installed' if info.executable else 'its CLI is missing'}"


TOOLS: list[type[Tool]] = [
    Run, Ask, Wait, Show, Diff, Resume, Tell, Verify, Kill, Apply, Rewind, Discard, Sessions, Backends,
]  # fmt: skip
