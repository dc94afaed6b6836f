"""What has been said in a chat, so that a session of any mode or worker can be told what it missed."""

from dispatch_core import api, command
from dispatch_flows.briefing.prompts import paragraphs, prompt, quoted
from dispatch_flows.running.verdict import Verdict, worker_of
from dispatch_flows.steps.endings import failed_check

_MOST_TOLD = 60_000  # characters, of the latest entries
_MOST_OF_ONE = 12_000


class History:
    def __init__(self) -> None:
        self._entries: list[str] = []
        self._known: dict[str, int] = {}  # by session, how many of the entries it has seen

    def add_exchange(self, mode: str, message: str, reply: api.Record) -> None:
        """Add a message and its reply. The session that replied then knows all of the conversation."""
        said = f"The user, in {mode} mode:\n{command.clip(message, _MOST_OF_ONE)}"
        self._entries.append(paragraphs(said, _reply_text(reply)))
        if reply.answer:  # one that failed may never have reached its model
            self._known[reply.id] = len(self._entries)

    def add_event(self, text: str, details: str = "") -> None:
        """Add something that the user did, such as an apply. `details` are what a model or a check said."""
        self._entries.append(paragraphs(text, details and _quoted_part(details)))

    def add_review(self, verdict: Verdict) -> None:
        if review := verdict.review:
            findings = (f"{one.severity} {one.file}:{one.line} {one.message}" for one in review.findings)
            result = "approved" if review.approved else "rejected"
            self.add_event(
                f"The user had the change reviewed, and it was {result}:", paragraphs(review.summary, *findings)
            )

    def add_verify(self, check: api.Record) -> None:
        self.add_event(f"The user had the change verified, and it was {check.outcome}.", failed_check(check))

    def unknown_to(self, session_id: str | None = None) -> str:
        """Return what the session has not seen, or for a new one everything. The oldest entries give way first."""
        missed = self._entries[self._known.get(session_id or "", 0) :]
        kept: list[str] = []
        room = _MOST_TOLD
        for entry in reversed(missed):
            if (room := room - len(entry)) < 0:
                kept.append(f"(Left out for length: {command.counted(len(missed) - len(kept), 'earlier message')}.)")
                break
            kept.append(entry)
        return prompt("conversation", entries=paragraphs(*reversed(kept))) if kept else ""


def _reply_text(reply: api.Record) -> str:
    heading = f"The worker {worker_of(reply)} ended as {reply.outcome}"
    if reply.files:
        heading += f", having changed {command.name_some([command.one_line(file.path) for file in reply.files], 30)}"
    return f"{heading}:\n{_quoted_part(reply.answer)}" if reply.answer else f"{heading}."


def _quoted_part(text: str) -> str:
    return quoted(command.clip(text, _MOST_OF_ONE))
