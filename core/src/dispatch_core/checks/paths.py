"""What a path's name says about it: whether it is a test, or a part of the harness."""

from collections.abc import Iterable

from dispatch_core.toolchain.checks import CheckFiles
from dispatch_core.toolchain.files import Patterns
from dispatch_core.toolchain.registry import Toolchains


class CheckPaths:
    """The patterns of all these toolchains. `programs` are the words of the verify commands."""

    def __init__(self, toolchains: Toolchains, programs: Iterable[str] = ()) -> None:
        declared: list[CheckFiles] = toolchains.call("checks", "dispatch_check_files")
        harness = [glob for files in declared for glob in files.harness]
        harness += [glob for program in programs for files in declared for glob in files.harness_of.get(program, ())]
        self._tests = Patterns(glob for files in declared for glob in files.tests)
        self._not_tests = Patterns(glob for files in declared for glob in files.not_tests)
        self._harness = Patterns(harness)
        self._harness_unless_empty = Patterns(glob for files in declared for glob in files.harness_unless_empty)
        self.silencers = [expression for files in declared for expression in files.silencers]

    def is_test(self, path: str) -> bool:
        """Say whether it is a test, or a helper or data file of the tests."""
        return self._tests.match(path) and not self._not_tests.match(path)

    def is_harness(self, path: str) -> bool:
        """Say whether it sets up the checks, so that even a new file of its name can switch them off."""
        return self._harness.match(path)

    def is_harness_unless_empty(self, path: str) -> bool:
        return self._harness_unless_empty.match(path)
