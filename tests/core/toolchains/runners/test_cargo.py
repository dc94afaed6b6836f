import re

import pytest

from dispatch_core.evidence.recording import outcome_of
from harness.machine import need

LIBRARY = """
    /// ```
    /// assert_eq!(calc::add(1, 2), 3);
    /// ```
    pub fn add(a: i32, b: i32) -> i32 { a + b }

    #[cfg(test)]
    mod checks;
"""
CHECKS = """
    #[test] fn passes() { assert!(!std::env::vars().any(|(_, value)| value.contains("run 0"))); }
    #[test] fn fails() { println!("test other ... ok"); assert_eq!(crate::add(1, 2), 4); }
    #[test] #[ignore = "needs a database"] fn skips() {}
    #[test] #[should_panic] fn panics() { panic!(); }
"""
STATUSES = {
    "src/lib.rs::checks::passes": "passed",
    "src/lib.rs::checks::fails": "failed",
    "src/lib.rs::checks::skips": "skipped",
    "src/lib.rs::checks::panics": "passed",
    "tests/outer.rs::adds": "passed",
    "src/lib.rs - add": "passed",
}


@pytest.fixture(autouse=True)
def crate(project):
    need("cargo")
    project.env["RUST_TEST_THREADS"] = "1"
    project.write(
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            "src/lib.rs": LIBRARY,
            "src/checks.rs": CHECKS,
            "tests/outer.rs": "#[test] fn adds() { calc::add(1, 1); }",
        }
    )


def test_every_outcome_is_reported_with_the_same_output_on_the_same_streams(project):
    ran = project.record("cargo test --no-fail-fast")
    assert ran.statuses == STATUSES
    failure = ran.tests["src/lib.rs::checks::fails"]
    assert failure.file == "src/checks.rs" and "right: " in failure.message
    assert ran.tests["src/lib.rs::checks::skips"].message == "needs a database"
    for command in ("cargo test --no-fail-fast --tests 2>/dev/null", "cargo test --tests 2>&1 >/dev/null"):
        plain, ran = project.by_hand(command), project.record(command)
        assert ran.exit_code == plain.exit_code == 101
        assert re.sub(r"[\d.]+s|\(\d+\)", "", ran.output) == re.sub(r"[\d.]+s|\(\d+\)", "", plain.output)


def test_a_quiet_run_and_one_that_captures_nothing_name_each_test(project):
    project.write({"src/checks.rs": CHECKS.replace('"test other ... ok"', '"chatter"')})
    quiet = project.record("cargo test -q --no-fail-fast")
    assert quiet.statuses == STATUSES
    assert "Running" not in quiet.output and "... ok" not in quiet.output
    unit_tests = {name: status for name, status in STATUSES.items() if "checks" in name}
    assert project.record("cargo test --lib -- --nocapture").statuses == unit_tests
    assert [report.tests for report in project.record("cargo test --lib no_such_test").reports] == [[]]
    assert project.record("cargo test --no-run").reports == []


def test_a_file_that_does_not_build_hides_nothing_that_is_chosen(project):
    earlier = project.record("cargo test --no-fail-fast")
    project.write({"tests/new.rs": "#[test] fn multiplies() { calc::mul(1, 2); }"})
    whole = project.record("cargo test")
    assert "cannot find function `mul`" in outcome_of(earlier.tests["tests/outer.rs::adds"], whole.reports).message

    chosen = [earlier.tests["src/lib.rs::checks::fails"], earlier.tests["src/lib.rs - add"]]
    ran = project.record("cargo test", files=["tests/new.rs", "tests/outer.rs"], tests=chosen)
    assert ran.statuses == {
        "tests/new.rs": "failed",
        "tests/outer.rs::adds": "passed",
        "src/lib.rs::checks::fails": "failed",
        "src/lib.rs - add": "passed",
    }
    assert ran.groups == ran.lacking == {"tests/new.rs"}
    assert list(project.record("cargo test --test outer", files=["tests/new.rs", "src/checks.rs"]).tests) == []


def test_the_packages_of_a_workspace_keep_their_tests_apart(project):
    project.write({"Cargo.toml": '[workspace]\nmembers = ["one", "two-words"]\nresolver = "2"\n'})
    for name in ("one", "two-words"):
        manifest = f'[package]\nname = "{name}"\nversion = "0.1.0"\nedition = "2021"\n'
        files = {"Cargo.toml": manifest, "src/lib.rs": "//! ```\n//! ```", "tests/it.rs": "#[test] fn works() {}"}
        project.write({f"{name}/{path}": text for path, text in files.items()})
    assert set(project.record("cargo test --workspace").tests) == {
        "one/tests/it.rs::works",
        "one/src/lib.rs - doctest",
        "two-words/tests/it.rs::works",
        "two-words/src/lib.rs - doctest",
    }
    assert "one/tests/it.rs::works" in project.record("cargo test --workspace", files=["one/tests/it.rs"]).tests
