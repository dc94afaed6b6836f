"""Finding a verify command for a project whose user has given none."""

from pathlib import PurePosixPath

from dispatch_core.toolchain.files import Files
from dispatch_core.toolchain.project import UsualVerify
from dispatch_core.toolchain.registry import in_use


def usual_verify(files: Files, folder: str = ".") -> tuple[str, list[str]]:
    """Return the nearest project at or above `folder`, and the commands that usually test it. There may be none."""
    project, ways = ways_to_verify(files, folder)
    return project, ways[0] if ways else []


def ways_to_verify(files: Files, folder: str = ".") -> tuple[str, list[list[str]]]:
    """Return the nearest project, and each set of commands that may test it. The usual one comes first."""
    toolchains = in_use(files.paths)
    start = PurePosixPath(folder)
    for project in (start, *start.parents):
        prefix = f"{project}/" if project.parts else ""
        found: list[UsualVerify] = toolchains.call("project", "dispatch_usual_verify", files=files, folder=prefix)
        if found:
            return str(project), _ways(found)
    return ".", []


def _ways(found: list[UsualVerify]) -> list[list[str]]:
    ways = [[usual.command] for usual in found if usual.covers_all_languages]
    by_language = [[usual.command, *usual.alternatives] for usual in found if not usual.covers_all_languages]
    for rank in range(max(map(len, by_language), default=0)):
        ways.append([choices[min(rank, len(choices) - 1)] for choices in by_language])
    if len(by_language) > 1:  # one language's tools may be missing
        ways += [[choices[0]] for choices in by_language]
    return ways
