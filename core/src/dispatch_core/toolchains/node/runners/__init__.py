"""Results and coverage from `node --test`, Jest and Vitest, through a recorder that each Node of the command loads."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.records import read_records
from dispatch_core.toolchain.reports import Addition, TestReport, TestRun
from dispatch_core.toolchain.shims import mentions, restoring, write_shims

_RECORDER = Path(__file__).with_name("recorder")
_MISSING_NAME = (
    "is not a function",
    "is not a constructor",
    "is not defined",
    "Cannot find module",
    "Cannot find package",
    "Failed to load url",
    "Failed to resolve import",
    "does not provide an export named",
    "Named export",
    "does not exist",  # a spy on a missing method
    "error TS",  # a type check before the tests
    "expected 'undefined' to be 'function'",
    "'undefined' !== 'function'",
    "'undefined'\n- 'function'",
    'Expected: "function"',
    "expected undefined to be defined",
    "toBeDefined()",
)


@hookimpl
def dispatch_prepare_tests(run: TestRun) -> Iterator[Addition]:
    # Node's permission model would refuse to load the recorder, and stop.
    if any(mentions(run, flag, ["package.json"]) for flag in ("--permission", "--experimental-permission")):
        return
    folder = run.folder / "node"
    shutil.copytree(_RECORDER, folder)
    options = Addition("NODE_OPTIONS", f"--require {json.dumps(str(folder / 'preload.cjs'), ensure_ascii=False)}", " ")
    yield options
    if mentions(run, "NODE_OPTIONS", ["package.json"]):
        yield from write_shims(run, "node", ["node"], restoring(options))


@hookimpl
def dispatch_read_tests(run: TestRun) -> Iterator[TestReport]:
    for runner in ("node", "jest", "vitest"):
        yield from read_records(run, runner, _lacks_name)


def _lacks_name(message: str) -> bool:
    return any(sign in message for sign in _MISSING_NAME)
