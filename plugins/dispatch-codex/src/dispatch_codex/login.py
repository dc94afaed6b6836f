"""Which credential a worker gets. Of Codex's own login, that is the access token or the key alone."""

from base64 import urlsafe_b64decode
from typing import Any

from msgspec import DecodeError, Struct, field, json

from dispatch_codex.app_server import ask
from dispatch_codex.own_setup import codex_home
from dispatch_core.plugin import AccessToken, Host, Key


class Login(Struct):
    key: Key
    token: AccessToken | None = None  # of a ChatGPT subscription
    account_id: str | None = None


class _Tokens(Struct):
    access_token: str = ""
    account_id: str | None = None


class _Stored(Struct):
    auth_mode: str | None = None
    api_key: str | None = field(name="OPENAI_API_KEY", default=None)
    tokens: _Tokens | None = None


class _Account(Struct):
    chatgpt_account_id: str | None = None


class _Claims(Struct):
    exp: float | None = None
    account: _Account = field(name="https://api.openai.com/auth", default_factory=_Account)


def find_login(host: Host, config: dict[str, Any]) -> Login | None:
    """A key given to dispatch comes first, then Codex's own login, and a key that merely lies around last."""
    # Where Codex's own config sends requests elsewhere, only its own credentials follow them.
    own_url = config.get("openai_base_url")
    if host.key and not host.key.ambient and (host.settings.base_url or not own_url):
        return Login(host.key)
    if host.may_send(own_url) and (login := own_login(host, config)):
        is_for_chatgpt_alone = login.token and host.settings.base_url and not own_url
        if not is_for_chatgpt_alone:
            return login
    return Login(host.key) if host.key and host.key.ambient else None


def own_login(host: Host, config: dict[str, Any]) -> Login | None:
    if config.get("cli_auth_credentials_store") in ("keyring", "auto"):
        return _keyring_login(host)
    return _file_login(host)


def _keyring_login(host: Host) -> Login | None:
    status = ask(host, "getAuthStatus", {"includeToken": True})
    if not (secret := status.get("authToken")):
        return None
    return _stored_key(secret) if status["authMethod"] == "apikey" else _subscription(host, _Tokens(secret))


def _file_login(host: Host) -> Login | None:
    try:
        with host.login_lock(codex_home(host)):  # Codex empties the file before it saves a new token
            stored = json.decode((codex_home(host) / "auth.json").read_text("utf-8-sig"), type=_Stored)
    except (OSError, UnicodeError, DecodeError):
        return None
    if stored.api_key and stored.auth_mode in (None, "apikey"):
        return _stored_key(stored.api_key)
    if stored.tokens and stored.tokens.access_token:
        return _subscription(host, stored.tokens)
    return None


def _stored_key(value: str) -> Login:
    return Login(Key(value, "API key stored by Codex"))


def _subscription(host: Host, tokens: _Tokens) -> Login:
    def refresh() -> None:
        """Asked for an expired token, Codex refreshes it. Told to refresh that one, it would do so twice."""
        if ask(host, "getAuthStatus", {"includeToken": True}).get("authToken") == tokens.access_token:
            ask(host, "getAuthStatus", {"refreshToken": True})

    claims = _claims(tokens.access_token)
    token = AccessToken(value=tokens.access_token, folder=codex_home(host), refresh=refresh, expires_at=claims.exp)
    return Login(Key(token.value, "ChatGPT login"), token, tokens.account_id or claims.account.chatgpt_account_id)


def _claims(token: str) -> _Claims:
    try:
        return json.decode(urlsafe_b64decode(token.split(".")[1] + "=="), type=_Claims)
    except (LookupError, ValueError, DecodeError):
        return _Claims()
