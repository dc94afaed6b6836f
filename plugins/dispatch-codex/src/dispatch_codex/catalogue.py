"""Codex's list of models."""

from contextlib import suppress

from msgspec import Struct

from dispatch_codex.own_setup import codex_home
from dispatch_core.plugin import Host, Unreachable, json_reader


class _Upgrade(Struct):
    model: str


class _Model(Struct):
    slug: str
    upgrade: _Upgrade | None = None


class _Catalogue(Struct):
    models: list[_Model]


def successors(host: Host) -> dict[str, str]:
    """The newer model that Codex offers for each older one: in the list that it ships, and in the last it fetched."""
    texts: list[str | bytes] = []
    with suppress(Unreachable):
        texts.append(host.run([host.executable, "debug", "models", "--bundled"]).stdout)
    with suppress(OSError):
        texts.append((codex_home(host) / "models_cache.json").read_bytes())
    catalogues = filter(None, map(json_reader(_Catalogue), texts))
    return {model.slug: model.upgrade.model for each in catalogues for model in each.models if model.upgrade}
