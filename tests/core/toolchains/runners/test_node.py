"""Node's own runner, Jest and Vitest."""

import json
import re

import pytest

from harness.machine import need

CALC = """
    function add(a, b) {
      // a comment
      if (a < 0) {
        throw new Error("negative");
      }
      return a + b;
    }

    function never() {
      return 0;
    }
"""
EVERY_OUTCOME = """
    describe("calc", () => {
      test("passes", () => assert.equal(calc.add(1, 2), 3));
      test("fails", () => assert.equal(calc.add(1, 2), 4));
      test("twice", () => {});
      test("twice", () => calc.mul(1, 2));
      test.skip("skips", () => {});
    });
    test("sees nothing", () => assert.equal(JSON.stringify(process.env).match(/run \\d|DISPATCH/), null));
"""
STATUSES = {
    "calc.test.js > calc > passes": "passed",
    "calc.test.js > calc > fails": "failed",
    "calc.test.js > calc > twice": "passed",
    "calc.test.js > calc > twice #2": "failed",
    "calc.test.js > calc > skips": "skipped",
    "calc.test.js > sees nothing": "passed",
}
COMMANDS = {"node": "node --test", "jest": "jest", "vitest": "vitest run"}


@pytest.fixture(params=COMMANDS)
def runner(request, project):
    """Writes a project for each runner, and gives it a way to write files of tests."""
    need(request.param, project.env["PATH"])
    project.link_vendor_packages()
    if request.param == "jest":
        project.env["TMPDIR"] = project.env["HOME"]
        header = "const assert = require('assert'), calc = require('./calc.js');"
        exports, kind = "module.exports = { add, never };", "commonjs"
    else:
        module = "node:test" if request.param == "node" else "vitest"
        header = f"import {{ describe, test }} from '{module}'; import assert from 'assert';"
        header += "import * as calc from './calc.js';"
        exports, kind = "export { add, never };", "module"
    manifest = {"type": kind, "scripts": {"test": COMMANDS[request.param]}}
    project.write({"package.json": json.dumps(manifest), "calc.js": f"{CALC}    {exports}"})
    project.write_tests = lambda files: project.write({name: header + text for name, text in files.items()})
    return request.param


def steady(output):
    """The lines of the output, without their times."""
    lines = [line for line in output.splitlines() if not re.search("Time:|Start at|Duration|duration_ms", line)]
    return [re.sub(r" \(?\d[\d.]* ?m?s\)?", "", line) for line in lines]


def test_every_outcome_is_reported_with_coverage_behind_npm(project, runner):
    project.write_tests({"calc.test.js": EVERY_OUTCOME, "broken.test.js": "missing();"})
    ran = project.record("npm test", measure=["calc.js", "unloaded.js"])
    assert ran.runners == [runner]
    assert ran.statuses == STATUSES | {"broken.test.js": "failed"}
    assert ran.groups == {"broken.test.js"}
    assert ran.lacking == {"broken.test.js", "calc.test.js > calc > twice #2"}
    assert ran.tests["calc.test.js > calc > fails"].file == "calc.test.js"
    assert list(ran.coverage) == ["calc.js"]
    assert ran.coverage["calc.js"].missed == {4, 10}
    assert {3, 6} <= ran.coverage["calc.js"].executed <= {1, 3, 6, 9, 12}


def test_the_output_and_the_exit_code_stay_as_they_are(project, runner):
    project.write_tests({"calc.test.js": EVERY_OUTCOME})
    plain, ran = project.by_hand(COMMANDS[runner]), project.record(COMMANDS[runner], measure=["calc.js"])
    assert (ran.exit_code, ran.statuses) == (plain.exit_code, STATUSES)
    assert steady(ran.output) == steady(plain.output)


