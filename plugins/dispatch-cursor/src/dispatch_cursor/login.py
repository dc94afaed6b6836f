"""Cursor's own login, of which a worker gets only the access token."""

from pathlib import Path

import msgspec

from dispatch_core.plugin import AccessToken, Host


class _Stored(msgspec.Struct, rename="camel"):
    access_token: str | None = None


def login_files(host: Host) -> list[Path]:
    config = Path(host.env.get("XDG_CONFIG_HOME") or host.home / ".config")
    return [config / "cursor/auth.json", host.home / ".cursor/auth.json"]


def access_token(host: Host) -> AccessToken | None:
    folder = host.home / ".cursor"
    with host.login_lock(folder):
        value = host.keychain_item("cursor-access-token", "cursor-user")
        value = value or next(filter(None, map(_token_in, login_files(host))), None)
    if not value:
        return None
    return AccessToken(value=value, folder=folder, refresh=lambda: host.run([host.executable, "models"]))


def _token_in(path: Path) -> str | None:
    try:
        return msgspec.json.decode(path.read_text("utf-8-sig"), type=_Stored).access_token
    except (OSError, UnicodeError, msgspec.DecodeError):
        return None
