"""What the checks showed of a change, as the record holds it. Unknown is None."""

from typing import Literal

from msgspec import Struct, field

# What kind of task it is: one that changes behaviour, or one that must not.
Expectation = Literal["change", "same"]
MOST_NAMES = 1000  # in each list of tests


class Counts(Struct):
    ran: int | None = None  # passed or failed
    failed: int | None = None
    skipped: int | None = None


class Uncovered(Struct):
    path: str
    lines: list[int]


class Finding(Struct):
    kind: str
    path: str
    line: int | None
    message: str

    @property
    def place(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Survivor(Struct):
    """A small fault that the checks did not notice."""

    path: str
    line: int
    description: str


class Mutants(Struct):
    tried: int
    caught: int
    survived: list[Survivor]


class Evidence(Struct, kw_only=True):
    runner: str | None = None  # None: no known runner ran, so whole commands were compared
    ran: int | None = None
    failed: int | None = None
    skipped: int | None = None
    base: Counts = field(default_factory=Counts)
    proof: list[str] = []  # the tests, or commands, that pass only with the change
    regressed: list[str] | None = None  # they fail with the change, and did not on the base
    old_failures: list[str] | None = None  # they fail on the base too
    fixed: list[str] | None = None  # they failed on the base, and pass now
    vanished: list[str] | None = None  # they passed on the base, and are gone or skipped now
    flaky: list[str] = []
    changed_lines: int | None = None  # that hold something to run
    uncovered: list[Uncovered] | None = None
    findings: list[Finding] = []
    withheld: list[str] = []  # the variables and ignored files without which tests may have been skipped
    passes_in_checkout: bool = False  # the base is red only in the workspace, which is dispatch's fault
    mutants: Mutants | None = None

    @property
    def has_only_old_failures(self) -> bool:
        """Whether verify is red for a reason that is not the worker's."""
        return self.passes_in_checkout or (bool(self.old_failures) and not self.regressed)
