"""What CI says of one commit. Asking by commit, and not by pull request, never gets the checks of an earlier push."""

from typing import Literal

from msgspec import Struct, field

from dispatch_github.gh.program import GhError, Project, gh, gh_json, rest

Result = Literal["pending", "passed", "failed", "skipped", "unfinished"]

# Any other conclusion, such as `cancelled` or `action_required`, is no pass and is nothing that a worker can mend.
_RESULTS: dict[str | None, Result] = {
    None: "pending", "pending": "pending", "success": "passed", "neutral": "skipped", "skipped": "skipped",
    "failure": "failed", "error": "failed", "timed_out": "failed", "startup_failure": "failed",
}  # fmt: skip
_EVERY_PAGE = ("--paginate", "--slurp")


class Check(Struct, frozen=True):
    name: str
    result: Result
    link: str = ""
    summary: str = ""
    actions_job: int | None = None


class _App(Struct):
    slug: str = ""


class _Output(Struct):
    title: str | None = None
    summary: str | None = None


class _Suite(Struct):
    id: int = 0


class _CheckRun(Struct):
    id: int
    name: str
    conclusion: str | None = None
    html_url: str | None = None
    app: _App | None = None
    check_suite: _Suite | None = None
    output: _Output = field(default_factory=_Output)


class _Status(Struct):
    context: str
    state: str
    description: str | None = None
    target_url: str | None = None


class _WorkflowRun(Struct):
    id: int
    workflow_id: int
    event: str
    check_suite_id: int = 0
    name: str | None = None
    conclusion: str | None = None
    html_url: str = ""


class _Page(Struct):
    check_runs: list[_CheckRun] = []
    statuses: list[_Status] = []
    workflow_runs: list[_WorkflowRun] = []


def checks_of(project: Project, commit: str) -> list[Check]:
    """List the commit's check runs and statuses, and each workflow run whose state its jobs do not show."""

    def pages(path: str) -> list[_Page]:
        return gh_json("read the checks", list[_Page], *rest(project, f"{path}per_page=100"), *_EVERY_PAGE)

    runs = [run for page in pages(f"actions/runs?head_sha={commit}&") for run in page.workflow_runs]
    latest = {(run.workflow_id, run.event): run for run in sorted(runs, key=lambda run: run.id)}.values()
    superseded = {run.check_suite_id for run in runs if run not in latest}
    by_suite: dict[int, list[Check]] = {}
    for page in pages(f"commits/{commit}/check-runs?"):
        for check_run in page.check_runs:
            by_suite.setdefault(check_run.check_suite.id if check_run.check_suite else 0, []).append(_check(check_run))
    checks = [check for suite, found in by_suite.items() if suite not in superseded for check in found]

    for run in latest:  # a job that waits for another does not exist yet, and a broken workflow has none
        result = _result(run.conclusion)
        if result != "passed" and result not in {check.result for check in by_suite.get(run.check_suite_id, [])}:
            checks.append(Check(run.name or "a workflow", result, run.html_url))
    for page in pages(f"commits/{commit}/status?"):
        for status in page.statuses:
            checks.append(
                Check(status.context, _result(status.state), status.target_url or "", status.description or "")
            )
    return checks


def failure_log(project: Project, check: Check) -> str:
    """Return the output of the failed steps. A check from outside GitHub Actions has only its summary."""
    if check.actions_job is None:
        return check.summary
    try:
        log = gh("read the log", "run", "view", f"--repo={project}", f"--job={check.actions_job}", "--log-failed")
    except GhError as error:
        return f"{check.summary}\n{error}".strip()
    return log or check.summary


def _check(run: _CheckRun) -> Check:
    summary = "\n".join(filter(None, (run.output.title, run.output.summary)))
    is_of_actions = run.app and run.app.slug == "github-actions"
    return Check(run.name, _result(run.conclusion), run.html_url or "", summary, run.id if is_of_actions else None)


def _result(conclusion: str | None) -> Result:
    return _RESULTS.get(conclusion, "unfinished")
