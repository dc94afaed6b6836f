"""Whether the provider can be used, what is left to spend, and which models there are."""

import json

import msgspec

from dispatch_core.plugin import Auth, Balance, Host, Money, Unreachable, hookimpl
from dispatch_opencode.providers import (
    OPENROUTER,
    OPENROUTER_URL,
    Provider,
    chosen_provider,
    find_provider,
    key_owner,
)


class _Figures(msgspec.Struct):
    total_credits: float | None = None
    total_usage: float | None = None
    limit_remaining: float | None = None
    usage: float | None = None


class _Body(msgspec.Struct):
    data: _Figures


def _usual_provider(host: Host) -> Provider:
    return find_provider(host, chosen_provider(host))


def list_models(host: Host, provider: Provider, *arguments: str) -> str:
    """What `opencode models` prints. It lists only providers that it has a key for, and checks none."""
    config = {"provider": {provider.name: {"options": {"apiKey": "unused"}}}} if provider.key else {}
    env = {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_DISABLE_AUTOUPDATE": "1"}
    reply = host.run([host.executable, "models", "--pure", *arguments], env=env)
    if reply.exit_code:
        raise Unreachable(f"`opencode models` failed with code {reply.exit_code}. Run it to see why.")
    return reply.stdout


@hookimpl
def dispatch_auth_probe(host: Host) -> Auth:
    provider = _usual_provider(host)
    if provider.key or provider.login:
        source = provider.key.source if provider.key else "OpenCode's login"
        return Auth(True, f"{source}, for {provider.name}")
    if provider.url or provider.name == "opencode":
        return Auth(True, f"{provider.name}, with no key")
    if provider.name == key_owner(host):
        return Auth(False, fix=host.key_command)
    return Auth(False, f"no key for {provider.name}", "opencode auth login")


@hookimpl
def dispatch_balance(host: Host) -> Balance:
    provider = _usual_provider(host)
    if provider.name != OPENROUTER and not host.settings.base_url:
        provider = find_provider(host, OPENROUTER)
    if not (provider.name == OPENROUTER and provider.key):
        return Balance(unknown="only OpenRouter reports one, and there is no key for it")
    url, headers = (provider.url or OPENROUTER_URL).rstrip("/"), {"Authorization": f"Bearer {provider.key.value}"}

    # Only a management key may see the account's credits.
    credits = _figures(host.get_json(f"{url}/credits", headers).body)
    if credits.total_credits is not None and credits.total_usage is not None:
        return Balance(money=[Money("OpenRouter credits", round(credits.total_credits - credits.total_usage, 6))])
    reply = host.get_json(f"{url}/key", headers)
    key = _figures(reply.body)
    if key.limit_remaining is not None:
        return Balance(money=[Money("OpenRouter key limit", key.limit_remaining)])
    if key.usage is not None:
        return Balance(unknown=f"the OpenRouter key has no limit, and has spent ${key.usage:,.2f}")
    if reply.status == 401:
        return Balance(unknown=f"OpenRouter refused the key; run `{host.key_command}`")
    raise Unreachable(f"OpenRouter gave no figures (HTTP {reply.status})")


def _figures(body: object) -> _Figures:
    try:
        return msgspec.convert(body, _Body).data
    except msgspec.ValidationError:
        return _Figures()


@hookimpl
def dispatch_models(host: Host) -> list[str]:
    return list_models(host, _usual_provider(host)).split()
