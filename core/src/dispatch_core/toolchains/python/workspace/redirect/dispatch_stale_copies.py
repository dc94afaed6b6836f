"""Makes a package that was installed from the project as a copy give way to its source, once that is newer."""

import os
from importlib.machinery import ModuleSpec, PathFinder


class SourceFirst:
    """An import finder. `record` lists what was installed from `project`."""

    def __init__(self, record: str, project: str) -> None:
        self._installed_at = os.path.getmtime(record)
        self._packages = os.path.dirname(os.path.dirname(record))
        self._sources = [os.path.join(project, "src"), project]
        with open(record, encoding="utf-8") as lines:
            self._names = {line.partition("/")[0].partition(".")[0] for line in lines}

    def find_spec(self, name: str, path: "list[str] | None" = None, _target: object = None) -> "ModuleSpec | None":
        if name.partition(".")[0] not in self._names:
            return None
        source = PathFinder.find_spec(name, self._sources if path is None else path)
        if not (source and source.origin):
            if path is not None:
                return self._built(name, source)
            self._refuse_if_removed(name)
            return None
        return source if path is None and self._is_newer(source.origin, source.submodule_search_locations) else None

    def _refuse_if_removed(self, name: str) -> None:
        """Keep the installed copy from standing in for a package or module that the worker removed whole."""
        found = PathFinder.find_spec(name)
        if not (found and found.origin and found.origin.startswith(self._packages)):
            return
        files = [f"{folder}{name}{ending}" for folder in ("", "src/") for ending in (".py", "/__init__.py")]
        if any(map(self._was_a_source, files)):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    def _is_newer(self, file: str, folders: "list[str] | None") -> bool:
        """Only its folder's time shows that a file was moved or deleted."""
        below = (f"{at}/{name}" for top in folders or () for at, _, files in os.walk(top) for name in (".", *files))
        return any(os.lstat(path).st_mtime > self._installed_at for path in (file, *below) if "__pycache__" not in path)

    def _built(self, name: str, folder: "ModuleSpec | None") -> "ModuleSpec | None":
        """The copy of a module that the source lacks, if the build made it and not if the worker removed it."""
        copy = PathFinder.find_spec(name, [os.path.join(self._packages, *name.split(".")[:-1])])
        if not (copy and copy.origin):
            return folder or copy
        file = os.path.relpath(copy.origin, self._packages)
        return None if any(self._was_a_source(path) for path in (file, f"src/{file}")) else copy

    def _was_a_source(self, path: str) -> bool:
        """Whether git does not ignore the file, and the workspace's history has it. The sandbox hides the checkout."""
        if self._git("check-ignore", "--no-index", "--", path):
            return False
        return bool(self._git("rev-list", "-1", "HEAD", "--", path))

    def _git(self, *arguments: str) -> str:
        from shlex import quote

        with os.popen(" ".join(map(quote, ("git", "-C", self._sources[-1], *arguments))) + " 2>/dev/null") as answer:
            return answer.read()
