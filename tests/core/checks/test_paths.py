"""Which paths are tests or harness, by the toolchains in use."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.checks.paths import CheckPaths
from dispatch_core.toolchain.files import Patterns
from dispatch_core.toolchain.registry import in_use


@pytest.mark.parametrize(
    ("path", "is_test", "is_harness"),
    [
        (".github/workflows/test.yml", False, False),
        ("test_calc.py", True, False),
        ("a/tests/data/sample.json", True, False),
        ("conftest.py", True, True),
        ("pytest.ini", False, True),
        ("src/contest.py", False, False),
        ("src/latest/attestation.py", False, False),
        ("web/__tests__/sum.js", True, False),
        ("web/tsconfig.build.json", False, False),  # nothing here is written for Node
        ("web/vitest.config.ts", False, True),
        ("sum_test.go", True, False),
        ("src/integrationTest/java/Sum.java", True, False),
        ("lib/sum_spec.rb", True, False),
        (".rspec", False, True),
        ("src/SumTest.php", True, False),
        ("phpunit.xml.dist", False, True),
        ("Calc.Tests/Sum.cs", True, False),
        ("Makefile", False, False),
    ],
)
def test_a_path_is_told_by_its_name(path, is_test, is_harness):
    paths = CheckPaths(in_use([path]))
    assert (paths.is_test(path), paths.is_harness(path)) == (is_test, is_harness)


def test_a_task_runners_file_is_harness_when_verify_goes_through_it():
    assert CheckPaths(in_use([]), programs=["make"]).is_harness("sub/rules.mk")


NAMES = st.lists(st.text("ab.+([ \n", min_size=1, max_size=3), max_size=3)


@given(NAMES, NAMES.filter(bool), NAMES)
def test_a_pattern_matches_whole_names_at_any_depth_and_all_below_them(above, names, below):
    patterns = Patterns(["/".join(names)])
    assert patterns.match("/".join([*above, *names, *below]))
    assert not patterns.match("/".join(names) + "x")
    assert not patterns.match("x" + "/".join(names))
