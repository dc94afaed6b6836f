"""Which toolchains are in use, what is imported of them, and what a broken one does."""

import os
import re
import sys

import pytest

from dispatch_core.toolchain.registry import in_use
from harness.machine import ROOT

CORE = ROOT / "core/src/dispatch_core"
ABOUT = "from dispatch_core.toolchain import About\nABOUT = About(sources=('.toy',))\n"
HOOK = "from dispatch_core.toolchain import hookimpl\n@hookimpl\n"


def offer(machine, modules):
    files = {f"toy/{name}.py": source for name, source in ({"__init__": ABOUT} | modules).items()}
    files["toy-0.dist-info/METADATA"] = "Name: toy\nVersion: 0\n"
    files["toy-0.dist-info/entry_points.txt"] = "[dispatch.toolchains]\ntoy = toy\n"
    machine.write(files, machine.folder / "site")
    machine.env["PYTHONPATH"] += f"{os.pathsep}{machine.folder / 'site'}"


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["calc.py", "test_calc.py"], ["python"]),
        (["web/package.json", "api/go.mod"], ["go", "node"]),
        (["src/Main.JAVA", "Cargo.toml"], ["jvm", "rust"]),
        (["not-go.mod", "a.py/b.txt", "a.json"], []),
    ],
)
def test_a_toolchain_is_in_use_by_its_manifests_or_its_sources(paths, names):
    assert in_use(paths).names == ["common", *names]


def test_a_toolchain_is_in_use_by_its_dependency_folders(tmp_path):
    (tmp_path / "pyvenv.cfg").touch()
    assert in_use([], [tmp_path, tmp_path / "a/node_modules"]).names == ["common", "node", "python"]


def test_only_the_topic_that_is_asked_for_is_imported_and_only_of_those_in_use(machine):
    code = (
        "import sys; from dispatch_core.toolchain.registry import in_use;"
        "in_use(['a.go']).call('checks', 'dispatch_check_files');"
        "print(*sorted(name for name in sys.modules if '.toolchains.' in name and name.count('.') > 2))"
    )
    imported = machine.execute([sys.executable, "-c", code]).stdout.replace("dispatch_core.toolchains.", "")
    assert imported.split() == ["common.checks", "common.make", "go.checks"]


@pytest.mark.parametrize(
    ("modules", "cause"),
    [
        ({"__init__": "import missing"}, "ModuleNotFoundError"),
        ({"__init__": "ABOUT = {}"}, "ABOUT must be an About"),
        ({"workspace": "raise SystemExit(0)"}, "SystemExit"),
        ({"checks": f"{HOOK}def dispatch_check_file(): pass"}, "dispatch_check_file"),
        ({"checks": f"{HOOK}def dispatch_check_files(): 1 / 0"}, "ZeroDivisionError"),
    ],
)
def test_a_broken_toolchain_stops_the_run_and_is_named(machine, modules, cause):
    offer(machine, modules)
    machine.commit({"a.toy": ""})
    done = machine.dispatch("run", "sh", "touch x", "--verify", "ls x")
    assert done.returncode in (2, 3)
    assert re.search(f"The toy toolchain is broken: .*{cause}", done.stdout + done.stderr)
    assert "Traceback" not in done.stdout


def test_the_broken_hooks_of_a_toolchain_that_is_not_in_use_harm_no_run(machine):
    offer(machine, dict.fromkeys(("workspace", "checks", "runners", "syntax"), "import missing"))
    assert machine.run("touch x", "--verify", "ls x")["outcome"] == "passed"


LANGUAGE_WORDS = re.compile(
    r"\b(pytest|unittest|doctest|conftest|pyproject|pyvenv|v(irtual)?env|poetry|ruff|mypy|tox|site-packages"
    r"|npm|pnpm|yarn|node_modules|vitest|jest|javascript|typescript|package\.json"
    r"|golang|go\.mod|go test|rust|cargo|java|jvm|maven|mvn|gradle|pom\.xml)\b"
    r"""|__pycache__|PYTHON[A-Z]+|GO(CACHE|PATH|FLAGS)|["'*]\.(py|m?js|tsx?|go|rs|kt)\b""",
    re.IGNORECASE,
)
# Examples of the user's commands, a credential that is hidden whatever is installed, and a folder of git hooks.
ALLOWED = re.compile(r"^\s*(dispatch |record = api\.)|\.cargo/credentials|cargo-husky")


def test_the_core_names_no_language_outside_its_toolchains():
    sources = [path for path in CORE.rglob("*.py") if not path.is_relative_to(CORE / "toolchains")]
    lines = [(path, line) for path in sources for line in path.read_text().splitlines() if not ALLOWED.search(line)]
    assert len(sources) > 100
    assert [f"{path.relative_to(CORE)}: {line.strip()}" for path, line in lines if LANGUAGE_WORDS.search(line)] == []
