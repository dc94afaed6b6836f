"""Finding the verify scripts that go to the user's checkout by its absolute path, and so would test the wrong code."""

import os
import re
from collections.abc import Iterator

from dispatch_core.checks.edits import CheckRules
from dispatch_core.checks.verify_scripts import VerifyScripts
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.registry import Toolchains
from dispatch_core.workspaces.relocation import Relocation

# What comes before a path that a script moves to, or keeps in a variable.
_GOES_TO = r"""(?:\b(?:cd|pushd|chdir|cwd)\b|\s-C|--prefix|\w[ \t]*[:?]?=)(?:[ \t]+-[-LP])?[ \t(:="'`]*"""


def scripts_that_leave(rules: CheckRules, files: Files, toolchains: Toolchains, relocation: Relocation) -> list[str]:
    """Name the scripts and recipes that verify reaches and that lead to the project's files in the checkout."""
    scripts = VerifyScripts(rules.lines, rules.root, rules.folder, files, toolchains)

    def is_in_project(path: str) -> bool:
        """An ignored tool or data file is only to be had in the checkout, and is none of the code under test."""
        return path == "." or any(f"{file}/".startswith(f"{path}/") for file in files.paths)

    return [name for name, text in scripts.texts.items() if any(map(is_in_project, _destinations(text, relocation)))]


def _destinations(script: str, relocation: Relocation) -> Iterator[str]:
    """Yield the places in the checkout that a script names, relative to its root."""
    workspace = re.escape(str(relocation.workspace))
    for line in script.splitlines():
        if "/" in line and not line.lstrip().startswith(("#", "//")) and (moved := relocation.command(line)) != line:
            for below in re.findall(rf"{_GOES_TO}{workspace}['\"]?([\w./+@-]*)", moved):
                yield os.path.normpath(f"./{below}")
