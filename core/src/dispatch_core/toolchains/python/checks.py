"""Which files of a Python project are its checks."""

import os
import shlex
from collections.abc import Iterator

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.checks import CheckFiles
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchains.python import doctests
from dispatch_core.toolchains.python.pyproject import parse

_HARNESS = (
    "conftest.py", "sitecustomize.py", "usercustomize.py", "pytest.py", "pytest/__main__.py", "unittest.py",
    "unittest/__main__.py", "*pytest.ini", "*pytest.toml", "tox.ini", "tox.toml", "noxfile.py", "setup.cfg",
    ".coveragerc", "*mypy.ini", "*ruff.toml", ".flake8", "*pylintrc", "pyrightconfig.json",
)  # fmt: skip
_SILENCERS = (
    r"(sys|os|pytest)\._?exit",
    r"pytest_plugins|def load_tests",
    r"^setattr\(|sys\.modules\[|^[^ ].*patch.*\.start\(",
)
_PACKAGING_TOOLS = ("uv", "poetry", "pdm", "setuptools", "setuptools_scm", "flit", "maturin")


@hookimpl
def dispatch_check_files() -> CheckFiles:
    return CheckFiles(
        tests=("conftest.py",),
        harness=_HARNESS,
        harness_unless_empty=("test/**/__init__.py", "tests/**/__init__.py"),
        harness_of={"hatch": ("hatch.toml",), "invoke": ("tasks.py",)},
        manifests=("pyproject.toml",),
        with_inline_tests=("*.py", "*.md", "*.rst"),
        silencers=_SILENCERS,
    )


@hookimpl
def dispatch_check_settings(text: str) -> object:
    tools = parse(text).get("tool", {})
    if not isinstance(tools, dict) or (text.strip() and not parse(text)):
        return text
    return {tool: table for tool, table in tools.items() if tool not in _PACKAGING_TOOLS}


@hookimpl
def dispatch_restore_tests(path: str, before: bytes, after: bytes, base: Files, verify: list[str]) -> bytes | None:
    restored = doctests.restore(path, before, after)
    if restored and ("doctest" in " ".join(verify) or base.mention("doctest")):
        return restored
    return None


@hookimpl
def dispatch_shadows_code(path: str, base: Files) -> bool:
    """Python finds a module beside the tests before the project's own of that name."""
    module, ending = os.path.splitext(os.path.basename(path))
    if ending != ".py" or not module.isidentifier() or module.startswith(("test", "_")):
        return False
    return any(module in source[:-3].split("/") for source in base.paths if source.endswith(".py"))


@hookimpl
def dispatch_commands_behind(words: list[str]) -> Iterator[str]:
    """`python -m checks.all` runs a file of the project, if it has one of that name."""
    if "-m" not in words[:-1]:
        return
    at = words.index("-m")
    if any(os.path.basename(word).startswith(("python", "pypy", "coverage")) for word in words[:at]):
        yield shlex.quote(f"{words[at + 1].replace('.', '/')}.py")
