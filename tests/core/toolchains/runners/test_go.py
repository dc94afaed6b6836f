import re

import pytest

from dispatch_core.evidence.recording import outcome_of
from harness.machine import need

CALC = """
    package calc

    func Add(a, b int) int {
        // a comment
        if a < 0 {
            return 0
        }
        return a + b
    }
"""
EVERY_OUTCOME = """
    package calc

    import ("fmt"; "os"; "strings"; "testing")

    func TestPasses(t *testing.T) { t.Log("hidden"); fmt.Print("no line end"); Add(1, 2) }
    func TestFails(t *testing.T) { t.Error("got 3,\\nwant 4") }
    func TestSkips(t *testing.T) { t.Skip("needs DATABASE_URL") }
    func TestTable(t *testing.T) {
        t.Run("good one", func(t *testing.T) { t.Parallel() })
        t.Run("bad", func(t *testing.T) { t.Fatal("wrong") })
    }
    func TestSeesNothing(t *testing.T) {
        fmt.Println("--- FAIL: TestOfAnotherRun (0.00s)")
        if strings.Contains(strings.Join(os.Environ(), ""), "run 0") { t.Fail() }
    }
    func ExampleAdd() {
        fmt.Println(Add(1, 1))
        // Output: 2
    }
"""


def go_test(package, body):
    return f'package {package}\nimport "testing"\n{body}\n'


@pytest.fixture(autouse=True)
def module(project):
    need("go")
    project.write({"go.mod": "module example.com/calc\ngo 1.19\n", "calc.go": CALC})


def test_every_outcome_is_reported_with_coverage_and_the_same_output(project):
    project.write({"calc_test.go": EVERY_OUTCOME, "untested/a.go": "package untested\nfunc F() {}\n"})
    plain, ran = project.by_hand("go test ./..."), project.record("go test ./...", measure=["calc.go"])
    assert {name.removeprefix("example.com/calc."): status for name, status in ran.statuses.items()} == {
        "TestPasses": "passed",
        "TestFails": "failed",
        "TestSkips": "skipped",
        "TestTable": "failed",
        "TestTable/good_one": "passed",
        "TestTable/bad": "failed",
        "TestSeesNothing": "passed",
        "ExampleAdd": "passed",
    }
    failure = ran.tests["example.com/calc.TestFails"]
    assert (failure.file, failure.line, failure.message.split()[-2:]) == ("calc_test.go", 6, ["want", "4"])
    assert ran.tests["example.com/calc.TestSkips"].message == "needs DATABASE_URL"
    assert (ran.coverage["calc.go"].executed, ran.coverage["calc.go"].missed) == ({5, 8}, {6})
    assert ran.exit_code == plain.exit_code == 1
    assert sorted(re.sub(r"[\d.]+s", "", ran.output).split("\n")) == sorted(
        re.sub(r"[\d.]+s", "", plain.output).split("\n")
    )


@pytest.mark.parametrize("command", ["go test ./...", "go test -json -run Pass .", "go test -v -cover"])
def test_no_result_comes_from_the_cache(project, command):
    project.write({"calc_test.go": go_test("calc", "func TestPasses(t *testing.T) {}")})
    project.by_hand(command)
    ran = project.record(command, measure=["calc.go"])
    assert (ran.exit_code, ran.statuses) == (0, {"example.com/calc.TestPasses": "passed"})
    assert "cached" not in ran.output
    assert ("coverage" in ran.output) == ("-cover" in command)


def test_what_does_not_build_or_panics_hides_nothing_that_is_chosen(project):
    project.write(
        {
            "new_test.go": go_test("calc", "func TestMul(t *testing.T) { Mul(1, 2) }"),
            "fix_test.go": go_test("calc", 'func TestA(t *testing.T) { panic("stub") }\nfunc TestB(t *testing.T) {}'),
            "old_test.go": go_test("calc", "func TestOld(t *testing.T) {}\nfunc TestOther(t *testing.T) {}"),
            "other/a_test.go": go_test("other", "func TestElsewhere(t *testing.T) {}"),
        }
    )
    whole = project.record("go test ./...")
    assert whole.statuses == {"example.com/calc": "failed", "example.com/calc/other.TestElsewhere": "passed"}
    assert "undefined: Mul" in whole.tests["example.com/calc"].message

    old = type(whole.tests["example.com/calc"])(name="example.com/calc.TestOld", status="passed", file="old_test.go")
    assert outcome_of(old, whole.reports).lacks_name
    ran = project.record("go test -timeout 1m ./... -failfast", files=["new_test.go", "fix_test.go"], tests=[old])
    assert ran.statuses == {
        "new_test.go": "failed",
        "example.com/calc.TestA": "failed",
        "example.com/calc.TestB": "passed",
        "example.com/calc.TestOld": "passed",
    }
    assert ran.groups == ran.lacking == {"new_test.go"}
    assert "panic: stub" in ran.tests["example.com/calc.TestA"].message


def test_lines_that_another_package_runs_are_not_missed(project):
    user = 'package user\nimport ("testing"; "example.com/calc")\nfunc TestUse(t *testing.T) { calc.Add(-1, 0) }'
    project.write({"calc_test.go": go_test("calc", "func TestAdd(t *testing.T) { Add(1, 2) }"), "user/a_test.go": user})
    coverage = project.record("go test ./...", measure=["calc.go"]).coverage["calc.go"]
    assert (coverage.executed | coverage.unknown, coverage.missed) == ({5, 6, 8}, set())


def test_a_run_of_no_test_differs_from_another_command(project):
    assert [(report.runner, report.tests) for report in project.record("go test ./...").reports] == [("go", [])]
    assert project.record("go version && go test -list . ./...").reports == []
