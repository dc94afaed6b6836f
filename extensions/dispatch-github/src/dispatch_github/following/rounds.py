"""The rounds in which failed checks and review comments go back to the worker."""

from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_github.following.ci import Ci, wait_for_ci
from dispatch_github.gh.checks import failure_log
from dispatch_github.gh.reviews import Thread, open_threads
from dispatch_github.publishing import stored
from dispatch_github.publishing.publisher import Published
from dispatch_github.publishing.work import find_work
from dispatch_github.settings import github_settings, refuse_worker_with_token
from dispatch_github.writing.prompts import feedback

_MOST_LOGS = 5
_RESUMED_MEANWHILE = "The session was resumed meanwhile, and a fix would push that turn too. Read it, and follow again."


class Caps(Struct):
    """None leaves a cap to the settings."""

    rounds: int | None = None
    max_cost: float | None = None


class Round(Struct):
    """Written down before the worker is asked, and again once its fix has been pushed."""

    number: int
    message: str
    comments: list[str]
    has_failed_checks: bool
    cost_before: float | None
    commit_before: str
    is_done: bool = False


class Follower:
    """Sees the pull request of one session through CI and review. `publish` pushes the work as it stands."""

    def __init__(self, job: api.CompositeJob, session: str, caps: Caps, publish: Callable[[], Published]) -> None:
        self._job = job
        self._session = session
        self._key = stored.key_of(api.show(session))
        self._caps = caps
        self._publish = publish
        self._settings = github_settings()
        self._journal: api.Journal[Round] = api.Journal(job.folder.path / "rounds.jsonl", Round)

    def follow(self) -> api.Record:
        """Return the session's record, with the outcome of the pull request."""
        rounds = self._rounds()
        if not rounds or rounds[-1].is_done:
            self._publish()
        elif ending := self._take(rounds[-1]):
            return ending
        while True:
            publication = stored.load(self._key)
            assert publication
            assert publication.pull_request
            assert publication.pushed
            project, repository = publication.destination.target.project, find_work(self._session).repository
            turns = api.show(self._session).turns
            ci = wait_for_ci(repository, publication, self._settings, self._job.pause, self._job.publish)
            if ci.closed_as or ci.is_late:
                return self._ending(ci, [])

            threads, outsiders = open_threads(project, publication.pull_request.number)
            if outsiders:
                self._job.publish(f"Left out, as no write access is known: comments by {command.name_some(outsiders)}.")
            threads = [one for one in threads if any(each.id not in publication.answered for each in one.comments)]
            failed = ci.named("failed")
            if not (failed or threads):
                return self._ending(ci, [])
            if reason := self._why_no_round():
                return self._ending(ci, threads, reason)
            if api.show(self._session).turns != turns:
                return self._ending(ci, threads, _RESUMED_MEANWHILE)

            # The jobs of a matrix mostly fail alike.
            logs = [(check, failure_log(project, check)) for check in failed[:_MOST_LOGS]]
            logs += [(check, "") for check in failed[_MOST_LOGS:]]
            comments = [comment.id for thread in threads for comment in thread.comments]
            cost = api.show(self._session).usage.cost_usd
            number = len(self._rounds()) + 1
            next_round = Round(number, feedback(logs, threads), comments, bool(failed), cost, publication.pushed.commit)
            self._journal.add(next_round, durable=True)
            counts = (
                f"{command.counted(len(failed), 'failed check')} and {command.counted(len(threads), 'review thread')}"
            )
            self._job.publish(f"Round {number}: {counts} go to the worker.")
            if ending := self._take(next_round):
                return ending

    def _take(self, this: Round) -> api.Record | None:
        """Have the worker make the fix, and push it. Returns the job's verdict if it cannot go on."""
        record, left = api.show(self._session), self._budget_left()
        refuse_worker_with_token(record.backend, api.load_settings())
        if left == 0 and not record.succeeded:
            return replace(record, outcome="killed", error=api.Error("budget", "The budget for fixes is spent."))
        record = self._job.resume_step(f"round {this.number}", self._session, this.message, api.FollowUp(budget=left))
        if not record.applies_as_it_is:
            return record
        published = self._publish()
        with stored.exclusively(self._key):
            publication = stored.load(self._key)
            assert publication
            stored.save(self._key, replace(publication, answered=[*publication.answered, *this.comments]))
        self._journal.add(replace(this, is_done=True), durable=True)
        if published.commit != this.commit_before:
            return None
        message = f"The worker changed nothing in round {this.number}. `dispatch show {record.id} --answer` says why."
        if this.has_failed_checks:
            return replace(record, outcome="verify_failed", error=api.Error("ci", f"CI still fails. {message}"))
        return replace(record, outcome="rejected", error=api.Error("review", f"Review comments are open. {message}"))

    def _rounds(self) -> list[Round]:
        return list({entry.number: entry for entry in self._journal.read()[0]}.values())

    def _budget_left(self) -> float | None:
        """Return what the fixes may still cost. The default cap cannot be kept for a worker with no known cost."""
        cost, rounds = api.show(self._session).usage.cost_usd, self._rounds()
        if self._caps.max_cost is None and cost is None:
            return None
        cap = self._settings.max_cost if self._caps.max_cost is None else self._caps.max_cost
        spent = (cost or 0) - (rounds[0].cost_before or 0) if rounds else 0
        return max(0, round(cap - spent, 6))

    def _why_no_round(self) -> str | None:
        cap = self._settings.rounds if self._caps.rounds is None else self._caps.rounds
        if api.show(self._session).backend == "none":
            return "A plan has no one worker to mend it. Add a task that does, run the plan, and follow again."
        if len(self._rounds()) >= cap:
            return f"The limit of {command.counted(cap, 'round')} is reached."
        if self._budget_left() == 0:
            return "The budget for fixes is spent."
        return None

    def _ending(self, ci: Ci, threads: list[Thread], reason: str = "") -> api.Record:
        record = api.show(self._session)

        def ended(outcome: api.Outcome, kind: str, message: str) -> api.Record:
            return replace(record, outcome=outcome, error=api.Error(kind, f"{message} {reason}".strip()))

        if ci.closed_as == "closed":
            return ended("rejected", "review", "The pull request was closed.")
        if ci.closed_as:
            self._job.publish("Someone has merged the pull request.")
            return record
        if ci.is_late:
            waited = command.duration(self._settings.ci_timeout)
            return ended("timed_out", "ci", f"After {waited}, these checks had not ended: {ci.names('pending')}.")
        if ci.named("failed"):
            return ended("verify_failed", "ci", f"These checks failed: {ci.names('failed')}.")
        if threads:
            return ended("rejected", "review", f"{command.counted(len(threads), 'review thread')} had no answer.")
        if ci.named("unfinished"):
            return ended(
                "verify_failed", "ci", f"These checks were cancelled or need approval: {ci.names('unfinished')}."
            )
        if not ci.named("passed"):
            self._job.publish(f"No checks ran within {command.duration(self._settings.ci_start_timeout)}.")
            return replace(record, outcome="unproven") if record.outcome == "passed" else record
        self._job.publish(f"CI passed: {command.counted(len(ci.named('passed')), 'check')}.")
        return record
