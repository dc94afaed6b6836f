"""Where Codex sends its requests, and with which credential."""

from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from dispatch_codex.login import Login, find_login, own_login
from dispatch_codex.own_setup import other_provider, own_variables
from dispatch_core.plugin import Billing, Host

_KEY = "CODEX_API_KEY"
_CHATGPT = "https://chatgpt.com/backend-api/codex"
_LOCAL_PORTS = {"ollama": 11434, "oss": 11434, "lmstudio": 1234}


class Provider(Struct, kw_only=True):
    config: dict[str, Any] = {}
    env: dict[str, str] = {}  # credentials stay out of the config file
    stored: dict[str, Any] = {}  # the content of a private auth.json
    login: Login | None = None
    account: str = ""

    @property
    def billing(self) -> Billing:
        return "subscription" if self.login and self.login.token else "metered"


def choose_provider(host: Host, own: dict[str, Any], begun_on: str | None = None) -> Provider:
    """`begun_on` names the provider of the conversation so far, which Codex lets nobody change."""
    if name := other_provider(host, own):
        return _users_provider(host, name, own)
    login = find_login(host, own)
    url = host.settings.base_url or own.get("openai_base_url")
    needs_table = url or (login and login.token)
    if begun_on == "openai" or not (needs_table or begun_on == "dispatch"):
        return _built_in_provider(login, url)
    table = {"name": "dispatch", "base_url": url} if url else {"name": "dispatch"}
    provider = Provider(config={"model_provider": "dispatch", "model_providers": {"dispatch": table}})
    if login:
        _sign_in(provider, table, login)
    return provider


def provider_hosts(host: Host, config: dict[str, Any]) -> list[str]:
    """The addresses to which a worker's config sends it."""
    name = config.get("model_provider", "openai")
    table = config.get("model_providers", {}).get(name, {})
    urls = [table.get("base_url"), config.get("openai_base_url"), config.get("chatgpt_base_url")]
    if name in _LOCAL_PORTS:
        port = host.env.get("CODEX_OSS_PORT") or _LOCAL_PORTS[name]
        urls.append(host.env.get("CODEX_OSS_BASE_URL") or f"localhost:{port}")
    if name == "amazon-bedrock":
        region = table.get("aws", {}).get("region") or host.env.get("AWS_REGION") or "us-east-1"
        urls.append(f"bedrock-mantle.{region}.api.aws")
    return [str(url) for url in urls if url]


def _built_in_provider(login: Login | None, url: str | None) -> Provider:
    """Codex's own provider takes a key from a variable only when headless, and a token only from `auth.json`."""
    provider = Provider(config={"openai_base_url": url} if url else {}, login=login)
    if not login:
        return provider
    provider.account, secret = login.key.source, login.key.value
    if login.token:
        tokens = {"id_token": secret, "access_token": secret, "refresh_token": "", "account_id": login.account_id}
        provider.stored = {"auth_mode": "chatgptAuthTokens", "tokens": tokens, "last_refresh": datetime.now(UTC)}
    else:
        provider.env[_KEY], provider.stored = secret, {"OPENAI_API_KEY": secret}
    return provider


def _sign_in(provider: Provider, table: dict[str, Any], login: Login) -> None:
    """Have the provider that `table` describes take its credential from a variable."""
    provider.login, provider.account = login, login.key.source
    provider.env[_KEY], table["env_key"] = login.key.value, _KEY
    if login.token:
        table.setdefault("base_url", _CHATGPT)  # Codex would take a bare token to the metered API
    if login.account_id:
        table["http_headers"] = {"ChatGPT-Account-ID": login.account_id}


def _users_provider(host: Host, name: str, own: dict[str, Any]) -> Provider:
    """Another provider from the user's config, which gets the credentials that its table names and no others."""
    provider = Provider(config={"model_provider": name}, account=f"the provider {name} in Codex's config")
    if (own_table := own.get("model_providers", {}).get(name)) is None:
        return provider  # one that is built in, such as ollama
    table = dict(own_table)
    headers = table["env_http_headers"] = dict(table.get("env_http_headers", {}))
    variables = own_variables(host)
    env = {name: variables[name] for name in (table.get("env_key", ""), *headers.values()) if name in variables}
    if token := table.pop("experimental_bearer_token", None):
        env[_KEY], table["env_key"] = token, _KEY
    for number, (header, value) in enumerate(table.pop("http_headers", {}).items()):
        headers[header] = f"DISPATCH_HEADER_{number}"
        env[headers[header]] = value
    provider.config["model_providers"], provider.env = {name: table}, env
    if table.pop("requires_openai_auth", False) and "env_key" not in table and (login := own_login(host, own)):
        _sign_in(provider, table, login)
    return provider
