"""What a chat remembers between messages, and which flow each message becomes."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.briefing.prompts import paragraphs, prompt, quoted
from dispatch_flows.chat.history import History
from dispatch_flows.jobs import calls
from dispatch_flows.project import project_root
from dispatch_flows.running.verdict import Verdict
from dispatch_flows.settings import AUTO, listed, settings
from dispatch_flows.steps.planning import holds_plan, request_for_plan
from dispatch_flows.steps.tasks import for_reading
from dispatch_flows.strategies.route import route
from dispatch_flows.strategies.solve import solve


class _Draft(Struct):
    """What plan mode has for the next task."""

    requests: list[str] = []
    plan: str | None = None


class LastTask(Struct):
    """The messages that have led to the latest change, and the mode in which they began."""

    mode: str = "direct"
    messages: list[str] = []


class Conversation:
    def __init__(self, template: api.Task, workers: list[str], mode: str, role: str | None) -> None:
        self.template = template
        self.mode = mode
        self.work: str | None = None  # the session that holds the changes
        self.named_workers = self._checked(workers)
        self.history = History()
        self.last_task = LastTask()
        self.offered_note: str | None = None
        self._role = role
        self._built_on: list[str] = []  # the sessions that held the changes before, oldest first
        self._session_by_mode: dict[str, str] = {}  # the one that the next message continues
        self._draft = _Draft()
        self._asking_solve: str | None = None  # the flow that waits for an answer

    @property
    def workers(self) -> list[str]:
        """Those that a new session is offered to, in turn."""
        own = settings()
        return self.named_workers or listed(own.executor) or ([AUTO] if own.pool else [])

    def changes(self) -> api.Record | None:
        """Return the session that holds the chat's change, applied or not."""
        record = _kept(self.work)
        return record if record and record.files else None

    def unapplied(self) -> api.Record | None:
        record = _kept(self.work)
        return record if record and record.has_unapplied_work else None

    def send(self, text: str) -> api.Record:
        actions = {"ask": self._ask, "plan": self._plan, "solve": self._change, "direct": self._change}
        reply = actions[self.mode](text)
        self.history.add_exchange(self.mode, text, reply)
        return reply

    def use(self, workers: list[str]) -> None:
        """Switch workers. The next message starts a conversation with these, on the files as they stand."""
        self.named_workers, self._session_by_mode, self._asking_solve = self._checked(workers), {}, None
        self.template = replace(self.template, model=None)

    def take_up(self, session_id: str) -> api.Record:
        record = api.result(session_id)
        if record.discarded:
            raise api.DispatchError(f"Session {record.id} was discarded. `/resume` lists the others.")
        if project_root(record.repository) != project_root(self.template.folder):
            raise api.DispatchError(f"Session {record.id} belongs to {record.repository}. Start a chat there.")
        if not record.outcome:
            record = command.follow(record)
        # Never by its backend alone, which may reach another provider than the session's own settings did.
        if (worker := record.tags.get("worker")) and [worker] != self.workers:
            with suppress(api.DispatchError):  # the config names it no more
                self.use([worker])
        self.start_afresh()
        self.mode = "ask" if record.sandbox.mode == "read-only" else "direct"
        self.work = record.id if self.mode == "direct" else None
        first_message = api.read_log(record.id, "prompt").text
        self.history.add_exchange(self.mode, first_message, record)
        if self.work:
            self.last_task = LastTask(messages=[first_message])
        if record.backend != "none":
            self._session_by_mode[self.mode] = record.id
        return record

    def start_afresh(self) -> None:
        self.work, self._built_on, self._session_by_mode, self._draft = None, [], {}, _Draft()
        self.history, self.last_task, self.offered_note, self._asking_solve = History(), LastTask(), None, None

    def rewind(self, work: str, turn: int | None, others: Literal["keep", "undo"] | None) -> api.Record:
        """Rewind the session. Going back past its first turn returns to the work that it was built on."""
        was_applied = api.show(work).applied
        record = api.rewind(work, turn, others=others)
        self._set_work(record.id)
        self.history.add_event("The user undid the latest apply or turn, or went back to an earlier one.")
        if not was_applied and len(self.last_task.messages) > 1:
            self.last_task.messages.pop()
        if turn is None and not record.files and self._built_on and (earlier := _kept(self._built_on.pop())):
            self.work, self._session_by_mode = earlier.id, {}  # its worker may no longer be the chat's
            return earlier
        return record

    def catch_up(self, was_unapplied: bool) -> None:
        """Take note of a command that may have applied or discarded the work."""
        if not (work := _kept(self.work)):
            self.work, self._built_on, self._session_by_mode = None, [], {}
            self.history.add_event("The user discarded the change, so the files no longer hold it.")
        elif was_unapplied and work.applied:
            self.history.add_event("The user applied the change to their checkout.")
            self._set_work(work.id)

    def _ask(self, text: str) -> api.Record:
        return self._continued(text) or self._started(route, self._reading(text, title=text))

    def _plan(self, text: str) -> api.Record:
        if not (record := self._continued(prompt("plan-again", message=text))):
            request = request_for_plan(replace(self.template, prompt=text))
            record = self._started(route, self._reading(request, title=f"Plan: {text}"))
            self._draft = _Draft()
        self._draft.requests.append(text)
        if holds_plan(record):
            self._draft.plan = record.answer
        return record

    def _change(self, text: str) -> api.Record:
        earlier, messages = self.unapplied(), [*self._draft.requests, text] if self._draft.plan else [text]
        is_answer = self._is_asking()
        if self._asking_solve and is_answer and self.mode == "solve":
            record = self._resumed(api.find_job(self._asking_solve), text)
        elif self.mode == "direct" and not self._draft.plan and (continued := self._continued(text)):
            record = continued
        elif self.mode == "solve":
            record = self._started(solve, self._writing(text), plan=not self._draft.plan)
        else:
            record = self._started(route, self._writing(text))

        if not (earlier or is_answer):
            self.last_task = LastTask(self.mode)
        self.last_task.messages += messages
        is_a_solves_question = (
            isinstance(record, Verdict) and record.kind == "solve" and record.outcome == "needs_input"
        )
        self._asking_solve = record.tags["flow"] if is_a_solves_question else None
        if record.workspace and record.sandbox.mode != "read-only":  # and so not a planner's
            if record.id != self.work:
                self._built_on = [*self._built_on, earlier.id] if earlier else []
            self._draft, self.offered_note = _Draft(), record.offered_note
            self._set_work(record.id)
        return record

    def _is_asking(self) -> bool:
        """Say whether a question about the latest task is still open."""
        asking = api.show(self._asking_solve) if self._asking_solve else _kept(self.work)
        return bool(asking and asking.outcome == "needs_input")

    def _set_work(self, work: str) -> None:
        """Make this the session with the changes. Read-only sessions end, as they would see the files as they were."""
        is_continued = work in self._session_by_mode.values()  # not after a change of worker
        self.work, self._session_by_mode = work, {"direct": work} if is_continued else {}

    def _reading(self, text: str, title: str) -> api.Task:
        work = self.unapplied()
        base = work.commit if work else self.template.base
        return replace(for_reading(self.template, text, title), base=base, in_place=not base)

    def _writing(self, text: str) -> api.Task:
        task = replace(self.template, prompt=text)
        if work := self.unapplied():
            files = command.name_some([command.one_line(file.path) for file in work.files], 30)
            task = replace(task, base=work.base, start=work.commit, context=prompt("earlier-work", files=files))
            task.builds_on = work.id
        if plan := self._draft.plan:  # the text may be no more than "do it"
            context = paragraphs(task.context, prompt("execute", plan=quoted(plan)))
            task = replace(task, prompt=paragraphs(*self._draft.requests, text), context=context)
        return task

    def _continued(self, text: str) -> api.Record | None:
        earlier = _kept(self._session_by_mode.get(self.mode))
        if not earlier or earlier.outcome == "limited":  # routing finds a worker that is not
            return None
        if earlier.awaits_review or earlier.rejection:  # if it is a solve's, that goes on to its review
            return self._resumed(api.job_to_resume(earlier.id, text), text)
        return self._resumed(api.find_job(earlier.id), text)

    def _resumed(self, job: api.Job, text: str) -> api.Record:
        """Send the message, with whatever the session has missed of the conversation."""
        changes = api.FollowUp(
            max_cost=self.template.max_cost,
            apply=self.template.apply and self.mode in ("direct", "solve"),
            context=self.history.unknown_to(job.result()),
        )
        if not isinstance(job, api.CompositeJob):
            return command.follow(job.resume(text, changes))
        if changes.max_cost is not None:  # a flow counts what it spent on earlier messages
            changes.max_cost += job.record().usage.cost_usd or 0
        return self._followed(job.resume(text, changes).id)

    def _started(self, strategy: Callable[..., Verdict], task: api.Task, **options: Any) -> Verdict:
        if not (workers := self.workers):
            raise api.DispatchError("No worker is named. Choose one with /model WORKER.")
        task = replace(task, context=paragraphs(self.history.unknown_to(), task.context))
        return self._followed(calls.start(strategy, task, workers, role=self._role, **options).id)

    def _followed(self, flow_id: str) -> Verdict:
        command.follow(api.show(flow_id))
        verdict = calls.wait(flow_id)
        if verdict.workspace:
            self._session_by_mode[self.mode] = verdict.id
        return verdict

    def _checked(self, workers: list[str]) -> list[str]:
        for name in workers:
            if name != AUTO:
                api.resolve_worker(name, api.load_settings(self.template.folder))
        return workers


def _kept(session_id: str | None) -> api.Record | None:
    record = api.session_if_kept(session_id)
    return record if record and not record.discarded else None
