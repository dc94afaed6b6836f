"""A copy of a login file that a worker may hold: one that cannot be refreshed.

A refresh token may work only once. A worker that used it would sign the user out.
"""

import re
from typing import Any

from msgspec import DecodeError, Struct, json

from dispatch_core.backends.contract import LoginEntry
from dispatch_core.support.secrets import looks_like_credential

_REFRESH_TOKEN = re.compile(r"refresh([_-]?token)?", re.IGNORECASE)
_WITHHELD = "withheld-by-dispatch"  # not empty, which a CLI may take for being signed out


class LoginCopy(Struct):
    content: bytes
    secrets: list[str]


def copy_of(content: bytes, entry: LoginEntry | None) -> LoginCopy | None:
    """The copy of a whole file, or of one entry. None if the file lacks that entry."""
    try:
        data = json.decode(content.decode("utf-8-sig"))
        if entry:
            data = {entry.key: data[entry.key]}
        secrets: list[str] = []
        return LoginCopy(json.encode(_without_refresh_tokens(data, secrets)), secrets)
    except (DecodeError, UnicodeError, RecursionError, LookupError, TypeError):
        if entry:
            return None
        # In a file of unknown form, whatever looks like a token counts as a secret.
        return LoginCopy(content, re.findall(r"[\w.+/-]{20,}=*", content.decode(errors="replace")))


def _without_refresh_tokens(data: Any, secrets: list[str]) -> Any:
    """Also add to `secrets` the credentials that remain."""
    if isinstance(data, list):
        return [_without_refresh_tokens(item, secrets) for item in data]
    if not isinstance(data, dict):
        return data
    others = [value for name, value in data.items() if not _REFRESH_TOKEN.fullmatch(name)]
    copy = {}
    for name, value in data.items():
        if not isinstance(value, str):
            copy[name] = _without_refresh_tokens(value, secrets)
        elif _REFRESH_TOKEN.fullmatch(name) and value and value not in others:  # unless it is the access token too
            copy[name] = _WITHHELD
        else:
            copy[name] = value
            if name == "access" or looks_like_credential(name, value):
                secrets.append(value)
    return copy
