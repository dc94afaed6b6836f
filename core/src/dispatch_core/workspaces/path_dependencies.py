"""Projects beside the checkout that its manifests name by a relative path, such as `../sibling`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from dispatch_core.support import places
from dispatch_core.support.files import make_room
from dispatch_core.support.globs import expand_braces, matches_any
from dispatch_core.toolchain.registry import installed
from dispatch_core.workspaces.git import Git

_MOST = 50
# In quotes, where it may hold spaces, or else up to the first character that ends a word.
_RELATIVE_PATH = r"""["'](?:\w+:)?(\.\./[^"'\n]*)["']|(?<![\w.])(?<![\w.]/)(\.\./[^\s"'<>,;()\[\]#]*)"""


def find(git: Git, base: str) -> list[str]:
    """Return the outside projects that the base's manifests name, and those that they name, relative to the root."""
    root, found = git.folder, dict[Path, None]()
    pending = list(_named(git, base))
    for path in pending:  # which grows
        project = _project_at(path, root)
        if project and project not in found and len(found) < _MOST:
            found[project] = None
            if project.is_dir():
                pending += _named(Git(project), None)
    outermost = [project for project in found if found.keys().isdisjoint(project.parents)]
    return sorted(os.path.relpath(project, root) for project in outermost)


def levels_above(dependencies: Sequence[str]) -> int:
    """Return how many of the checkout's parent folders a workspace must imitate, besides the nearest."""
    return max((Path(path).parts.count("..") - 1 for path in dependencies), default=0)


def link(dependencies: Sequence[str], checkout: Path, workspace: Path, top: Path) -> None:
    """Put a link to each at its place beside the workspace, below `top`."""
    for path in dependencies:
        place = os.path.relpath(os.path.normpath(workspace / path), top)
        if not workspace.is_relative_to(top / place):
            make_room(top, place).symlink_to(os.path.realpath(checkout / path))


def _manifests() -> list[str]:
    return [name for toolchain in installed() for name in (*toolchain.about.manifests, *toolchain.about.path_manifests)]


def _named(git: Git, commit: str | None) -> Iterator[Path]:
    """Yield the paths that lead upwards from the manifests of a commit, or of a folder as it is."""
    where = [commit] if commit else ["--no-index", "--exclude-standard"]
    options = ("-zIF", "--no-color", "--no-line-number", "--no-column", "--no-full-name", "-e", "../")
    # Git matches `*NAME` far more quickly than `**/NAME`.
    manifests = [f"*{name.lstrip('*')}" for name in expand_braces(_manifests())]
    listed = git.start("grep", *options, *where, "--", *manifests).finish()[1]
    for line in os.fsdecode(listed).split("\n"):
        manifest, _, text = line.removeprefix(f"{commit}:").partition("\0")
        if _is_manifest(os.path.basename(manifest)) and not text.lstrip().startswith(("#", "//", "<!--")):
            for quoted, bare in re.findall(_RELATIVE_PATH, text):
                yield Path(os.path.normpath((git.folder / manifest).parent / (quoted or bare)))


def _project_at(path: Path, root: Path) -> Path | None:
    """Return what to lend for a path: a package file, or a project with the repository around it.

    A manifest is not trusted, so anything else is refused, and so is whatever holds more than a project.
    """
    if not _may_be_lent(path, root):
        return None
    packages = tuple(ending for toolchain in installed() for ending in toolchain.about.package_files)
    if os.path.isfile(path):
        if os.path.realpath(path).endswith(packages):
            return path
        return _project_at(path.parent, root) if _is_manifest(path.name) else None
    if not (os.access(path, os.R_OK) and path.is_dir() and any(map(_is_manifest, os.listdir(path)))):
        return None
    # A member of a larger project takes settings from that project's top.
    around = (folder for folder in (path, *path.parents) if _may_be_lent(folder, root))
    return next((folder for folder in around if os.path.exists(folder / ".git")), path)


def _is_manifest(name: str) -> bool:
    return matches_any(name, _manifests())


def _may_be_lent(path: Path, root: Path) -> bool:
    real, home = Path(os.path.realpath(path)), Path.home().resolve()
    if any(place.is_relative_to(folder) for place in (root, home, places.state()) for folder in (path, real)):
        return False
    if path.is_relative_to(root) or real.is_relative_to(root) or real.is_relative_to(places.state()):
        return False
    own_parts = real.relative_to(os.path.commonpath([real, root])).parts
    return not (any(part.startswith(".") for part in own_parts) or real.is_relative_to(home / "Library"))
