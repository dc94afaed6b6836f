"""Writing every new file to a private folder, and listing the renames that will put them in place."""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from dispatch_core.delivery.forms import Forms, copy_access, folders_above, form_of, set_mode
from dispatch_core.delivery.merging import Merge, files_below, is_spelled_otherwise
from dispatch_core.delivery.steps import EMPTY_FOLDER, FULL_FOLDER, Fingerprint, Step, fingerprint, fingerprint_in
from dispatch_core.support.files import is_plain_file
from dispatch_core.support.text import last_lines
from dispatch_core.system.renames import can_exchange
from dispatch_core.workspaces import line_endings
from dispatch_core.workspaces.changes import LINK, shown
from dispatch_core.workspaces.git import Git, GitError, joined
from dispatch_core.workspaces.repository import Repository


class Staging:
    """Prepares a merge's steps. `remembered` says how files were before the change that is being undone."""

    def __init__(self, repository: Repository, merge: Merge, name: str, remembered: Forms) -> None:
        self._repository = repository
        self._root = repository.root
        self._merge = merge
        self._remembered = remembered
        self._steps: list[Step] = []
        # A rename cannot leave its file system, so each one that is mounted in the checkout gets a folder.
        self._folder_for = {"": self._private_folder("", name)}
        for parent in folders_above(f"{one.path}/" for one in merge.differences):
            if os.path.ismount(self._root / parent):
                self._folder_for[parent] = self._private_folder(parent, name)
        self._files = self._root / self._folder_for[""] / "files"

    def _private_folder(self, top: str, name: str) -> str:
        """Prefer the git directory, which file watchers and `git clean` leave alone."""
        git_dir = self._root / top / ".git"
        if git_dir.is_dir() and not git_dir.is_symlink() and not os.path.ismount(git_dir):
            return os.path.join(top, ".git", name)
        return os.path.join(top, f".{name}")

    @property
    def folders(self) -> list[str]:
        """The folders that `write` will make, relative to the checkout."""
        return list(self._folder_for.values())

    def write(self, lock: BinaryIO) -> list[Step]:
        """Stage the new files, and return the steps in the order in which to take them."""
        for folder in self.folders:
            (self._root / folder).mkdir(mode=0o700)
            (self._root / folder / ".gitignore").write_text("*\n")
        if self._merge.new_files:
            with self._repository.scratch_index() as scratch:
                git = self._with_new_attributes(scratch)
                self._check_out(git, lock)
                models = self._models()
                self._keep_line_endings(git, models)
            self._keep_access(models)
        self._list_steps()
        return self._steps

    def forms(self) -> Forms:
        """Note the files that are about to be replaced or removed, and the folders that may go with them."""
        blobs: dict[str, str | None] = dict.fromkeys(folders_above(self._merge.removed_files))
        blobs |= {one.path: one.old_object for one in self._merge.differences if one.old_mode.startswith("100")}
        return {shown(path): form_of(self._root / path, blob) for path, blob in blobs.items()}

    def _with_new_attributes(self, git: Git) -> Git:
        """Return a git that goes by the change's `.gitattributes`.

        Git prefers those on disk, so where the change edits one, it is shown a checkout without it.
        """
        paths = [one.path for one in self._merge.differences]
        hidden = {path.partition("/")[0] for path in paths if os.path.basename(path) == ".gitattributes"}
        if not hidden:
            return git
        view = self._files.with_name("view")
        view.mkdir()
        for name in set(os.listdir(self._root)) - hidden - {".git"}:
            with suppress(OSError):  # not every file system has links
                (view / name).symlink_to(self._root / name)  # a filter may be a script of the project's
        return replace(git, folder=view)

    def _check_out(self, git: Git, lock: BinaryIO) -> None:
        git("read-tree", self._merge.after)
        paths = joined([one.path for one in self._merge.new_files])
        # It prints nothing. With the lock as its output, recovery waits for it if we are killed.
        writing = git.start("checkout-index", f"--prefix={self._files}/", "-z", "--stdin", stdin=paths, stdout=lock)
        exit_code, _, errors = writing.finish()
        # When a filter fails, git only complains, and writes the file unfiltered.
        if exit_code or "error: external filter" in errors:
            raise GitError(f"git could not write the new files: {last_lines(errors, 3)}")

    def _models(self) -> dict[str, str]:
        """Map each new file to the user's file that it replaces or is renamed from."""
        merge = self._merge
        models = {one.path: one.path for one in merge.new_files if one.has_old_file}
        if merge.removed_files and len(models) < len(merge.new_files):
            asked = ("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", merge.before, merge.after)
            fields = self._repository.git.start(*asked).items()
            models |= dict(zip(fields[2::3], fields[1::3], strict=True))
        return {
            path: model
            for path, model in models.items()
            if is_plain_file(self._files / path) and is_plain_file(self._root / model)
        }

    def _keep_line_endings(self, git: Git, models: dict[str, str]) -> None:
        wanted = {}
        for one in self._merge.new_files:
            staged, form = self._files / one.path, self._remembered.get(shown(one.path))
            runs = None
            if form and form.endings and (form.blob == one.new_object or one.path not in models):
                present = line_endings.endings_of(staged) if one.new_mode != LINK else None
                if present and present != form.endings:
                    runs = line_endings.fitted(form.endings, sum(present))
            elif one.path in models:
                runs = line_endings.endings_like(self._root / models[one.path], staged)
            if runs:
                wanted[one.path] = runs
        if not wanted:
            return
        config = self._repository.config
        exact = line_endings.stored_exactly(git, config, wanted)
        exact_models = line_endings.stored_exactly(self._repository.git, config, [models.get(p, p) for p in wanted])
        for path, runs in wanted.items():
            if path not in exact and models.get(path, path) not in exact_models:
                line_endings.set_endings(self._files / path, runs)

    def _keep_access(self, models: dict[str, str]) -> None:
        for one in self._merge.new_files:
            staged, form = self._files / one.path, self._remembered.get(shown(one.path))
            model = models.get(one.path)
            if model:
                copy_access(self._root / model, staged)
            if form and form.blob and one.new_mode != LINK:
                with suppress(PermissionError):
                    # If the user has made the file more private since, it stays so.
                    set_mode(staged, form.mode & staged.stat().st_mode if model else form.mode)

    def _list_steps(self) -> None:
        merge, root = self._merge, self._root
        for path in merge.removed_files:
            self._add_step(path, old=merge.seen[path])
        in_the_way = [one.path for one in merge.new_files if merge.seen[one.path] in (EMPTY_FOLDER, FULL_FOLDER)]
        respelled = self._respelled_folders()
        for top in in_the_way + respelled:
            for folder, _, _ in os.walk(root / top, topdown=False):
                self._add_step(os.path.relpath(folder, root), old=EMPTY_FOLDER)

        for path in merge.needed_folders:
            is_there = fingerprint_in(root, path) in (EMPTY_FOLDER, FULL_FOLDER)
            if not is_there or f"{path}/".casefold().startswith(tuple(f"{top}/".casefold() for top in respelled)):
                slot = self._add_step(path, new=EMPTY_FOLDER)
                slot.mkdir()
                if (form := self._remembered.get(shown(path))) and not form.blob:
                    slot.chmod(form.mode)

        exchanges = {folder: can_exchange(root / folder) for folder in self.folders}
        for one in merge.new_files:
            staged = self._files / one.path
            old, new = merge.seen[one.path] if one.has_old_file else None, fingerprint(staged)
            if old == new:
                continue
            if old and not exchanges[self._folder_beside(one.path)]:
                self._add_step(one.path, old=old)
                old = None
            slot = self._add_step(one.path, old, new)
            shutil.move(staged, slot)
            if one.has_old_file and is_plain_file(slot):
                with slot.open("rb") as file:
                    os.fsync(file)  # or a power cut could leave neither version

    def _respelled_folders(self) -> list[str]:
        """List the folders whose name changes only in letter case, where the file system takes both for one."""
        removed, needed = set(self._merge.removed_files), set(self._merge.needed_folders)
        new_spellings = {path.casefold(): path for path in needed}
        found: list[str] = []
        for old in folders_above(removed):
            new = new_spellings.get(old.casefold())
            if not new or old in needed or any(old.startswith(f"{top}/") for top in found):
                continue
            is_one_folder = os.path.isdir(self._root / new) and is_spelled_otherwise(self._root, new)
            if is_one_folder and removed.issuperset(files_below(self._root, old)):
                found.append(old)
        return found

    def _folder_beside(self, path: str) -> str:
        return self._folder_for[max((top for top in self._folder_for if path.startswith(f"{top}/")), default="")]

    def _add_step(self, path: str, old: Fingerprint = None, new: Fingerprint = None) -> Path:
        """Return the new step's slot."""
        slot = f"{self._folder_beside(path)}/{len(self._steps)}"
        self._steps.append(Step(path, slot, old, new))
        return self._root / slot
