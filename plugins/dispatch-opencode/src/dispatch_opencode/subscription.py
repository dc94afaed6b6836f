"""A subscription's entry in OpenCode's `auth.json`, of which a worker gets only the access token."""

import json
import time
from typing import Any

from dispatch_core.plugin import AccessToken, Host
from dispatch_opencode.providers import login_file

_NEVER = 4_000_000_000_000  # milliseconds
_NO_MODEL = "dispatch-refreshes-the-login"


def worker_entry(login: dict[str, Any]) -> dict[str, Any]:
    """The entry with nothing to refresh it by, and no reason to try."""
    if not login.get("expires") and login.get("refresh") == login.get("access"):
        return login  # one token that never expires, which OpenCode reads from either field
    return login | {"refresh": "", "expires": _NEVER}


def access_token(host: Host, provider: str, login: dict[str, Any]) -> AccessToken:
    expires_at = None if worker_entry(login) == login else (login.get("expires") or 0) / 1000

    def refresh() -> None:
        """OpenCode refreshes only an expired token, and only for a request. One for no real model costs nothing."""
        if expires_at is None or expires_at > time.time():
            return
        config: dict[str, Any] = {"provider": {provider: {"models": {_NO_MODEL: {}}}}}
        config |= {"enabled_providers": [provider], "snapshot": False, "share": "disabled", "permission": "deny"}
        env = {"OPENCODE_CONFIG_CONTENT": json.dumps(config), "OPENCODE_DB": ":memory:"}
        env |= {"OPENCODE_DISABLE_AUTOUPDATE": "1", "OPENCODE_DISABLE_PROJECT_CONFIG": "1"}
        argv = [host.executable, "run", "--pure", "--title=dispatch", f"--model={provider}/{_NO_MODEL}"]
        host.run(argv, stdin="Hello.", env=env)

    value = str(login.get("access") or "")
    return AccessToken(value=value, folder=login_file(host).parent, refresh=refresh, expires_at=expires_at)
