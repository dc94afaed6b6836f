"""Making the evidence's comparisons in a second workspace while the whole of verify runs in the first."""

from collections.abc import Callable, Sequence

from msgspec import Struct

from dispatch_core.engine.commands.runner import CommandRunner
from dispatch_core.engine.endings import Ending, Interrupted
from dispatch_core.engine.verdict.checkout_guard import guarding_checkout
from dispatch_core.engine.verdict.side_workspace import SideWorkspace
from dispatch_core.engine.verdict.verifying import Verifier
from dispatch_core.evidence.foresight import compare_ahead, try_own_tests
from dispatch_core.evidence.runs import CheckRun
from dispatch_core.evidence.trees import Change
from dispatch_core.sessions.meta import Spec
from dispatch_core.system.background import Background
from dispatch_core.toolchain.reports import Selection

_WORKSPACE = "base"  # where the base's tests have passed
_SHORTEST_VERIFY = 2.0  # seconds; a quicker one would end before the first comparison

# A comparison's tree, its purpose, and the commands and tests that it is limited to.
_Question = tuple[str, str, tuple[str, ...], frozenset[str] | None]


class _Results(Struct):
    own_tests: CheckRun | None = None
    answers: dict[_Question, CheckRun] = {}


class EarlyComparisons:
    """The `ChecksAhead` of a verdict. What the second workspace has not answered, the `Verifier` does."""

    def __init__(self, spec: Spec, change: Change, runner: CommandRunner, verifier: Verifier) -> None:
        self._spec = spec
        self._change = change
        self._runner = runner
        self._verifier = verifier
        self._under_way = runner.shell.home / _WORKSPACE / "comparing"  # made once the change's tests pass there
        self._process: Background[_Results] | None = None
        self._results = _Results()

    def can_go_ahead(self) -> bool:
        base = self._verifier.finished_early_base()
        if not (base and base.is_green and base.runners and base.seconds > _SHORTEST_VERIFY):
            return False
        return bool(self._change.written_tests)

    def go_ahead(self) -> None:
        if self.can_go_ahead():
            self._process = Background(self._compare)

    def own_tests_ahead(self) -> CheckRun | None:
        return self._collect().own_tests

    def on_change(self, purpose: str, *, only: Selection | None = None, measure: Sequence[str] = ()) -> CheckRun:
        result = self._verifier.on_change(purpose, only=only, measure=measure)
        if not result.is_green:
            self.close()
        return result

    def on(
        self, tree: str, purpose: str, *, only: Selection | None = None, commands: Sequence[str] = (),
        measure: Sequence[str] = (),
    ) -> CheckRun:  # fmt: skip
        if answer := self._collect().answers.pop(_question(tree, purpose, only, commands), None):
            self._runner.announce_result(purpose, answer)
            return answer
        return self._verifier.on(tree, purpose, only=only, commands=commands, measure=measure)

    def on_base(self) -> CheckRun:
        return self._verifier.on_base()

    def close(self) -> None:
        if self._process:
            self._results, self._process = self._process.close() or _Results(), None

    def _collect(self) -> _Results:
        """Wait for the second workspace if its comparisons are under way. One that still builds may be far behind."""
        while self._process and self._under_way.exists() and not self._process.has_ended(0.05):
            if ending := self._runner.stop_requested():
                raise Interrupted(ending)
        self.close()
        return self._results

    def _compare(self, should_stop: Callable[[], bool]) -> _Results:
        spec, change, base = self._spec, self._change, self._verifier.finished_early_base()
        assert base
        silent = self._runner.unannounced(lambda: Ending("killed") if should_stop() else None)
        with (
            SideWorkspace(spec, silent, _WORKSPACE, change.commit) as side,
            guarding_checkout(spec, side.runner.shell, change.base, change.commit) as problem,
            _NotingVerifier(spec, change, side.runner) as checks,
        ):
            checks.limit_time_by(base)
            if problem or not (own := try_own_tests(change, checks, base)):
                return _Results()
            self._under_way.touch()
            compare_ahead(change, checks, base, own, spec.allow_check_edits)
            return _Results(own, checks.answers)


class _NotingVerifier(Verifier):
    """Keeps the result of each comparison. One that hung or could not start is left for the first workspace."""

    def __init__(self, spec: Spec, change: Change, runner: CommandRunner) -> None:
        super().__init__(spec, change.base, change.commit, runner, None)
        self.toolchains = change.checks.toolchains
        self.answers: dict[_Question, CheckRun] = {}

    def on(
        self, tree: str, purpose: str, *, only: Selection | None = None, commands: Sequence[str] = (),
        measure: Sequence[str] = (),
    ) -> CheckRun:  # fmt: skip
        run = super().on(tree, purpose, only=only, commands=commands, measure=measure)
        if all(command.status != "error" for command in run.commands):
            self.answers[_question(tree, purpose, only, commands)] = run
        return run


def _question(tree: str, purpose: str, only: Selection | None, commands: Sequence[str]) -> _Question:
    chosen = None
    if only:
        chosen = frozenset([*only.files, *only.functions, *(test.name for test in only.tests)])
    return tree, purpose, tuple(commands), chosen
