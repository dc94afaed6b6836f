"""Which files of a Python project run by themselves."""

import re
from collections.abc import Callable

from dispatch_core.toolchain import hookimpl

_REASONS = {
    "sitecustomize.py": "runs when Python starts",
    "usercustomize.py": "runs when Python starts",
    "setup.py": "install script",
    "hatch_build.py": "install script",
    "pdm_build.py": "install script",
}
_BUILDS_WITH_OWN_CODE = r"(?m)^\s*(?:backend-path\s*=|\[tool\.hatch\.[\w.]*hooks\.custom|\[tool\.poetry\.build\]).*"


@hookimpl
def dispatch_self_running(paths: list[str], versions: Callable[[str], tuple[str, str]]) -> dict[str, str]:
    reasons = {}
    for path in paths:
        name = path.rpartition("/")[2].lower()
        if name == "setup.py" and "/" in path and not re.search(r"setuptools|distutils", versions(path)[1]):
            continue  # a module that only shares the name
        if name in _REASONS:
            reasons[path] = _REASONS[name]
        elif name.endswith(".pth") and re.search(r"(?m)^import\s", versions(path)[1]):
            reasons[path] = "runs when Python starts"
        elif name == "pyproject.toml":
            before, after = (set(re.findall(_BUILDS_WITH_OWN_CODE, text)) for text in versions(path))
            if after - before:
                reasons[path] = "install script"
    return reasons
