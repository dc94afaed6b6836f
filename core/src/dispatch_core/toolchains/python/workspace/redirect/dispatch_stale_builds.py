"""Keeps an installed compiled module from standing in for sources that have changed since it was built."""

import os
from importlib.machinery import PathFinder


class NoStaleBuilds:
    """An import finder that only refuses. `record` lists what was installed, and `sources` are the changed files."""

    def __init__(self, record: str, sources: "list[str]") -> None:
        self._packages = os.path.dirname(os.path.dirname(record))
        installed_at = os.path.getmtime(record)
        self._newer = [source for source in sources if _changed_at(source) > installed_at]
        with open(record, encoding="utf-8") as lines:
            files = [line.partition(",")[0] for line in lines]
        self._compiled = {file.partition(".")[0].replace("/", ".") for file in files if file.endswith(".so")}

    def find_spec(self, name: str, path: "list[str] | None" = None, _target: object = None) -> None:
        if not (self._newer and name in self._compiled):
            return
        found = PathFinder.find_spec(name, path)
        if found and found.origin and not found.origin.startswith(self._packages):  # verify has built its own
            return
        source = os.path.basename(self._newer[0])
        raise ImportError(f"{name} was compiled before {source} changed. Build it in setup or in verify.", name=name)


def _changed_at(path: str) -> float:
    """Only its folder's time shows when a file was deleted."""
    while not os.path.lexists(path):
        path = os.path.dirname(path)
    return os.lstat(path).st_mtime
