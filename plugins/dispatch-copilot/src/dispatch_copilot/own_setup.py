"""The user's own Copilot settings and GitHub login. A worker gets the token alone."""

from contextlib import suppress
from pathlib import Path

import msgspec

from dispatch_copilot.rpc import ask
from dispatch_core.plugin import DispatchError, Host, Key, Unreachable, read_json

SIGN_IN = "copilot login"


class _Account(msgspec.Struct, frozen=True):
    host: str = ""
    login: str = ""


class _User(msgspec.Struct, rename="camel"):
    auth_info: _Account = _Account()
    token: str | None = None


class UserSettings(msgspec.Struct, rename="camel"):
    model: str | None = None
    effort_level: str | None = None
    last_logged_in_user: _Account | None = None
    copilot_tokens: dict[str, object] = {}  # by HOST:LOGIN, where there is no keyring


class Login(msgspec.Struct):
    key: Key
    site: str | None = None  # where it is not the one that the environment names

    @property
    def env(self) -> dict[str, str]:
        return {"COPILOT_GITHUB_TOKEN": self.key.value} | ({"COPILOT_GH_HOST": self.site} if self.site else {})


def copilot_home(host: Host) -> Path:
    return Path(host.env.get("COPILOT_HOME") or host.home / ".copilot")


def provider_key(host: Host) -> str | None:
    """The key for `base_url`, which must never get a GitHub token."""
    key = host.key
    if key and not key.ambient and not key.value.startswith(("gho_", "ghu_", "ghp_", "ghs_", "github_pat_")):
        return key.value
    own_url = host.env.get("COPILOT_PROVIDER_BASE_URL")
    return host.env.get("COPILOT_PROVIDER_API_KEY") if own_url and host.may_send(own_url) else None


def find_login(host: Host) -> Login | None:
    """A token meant for Copilot comes first, then its own login, and one meant for `gh` last."""
    return Login(host.key) if host.key else _own_login(host) or _gh_login(host)


def require_login(host: Host) -> Login:
    if login := find_login(host):
        return login
    raise DispatchError(f"copilot has no GitHub login. Run `{SIGN_IN}` or `gh auth login`.")


def _own_login(host: Host) -> Login | None:
    config = read_json(copilot_home(host) / "config.json", UserSettings)
    if not (account := config.last_logged_in_user):
        return None
    token = config.copilot_tokens.get(f"{account.host}:{account.login}")
    if not isinstance(token, str):
        token = _token_from_cli(host, account)
    return Login(Key(token, f"Copilot's login as {account.login}"), account.host.split("://")[-1]) if token else None


def _token_from_cli(host: Host, account: _Account) -> str | None:
    """Only the CLI knows where in the keyring its token is. Asking takes half a second."""
    users = ask(host, "account.getAllUsers", list[_User])
    return next((user.token for user in users if user.token and user.auth_info == account), None)


def _gh_login(host: Host) -> Login | None:
    keys = [Key(value, name) for name in ("GH_TOKEN", "GITHUB_TOKEN") if (value := host.env.get(name))]
    with suppress(Unreachable):
        if (reply := host.run(["gh", "auth", "token"])).exit_code == 0 and reply.stdout.strip():
            keys.append(Key(reply.stdout.strip(), "gh's login"))
    # Copilot takes no classic personal access token.
    return next((Login(key) for key in keys if not key.value.startswith("ghp_")), None)
