"""Results and coverage from pytest and unittest, through a recorder that each Python of the command loads."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.records import read_records
from dispatch_core.toolchain.reports import Addition, TestReport, TestRun
from dispatch_core.toolchain.shims import mentions, restoring, write_shims

_RECORDER = Path(__file__).with_name("recorder")
_PROGRAMS = ("pytest", "python", "python3", "coverage", "uv", "poetry", "pdm", "pipenv")
_MISSING_NAME = (
    "ImportError",
    "ModuleNotFoundError",
    "NameError",
    "has no attribute",
    "does not have the attribute",  # mock.patch
    "hasattr(",
    "unexpected keyword argument",
    "positional argument",
    "required keyword-only argument",
    "takes no arguments",
)


@hookimpl
def dispatch_prepare_tests(run: TestRun) -> Iterator[Addition]:
    folder = run.folder / "python"
    shutil.copytree(_RECORDER, folder / "_dispatch_recorder", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copyfile(_RECORDER / "startup.py", folder / "sitecustomize.py")
    python_path = Addition("PYTHONPATH", str(folder))
    yield python_path
    if mentions(run, "PYTHONPATH"):
        yield from write_shims(run, "python", _PROGRAMS, restoring(python_path))


@hookimpl
def dispatch_read_tests(run: TestRun) -> list[TestReport]:
    return read_records(run, "pytest", _lacks_name) + read_records(run, "unittest", _lacks_name)


def _lacks_name(message: str) -> bool:
    message = message.replace("'NoneType' object has no attribute", "")  # a wrong value, not a missing name
    return any(sign in message for sign in _MISSING_NAME)
