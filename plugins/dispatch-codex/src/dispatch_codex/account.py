"""The login, the plan's limits and the models, none of which costs a token to ask for."""

from datetime import UTC, datetime
from typing import Any

from msgspec import json

from dispatch_codex.app_server import ask
from dispatch_codex.login import find_login
from dispatch_codex.own_setup import codex_home, other_provider, own_config, own_variables
from dispatch_codex.provider import choose_provider
from dispatch_codex.rollout import last_entries, logs_in
from dispatch_core.plugin import Auth, Balance, Host, Money, Unreachable, Window, hookimpl

_LOGS_SEARCHED = 50


@hookimpl
def dispatch_auth_probe(host: Host) -> Auth:
    own = own_config(host)
    if name := other_provider(host, own):
        variable = own.get("model_providers", {}).get(name, {}).get("env_key")
        if variable and not own_variables(host).get(variable):
            return Auth(False, f"the provider {name} in Codex's config", f"export {variable}=KEY")
        return Auth(True, f"the provider {name} in Codex's config")
    if login := find_login(host, own):
        return Auth(True, login.key.source)
    return Auth(None, "base_url with no key") if host.settings.base_url else Auth(False, fix="codex login")


@hookimpl
def dispatch_balance(host: Host) -> Balance:
    if choose_provider(host, own_config(host)).billing != "subscription":
        return Balance(unknown="Only a ChatGPT login has limits that Codex can read.")
    try:
        if live := _balance(ask(host, "account/rateLimits/read").get("rateLimits") or {}, None):
            return live
        problem = "it reported none"
    except Unreachable as error:
        problem = str(error)
    return _balance_on_disk(host) or Balance(unknown=f"Codex has no record of its limits, and {problem}")


def _balance_on_disk(host: Host) -> Balance | None:
    for log in logs_in(codex_home(host))[:_LOGS_SEARCHED]:
        for entry in last_entries(log):
            limits = entry.payload.rate_limits or {}
            # Any other id is the pool of one model.
            if limits.get("limit_id") in (None, "codex") and (found := _balance(limits, entry.timestamp)):
                return found
    return None


def _balance(limits: dict[str, Any], as_of: datetime | None) -> Balance | None:
    """Reads the server's spelling and the log's. Which slot a window is in says nothing of its length."""
    slots = sorted(filter(None, (limits.get("primary"), limits.get("secondary"))), key=_minutes)
    windows = [_window(slot, as_of) for slot in slots]
    credits = float((limits.get("credits") or {}).get("balance") or 0)
    money = [Money("balance", credits, "credits")] if credits else []
    return Balance(windows=windows, money=money, as_of=as_of) if windows or money else None


def _minutes(slot: dict[str, Any]) -> int:
    return slot.get("windowDurationMins") or slot.get("window_minutes") or 0


def _window(slot: dict[str, Any], as_of: datetime | None) -> Window:
    resets = slot.get("resetsAt", slot.get("resets_at"))
    if resets is None and as_of and slot.get("resets_in_seconds"):
        resets = as_of.timestamp() + slot["resets_in_seconds"]
    used = slot.get("usedPercent", slot.get("used_percent"))
    return Window(_length(_minutes(slot)), used, datetime.fromtimestamp(resets, UTC) if resets else None)


def _length(minutes: int) -> str:
    if not minutes:
        return "limit"
    size, unit = next(pair for pair in ((1440, "day"), (60, "hour"), (1, "minute")) if minutes % pair[0] == 0)
    return f"{minutes // size}-{unit}"


@hookimpl
def dispatch_models(host: Host) -> list[str]:
    reply = host.run([host.executable, "debug", "models"])
    if reply.exit_code:
        raise Unreachable(f"`codex debug models` failed: {reply.stderr.strip()}")
    return [model["slug"] for model in json.decode(reply.stdout)["models"] if model.get("visibility") == "list"]
