"""`--pr` and `dispatch pr --follow` as a job."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_github.following.rounds import Caps, Follower
from dispatch_github.publishing.options import Options
from dispatch_github.publishing.publisher import Published, Publisher
from dispatch_github.publishing.work import find_work

_POLL = 0.2


class Request(Struct, kw_only=True):
    source: str  # the job whose result is pushed
    options: Options
    awaits_source: bool = False  # it was started for this job, which waits for it and may stop it
    follow: Caps | None = None


class PullRequestJob(api.CompositeJob):
    """The work stays its own job's, so that it can still be applied when a push or CI fails."""

    prefix = "pr"
    starts_sessions = False

    @classmethod
    def begin(cls, request: Request) -> api.Record:
        job, source = cls.new(), api.show(request.source)
        state = job.describe(msgspec.to_builtins(request), source.title, Path(source.repository))
        return job.start(replace(state, privileges=["--pr"]))

    def run(self, request: dict[str, Any]) -> api.Record:
        asked = msgspec.convert(request, Request)
        if asked.awaits_source and not (source := self._await(asked.source)).succeeded:
            return self._verdict_of(source)
        session = api.result(asked.source).id
        self.publish("Pushing the work.")
        try:
            if asked.follow:
                record = Follower(self, session, asked.follow, partial(self._publish, asked)).follow()
            else:
                self._publish(asked)
                record = api.show(session)
        except api.Stopped as stop:
            return replace(api.show(session), outcome=stop.outcome, error=stop.error)
        except api.DispatchError as error:
            return replace(api.show(session), apply_error=str(error))
        return record

    def _publish(self, asked: Request) -> Published:
        self.pause(0)
        options = asked.options
        if (self.folder.path / "pushed").exists():  # the user's message was for the first commit
            options = replace(options, message=None)
        published = Publisher(find_work(asked.source), options, partial(self.wait_for_step, "verify")).publish()
        api.write_atomically(self.folder.path / "pushed", published.url.encode())
        for warning in published.warnings:
            self.publish(f"warning: {warning}")
        if published.pushed or published.opened:
            self.publish(f"Pushed {published.commit[:10]} to {published.url}")
        return published

    def _await(self, source_id: str) -> api.Record:
        """Show the source's sessions as steps until it ends. On a resume, first let it go on if it was cut short."""
        source, began = api.find_job(source_id), self.folder.path / "awaited"
        is_session = not isinstance(source, api.CompositeJob)
        outcome = source.record().outcome
        if began.exists() and is_session and outcome in ("killed", "lost"):
            api.resume(source_id, "You were interrupted. Check what you have done so far, and finish the task.")
        elif began.exists() and not is_session and outcome and not source.record().succeeded:
            api.resume(source_id)
        began.touch()
        if is_session:
            return self.wait_for_step("work", source.record())

        self.publish(f"Waiting for {source_id}.")
        shown: set[str] = set()
        while not self.folder.stop_request.exists():
            for step in source.steps():
                if step.session not in shown:
                    shown.add(step.session)
                    self.publish(step)
            with suppress(api.StillRunning):
                return source.wait(_POLL)
        return source.kill()

    def _verdict_of(self, source: api.Record) -> api.Record:
        """Return the verdict of a source that did not succeed, under the id of the session that holds its work."""
        if not source.workspace:
            return self.verdict_without_result(source.outcome or "lost", source.error)
        return replace(source, id=api.result(source.id).id)

    def amended(self, state: api.JobState, changes: api.FollowUp) -> api.JobState:
        asked = msgspec.convert(state.request, Request)
        if changes.max_cost is None or changes.apply or not asked.follow:
            return super().amended(state, changes)
        asked.follow.max_cost = changes.max_cost
        return replace(state, request=msgspec.to_builtins(asked))

    def record(self) -> api.Record:
        """Return the job's record. Its `sent_to` is the pull request, also while a later fix has not reached it."""
        record, pushed = super().record(), self.folder.path / "pushed"
        return replace(record, sent_to=pushed.read_text()) if pushed.exists() else record

    def text(self) -> str | None:
        verdict, record = self.verdict(), self.record()
        if not (verdict and verdict.workspace):
            return None
        *lines, _ = command.verdict_text(replace(record, apply_error=None), 15).split("\n")
        if record.apply_error:
            lines.append(command.one_line(f"Stopped. {record.apply_error}", 900))
        elif record.succeeded and msgspec.convert(self.state().request, Request).follow:
            lines += [command.one_line(note, 300) for note in self.notes()[-1:]]
        if record.sent_to:
            lines.append(f"pull request: {record.sent_to}")
        return "\n".join([*lines, f"next: {self._next_command(verdict, record.sent_to)}"])

    def _next_command(self, verdict: api.Record, url: str | None) -> str:
        session = verdict.id
        if verdict.apply_error or verdict.outcome == "checks_changed":
            return f"dispatch diff {session}   (then: dispatch pr {session})"
        if verdict.outcome == "needs_input":
            return f'dispatch resume {self.id} "ANSWER"'
        if verdict.succeeded and msgspec.convert(self.state().request, Request).follow:
            return f"gh pr view --web {url}"
        if verdict.succeeded:
            return f"dispatch pr {session} --follow"
        if verdict.error and verdict.error.kind == "budget":
            return f"dispatch resume {self.id} --max-cost USD"
        if verdict.outcome in ("killed", "timed_out"):
            return f"dispatch resume {self.id}"
        return f"{command.next_command(verdict)}   (then: dispatch pr {session})"
