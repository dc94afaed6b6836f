"""Which model a run takes, and the one credential and address of its provider."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec

from dispatch_core.plugin import Billing, Host, Key, read_json, read_text

OPENROUTER = "openrouter"
OPENROUTER_URL = "https://openrouter.ai/api/v1"
_LOCAL = {"ollama": "http://127.0.0.1:11434/v1", "llama.cpp": "http://127.0.0.1:8080/v1"}
_ODD_VARIABLES = {
    "google": ("GOOGLE_GENERATIVE_AI_API_KEY", "GEMINI_API_KEY"),
    "huggingface": ("HF_TOKEN",),
    "togetherai": ("TOGETHER_API_KEY",),
    "fireworks-ai": ("FIREWORKS_API_KEY",),
    "moonshotai": ("MOONSHOT_API_KEY",),
    "opencode-go": ("OPENCODE_API_KEY",),
}
_PUBLIC_HEADERS = ("accept", "content-type", "user-agent", "http-referer", "x-title", "anthropic-beta")
_XDG = {"config": ".config", "data": ".local/share", "state": ".local/state", "cache": ".cache"}


class _Config(msgspec.Struct):
    model: str | None = None
    provider: dict[str, dict[str, Any]] = {}


class _Recent(msgspec.Struct):
    providerID: str
    modelID: str


class _Choices(msgspec.Struct):
    recent: list[_Recent] = []


class Provider(msgspec.Struct):
    name: str
    section: dict[str, Any]  # as the user's OpenCode config describes it
    url: str | None
    key: Key | None
    login: dict[str, Any] | None = None  # its entry in auth.json, for a subscription

    @property
    def secrets(self) -> list[str]:
        headers: dict[str, str] = self.section["options"].get("headers", {})
        private = (value for name, value in headers.items() if name.lower() not in _PUBLIC_HEADERS)
        return [*private, *([self.key.value] if self.key else [])]

    def billing(self, model: str) -> Billing:
        if self.name in _LOCAL or model.endswith((":free", "-free")):
            return "free"
        return "subscription" if self.login else "metered"


def folder(host: Host, kind: str) -> Path:
    return Path(host.env.get(f"XDG_{kind.upper()}_HOME") or host.home / _XDG[kind]) / "opencode"


def login_file(host: Host) -> Path:
    return folder(host, "data") / "auth.json"


def config_files(host: Host) -> list[Path]:
    """In rising order of precedence."""
    files = [folder(host, "config") / name for name in ("config.json", "opencode.json", "opencode.jsonc")]
    return [*files, Path(chosen)] if (chosen := host.env.get("OPENCODE_CONFIG")) else files


def key_owner(host: Host) -> str:
    """The provider that dispatch's own key belongs to."""
    return str(host.settings.options.get("provider", OPENROUTER))


def default_model(host: Host) -> str | None:
    for path in reversed(config_files(host)):
        if model := _filled_in(read_json(path, _Config).model, host, path.parent):
            return str(model)
    recent = read_json(folder(host, "state") / "model.json", _Choices).recent
    return f"{recent[0].providerID}/{recent[0].modelID}" if recent else None


def split_model(host: Host, model: str) -> tuple[str, str]:
    provider, slash, name = model.partition("/")
    return (provider, name) if slash else (key_owner(host), model)


def chosen_provider(host: Host) -> str:
    model = host.settings.model or default_model(host)
    return split_model(host, model)[0] if model else key_owner(host)


def find_provider(host: Host, name: str) -> Provider:
    """A key given to dispatch comes first, then the user's OpenCode set-up, and a key that merely lies around last."""
    section = _section(host, name)
    options = section.setdefault("options", {})
    written = options.pop("apiKey", None)
    own_url = options.get("baseURL") or _LOCAL.get(name)
    url = host.settings.base_url or own_url
    usual_url = own_url or (OPENROUTER_URL if name == OPENROUTER else None)
    is_redirected = host.settings.base_url and not (usual_url and host.may_send(usual_url))
    if is_redirected:
        options.pop("headers", None)
    # Where OpenCode's own config sends requests elsewhere, only its own credentials follow them.
    may_take_key = name == key_owner(host) and (host.settings.base_url or not options.get("baseURL"))
    if host.key and not host.key.ambient and may_take_key:
        return Provider(name, section, url, host.key)
    if is_redirected:
        return Provider(name, section, url, None)
    if written:
        return Provider(name, section, url, Key(written, "OpenCode's config"))
    with host.login_lock(login_file(host).parent):
        login = read_json(login_file(host), dict[str, dict[str, Any]]).get(name, {})
    if login.get("type") == "api" and login.get("key"):
        return Provider(name, section, url, Key(login["key"], "OpenCode's login"))
    if login.get("type") == "oauth" and (login.get("access") or login.get("refresh")):
        return Provider(name, section, url, None, login)
    variables = section.get("env") or _ODD_VARIABLES.get(name) or [re.sub(r"\W", "_", name).upper() + "_API_KEY"]
    keys = (Key(value, variable) for variable in variables if (value := host.env.get(variable)))
    return Provider(name, section, url, next(keys, None))


def _section(host: Host, name: str) -> dict[str, Any]:
    section: dict[str, Any] = {}
    for path in config_files(host):
        section = _merged(section, _filled_in(read_json(path, _Config).provider.get(name, {}), host, path.parent))
    return section


def _merged(lower: Any, higher: Any) -> Any:
    """At every depth, as OpenCode does it: one file may have the address, and another its key."""
    if not (isinstance(lower, dict) and isinstance(higher, dict)):
        return higher
    return lower | {name: _merged(lower.get(name), value) for name, value in higher.items()}


def _filled_in(setting: object, host: Host, beside: Path) -> Any:
    """`{env:NAME}` and `{file:PATH}` are filled in here: a worker could read neither."""

    def value(found: re.Match[str]) -> str:
        kind, name = found.groups()
        path = beside / Path(name).expanduser()
        return json.dumps(host.env.get(name, "") if kind == "env" else read_text(path, str(path), 1).strip())[1:-1]

    return json.loads(re.sub(r"\{(env|file):([^}]+)\}", value, json.dumps(setting, ensure_ascii=False)))
