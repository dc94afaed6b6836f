"""Records tests inside the project's own Python. It is copied into the run's folder, and imported from there.

It must work on Python 3.6, and import nothing of dispatch's. This module only waits for a runner to be imported,
since every Python that the command starts loads it.
"""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each module that is waited for, and the module of this package whose `attach` is then called with it.
_WATCHED = {"_pytest.config": "pytest_plugin", "unittest": "unittest_hooks", "tox": "launchers", "nox": "launchers"}


class _Watcher:
    """An import finder that leaves the finding to the others."""

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name not in _WATCHED:
            return None
        for finder in sys.meta_path:
            if finder is self or not hasattr(finder, "find_spec"):
                continue
            spec: Any = finder.find_spec(name, path, target)
            if spec is not None:
                if hasattr(spec.loader, "exec_module"):
                    spec.loader = _Loader(spec.loader)
                return spec
        return None


class _Loader:
    def __init__(self, loader: "Any") -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        try:
            helper = __import__(__name__ + "." + _WATCHED[module.__name__], fromlist=["attach"])
            helper.attach(module)
        except Exception:  # the tests then run unrecorded
            return


_WATCHER = _Watcher()


def watch() -> None:
    sys.meta_path.insert(0, _WATCHER)


def stop_watching() -> None:
    if _WATCHER in sys.meta_path:
        sys.meta_path.remove(_WATCHER)
