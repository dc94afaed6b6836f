"""The instructions and skills that the user's own Claude Code would load."""

import re
from collections.abc import Sequence
from pathlib import Path

from dispatch_core.plugin import Turn, skill_links

_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
INSTRUCTION_FILES = (*_FILES, ".claude/rules", ".claude/skills")
_IMPORT = r"(?<!\S)@((?:\\ |\S)+\.md)\b"


def lend(turn: Turn, home: Path | None) -> tuple[str, dict[str, Path]]:
    """Return the text of a `CLAUDE.md` that imports them all, and the links that go beside it.

    `home` is the user's Claude folder. Claude Code follows the imports itself, inside the sandbox, so a project's file
    reaches nothing hidden.
    """
    own = [home / "CLAUDE.md", *_rules_in(home), *_above_the_checkout(turn, home)] if home else []
    own = [path for path in own if path.is_file()]
    projects = [
        path
        for folder in turn.folders()
        for path in (*map(folder.joinpath, _FILES), *_rules_in(folder / ".claude"))
        if path.is_file()
    ]
    # A link's target becomes readable. A project's instructions may import the user's notes from their Claude folder.
    notes = sorted(home.glob("*.md")) if home else []
    links = {f"lent/{number}.md": path for number, path in enumerate(_with_imports([*own, *notes]))}
    lines = []
    for number, path in enumerate([*own, *projects]):
        name = str(path)
        if "#" in name and (path in own or path.resolve().is_relative_to(turn.root)):  # it ends a path there
            name = f"imports/{number}.md"
            links[name] = path
        lines.append("@{}\n".format(name.replace(" ", "\\ ")))
    links |= skill_links("skills", *(folder / ".claude/skills" for folder in turn.folders()), within=turn.root)
    links |= skill_links("skills", home / "skills") if home else {}
    return "".join(lines), links


def _above_the_checkout(turn: Turn, home: Path) -> list[Path]:
    folders = reversed((turn.checkout or turn.root).parents)
    files = (folder / name for folder in folders for name in ("CLAUDE.md", "CLAUDE.local.md"))
    return [path for path in files if path != home / "CLAUDE.md"]


def _rules_in(folder: Path) -> list[Path]:
    """Shared rules are linked in as a folder, which `**` alone would not enter."""
    return sorted([*folder.glob("rules/*.md"), *folder.glob("rules/*/**/*.md")])


def _with_imports(files: Sequence[Path]) -> list[Path]:
    """Return the user's own files, and the Markdown files that they import."""
    found = list(dict.fromkeys(files))
    for file in found:  # which grows
        for name in re.findall(_IMPORT, file.read_text(errors="replace") if file.is_file() else ""):
            imported = file.parent / re.sub("^~/", f"{Path.home()}/", name.replace("\\ ", " "))
            if imported.is_file() and imported.resolve() not in map(Path.resolve, found):
                found.append(imported)
    return found
