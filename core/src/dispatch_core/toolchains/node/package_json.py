"""Reading `package.json`, which a worker may have left in any state."""

import msgspec


class _Package(msgspec.Struct):
    scripts: dict[str, str] = {}


def scripts(text: str) -> dict[str, str]:
    """Return the package's scripts by name, or none if the file is not valid."""
    try:
        return msgspec.json.decode(text, type=_Package).scripts
    except msgspec.DecodeError:
        return {}
