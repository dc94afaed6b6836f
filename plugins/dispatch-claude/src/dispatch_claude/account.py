"""The login, the plan's limits and the models, none of which costs a token to ask for."""

from datetime import datetime

from dispatch_claude.control import NO_TELEMETRY, ask
from dispatch_claude.own_setup import find_access, own_settings
from dispatch_claude.process import QUIET
from dispatch_core.plugin import Auth, Balance, Host, Window, hookimpl


@hookimpl
def dispatch_auth_probe(host: Host) -> Auth:
    if source := find_access(host, own_settings(host)).source:
        return Auth(True, source)
    return Auth(None, "base_url with no key") if host.settings.base_url else Auth(False, fix="claude auth login")


@hookimpl
def dispatch_balance(host: Host) -> Balance:
    access = find_access(host, own_settings(host))
    if access.billing != "subscription":
        return Balance(unknown="Only a Claude subscription has limits that Claude Code can read.")
    credentials = {} if access.token else access.credentials  # it finds its own login, and can then refresh it
    limits = ask(host, "get_usage", NO_TELEMETRY | credentials).get("rate_limits") or {}
    windows = [
        _window(name, limit["utilization"], limit["resets_at"])
        for name, limit in limits.items()
        if isinstance(limit, dict) and {"utilization", "resets_at"} <= limit.keys()
    ]
    return Balance(windows=windows) if windows else Balance(unknown="Claude Code could not fetch the plan's limits.")


def _window(name: str, used: float | None, resets_at: str | None) -> Window:
    label = name.replace("five_hour", "5-hour").replace("seven_day", "7-day").replace("_", " ")
    return Window(label, used, datetime.fromisoformat(resets_at) if resets_at else None)


@hookimpl
def dispatch_models(host: Host) -> list[str]:
    models = ask(host, "initialize", QUIET).get("models", [])
    names = (model.get(field) for field in ("value", "resolvedModel") for model in models)
    return list(dict.fromkeys(filter(None, names)))
