"""Reading a `prompt_file`. Its text goes to a provider, so a plan may name only what a worker could read anyway."""

import os
from functools import cached_property
from pathlib import Path

from dispatch_core import api

_LIMIT_MB = 10
_PROSE = (".md", ".txt")


class PromptFiles:
    def __init__(self, plan_file: Path, repository: api.Repository) -> None:
        self._folder, self._repository = plan_file.parent, repository

    def read(self, name: str) -> str:
        """Read a file of the project, or a .md or .txt file beside the plan."""
        path, root = Path(os.path.realpath(self._folder / name.replace("\0", ""))), self._repository.root
        is_beside_the_plan = path.parent == self._folder and path.suffix.lower() in _PROSE
        if not (is_beside_the_plan or path.is_relative_to(root)):
            raise api.DispatchError(f"'{name}' is outside the repository, and no .md or .txt file beside the plan.")
        if os.path.exists(path) and not self._is_in_project(path):
            is_markdown = path.suffix.lower() == ".md" and ".git" not in path.parts
            if not (is_markdown or (is_beside_the_plan and not path.is_relative_to(root))):
                raise api.DispatchError(f"'{name}' is ignored by git, so it may hold a secret. Use a .md file.")
            if any(map(path.is_relative_to, self._hidden)):
                raise api.DispatchError(f"'{name}' is hidden from workers. Move the prompt to another file.")
        return api.read_text(path, name, _LIMIT_MB)

    def _is_in_project(self, path: Path) -> bool:
        root = self._repository.root
        return path.is_relative_to(root) and str(path.relative_to(root)) in self._project_files

    @cached_property
    def _project_files(self) -> set[str]:
        return set(self._repository.git.start("ls-files", "-z", "--cached", "--others", "--exclude-standard").items())

    @cached_property
    def _hidden(self) -> list[Path]:
        return api.hidden_paths()