def test_the_coverage_of_several_files_is_added_up(project, runner):
    project.write_tests({"a.test.js": "test('a', () => { calc.add(1, 2); });"})
    project.write_tests({"b.test.js": "test('b', () => assert.throws(() => calc.add(-1, 2)));"})
    project.write_tests({"c.test.js": "test('c', () => {});"})
    for options in {"jest": ["--runInBand", "--maxWorkers=2 --no-cache"]}.get(runner, [""]):
        coverage = project.record(f"{COMMANDS[runner]} {options}", measure=["calc.js"]).coverage["calc.js"]
        assert (coverage.missed, coverage.unknown) == ({10}, set())


def test_a_selection_loads_only_its_files_even_where_the_script_sets_node_options(project, runner):
    project.write_tests({"new.test.js": "test('new', () => {});", "broken.test.js": "syntax error"})
    project.write_tests({"other.test.js": "test('other', () => {});"})
    manifest = json.loads((project.root / "package.json").read_text())
    manifest["scripts"]["test"] = f"NODE_OPTIONS=--no-warnings {COMMANDS[runner]}"
    project.write({"package.json": json.dumps(manifest)})
    ran = project.record("npm test", files=["new.test.js", "broken.test.js"])
    assert ran.statuses == {"new.test.js > new": "passed", "broken.test.js": "failed"}
    assert ran.exit_code == 0


def test_a_run_of_no_test_gives_an_empty_report(project, runner):
    assert [(report.runner, report.tests) for report in project.record(COMMANDS[runner]).reports] == [(runner, [])]


def test_nodes_runner_tells_of_missing_exports_skips_scripts_and_deaths(project):
    project.write(
        {
            "calc.mjs": "export const one = 1;",
            "test/export.mjs": "import { mul } from '../calc.mjs';",
            "test/script.mjs": "import assert from 'assert'; assert.ok(1);",
            "test/killed.mjs": "process.kill(process.pid, 'SIGKILL');",
            "test/skip.cjs": "require('node:test')('db', { skip: 'needs DATABASE_URL' }, () => {});",
        }
    )
    ran = project.record("node --test --test-reporter=junit --test-reporter-destination=report.xml")
    assert ran.statuses == {
        "test/export.mjs": "failed",
        "test/script.mjs": "passed",
        "test/killed.mjs": "failed",
        "test/skip.cjs > db": "skipped",
    }
    assert ran.lacking == {"test/export.mjs"}
    assert ran.tests["test/skip.cjs > db"].message == "needs DATABASE_URL"


def test_a_runner_that_a_test_starts_is_not_counted_and_makes_lines_unknown(project):
    outer = """
        require("./calc.js");
        require("node:test")("outer", () => {
          require("child_process").spawnSync(process.execPath, ["inner.js"]);
        });
    """
    inner = "require('node:test')('inner', () => { throw new Error(); });"
    project.write({"calc.js": f"{CALC}    module.exports = {{ add }};", "outer.js": outer, "inner.js": inner})
    ran = project.record("node --test outer.js", measure=["calc.js"])
    assert ran.statuses == {"outer.js > outer": "passed"}
    assert (ran.coverage["calc.js"].missed, ran.coverage["calc.js"].unknown) == (set(), {3, 4, 6, 10})
    assert project.record("node outer.js").statuses == ran.statuses


def test_a_script_that_is_no_runner_gives_no_report(project):
    assert project.record("node -e 'console.log(1)'").reports == []


def test_vitest_is_recorded_however_soon_it_starts_its_reporters(project):
    need("node", project.env["PATH"])
    project.write(
        {
            "vitest/package.json": '{"type": "module"}',
            "vitest/dist/reporter.js": "export class Reporter { onInit() {} }",
            "vitest/dist/node.js": """
                import { Reporter } from "./reporter.js";
                await new Promise((resolve) => setTimeout(resolve, 300));
                export const ReportersMap = { default: Reporter };
            """,
            "vitest/vitest.mjs": """
                import { Reporter } from "./dist/reporter.js";
                new Reporter().onInit({ config: {}, state: { getFiles: () => [], getUnhandledErrors: () => [] } });
            """,
        }
    )
    assert project.record("node vitest/vitest.mjs").runners == ["vitest"]
