"""Results from `cargo test`, through a shim that reads its output. Stable Rust has no other report of each test."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.records import read_records
from dispatch_core.toolchain.reports import Addition, TestReport, TestRun
from dispatch_core.toolchain.shims import handing_over, write_shims

_MAY_BE_TEST = 'case " $* " in *" test "* | *" t "*) true ;; *) false ;; esac'


@hookimpl
def dispatch_prepare_tests(run: TestRun) -> list[Addition]:
    return write_shims(run, "rust", ["cargo"], handing_over(run, f"{__name__}.shim", _MAY_BE_TEST))


@hookimpl
def dispatch_read_tests(run: TestRun) -> list[TestReport]:
    # A doctest is compiled when it runs.
    return read_records(run, "cargo", lacks_name=lambda message: "Couldn't compile the test" in message)
