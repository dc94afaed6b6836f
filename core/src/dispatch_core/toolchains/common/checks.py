"""The names that tests have in most languages, and the task runners that any project may use."""

from collections.abc import Callable, Iterator

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.checks import CheckFiles
from dispatch_core.toolchains.common import make

_TESTS = (
    "test", "tests", "Tests", "spec", "testdata", "e2e", "__snapshots__", "*.Tests",
    "test_*", "*_test.*", "*.test.*", "*_spec.*", "*.spec.*", "*Test.*", "*Tests.*", "*.snap", "*.bats", "*.feature",
    "test.*", "tests.*", "*_tests.*", "*-tests.*", "runtests.*",
    ".ci", "ci.sh", "*test*.sh", "*check*.sh", "*verify*.sh", "*lint*.sh",
    "scripts/test*", "scripts/check*", "scripts/verify*", "scripts/lint*",
)  # fmt: skip
_SILENCERS = (
    r"(^|[^.[:alnum:]_])f(it|describe|context)[ (]",
    r":focus|focus: true",
    # Patching the code as the test file loads, which outlasts its own tests.
    r"^[[:alpha:]_][[:alnum:]_]*\.[[:alnum:]_.]+ *= ",
)


@hookimpl
def dispatch_check_files() -> CheckFiles:
    return CheckFiles(
        tests=_TESTS,
        not_tests=(".github/workflows",),  # often test.yml, which no verify command runs
        harness=(".pre-commit-config.yaml", ".rspec", ".rubocop.yml", "phpunit.xml*"),
        harness_of={
            "make": ("*Makefile", "*makefile", "*.mk"),
            "just": ("*Justfile", "*justfile"),
            "task": ("Taskfile.y*ml",),
            "rake": ("Rakefile",),
            "mise": ("*mise.toml", "*mise-tasks", ".mise"),
        },
        silencers=_SILENCERS,
    )


@hookimpl
def dispatch_commands_behind(words: list[str], read: Callable[[str], str]) -> Iterator[str]:
    if "make" in words:
        yield from make.commands(words[words.index("make") + 1 :], read)
