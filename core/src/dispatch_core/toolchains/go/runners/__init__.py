"""Results and coverage from `go test`, through a shim that has Go start each test binary under a wrapper."""

from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.records import MESSAGE_LIMIT, read_lines, read_records
from dispatch_core.toolchain.reports import Addition, TestReport, TestRun
from dispatch_core.toolchain.shims import handing_over, write_shims


@hookimpl
def dispatch_prepare_tests(run: TestRun) -> list[Addition]:
    return write_shims(run, "go", ["go"], handing_over(run, f"{__name__}.shim", '[ "$1" = test ]'))


@hookimpl
def dispatch_read_tests(run: TestRun, output: Path) -> list[TestReport]:
    reports = read_records(run, "go", lacks_name=lambda _message: False)  # in Go, only a build can lack one
    unbuilt = {test.name: test for report in reports for test in report.tests if test.lacks_name and not test.message}
    if unbuilt:
        # The compiler's errors follow a line such as "# example.com/calc_test [example.com/calc.test]".
        test = None
        for line in read_lines(output):
            if line.startswith("# "):
                test = unbuilt.get(line[2:].partition(" ")[0].removesuffix("_test"))
            elif test and ".go:" in line and line[0] != " " and len(test.message) < MESSAGE_LIMIT:
                test.message += f"{line}\n"
    for test in unbuilt.values():
        test.message = test.message or "The package, or one that it imports, did not build."
    return reports
