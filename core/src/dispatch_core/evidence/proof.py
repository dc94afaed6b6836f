"""Finding the checks that pass with a change, and fail without it."""

from msgspec import Struct

from dispatch_core.evidence import recording
from dispatch_core.evidence.runs import CheckRun, Checks, CommandResult
from dispatch_core.evidence.trees import Change
from dispatch_core.toolchain.reports import Selection, TestReport, TestResult

_MOST_REPEATED = 50  # luck cannot account for more tests than this, and repeating a whole suite would double the wait


class Proof(Struct):
    tests: list[TestResult] = []
    commands: list[str] = []  # where no single test could be named
    flaky: list[str] = []  # would-be proofs that flipped when they ran again
    shows_other_behaviour: bool = False  # a test fails on the base's code for more than the want of a name

    @property
    def names(self) -> list[str]:
        return [test.name for test in self.tests] + self.commands


class ProofSearch:
    """`result` is verify on the change, and `base` on the base. `own` is a run of the change's own tests alone."""

    def __init__(self, change: Change, checks: Checks, result: CheckRun, base: CheckRun, own: CheckRun | None) -> None:
        self._change = change
        self._checks = checks
        self._result = result
        self._base = base
        self._own = own
        self._whole_run = base if change.base_code == change.base else None
        self._commands = result.test_commands  # those that chosen tests need

    def find(self) -> Proof:
        if self._change.base_code == self._change.commit:
            return Proof()  # it changes only the checks
        proof = Proof() if self._change.is_cosmetic else self._by_tests()
        if not proof.tests:
            self._add_commands(proof)
        return proof

    def run(self, tree: str, purpose: str, tests: list[TestResult]) -> CheckRun:
        """Run only these tests on a tree."""
        return self._checks.on(tree, purpose, only=Selection(tests=tests), commands=self._commands)

    def _by_tests(self) -> Proof:
        passing = [test for test in self._result.passed if self._could_prove(test)]
        likely = [test for test in passing if self._is_new(test) or self.failure(test, self._base)]
        proof = Proof()
        if likely:
            self._include_build_commands(likely)
            without = self._whole_run or self.run(self._change.base_code, "base-code", likely)
            proof = self._confirmed(likely, without)
        if not proof.tests and passing and not self._whole_run and self._may_change_other_tests():
            tried = {test.name for test in likely}
            rest = [test for test in passing if test.name not in tried]
            others = self._confirmed(rest, self._whole_run_on_base_code())
            others.flaky += proof.flaky
            proof = others
        return proof

    def _include_build_commands(self, tests: list[TestResult]) -> None:
        """Run the earlier commands too from now on, if the tests cannot pass without them. A linter is left out."""
        commands = [command.command for command in self._result.commands]
        up_to_last = commands[: commands.index(self._commands[-1]) + 1]
        if len(up_to_last) > len(self._commands):
            self._own = self.run(self._change.commit, "proof-again", tests)
            if not self._pass_alone(tests):
                self._commands, self._own = up_to_last, None

    def _pass_alone(self, tests: list[TestResult]) -> bool:
        return self._own is not None and all(self._own.status_of(test) == "passed" for test in tests)

    def _confirmed(self, tests: list[TestResult], without: CheckRun) -> Proof:
        """Those of the tests that fail in `without` for want of behaviour, and not by luck."""
        change = self._change
        failures = [(test, failure) for test in tests if (failure := self.failure(test, without))]
        by_name = [test for test, failure in failures if self._may_need_only_a_name(test, failure)]
        names = {test.name for test in by_name}
        proof = Proof([test for test, _ in failures if test.name not in names])
        if proof.tests and without.times == 1:
            again = self.run(change.base_code, "base-code-again", proof.tests[:_MOST_REPEATED])
            self._drop_flaky(proof, {test.name for test in proof.tests if again.status_of(test) == "passed"})
            # A test that another file kept from loading did not run at first, so it has not flipped.
            not_run = {test.name for test, failure in failures if failure.is_group}
            proof.flaky = [name for name in proof.flaky if name not in not_run]
        proof.shows_other_behaviour = bool(proof.tests)
        if by_name and change.names_only != change.commit:
            emptied = self.run(change.names_only, "names-only", by_name)  # the second run in which they must fail
            proof.tests += [test for test in by_name if emptied.status_of(test) != "passed"]
        if not proof.tests and not change.has_new_functions:
            proof.tests = [test for test in by_name if self._asserts_new_constant(test)]
        if proof.tests and not self._pass_alone(proof.tests):
            again = self.run(change.commit, "proof-again", proof.tests[:_MOST_REPEATED])
            self._drop_flaky(proof, {test.name for test in proof.tests if self.failure(test, again)})
        return proof

    def _asserts_new_constant(self, test: TestResult) -> bool:
        function = self._change.function_of(test)
        return function is not None and function.asserts_new_constant

    @staticmethod
    def _drop_flaky(proof: Proof, flipped: set[str]) -> None:
        is_none_steady = all(test.name in flipped for test in proof.tests[:_MOST_REPEATED])
        proof.tests = [test for test in proof.tests if not (is_none_steady or test.name in flipped)]
        proof.flaky += sorted(flipped)

    def _could_prove(self, test: TestResult) -> bool:
        """False for a test of the worker's that is vacuous, or that patches what it tests."""
        function = self._change.function_of(test) if self._change.wrote(test) else None
        return not (function and (function.is_vacuous or function.patches_change))

    def _is_new(self, test: TestResult) -> bool:
        return self._change.wrote(test) or (self._base.is_green and test.name not in self._base.tests)

    def _may_need_only_a_name(self, test: TestResult, failure: TestResult) -> bool:
        # Where the user's own test lacked a name and no function is new, supplying the name was the task.
        is_about_a_name = failure.lacks_name or failure.is_group
        return is_about_a_name and (self._is_new(test) or self._change.has_new_functions)

    def failure(self, test: TestResult, run: CheckRun) -> TestResult | None:
        """How a test of the change failed in another run: by itself, or with the file that it is in."""
        if own := run.tests.get(test.name):
            return own if own.status == "failed" else None
        for command in run.red_commands:
            if group := recording.outcome_of(test, [TestReport("", command.groups)]):
                return group
            # A build step can fail before the runner starts, and so before anything says whose fault that is.
            if self._change.wrote(test) and len(command.groups) == len(command.tests):
                return TestResult(name=test.name, status="failed", is_group=True)
        return None

    def _may_change_other_tests(self) -> bool:
        """Whether the change edits more of the checks than single tests: their data, snapshots or helpers."""
        for path in self._change.changed_checks:
            if not (file := self._change.files.get(path)) or not (functions := self._change.functions_in(path)):
                return True
            in_tests = {line for test in functions for line in range(test.first_line, test.last_line + 1)}
            if file.before and (self._change.syntax.code_lines(file) or file.added_lines) - in_tests:
                return True
        return False

    def _add_commands(self, proof: Proof) -> None:
        """Compare whole commands, for those that name no tests or that fail for another reason than a test."""
        change = self._change
        red_on_base = {command.command for command in self._base.red_commands if fails_as_a_whole(command)}
        # Where a known runner ran the worker's tests, its word on them stands, whatever a type checker says of them.
        may_follow_new_tests = not self._result.runners
        green = [command for command in self._result.commands if command.status == "passed"]
        green = [command for command in green if not command.runners or _has_passing_test(command)]
        commands = [command.command for command in green if may_follow_new_tests or command.command in red_on_base]
        if not commands:
            return
        without = self._whole_run_on_base_code()
        failing = [each.command for each in without.red_commands if each.command in commands and fails_as_a_whole(each)]
        failing_tree = change.base_code
        if failing and change.has_new_functions and self._may_lack_only_names(failing, without):
            failing_tree = change.names_only
            failing = _red(self._checks.on(failing_tree, "names-only", commands=failing))
        steady = failing
        if steady and (without.times == 1 or failing_tree != change.base_code):
            steady = _red(self._checks.on(failing_tree, "base-code-again", commands=steady))
        if steady:
            flipped = _red(self._checks.on(change.commit, "proof-again", commands=steady))
            steady = [command for command in steady if command not in flipped]
        proof.commands = steady
        proof.flaky += [command for command in failing if command not in steady]

    def _may_lack_only_names(self, commands: list[str], without: CheckRun) -> bool:
        """False if these commands run tests on the change, and without it fail over something that is no new name."""
        if not set(commands) <= set(self._result.test_commands):
            return True
        names = [name for file in self._change.sources for name in self._change.syntax.new_functions(file)]
        outputs = [each.tail for each in without.red_commands if each.command in commands]
        return any(not output.strip() or name in output for output in outputs for name in names)

    def _whole_run_on_base_code(self) -> CheckRun:
        self._whole_run = self._whole_run or self._checks.on(self._change.base_code, "base-code")
        return self._whole_run


def fails_as_a_whole(command: CommandResult) -> bool:
    """Whether a red command is so for no test's failure, and not because its runner found no test."""
    return not command.has_failed_tests and (not command.runners or bool(command.tests))


def _has_passing_test(command: CommandResult) -> bool:
    return any(test.status == "passed" for test in command.tests)


def _red(run: CheckRun) -> list[str]:
    return [command.command for command in run.red_commands]
