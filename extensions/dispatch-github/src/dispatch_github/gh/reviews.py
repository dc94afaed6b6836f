"""The unresolved review comments of people who may write to the repository."""

from urllib.parse import quote

from msgspec import Struct

from dispatch_github.gh.issues import Author
from dispatch_github.gh.program import GhError, Project, gh_json, rest

_QUERY = """
query ReviewThreads($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $endCursor) {
      pageInfo { hasNextPage endCursor }
      nodes {
        isResolved path line
        comments(last: 100) { totalCount nodes { id body state isMinimized author { login } } }
      }
    }
  } }
}"""


class ReviewComment(Struct, rename="camel"):
    id: str
    body: str
    state: str = "SUBMITTED"  # PENDING is the user's own review, which they have not sent yet
    is_minimized: bool = False
    author: Author | None = None


class Thread(Struct):
    path: str
    line: int | None
    comments: list[ReviewComment]
    unread: int  # the earliest comments of a thread that is longer than a page


class _Comments(Struct, rename="camel"):
    total_count: int
    nodes: list[ReviewComment]


class _Thread(Struct, rename="camel"):
    is_resolved: bool
    path: str
    comments: _Comments
    line: int | None = None


class _Threads(Struct):
    nodes: list[_Thread]


class _PullRequest(Struct, rename="camel"):
    review_threads: _Threads


class _Repository(Struct, rename="camel"):
    pull_request: _PullRequest


class _Data(Struct):
    repository: _Repository


class _Page(Struct):
    data: _Data


class _Access(Struct):
    permission: str  # admin, write, read or none; the role `maintain` shows as write


def open_threads(project: Project, number: int) -> tuple[list[Thread], list[str]]:
    """Return the unresolved threads with only the comments of writers, and the people whose comments were left out."""
    variables = ("-f", f"owner={project.owner}", "-f", f"name={project.name}", "-F", f"number={number}")
    asked = ("api", "graphql", "--hostname", project.host, "--paginate", "--slurp", *variables, "-f", f"query={_QUERY}")
    pages = gh_json("read the review comments", list[_Page], *asked)
    may_write: dict[str, bool] = {}
    threads = []
    for thread in (node for page in pages for node in page.data.repository.pull_request.review_threads.nodes):
        if thread.is_resolved:
            continue
        kept = []
        for comment in thread.comments.nodes:
            if not comment.author or comment.is_minimized or comment.state == "PENDING":
                continue
            if (login := comment.author.login) not in may_write:
                may_write[login] = _may_write(project, login)
            if may_write[login]:
                kept.append(comment)
        if kept:
            threads.append(
                Thread(thread.path, thread.line, kept, thread.comments.total_count - len(thread.comments.nodes))
            )
    return threads, sorted(login for login, may in may_write.items() if not may)


def _may_write(project: Project, login: str) -> bool:
    """Ask whether a person may write to the project. `authorAssociation` cannot tell, as a member may only read."""
    try:
        path = f"collaborators/{quote(login, safe='')}/permission"
        return gh_json(f"read the rights of {login}", _Access, *rest(project, path)).permission in ("admin", "write")
    except GhError as error:
        if "HTTP 404" in error.said or ("HTTP 403" in error.said and "rate limit" not in error.said):
            return False  # no user, or we may not ask
        raise
