"""Reading `package.json`, which a worker may have left in any state."""

from pathlib import Path

import msgspec


class _Package(msgspec.Struct):
    scripts: dict[str, str] = {}


class _Named(msgspec.Struct):
    name: str = ""


class _Needs(msgspec.Struct, rename="camel"):
    dependencies: dict[str, str] = {}
    peer_dependencies: dict[str, str] = {}
    optional_dependencies: dict[str, str] = {}


def scripts(text: str) -> dict[str, str]:
    """Return the package's scripts by name, or none if the file is not valid."""
    try:
        return msgspec.json.decode(text, type=_Package).scripts
    except msgspec.DecodeError:
        return {}


def name(text: str) -> str:
    """Return the package's name, which is empty if it has none or the file is not valid."""
    try:
        return msgspec.json.decode(text, type=_Named).name
    except msgspec.DecodeError:
        return ""


def needed_packages(package: Path) -> list[str]:
    """Return the names of the packages that an installed one may import."""
    try:
        text = (package / "package.json").read_text("utf-8-sig", errors="replace")
        needs = msgspec.json.decode(text, type=_Needs)
    except (OSError, msgspec.DecodeError):
        return []
    return [*needs.dependencies, *needs.peer_dependencies, *needs.optional_dependencies]
