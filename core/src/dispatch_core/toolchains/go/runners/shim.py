"""Stands in for `go test` inside the sandbox: runs it with the wrapper, and records what the wrapper saved."""

import json
import re
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import msgspec

from dispatch_core.toolchain.records import RUNNING_FILE, Measurement, read_json_lines, read_settings, write_records
from dispatch_core.toolchain.reports import TestResult, TestStatus
from dispatch_core.toolchain.shims import exit_code, run_unrecorded
from dispatch_core.toolchains.go.runners import wrapper
from dispatch_core.toolchains.go.runners.arguments import parse
from dispatch_core.toolchains.go.runners.coverage import measured_files, read_profile
from dispatch_core.toolchains.go.runners.packages import Package, packages_with_tests

_UNRECORDED_FLAGS = {"C", "c", "n", "h", "help", "list", "exec", "fuzz", "bench"}
_ERROR_IN_TEST_FILE = re.compile(r"^(\S.*?_test\.go):\d+:\d+: .*", re.MULTILINE)
_BUILD_ATTEMPTS = 5


class _Outcome(msgspec.Struct):
    """What the wrapper saved of one run of a test binary."""

    directory: str
    tests: dict[str, tuple[TestStatus, str]]
    had_children: bool
    failure: str | None  # the end of its output, if it failed


def main(folder: str, words: list[str]) -> int:
    try:
        command = _Command(Path(folder), words[1:])
    except Exception:  # Go itself will say what is wrong, if anything is
        run_unrecorded("go", words)
    if command.is_unrecorded:
        run_unrecorded("go", words)
    return command.run_all() if command.settings.only is None else command.run_chosen()


