"""Every public name is in the manual, in the part that describes its module."""

import re
from importlib import import_module

import pytest

from harness.machine import ROOT

# The page, and the heading of the module's part. With no heading, the whole page counts.
DESCRIBED_IN = {
    "dispatch_core.api": ("python-api.md", None),
    "dispatch_core.account": ("python-api.md", "`dispatch_core.account`"),
    "dispatch_core.command": ("python-api.md", "`dispatch_core.command`"),
    "dispatch_flows.api": ("python-api.md", "`dispatch_flows.api`"),
    "dispatch_core.plugin": ("plugin-api.md", None),
    "dispatch_core.toolchain": ("toolchains.md", None),
}


def description(module):
    page, heading = DESCRIBED_IN[module]
    parts = next(ROOT.glob(f"docs/*/{page}")).read_text().split("\n## ")
    if heading:
        return next(part for part in parts if part.startswith(heading))
    others = tuple(heading for name, (_, heading) in DESCRIBED_IN.items() if heading)
    return "".join(part for part in parts if not part.startswith(others))


@pytest.mark.parametrize("module", DESCRIBED_IN)
def test_every_exported_name_is_documented(module):
    code = " ".join(re.findall(r"```.*?```|`[^`\n]+`", description(module), re.DOTALL))
    assert set(import_module(module).__all__) - set(re.findall(r"\w+", code)) == set()


@pytest.mark.parametrize("module", [name for name, (_, heading) in DESCRIBED_IN.items() if heading])
def test_every_documented_function_is_exported(module):
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", description(module), re.MULTILINE))
    assert set(re.findall(r"`(\w+)[(`]", first_cells)) - set(import_module(module).__all__) == set()
