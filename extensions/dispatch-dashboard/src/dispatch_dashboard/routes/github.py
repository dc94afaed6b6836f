"""Opening a job's pull request. Imported only if the GitHub extension is installed."""

from dispatch_dashboard.server.endpoints import get, post
from dispatch_github import api as github


def proposal(session_id: str) -> github.Proposal:
    return github.propose(session_id)


def open_pull_request(session_id: str, seen: str, agreed: list[str], force: bool = False) -> github.Published:
    """Push the job's change and open its pull request. `agreed` are the unpushed commits that the page listed."""
    return github.publish(session_id, agreed=agreed, force=force, seen=seen)


ROUTES = [
    get("/sessions/{session_id}/proposal", proposal),
    post("/sessions/{session_id}/pull-request", open_pull_request),
]
