"""Which lines of the measured files ran, from Go's cover profiles."""

from functools import cache
from pathlib import Path

from dispatch_core.toolchain.records import Settings
from dispatch_core.toolchain.reports import Coverage
from dispatch_core.toolchains.go.runners.packages import Package
from dispatch_core.toolchains.go.runners.sources import statements_in

_statements_in = cache(statements_in)


def measured_files(package: Package, settings: Settings) -> list[str]:
    files = (path for path in settings.measure if path.endswith(".go") and not path.endswith("_test.go"))
    return [path for path in files if Path(settings.root, path).parent == package.directory]


def read_profile(profile: Path, packages: list[Package], settings: Settings, is_whole: bool) -> dict[str, Coverage]:
    """Return the coverage of the packages' measured files. Unless `is_whole`, other code may have run unseen."""
    paths = {
        f"{package.import_path}/{Path(path).name}": path
        for package in packages
        for path in measured_files(package, settings)
    }
    coverage = {path: Coverage(set(), set()) for path in paths.values()}
    for line in profile.read_text(errors="replace").splitlines():
        name, _, block = line.rpartition(":")  # as in "example.com/calc/calc.go:3.24,4.11 1 0"
        if name not in paths:
            continue
        span, _statements, count = block.split()
        start, end = (tuple(map(int, place.split("."))) for place in span.split(","))
        statements = _statements_in(Path(settings.root, paths[name]))
        lines = {statement[0] for statement in statements if start <= statement < end}
        of_file = coverage[paths[name]]
        if int(count):
            of_file.executed |= lines
        elif is_whole:
            of_file.missed |= lines
        else:
            of_file.unknown |= lines
    return coverage
