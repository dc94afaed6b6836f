"""Makes an install of the user's checkout import the workspace's code instead.

Any Python that a worker or a verify command starts loads this through PYTHONPATH, so it must stay
valid for old versions and import nothing of dispatch's.
"""

import os
import sys


def _moved(path: str) -> str:
    checkout, workspace = os.environ.get("DISPATCH_CHECKOUT"), os.environ.get("DISPATCH_WORKSPACE")
    if not (checkout and workspace and os.path.isabs(path)):
        return path
    real = os.path.realpath(path) + os.sep
    installed = "-packages" + os.sep in real or real.startswith(os.path.realpath(sys.base_prefix) + "/lib/")
    if installed or real.startswith(workspace + os.sep) or not real.startswith(checkout + os.sep):
        return path
    return os.path.normpath(workspace + real[len(checkout) :])


def _package_folders() -> "list[str]":
    return [path for path in sys.path if path.endswith("-packages") and os.access(path, os.R_OK)]


def _hidden_entries() -> "list[str]":
    """The folders of the checkout that `.pth` files name, and that Python left out because the sandbox hides them."""
    lines: list[str] = []
    for packages in _package_folders():
        for path in sorted(f"{packages}/{name}" for name in os.listdir(packages) if name.endswith(".pth")):
            if os.access(path, os.R_OK) and os.path.isfile(path):
                with open(path, "rb") as file:
                    lines += os.fsdecode(file.read()).splitlines()
    return [line for line in lines if line.startswith("/") and not os.path.exists(line) and _moved(line) != line]


def _redirect() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [_moved(path) for path in sys.path + _hidden_entries() if path != here]
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # setuptools
            mapping = getattr(module, "MAPPING", {})
            mapping.update({package: _moved(path) for package, path in mapping.items()})
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(_moved, paths)
        elif name == "editables.redirector":  # hatchling and pdm
            mapping = module.RedirectingFinder._redirections
            mapping.update({package: _moved(path) for package, path in mapping.items()})


def _installed_from(information: str) -> "tuple[str, bool]":
    """The folder that a `.dist-info` came from, and whether as editable. Importing json would slow each start."""
    try:
        with open(os.path.join(information, "direct_url.json"), "rb") as file:
            origin = os.fsdecode(file.read())
    except OSError:
        return "", False
    path = origin.partition('"file://')[2].partition('"')[0] if '"dir_info"' in origin else ""
    if "%" in path:
        path = __import__("urllib.parse").parse.unquote(path)
    return path, '"editable":true' in origin.replace(" ", "")


def _guard_installs() -> None:
    """Keep what was installed from the project from standing in for the workspace's sources."""
    workspace = os.environ.get("DISPATCH_WORKSPACE", "")
    changed = [f"{workspace}/{path}" for path in os.environ.get("DISPATCH_CHANGED_SOURCES", "").splitlines()]
    installs: dict[str, tuple[str, bool]] = {}
    for packages in _package_folders():
        for information in (f"{packages}/{name}" for name in os.listdir(packages) if name.endswith(".dist-info")):
            origin, is_editable = _installed_from(information)
            project, record = _moved(origin), f"{information}/RECORD"
            if workspace and f"{project}/".startswith(f"{workspace}/") and os.path.exists(record):
                installs.setdefault(project, (record, is_editable))  # one installed in the workspace hides the user's
    for project, (record, is_editable) in installs.items():
        if not is_editable:
            sys.meta_path.insert(0, __import__("dispatch_stale_copies").SourceFirst(record, project))
        if changed:
            sys.meta_path.insert(0, __import__("dispatch_stale_builds").NoStaleBuilds(record, changed))


def _run_the_shadowed_one() -> None:
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError:
        sys.modules[__name__] = this


if __name__ == "sitecustomize":
    _guard_installs()
    _redirect()
    _run_the_shadowed_one()
