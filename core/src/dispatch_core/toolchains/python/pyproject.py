"""Reading `pyproject.toml`, which a worker may have left in any state."""

from typing import Any


def parse(text: str) -> dict[str, Any]:
    """Return the file's tables, or none if it is not TOML."""
    import tomllib

    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}


def value_at(tables: dict[str, Any], key: str) -> Any:
    """Return the value of a dotted key, or None."""
    value: Any = tables
    for name in key.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value