class _Command:
    def __init__(self, folder: Path, words: list[str]) -> None:
        self._folder = folder
        self._words = words
        self.settings = read_settings(folder)
        self._env = self.settings.clean_environment()
        answer = subprocess.run(["go", "env", "-json", "GOVERSION", "GOFLAGS", "GOARCH"], capture_output=True)
        go = json.loads(answer.stdout)
        self._arguments = parse(words, go["GOFLAGS"])
        self.is_unrecorded = bool(_UNRECORDED_FLAGS & self._arguments.flags.keys()) or go["GOARCH"] == "wasm"
        self._packages = packages_with_tests(self._arguments, self._env)
        self._scratch = Path(tempfile.mkdtemp(dir=folder / "go"))

        has_own_coverage = any(flag.startswith("cover") for flag in self._arguments.flags)
        measured = [package for package in self._packages if measured_files(package, self.settings)]
        self._measured = [] if has_own_coverage else measured
        # Before Go 1.22, `-coverpkg` can link a package into tests that do not import it.
        self._measures_across = [int(number) for number in re.findall(r"\d+", go["GOVERSION"])[:2]] >= [1, 22]

    def run_all(self) -> int:
        code = subprocess.run([*self._go_test({}), *self._words], env=self._env, close_fds=False).returncode
        with suppress(OSError):  # the tests may have removed files, and that must not change the exit code
            started = self._record_outcomes()
            stopped_early = "failfast" in self._arguments.flags and started
            if code and not stopped_early:
                self._record_unbuilt([package for package in self._packages if package.directory not in started])
        return exit_code(code)

    def run_chosen(self) -> int:
        """Run the chosen tests. A test file that does not compile is left out, and its package is tried again."""
        chosen = {str(package.directory): package.chosen_tests(self.settings) for package in self._packages}
        waiting = [package for package in self._packages if chosen[str(package.directory)]]
        self._measured = [package for package in self._measured if self._measures_across or package in waiting]
        left_out: set[Path] = set()
        write_records(self._folder, "go", [])
        for _ in range(_BUILD_ATTEMPTS):
            if not waiting:
                break
            errors = self._try(waiting, chosen, left_out)
            started = self._record_outcomes()
            waiting = [package for package in waiting if package.directory not in started]
            test_files = {file for package in waiting for file in package.test_files}
            broken = {file: message for file, message in errors.items() if file in test_files - left_out}
            for file, message in broken.items():
                name = self.settings.relative(file) or str(file)
                write_records(self._folder, "go", [_unbuilt(name, name, message)])
            left_out |= broken.keys()
            waiting = [package for package in waiting if not left_out.issuperset(package.test_files)]
            if not broken:
                break
        self._record_unbuilt(waiting)
        return 0  # so that the command goes on to its other runners

    def _try(self, packages: list[Package], chosen: dict[str, list[str]], left_out: set[Path]) -> dict[Path, str]:
        """Run these packages without some files, and return the compiler's errors in each test file."""
        overlay = self._scratch / "overlay.json"
        overlay.write_text(json.dumps({"Replace": dict.fromkeys(map(str, left_out), "")}))
        names = [package.dir for package in packages]
        if any(word.endswith(".go") for word in self._arguments.packages):
            names = self._arguments.packages
        words = [*self._arguments.before, *names, *self._arguments.after]
        words = [word for word in words if word.lstrip("-") not in ("failfast", "json")]
        command = [*self._go_test(chosen), "-vet=off", f"-overlay={overlay}", *words]
        text = subprocess.run(command, env=self._env, stderr=subprocess.PIPE).stderr.decode(errors="replace")
        sys.stderr.write(text)
        errors: dict[Path, str] = {}
        for error in _ERROR_IN_TEST_FILE.finditer(text):
            file = Path(error[1]).resolve()
            errors[file] = f"{errors.get(file, '')}{error[0]}\n"
        return errors

    def _go_test(self, chosen: dict[str, list[str]]) -> list[str]:
        """Return the start of the command, and tell the wrapper what to do. `-count` turns off Go's cached results."""
        plan = {"chosen": chosen, "measures": bool(self._measured), "running": str(self._folder / RUNNING_FILE)}
        (self._scratch / "plan.json").write_text(json.dumps(plan))
        start = (sys.executable, "-I", "-S", wrapper.__file__, self._scratch)
        command = ["go", "test", "-count=1", "-exec=" + " ".join(f'"{word}"' for word in start)]
        if self._measured and self._measures_across:
            command.append("-coverpkg=" + ",".join(package.import_path for package in self._measured))
        elif self._measured:
            command.append("-cover")
        return command

    def _record_outcomes(self) -> set[Path]:
        """Record what the wrapper has saved, and return the folders of the packages whose tests started."""
        by_directory = {package.directory: package for package in self._packages}
        started = set()
        write_records(self._folder, "go", [])
        for saved in sorted(self._scratch.glob("*.outcome")):
            for outcome in read_json_lines(saved, _Outcome):
                if package := by_directory.get(Path(outcome.directory)):
                    started.add(package.directory)
                    measurement = self._measurement(package, outcome, saved.with_suffix(".profile"))
                    write_records(self._folder, "go", [*self._results(package, outcome), measurement])
            saved.unlink()
        return started

    def _results(self, package: Package, outcome: _Outcome) -> list[TestResult]:
        results = []
        package_name = package.name(self.settings)
        for name, (status, message) in outcome.tests.items():
            # A name that the package does not define was printed by a `go test` that a test started.
            if place := package.tests.get(name.partition("/")[0]):
                name = f"{package_name}.{name}".replace(f"{self.settings.root.replace(' ', '_')}/", "")
                file = self.settings.relative(place[0])
                results.append(TestResult(name=name, status=status, file=file, line=place[1], message=message))
        if outcome.failure is not None and all(result.status != "failed" for result in results):
            folder = self.settings.relative(package.directory)
            group = TestResult(name=package_name, status="failed", file=folder, message=outcome.failure, is_group=True)
            results.append(group)
        return results

    def _measurement(self, package: Package, outcome: _Outcome, profile: Path) -> Measurement:
        seen = [each for each in self._measured if self._measures_across or each is package]
        try:
            return Measurement(read_profile(profile, seen, self.settings, is_whole=not outcome.had_children))
        except (OSError, ValueError):
            return Measurement(None)

    def _record_unbuilt(self, packages: list[Package]) -> None:
        groups = [_unbuilt(each.name(self.settings), self.settings.relative(each.directory), "") for each in packages]
        write_records(self._folder, "go", [*groups, Measurement(None)] if groups else [])


def _unbuilt(name: str, file: str | None, message: str) -> TestResult:
    return TestResult(name=name, status="failed", file=file, message=message, is_group=True, lacks_name=True)
