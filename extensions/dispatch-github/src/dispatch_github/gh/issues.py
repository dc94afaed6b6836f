"""Reading an issue."""

import re

from msgspec import Struct

from dispatch_core import api, command
from dispatch_github.gh.program import Project, gh_json, require_login

_URL = re.compile(r"https?://(?:www\.)?([\w.-]+)/([\w.-]+)/([\w.-]+)/issues/([0-9]{1,9})/?(?:[#?].*)?", re.IGNORECASE)


class Author(Struct):
    login: str = ""


class IssueComment(Struct, rename="camel"):
    body: str
    author: Author | None = None
    author_association: str = "NONE"
    is_minimized: bool = False


class Issue(Struct):
    title: str
    body: str
    state: str
    url: str
    author: Author | None = None
    comments: list[IssueComment] = []


def parse_reference(text: str) -> tuple[Project | None, int]:
    """Return the project that a number or a URL names, if any, and the issue's number."""
    text = text.strip()
    if re.fullmatch("#?[0-9]{1,9}", text):
        return None, int(text.lstrip("#"))
    if found := _URL.fullmatch(text):
        return Project(found[1].lower(), found[2], found[3]), int(found[4])
    raise api.DispatchError(f"'{command.one_line(text, 80)}' names no issue. Give --issue its number or its URL.")


def read_issue(project: Project, number: int) -> Issue:
    require_login(project.host)
    asked = ("issue", "view", str(number), "--repo", str(project), "--json", "title,body,state,url,author,comments")
    issue = gh_json(f"read issue {number} of {project.path}", Issue, *asked)
    if not _URL.fullmatch(issue.url):
        raise api.DispatchError(f"#{number} of {project.path} is a pull request. Give --issue the number of an issue.")
    return issue
