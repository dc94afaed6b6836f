"""The user's own Antigravity set-up: their settings, and whether a worker gets the login or a key."""

import re
from datetime import datetime
from pathlib import Path

import msgspec

from dispatch_core.plugin import AccessToken, Host, Key, read_json

SETTINGS = "antigravity-cli/settings.json"
TOKEN = "antigravity-cli/antigravity-oauth-token"
SIGNED_OUT = re.compile(r"not logged in|please sign in|authentication (failed|required)", re.IGNORECASE)


class UserSettings(msgspec.Struct, rename="camel", omit_defaults=True):
    model: str | None = None
    model_provider: str | None = None


class _Token(msgspec.Struct):
    access_token: str
    expiry: datetime | None = None


class _Login(msgspec.Struct):
    token: _Token


def agy_folder(host: Host) -> Path:
    return host.home / ".gemini"


def user_settings(host: Host) -> UserSettings:
    return read_json(agy_folder(host) / SETTINGS, UserSettings)


def chosen_key(host: Host) -> Key | None:
    """GEMINI_API_KEY counts only where the user has asked for metered use."""
    asked = host.settings.base_url or user_settings(host).model_provider == "gemini"
    return host.key if host.key and (asked or not host.key.ambient) else None


def access_token(host: Host) -> AccessToken | None:
    """The token in agy's login file. None where the login is in a keyring, or the file's form is unknown."""
    path = agy_folder(host) / TOKEN
    try:
        with host.login_lock(path.parent):
            token = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Login).token
    except (OSError, UnicodeError, msgspec.DecodeError):
        return None
    return AccessToken(
        value=token.access_token,
        folder=path.parent,
        refresh=lambda: host.run([host.executable, "--output-format", "json", "models"]),
        expires_at=token.expiry.timestamp() if token.expiry else None,
    )
