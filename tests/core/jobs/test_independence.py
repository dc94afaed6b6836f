"""The core does not know its extensions, and they do not know its files."""

import re
import tomllib

from harness.machine import ROOT


def sources(pattern):
    return [(path.relative_to(ROOT), path.read_text()) for path in ROOT.glob(pattern)]


def test_the_core_names_no_extension():
    names = re.compile(r"dispatch_(flows|hosts|dashboard)|\bflows?\b|--role|\"roles\"")
    assert [(path, found[0]) for path, text in sources("core/src/**/*.py") if (found := names.search(text))] == []


def test_no_extension_names_a_sessions_files():
    files = ("status.json", "prompt.txt", "progress.log", "verify.log", "transcript.jsonl", "diff.patch")
    found = [(path, name) for path, text in sources("extensions/*/src/**/*.py") for name in files if f'{name}"' in text]
    assert found == []


def test_the_suite_names_the_extra_of_all_that_its_optional_packages_offer():
    suite = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    offered = {}
    for extra, requirements in suite["optional-dependencies"].items():
        folder = requirements[0].partition("{root:uri}/")[2]
        if not folder or "[" in requirements[0]:  # it only adds to another extra
            continue
        groups = tomllib.loads((ROOT / folder / "pyproject.toml").read_text())["project"].get("entry-points", {})
        for group in ("commands", "jobs", "settings", "task_options", "task_flags"):
            offered |= {f"{group}.{name}": extra for name in groups.get(f"dispatch.{group}", {})}
        # `dispatch add` needs the extra of a backend only where the two differ in name.
        offered |= {f"backends.{name}": extra for name in groups.get("dispatch.backends", {}) if name != extra}
    assert suite["entry-points"]["dispatch.extras"] == offered
