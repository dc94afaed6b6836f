"""The steps from a job's result to its pull request. Each can be taken again after a kill."""

import re
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_github.gh import pulls
from dispatch_github.gh.program import require_login
from dispatch_github.git import remotes
from dispatch_github.git.replaying import changed_paths, is_ancestor, replay
from dispatch_github.publishing import gates, stored
from dispatch_github.publishing.commits import make_commits
from dispatch_github.publishing.destination import find_destination, unpushed_commits
from dispatch_github.publishing.options import Options
from dispatch_github.publishing.stored import Publication, Push
from dispatch_github.publishing.work import Work, sections, subject_of
from dispatch_github.writing.body import find_template, new_body, updated_body

_NEEDS_UNCOMMITTED = (
    "It builds on work of yours that was not committed when it began, or that lies in a submodule. "
    "Commit that and run the task again, or apply the work and push it yourself."
)


class Published(Struct):
    """What `dispatch pr --json` prints."""

    url: str
    number: int
    branch: str
    base: str
    commit: str
    opened: bool  # by this call
    pushed: bool
    verdict: str  # the session that judged `commit`
    warnings: list[str]


class Preview(Struct):
    title: str
    body: str
    verifies_again: bool


def preview(work: Work, options: Options) -> Preview:
    """Return what a new pull request would say. This needs neither gh nor a remote, and verifies nothing."""
    if not options.force:
        gates.require_accepted(work, unattended=False)
    tree, message = _replayed(work, work.start), options.message or work.message
    body = new_body(find_template(work.repository, work.start), sections(work, message, work.record, None))
    return Preview(subject_of(message), body, _needs_verifying(work, tree))


def plan(work: Work, options: Options) -> tuple[Publication, dict[str, str]]:
    """Return the work's publication so far or a new one, and the user's unpushed commits that it would publish."""
    known = stored.load(work.key)
    if known and _has_branch(work, known) and options.branch in (None, known.branch):
        if options.base not in (None, known.destination.base):
            raise api.DispatchError(
                f"The branch {known.branch} was made for {known.destination.base}. Give a new --branch too."
            )
        require_login(known.destination.target.project.host)
        return known, {}
    branch = _checked_branch(work, options.branch or _branch_name(work, options.message or work.message))
    destination = find_destination(work.repository, work.start, options.base)
    if remotes.branches_of(work.repository, destination.pushed.name, branch)[0]:
        raise api.DispatchError(f"{destination.pushed.name} already has a branch {branch}. Give another with --branch.")
    publication = Publication(destination=destination, branch=branch, start=work.start)
    return publication, unpushed_commits(work.repository, destination, work.start)


