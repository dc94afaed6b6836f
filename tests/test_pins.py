"""A release of someone else's tool cannot change what the tests do."""

import configparser
import re
import tomllib

from harness.machine import ROOT


def name_of(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0].lower())


def test_every_tool_and_library_has_one_version():
    lines = [line for line in (ROOT / "tests/constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert [line for line in lines if "==" not in line] == []
    tox = configparser.ConfigParser(interpolation=None)
    tox.read(ROOT / "tox.ini")
    assert set(tox["tox"]["requires"].split()) <= set(lines)

    wanted = [line for section in tox.values() for line in section.get("deps", "").splitlines() if line[:1].isalpha()]
    for folder in ("core", "scaffold", "plugins/*", "extensions/*"):
        for file in ROOT.glob(f"{folder}/pyproject.toml"):
            package = tomllib.loads(file.read_text())
            wanted += package["project"]["dependencies"] + package["build-system"]["requires"]
    unpinned = {name_of(line) for line in wanted} - {name_of(line) for line in lines}
    assert {name for name in unpinned if not name.startswith("dispatch-")} == set()
