"""Finding tasks among a repository's commits, newest first. It spends no tokens, and remembers what it learns."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from zlib import crc32

from msgspec.structs import replace

from dispatch_core import api, command
from dispatch_flows.bench.commits import Commit, commits
from dispatch_flows.bench.examining import examine, examine_again, unfit_as_read
from dispatch_flows.bench.installed_copies import InstalledCopies
from dispatch_flows.bench.tasks import REASONS, BenchTask, Dropped, Mined

FORMAT = 1
MOST_COMMITS = 1000
_MOST_BROKEN = 10  # in a row, after which older commits are not likely to run either
_TRUSTED_SECONDS = 3600  # after this, a remembered task is run once more before it is used
_RETRY_SECONDS = 7 * 86400  # and after this, a commit whose tests did not run is tried again

Finding = BenchTask | Dropped


def mine(
    task: api.Task,
    wanted: int = 20,
    *,
    jobs: int = 2,
    refresh: bool = False,
    tell: Callable[[str], object] = lambda _line: None,
    meanwhile: Callable[[], object] = lambda: None,
) -> Mined:
    """Find up to `wanted` tasks, going back from the task's `base` or HEAD, and judging by its verify commands.

    `tell` gets a line for each commit that is run. `meanwhile` may raise to stop. `refresh` forgets earlier findings.
    """
    miner = _Miner(api.Suite(task), refresh, tell, meanwhile)
    mined, broken = Mined(), 0
    with closing(miner.findings(wanted, jobs)) as findings:
        for finding in findings:
            if isinstance(finding, BenchTask):
                mined.tasks.append(finding)
                broken = 0
            else:
                mined.dropped.append(finding)
                if finding.reason in ("no_proof", "flaky"):
                    broken = 0
                broken += finding.reason == "does_not_run"
                if finding.reason == "installed":
                    tell(f"{finding.detail} holds {finding.commit[:8]} and all older commits, so they are no tasks.")
                    break
            if broken == _MOST_BROKEN:
                tell(f"The tests of {broken} commits in a row no longer run, so older ones were not read.")
                break
    if not mined.tasks:  # the user will mend the cause, and try again at once
        miner.forget("does_not_run")
    return _without_flaky_tests(mined)


class _Miner:
    def __init__(
        self, suite: api.Suite, refresh: bool, tell: Callable[[str], object], meanwhile: Callable[[], object]
    ) -> None:
        self._suite = suite
        self._tell = tell
        self._meanwhile = meanwhile
        self._is_over = threading.Event()
        self._copies = InstalledCopies(suite)
        self._folder = str(suite.task.folder.relative_to(suite.repository.root))
        setup = api.load_settings(suite.task.folder).setup
        key = ascii((FORMAT, suite.repository.common_dir, self._folder, suite.task.verify, setup))
        path = api.extension_folder("flows") / f"mined-{crc32(key.encode()):08x}.jsonl"
        self._journal: api.Journal[Finding] = api.Journal(path, Finding)
        self._known = {} if refresh else {finding.commit: finding for finding in self._journal.read()[0]}
        self._journal.replace(self._known.values())

    def findings(self, wanted: int, jobs: int) -> Generator[Finding, None, None]:
        """Yield what each commit is, in order, until `wanted` are tasks. Several are examined at a time."""
        from concurrent.futures import Future, ThreadPoolExecutor  # slow to import, and the flows' API loads this

        unread = self._commits()
        ahead: deque[Finding | Future[Finding]] = deque()
        with ThreadPoolExecutor(jobs) as pool:
            try:
                while wanted:
                    running = sum(isinstance(item, Future) and not item.done() for item in ahead)
                    hopeful = sum(not isinstance(item, Dropped) for item in ahead)
                    is_due = bool(ahead) and not isinstance(ahead[0], Future)
                    if not is_due and running < jobs and hopeful < wanted and (commit := next(unread, None)):
                        ahead.append(self._without_running(commit) or pool.submit(self._by_running, commit))
                    elif ahead:
                        item = ahead.popleft()
                        finding = item.result() if isinstance(item, Future) else item
                        wanted -= isinstance(finding, BenchTask)
                        yield finding
                    else:
                        return
            finally:
                self._is_over.set()

    def forget(self, reason: str) -> None:
        findings = self._known.values()
        self._journal.replace(one for one in findings if not (isinstance(one, Dropped) and one.reason == reason))

    def _commits(self) -> Iterator[Commit]:
        repository = self._suite.repository
        head = repository.commit_named(self._suite.task.base or "HEAD")
        for commit in commits(repository, head, self._folder, MOST_COMMITS):
            self._meanwhile()
            yield commit

    def _without_running(self, commit: Commit) -> Finding | None:
        """Return what is remembered of a commit, or what reading it shows. None: its checks must be run."""
        known = self._known.get(commit.id)
        if not known and (known := unfit_as_read(commit, self._suite)):
            self._remember(known)
        age = time.time() - known.examined_at if known else 0
        if isinstance(known, Dropped) and (known.reason != "does_not_run" or age < _RETRY_SECONDS):
            return known
        if copy := self._copies.with_work_of(commit):
            return Dropped(commit.id, commit.subject, "installed", command.exact_line(copy, 400))
        return known if age < _TRUSTED_SECONDS else None

    def _by_running(self, commit: Commit) -> Finding:
        if isinstance(known := self._known.get(commit.id), BenchTask):
            finding = examine_again(known, commit, self._suite, self._stop_if_asked)
        else:
            finding = examine(commit, self._suite, self._stop_if_asked)
        self._remember(finding)
        verdict = "task" if isinstance(finding, BenchTask) else f"dropped, {REASONS[finding.reason]}"
        self._tell(f"{commit.id[:8]}  {verdict}: {commit.subject}")
        return finding

    def _remember(self, finding: Finding) -> None:
        self._known[finding.commit] = finding
        self._journal.add(finding)

    def _stop_if_asked(self) -> None:
        self._meanwhile()
        if self._is_over.is_set():
            raise InterruptedError


def _without_flaky_tests(mined: Mined) -> Mined:
    """Let no task depend on a test that flipped on any commit."""
    findings: list[Finding] = [*mined.tasks, *mined.dropped]
    flaky = {name for finding in findings for name in finding.flaky}
    steady = Mined([], mined.dropped)
    for task in mined.tasks:
        if proof := [name for name in task.proof if name not in flaky]:
            steady.tasks.append(replace(task, proof=proof, required=[one for one in task.required if one not in flaky]))
        else:
            steady.dropped.append(Dropped(task.commit, task.subject, "flaky", task.proof[0]))
    return steady
