"""What the user has set up in Codex itself."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from dispatch_core.plugin import DispatchError, Host, convert, read_toml


class _Config(Struct):
    """The keys that we look into. Codex checks the others."""

    model: str = ""
    model_provider: str = ""
    openai_base_url: str = ""
    model_providers: dict[str, dict[str, Any]] = {}


def codex_home(host: Host) -> Path:
    return Path(host.env.get("CODEX_HOME") or host.home / ".codex")


def own_config(host: Host) -> dict[str, Any]:
    path = codex_home(host) / "config.toml"
    config = read_toml(path) if path.is_file() else {}
    convert(config, _Config, path)
    if "profile" in config:  # passed over, it could send the code to another provider than the one that it names
        raise DispatchError(f"{path} has a `profile` line, which Codex refuses. Move that profile's keys to the top.")
    return config


def own_variables(host: Host) -> dict[str, str]:
    """The environment under Codex's `.env` file, where a provider's key or a proxy may be kept."""
    if not (path := codex_home(host) / ".env").is_file():
        return dict(host.env)
    from dotenv import dotenv_values

    written = dotenv_values(path, encoding="utf-8-sig")
    return dict(host.env) | {name: value for name, value in written.items() if value}


def other_provider(host: Host, config: dict[str, Any]) -> str | None:
    """The provider that the user's config names in OpenAI's place, unless `base_url` overrules it."""
    name = config.get("model_provider", "openai")
    return None if host.settings.base_url or name == "openai" else name
