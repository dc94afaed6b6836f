"""`--issue` and `--pr`, on `dispatch run` and the flows. The first line of each docstring is the option's help."""

from collections.abc import Callable

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_github.commands.consent import agreed_commits
from dispatch_github.following.job import PullRequestJob, Request
from dispatch_github.gh.issues import parse_reference, read_issue
from dispatch_github.gh.program import Project
from dispatch_github.git.remotes import choose_remotes
from dispatch_github.publishing.destination import find_destination, unpushed_commits
from dispatch_github.publishing.options import Options
from dispatch_github.settings import refuse_worker_with_token
from dispatch_github.writing.prompts import issue_task


def with_issue(task: api.Task, reference: str) -> api.Task:
    """Take the task from a GitHub issue: its number or URL."""
    project, number = parse_reference(reference)
    refuse_worker_with_token(task.worker, api.load_settings(task.folder))
    try:
        own: Project | None = choose_remotes(_repository(task))[1].project
    except api.DispatchError as error:
        if not project:
            raise api.DispatchError(f"{error} Or give --issue a URL.") from None
        own = None
    project = project or own
    assert project
    issue = read_issue(project, number)
    if issue.state != "OPEN":
        command.say(f"warning: {issue.url} is closed.", err=True)
    name = f"#{number}" if own and own.is_same(project) else f"{project.path}#{number}"
    if own and own.host != project.host:
        name = issue.url
    return replace(
        task,
        prompt=issue_task(issue, task.prompt),
        title=task.title or issue.title,
        tags=task.tags | {"issue": issue.url, "commit_footer": f"Fixes {name}"},
    )


def then_open_pull_request(task: api.Task, start: Callable[[api.Task], api.Record]) -> api.Record:
    """Open a draft pull request if nothing is known to be wrong.

    What would keep it from opening is refused before the worker starts.
    """
    if task.in_place or task.is_read_only:
        raise api.DispatchError("--pr needs a patch, which --in-place and a read-only run do not give. Leave one out.")
    repository = _repository(task)
    head = repository.commit_named(task.base or "HEAD")
    destination = find_destination(repository, head, None)
    remedy = "Push them first, or leave out --pr and run `dispatch pr --yes` afterwards."
    agreed = agreed_commits(unpushed_commits(repository, destination, head), remedy)
    source = start(task)
    options = Options(base=destination.base, unattended=True, agreed=agreed)
    return PullRequestJob.begin(Request(source=source.id, options=options, awaits_source=True))


def _repository(task: api.Task) -> api.Repository:
    if not (repository := api.Repository.find(task.folder)):
        raise api.DispatchError(f"{task.folder} is not in a git repository. Run from a clone of the project.")
    return repository
