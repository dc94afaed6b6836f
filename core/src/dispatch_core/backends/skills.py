"""Skills in the open format that most CLIs read: each is a folder with a `SKILL.md`."""

from pathlib import Path


def skill_links(target: str, *folders: Path, within: Path | None = None) -> dict[str, Path]:
    """Return entries for `Launch.links` that put the skills of these folders in `target`. A later folder's wins.

    A link's target becomes readable. So for a project's folders, give its root as `within`, which no skill may leave.
    """
    skills = (file.parent for folder in folders for file in sorted(folder.glob("[!.]*/SKILL.md")))
    links = {f"{target}/{skill.name}": skill.resolve() for skill in skills}
    return {name: path for name, path in links.items() if not within or path.is_relative_to(within)}
