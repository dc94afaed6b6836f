"""Stands in for `cargo test` inside the sandbox: runs it, passes its output on, and records each test."""

import re
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path

from dispatch_core.toolchain.records import Settings, note_running, read_settings, write_records
from dispatch_core.toolchain.reports import TestResult
from dispatch_core.toolchain.shims import exit_code, run_unrecorded
from dispatch_core.toolchains.rust.runners.choosing import choose
from dispatch_core.toolchains.rust.runners.output import Output, Suite

_QUIET = ("-q", "--quiet")
_UNRECORDED = ("--no-run", "--help", "-h", "--list", "--message-format", "--format")
_QUIET_MARKS = {"passed": b".", "failed": b"F", "skipped": b"i"}
_TEST_LINE = re.compile(rb"test (.+) \.\.\. ")
_DOCTEST = re.compile(r"(.+?) - (.*?) ?\(line (\d+)\)")


def main(folder: str, words: list[str]) -> int:
    position = next((index for index, word in enumerate(words) if not word.startswith(("-", "+"))), 0)
    if words[position] not in ("test", "t") or any(word.partition("=")[0] in _UNRECORDED for word in words):
        run_unrecorded("cargo", words)
    end = words.index("--") if "--" in words else len(words)
    is_quiet = any(word in _QUIET for word in words[:end])
    has_marks = any(word in _QUIET for word in words)
    # A quiet run names no test, so the shim makes the output quiet itself.
    cargo, options, harness = (
        [word for word in part if word not in _QUIET]
        for part in (["cargo", *words[:position]], words[position + 1 : end], words[end + 1 :])
    )
    try:
        settings = read_settings(Path(folder))
        env = settings.clean_environment()
        choices = None if settings.only is None else choose(settings, cargo, options, env)
    except Exception:  # Cargo itself will say what is wrong, if anything is
        run_unrecorded("cargo", words)

    def run(options: list[str], harness: list[str], place: str) -> int:
        command = [*cargo, "test", "--message-format=json-render-diagnostics", *options, "--", *harness]
        code, output = _run(command, env, is_quiet, has_marks, Path(folder))
        # Counts that differ from the harness's own mean that the output was misread, and then nothing is known.
        if output.has_built is not None and all(suite.is_understood for suite in output.suites):
            with suppress(OSError):  # a fault here must not change the exit code
                write_records(Path(folder), "cargo", _results(output, settings, place))
        return code

    if choices is None:
        return exit_code(run(options, harness, settings.relative(".") or "."))
    write_records(Path(folder), "cargo", [])
    has_filter = any(not word.startswith("-") or word == "--exact" for word in harness)
    for choice in choices:
        filters = [] if has_filter else choice.filters
        run(["--no-fail-fast", *choice.options], [*harness, *filters], choice.place)
    return 0  # so that the command goes on to its other runners


def _run(command: list[str], env: dict[str, str], is_quiet: bool, has_marks: bool, folder: Path) -> tuple[int, Output]:
    output = Output()
    process = subprocess.Popen(command, env=env, close_fds=False, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert process.stdout is not None
    for line in process.stdout:
        kind = output.read(line)
        if kind == "json" or (kind == "progress" and is_quiet):
            continue
        if kind in _QUIET_MARKS and (test := _TEST_LINE.match(line)):
            note_running(folder, test[1].decode(errors="replace"))
        if has_marks and kind in _QUIET_MARKS:
            line = _QUIET_MARKS[kind]
        stream = sys.stderr if kind in ("progress", "cargo") else sys.stdout
        stream.buffer.write(line)
        stream.buffer.flush()
    return process.wait(), output


def _results(output: Output, settings: Settings, place: str) -> list[TestResult]:
    if not output.has_built:
        message = output.build_errors
        return [TestResult(name=place, status="failed", file=place, message=message, is_group=True, lacks_name=True)]
    results = [result for suite in output.suites for result in _suite_results(suite, settings)]
    # Doctests of one item differ only by their lines, which other edits move.
    repeats: Counter[str] = Counter()
    for result in sorted(results, key=lambda result: result.line or 0):
        repeats[result.name] += 1
        if repeats[result.name] > 1:
            result.name += f" #{repeats[result.name]}"
    return results


def _suite_results(suite: Suite, settings: Settings) -> list[TestResult]:
    assert suite.target is not None
    source = Path(suite.target.src_path)
    target = settings.relative(source) or suite.target.name
    results = []
    for name, status in suite.statuses.items():
        result = TestResult(name=f"{target}::{name}", status=status, message=suite.messages.get(name, ""))
        if suite.is_doctests and (doctest := _DOCTEST.match(name)):
            # The path starts from the package or from the workspace.
            candidates = (folder / doctest[1] for folder in source.parents)
            result.file = settings.relative(next((path for path in candidates if path.is_file()), source))
            result.name = f"{result.file} - {doctest[2] or 'doctest'}"
            result.line = int(doctest[3])
        else:
            result.file = settings.relative(_file_of(source, name))
        results.append(result)
    if suite.summary is None:
        message = "The process stopped before its tests had ended."
        results.append(TestResult(name=target, status="failed", file=target, message=message, is_group=True))
    return results


def _file_of(source: Path, name: str) -> Path:
    """Return the innermost of a test's modules that has a file of its own."""
    file, folder = source, source.parent
    for module in name.split("::")[:-1]:
        folder /= module.removeprefix("r#")
        file = next((path for path in (folder.with_suffix(".rs"), folder / "mod.rs") if path.is_file()), file)
    return file
