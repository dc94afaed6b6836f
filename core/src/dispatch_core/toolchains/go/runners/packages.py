"""The packages that a `go test` command names."""

import re
import subprocess
from functools import cached_property
from pathlib import Path

import msgspec

from dispatch_core.toolchain.records import Settings
from dispatch_core.toolchains.go.runners.arguments import Arguments
from dispatch_core.toolchains.go.runners.sources import tests_in


class Package(msgspec.Struct, rename="pascal", dict=True):
    """The fields of `go list -json` that are needed."""

    import_path: str = ""
    dir: str = ""
    test_go_files: list[str] = []
    x_test_go_files: list[str] = []

    @cached_property
    def directory(self) -> Path:
        return Path(self.dir).resolve()

    @cached_property
    def test_files(self) -> list[Path]:
        return [self.directory / name for name in (*self.test_go_files, *self.x_test_go_files)]

    @cached_property
    def tests(self) -> dict[str, tuple[Path, int]]:
        """The file and the line of each test function."""
        return {name: (file, line) for file in self.test_files for name, line in tests_in(file).items()}

    def name(self, settings: Settings) -> str:
        """Return its import path, or its folder if it belongs to no module."""
        if self.import_path.startswith(("_", "command-line-arguments")):
            return settings.relative(self.directory) or self.import_path
        return self.import_path

    def chosen_tests(self, settings: Settings) -> list[str]:
        """Return the test functions that are chosen. A subtest is run with the rest of its function."""
        assert settings.only is not None
        whole = {*settings.only.files, *(test.file for test in settings.only.tests if test.is_group)}
        prefix = f"{self.name(settings)}."
        named = {test.name.removeprefix(prefix).partition("/")[0] for test in settings.only.tests}
        named_files = {test.file for test in settings.only.tests}
        is_whole = settings.relative(self.directory) in whole
        functions = settings.only.functions
        chosen: list[str] = []
        for path in self.test_files:
            if is_whole or (file := settings.relative(path)) in whole:
                chosen += [name for name in tests_in(path) if not functions or name in functions]
            elif file in named_files:
                chosen += [name for name in tests_in(path) if name in named]
        return [name for name in chosen if name != "TestMain"]


def packages_with_tests(arguments: Arguments, env: dict[str, str]) -> list[Package]:
    flags = [f"-{name}={value}" for name, value in arguments.flags.items() if name in ("tags", "mod", "modfile")]
    flags += ["-race"] if "race" in arguments.flags else []  # it is a build tag too
    command = ["go", "list", "-e", "-find", "-json", *flags, *arguments.packages]
    listing = subprocess.run(command, env=env, capture_output=True, stdin=subprocess.DEVNULL).stdout
    # Each object ends with a brace at the start of a line.
    packages = msgspec.json.decode(b"[" + re.sub(rb"\n}\n(?={)", b"},", listing) + b"]", type=list[Package])
    return [package for package in packages if package.test_files]
