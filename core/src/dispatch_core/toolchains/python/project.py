"""The usual verify command of a Python project."""

import re

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.project import UsualVerify
from dispatch_core.toolchains.python import ABOUT

_TEST_FILE = r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$"


@hookimpl
def dispatch_usual_verify(files: Files, folder: str) -> UsualVerify | None:
    manifests = [folder + name for name in ABOUT.manifests if folder + name in files.paths]
    if folder and not manifests and f"{folder}setup.py" not in files.paths:
        return None  # only the root is a project without saying so
    tests = sorted(path for path in files.paths if path.startswith(folder) and re.search(_TEST_FILE, path))
    if not tests:
        return UsualVerify("tox") if f"{folder}tox.ini" in manifests else None
    names_pytest = f"{folder}pytest.ini" in manifests or any("pytest" in files.read(path) for path in manifests)
    if not names_pytest and "DJANGO_SETTINGS_MODULE" in files.read(f"{folder}manage.py"):
        return UsualVerify("python3 manage.py test")
    if not names_pytest and "unittest" in (text := files.read(tests[0])) and "pytest" not in text:
        return UsualVerify(f"python3 -m unittest{_discovery(tests[0].removeprefix(folder), files, folder)}")
    return UsualVerify("python3 -m pytest", alternatives=["tox"] if f"{folder}tox.ini" in manifests else [])


def _discovery(test: str, files: Files, folder: str) -> str:
    """Return the arguments by which unittest finds a test. Unasked, it enters only packages."""
    top, slash, _ = test.partition("/")
    is_plain_folder = slash and f"{folder}{top}/__init__.py" not in files.paths
    return f" discover -s {top}" if is_plain_folder and top.isidentifier() else ""
