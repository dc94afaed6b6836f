"""The tests' own code can write anything into the run's folder and the output."""

import json
import os
import tempfile
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.evidence import recording
from dispatch_core.toolchain import reports
from dispatch_core.toolchain.records import MESSAGE_LIMIT
from dispatch_core.toolchain.registry import installed
from dispatch_core.toolchains.go.runners import arguments
from dispatch_core.toolchains.go.runners.wrapper import read_output
from dispatch_core.toolchains.rust.runners.output import Output

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["a", "failed", "passed", "\ud800", "\0", "x" * 5000]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["a.py", "executed", "missed"]), inner),
    max_leaves=6,
)
RECORDS = st.fixed_dictionaries(
    {"name": st.sampled_from(["a", "b"]), "status": st.sampled_from(["passed", "failed", "other"])},
    optional=dict.fromkeys(["message", "file", "line", "coverage", "lacks_name"], VALUES),
)
LINES = st.lists(st.binary() | RECORDS.map(lambda record: json.dumps(record).encode()) | st.just(b"[" * 100_000))
XML = [
    '<?xml version="1.0" encoding="none"?>',
    '<!DOCTYPE a [<!ENTITY a "b">]>',
    "<testsuite>",
    "</testsuite>",
    "<testcase/>",
    '<testcase name="a" classname="." file="../.."><failure/><skipped/></testcase>',
    "\0",
]


def made_of(pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3))


@given(LINES, made_of(XML), st.sampled_from(["pytest", "jest", "go", "cargo"]))
def test_any_records_and_any_xml_give_sound_reports(lines, xml, runner):
    with tempfile.TemporaryDirectory() as scratch:
        root, folder = Path(scratch, "root"), Path(scratch, "run")
        root.mkdir()
        (folder / "records").mkdir(parents=True)
        run = reports.TestRun(command="", root=root, directory=root, env={}, folder=folder, measure=["a.py"])
        for path in (folder / "records" / f"{runner}.1", folder / "existing-xml", folder / "output"):
            path.write_bytes(b"\n".join(lines))
        os.mkfifo(folder / "records" / f"{runner}.2")
        (folder / "records" / f"{runner}.3").symlink_to("/dev/zero")
        (root / "a.xml").write_text("".join(xml))
        (root / "b.xml").write_text(f"<testsuite>{''.join(xml)}</testsuite>")
        found = recording.read(installed(), run, folder / "output")
    tests = [test for report in found for test in report.tests]
    assert runner in [report.runner for report in found]
    assert len({test.name for test in tests}) == len(tests)
    assert all(len(test.message) <= MESSAGE_LIMIT for test in tests)


@given(made_of(["=== RUN   T", "=== PAUSE T", "--- FAIL: T (0.00s)", "    a.go:1: x", "panic: y", "        z"]))
def test_gos_quiet_output_has_no_line_of_a_verbose_run(lines):
    tests, quiet = read_output([f"{line}\n".encode() for line in lines])
    assert b"=== " not in quiet
    assert set(tests) <= {"T"}


@given(made_of(["./...", "-run", "-v", "-tags=a", "-args", "--"]))
def test_splitting_gos_arguments_loses_none(words):
    split = arguments.parse(words, "")
    assert split.before + split.packages + split.after == words


CARGO = ["     Running a (b)", "running 1 test", "test a ... ", "ok", "failures:", "---- a stdout ----"]


@given(made_of([*CARGO, "test result: ok. 1 passed; 0 failed; 0 ignored"]))
def test_cargos_output_names_only_tests_that_began(lines):
    output = Output()
    for line in ['{"reason":"build-finished"}', *lines]:
        output.read(line.encode())
    assert {name for suite in output.suites for name in suite.statuses} <= {"a"}
