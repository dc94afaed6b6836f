"""Opening, reading and updating a pull request."""

import json
import re

from msgspec import Struct

from dispatch_github.gh.program import GhError, Project, gh, gh_json, rest

_URL = re.compile(r"https?://\S+/pull/(\d+)")


class PullRequest(Struct):
    number: int
    url: str


class Standing(Struct):
    state: str  # open or closed
    merged: bool = False
    body: str | None = None

    @property
    def word(self) -> str:
        return "merged" if self.merged else self.state


def open_draft(project: Project, head: str, base: str, title: str, body: str) -> PullRequest:
    """Open a draft, or return the open pull request that the branch already has."""
    asked = ("pr", "create", "--draft", f"--repo={project}", f"--head={head}", f"--base={base}", f"--title={title}")
    try:
        said = gh("open the pull request", *asked, "--body-file=-", stdin=body)
    except GhError as error:
        if "already exists" not in error.said:
            raise
        said = error.said
    if not (found := _URL.search(said)):
        raise GhError("open the pull request", said)
    return PullRequest(int(found[1]), found[0])


def standing(project: Project, number: int) -> Standing:
    return gh_json(f"read pull request {number}", Standing, *rest(project, f"pulls/{number}"))


def update(project: Project, number: int, **fields: str) -> None:
    asked = (*rest(project, f"pulls/{number}"), "--method=PATCH", "--input=-")
    gh(f"update pull request {number}", *asked, stdin=json.dumps(fields))