class Publisher:
    """Pushes the work as it stands, and opens or updates its pull request. `wait` sees a verification to its end."""

    def __init__(self, work: Work, options: Options, wait: Callable[[api.Record], api.Record]) -> None:
        self._work = work
        self._options = options
        self._wait = wait
        self._warnings: list[str] = []

    def publish(self) -> Published:
        work, session = self._work, self._work.record.id
        with stored.exclusively(work.key):
            publication, unpushed = plan(work, self._options)
            if others := [line for commit, line in unpushed.items() if commit not in self._options.agreed]:
                raise gates.NotPushed(
                    f"Your unpushed commits would go along: {command.name_some(others)}. "
                    f"Push them first, or run `dispatch pr {session} --yes`."
                )
            body = self._body_if_open(publication)
            tip = self._remote_tip(publication)
            has_pushed = self._push(publication, tip)
            is_new = publication.pull_request is None
            pull_request = self._describe(publication, body)
            stored.save(work.key, publication)
        assert publication.pushed
        api.note_sent(session, publication.pushed.work_commit, pull_request.url)
        stored.forget_pruned()
        return Published(
            url=pull_request.url,
            number=pull_request.number,
            branch=publication.branch,
            base=publication.destination.base,
            commit=publication.pushed.commit,
            opened=is_new,
            pushed=has_pushed,
            verdict=publication.pushed.checked.id,
            warnings=self._warnings,
        )

    def _body_if_open(self, publication: Publication) -> str:
        if not publication.pull_request:
            return ""
        standing = pulls.standing(publication.destination.target.project, publication.pull_request.number)
        if standing.state != "open":
            raise gates.NotPushed(
                f"{publication.pull_request.url} was {standing.word}. For a new pull request, give a new --branch."
            )
        return standing.body or ""

    def _remote_tip(self, publication: Publication) -> str | None:
        """Return the branch's tip, and settle whether a push that was cut short arrived."""
        repository, remote, branch = self._work.repository, publication.destination.pushed.name, publication.branch
        tip = remotes.fetch_tip(repository, remote, branch)
        if tip and publication.pending and is_ancestor(repository, publication.pending.commit, tip):
            publication.pushed = publication.pending
        publication.pending = None
        if tip and not publication.pushed:
            raise api.DispatchError(f"{remote} already has a branch {branch}. Give another with --branch.")
        if publication.pushed and not tip:
            raise gates.NotPushed(f"{branch} was deleted from {remote}. For a new pull request, give a new --branch.")
        return tip

    def _push(self, publication: Publication, tip: str | None) -> bool:
        """Add to the branch one commit with all that it lacks. Returns False if it lacks nothing."""
        work, options, last = self._work, self._options, publication.pushed
        repository, record = work.repository, work.record
        assert record.base
        assert record.commit
        if last and last.work_commit == record.commit:
            return False
        parent = tip or publication.start
        onto = last.onto if last else repository.tree(publication.start)
        if last and _builds_on(work, last):
            onto = last.tree
            self._warnings.append("The earlier work was applied, so only what changed after that is added.")
        replayed = tree = _replayed(work, onto)
        is_ours_alone = not last or (last.is_ours_alone and tip == last.commit)
        if last and not is_ours_alone:
            obstacle = f"Someone else has changed {publication.branch}. Merge by hand, or give a new --branch."
            tree = replay(repository, last.tree, replayed, parent, obstacle)
        if not last and tree == repository.tree(parent):
            raise api.DispatchError("The work only undoes your uncommitted edits, so there is nothing to push.")
        if last and (replayed == last.tree or tree == repository.tree(parent)):
            publication.pushed = replace(
                last, session=record.id, work_base=record.base, work_commit=record.commit, onto=onto, tree=replayed
            )
            self._pin(onto, replayed)
            return False

        if not options.force:
            gates.require_accepted(work, options.unattended)
        untouched = changed_paths(repository, publication.start, parent) - changed_paths(repository, parent, tree)
        gates.refuse_hazards(work, options.unattended, untouched)
        commit, warnings = make_commits(work, options, tree, parent, last)
        self._warnings += warnings
        checked = self._verdict_on(commit, publication, is_ours_alone)

        self._pin(onto, replayed)
        publication.pending = Push(
            commit=commit,
            session=record.id,
            work_base=record.base,
            work_commit=record.commit,
            onto=onto,
            tree=replayed,
            workers_message=record.commit_message or "",
            parts=[part.after for part in work.parts],
            is_ours_alone=is_ours_alone,
            checked=checked,
        )
        if not last:
            publication.own_message = options.message
        stored.save(work.key, publication)
        remotes.push(repository, publication.destination.pushed.name, commit, publication.branch, options.skips_hooks)
        publication.pushed, publication.pending = publication.pending, None
        stored.save(work.key, publication)
        return True

    def _pin(self, onto: str, tree: str) -> None:
        """Keep what the next update starts from, for as long as the session or the plan is kept."""
        work, repository = self._work, self._work.repository
        owner = work.record.id if work.key == work.record.id else work.job.id
        commit = repository.commit(tree, repository.commit(onto), str(work.record.commit))
        repository.pin(f"{owner}/sent-{onto[:8]}-{tree[:8]}-{commit[:8]}", commit)

    def _verdict_on(self, commit: str, publication: Publication, is_ours_alone: bool) -> api.Record:
        """Return the verdict on exactly the files of this commit, verifying them if no verdict is about them."""
        work, repository = self._work, self._work.repository
        if not _needs_verifying(work, repository.tree(commit)):
            return work.record
        base = publication.start
        scope: dict[str, object] = {}
        if not is_ours_alone:  # others may have merged or rebased, and are not bound by the task's scope
            scope = {"only": [], "no_delete": False}
            tip = remotes.fetch_tip(repository, publication.destination.target.name, publication.destination.base)
            base = repository.git("merge-base", commit, tip or base, base)
        checked = self._wait(api.start_verify_commit(work.record.id, base, commit, **scope))
        if checked.outcome == "killed":
            raise gates.NotPushed("It was stopped while the commit to push was being verified.")
        if not self._options.force:
            gates.require_verified(checked, self._options.unattended)
        return checked

    def _describe(self, publication: Publication, body: str) -> pulls.PullRequest:
        """Open the pull request, or bring dispatch's parts of its `body` up to date."""
        work, destination, pushed = self._work, publication.destination, publication.pushed
        assert pushed
        message = publication.own_message or work.message
        parts = sections(work, message, pushed.checked, pushed.commit)
        project = destination.target.project
        if not publication.pull_request:
            text = new_body(find_template(work.repository, publication.start), parts)
            head = destination.head(publication.branch)
            publication.pull_request = pulls.open_draft(project, head, destination.base, subject_of(message), text)
        elif (text := updated_body(body, parts)) != body:
            pulls.update(project, publication.pull_request.number, body=text)
        return publication.pull_request


def _builds_on(work: Work, last: Push) -> bool:
    """Whether the work's base holds what was last pushed, so that its change no longer does."""
    record, repository = work.record, work.repository
    assert record.base
    if last.work_base == record.base:
        return False
    if last.session in (None, record.id):
        return True
    try:  # a plan's base also moves with the user's own edits
        return repository.transplant(last.work_commit, last.work_base, record.base) != repository.tree(record.base)
    except api.Conflict:
        return True


def _has_branch(work: Work, publication: Publication) -> bool:
    """Whether a push has ever arrived. After one that was refused, the next may go elsewhere."""
    if publication.pushed:
        return True
    return bool(remotes.branches_of(work.repository, publication.destination.pushed.name, publication.branch)[0])


def _replayed(work: Work, onto: str) -> str:
    assert work.record.base
    assert work.record.commit
    return replay(work.repository, work.record.base, work.record.commit, onto, _NEEDS_UNCOMMITTED)


def _needs_verifying(work: Work, tree: str) -> bool:
    assert work.record.commit
    return bool(work.record.verify.status) and tree != work.repository.tree(work.record.commit)


def _branch_name(work: Work, message: str) -> str:
    words = re.findall("[a-z0-9]+", subject_of(message).lower())
    return "dispatch/" + "-".join([*(word[:15] for word in words[:5]), work.record.id[-6:]])


def _checked_branch(work: Work, name: str) -> str:
    if api.UsersGit(work.repository.root).run("check-ref-format", "--branch", name)[1] != name:
        raise api.DispatchError(f"'{command.exact_line(name)}' is not a valid branch name. Give another with --branch.")
    return name
