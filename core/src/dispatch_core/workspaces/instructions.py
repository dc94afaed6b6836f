"""The instructions and skills for a CLI that the user keeps in the checkout and out of git."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from dispatch_core.toolchain.files import Patterns
from dispatch_core.workspaces.git import Git, separated


def ignored_in(folder: Path, names: Sequence[str]) -> list[Path]:
    """Return those in a folder that is worked on in place. A worker there can make links, so few are followed."""
    if not names:
        return []
    asked = Git(folder).start("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    files = (folder / path for path in among(separated(asked.finish()[1]), names, folder))
    return [file for file in files if file.resolve() == file or file.resolve().suffix == ".md"]


def among(ignored: list[str], names: Sequence[str], checkout: Path) -> list[str]:
    """Return the files that have one of these names or lie in a folder that has, given the checkout's ignored paths."""
    patterns, found = Patterns(names), []
    for entry in (path.rstrip("/") for path in ignored):
        if patterns.match(entry):
            found.append(entry)
            continue
        # Git names only the top of an ignored folder.
        for name in names:
            parts = name.split("/")
            tops = ("/".join(parts[:length]) for length in range(1, len(parts)))
            found += [entry + name.removeprefix(top) for top in tops if f"/{entry}".endswith(f"/{top}")]
    return sorted({str(file.relative_to(checkout)) for path in found for file in _files_at(checkout / path)})


def _files_at(path: Path, depth: int = 8) -> Iterator[Path]:
    """A link counts only if it leads to Markdown or to a skill, so that none brings in a secret."""
    is_skill = (path / "SKILL.md").is_file() or (path.name == "skills" and any(path.glob("*/SKILL.md")))
    if path.is_symlink() and not (is_skill or os.path.realpath(path).endswith(".md")):
        return
    if path.is_file() and os.access(path, os.R_OK):
        yield path
    elif path.is_dir() and depth:
        for entry in path.glob("[!.]*"):
            yield from _files_at(entry, depth - 1)
