"""Following a verify command to the scripts that it runs."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dispatch_core.checks.checkout_paths import scripts_that_leave
from dispatch_core.checks.edits import CheckRules
from dispatch_core.checks.verify_scripts import VerifyScripts
from dispatch_core.toolchain.registry import installed
from dispatch_core.workspaces.relocation import Relocation

ROOT = Path("/nowhere/project")
PROJECT = {
    **dict.fromkeys(["run", "time", "env", "1", "node", "app.py", "ci/all.py", "sub/go.sh", "tool"], "true"),
    "outer": '#!/usr/bin/env bash\ncd "$(dirname "$0")"\npython app.py\n./tool\nsh ci/unit_tests\nmake -C sub\n',
    "ci/unit_tests": "true",
    "sub/Makefile": "all:\n\tsh go.sh\n",
    "package.json": '{"scripts": {"pretest": "sh run", "test": "true", "start": "sh tool"}}',
}


def reached(project, line):
    return VerifyScripts([line], ROOT, ".", project, installed())


@pytest.mark.parametrize(
    ("line", "scripts"),
    [
        *((f"sh {name}", [name]) for name in ("run", "time", "env", "1", "node")),
        *((f"./{name}", [name]) for name in ("run", "time", "node")),
        ("sh < run", ["run"]),
        (". ./run", ["run"]),
        (f"{ROOT}/run", ["run"]),
        ("bash -eo pipefail run tool", ["run"]),
        ("bash -ec 'cd sub; sh ../run'", ["run"]),
        ("true & (if CI=1 timeout 5s sh run; then ./tool; fi)", ["run", "tool"]),
        ("for n in 1 2; do sh run; done", ["run"]),
        ("uv run --frozen python3.12 -W ignore ci/all.py app.py", ["ci/all.py"]),
        ("python -m ci.all", ["ci/all.py"]),
        ("bundle exec ruby run", ["run"]),
        ("make -j 2 -C sub", ["sub/go.sh"]),
        ("npm test", ["run"]),
        ("./outer", ["ci/unit_tests", "outer"]),
        ("uv run mypy app.py", []),
        ("python -m doctest app.py", []),
        ("grep run app.py", []),
    ],
)
def test_the_scripts_that_are_checks(files, line, scripts):
    assert sorted(reached(files(PROJECT), line).checks & PROJECT.keys()) == scripts


def test_a_task_runner_is_found_inside_a_script(files):
    assert "make" in reached(files(PROJECT), "./outer").programs


@given(rest=st.text("ab ;&|'\"()\\-c\n"))
def test_the_script_of_a_verify_command_is_found_whatever_follows(files, rest):
    assert "run" in reached(files(PROJECT), f"env A=1 sh run {rest}").checks


@given(text=st.text('ab: =\t\n#\\$().{}"'))
def test_any_makefile_or_manifest_can_be_read(files, text):
    project = files({"Makefile": f"goal:\n\t@./gate\n\n{text}", "package.json": text})
    assert "gate" in reached(project, "make goal && npm test").checks


@pytest.mark.parametrize(
    ("script", "leaves"),
    [
        (f"cd {ROOT}", True),
        (f'cd -- "{ROOT}/src" && true', True),
        (f"TOP={ROOT}/; cd $TOP", True),
        (f"make -C {ROOT}", True),
        (f"os.chdir('{ROOT}')", True),
        (f"# cd {ROOT}", False),
        (f"cd {ROOT}-other", False),
        (f"DATA={ROOT}/ignored/data", False),
        (f"docker run -v .:{ROOT} image", False),
    ],
)
def test_a_script_that_goes_to_the_checkout_is_found(files, script, leaves):
    project, relocation = files({"go": script, "src/a": ""}), Relocation(ROOT, Path("/nowhere/a workspace"))
    assert scripts_that_leave(CheckRules(ROOT, ["sh go"]), project, installed(), relocation) == ["go"] * leaves
