"""The user's own Gemini set-up: their settings, and which login a worker gets."""

from pathlib import Path

import msgspec

from dispatch_core.plugin import AccessToken, DispatchError, Host, read_json

GOOGLE_LOGIN = "oauth-personal"
_API_KEY = "gemini-api-key"
_VERTEX = "vertex-ai"
_AS_GOOGLE_USER = {"GOOGLE_GENAI_USE_GCA": "true"}
_LOGIN_HOSTS = ["cloudcode-pa.googleapis.com", "oauth2.googleapis.com", "www.googleapis.com"]
LOGIN_FILE = "oauth_creds.json"
KEY_FILE = "gemini-credentials.json"
FOR_INDIVIDUALS = "For a free, Pro or Ultra Google account, use the `antigravity` backend."


class _Method(msgspec.Struct, rename="camel"):
    selected_type: str | None = None


class _Security(msgspec.Struct):
    auth: _Method = msgspec.field(default_factory=_Method)


class _Model(msgspec.Struct):
    name: str | None = None


class _Context(msgspec.Struct, rename="camel"):
    file_name: str | list[str] = "GEMINI.md"


class UserSettings(msgspec.Struct):
    security: _Security = msgspec.field(default_factory=_Security)
    model: _Model | str = msgspec.field(default_factory=_Model)
    context: _Context = msgspec.field(default_factory=_Context)

    @property
    def default_model(self) -> str | None:
        return self.model if isinstance(self.model, str) else self.model.name

    @property
    def instruction_files(self) -> list[str]:
        names = self.context.file_name
        return [names] if isinstance(names, str) else names


class _Tokens(msgspec.Struct):
    access_token: str = ""
    refresh_token: str | None = None
    expiry_date: float = 0  # in milliseconds


class _Accounts(msgspec.Struct):
    active: str | None = None


class Login(msgspec.Struct):
    method: str  # as Gemini's `selectedType` names it
    source: str
    env: dict[str, str] = {}
    file: str | None = None
    token: AccessToken | None = None
    owner: str | None = None
    hosts: list[str] = []


def gemini_folder(host: Host) -> Path:
    return Path(host.env.get("GEMINI_CLI_HOME") or host.home) / ".gemini"


def user_settings(host: Host) -> UserSettings:
    return read_json(gemini_folder(host) / "settings.json", UserSettings)


def own_variables(host: Host) -> dict[str, str]:
    """The environment, over the `.env` file in which Gemini's guide has users keep their key and settings."""
    if not (path := gemini_folder(host) / ".env").is_file():
        return dict(host.env)
    from dotenv import dotenv_values

    return {name: value for name, value in dotenv_values(path, encoding="utf-8-sig").items() if value} | dict(host.env)


def find_login(host: Host, settings: UserSettings) -> Login | None:
    """Any key comes before a Google login, which Google takes only with a Cloud project. With one, the login wins."""
    key, variables = host.key, own_variables(host)
    if key and not key.ambient:
        return Login(_API_KEY, key.source, {"GEMINI_API_KEY": key.value})
    vertex = _VERTEX if variables.get("GOOGLE_GENAI_USE_VERTEXAI") == "true" else None
    chosen = settings.security.auth.selected_type or vertex
    cloud = {name: value for name, value in variables.items() if name.startswith("GOOGLE_CLOUD_PROJECT") and value}
    by_key = _own_key(host, variables, chosen) if host.may_send(variables.get("GOOGLE_GEMINI_BASE_URL")) else None
    if host.settings.base_url:
        return by_key
    if chosen == _VERTEX and (vertex_key := variables.get("GOOGLE_API_KEY")):
        env, hosts = cloud | {"GOOGLE_API_KEY": vertex_key}, ["aiplatform.googleapis.com"]
        if region := variables.get("GOOGLE_CLOUD_LOCATION"):
            env["GOOGLE_CLOUD_LOCATION"] = region
            hosts += [f"{region}-aiplatform.googleapis.com", f"aiplatform.{region}.rep.googleapis.com"]
        return Login(chosen, "GOOGLE_API_KEY, for Vertex AI", env, hosts=hosts)
    if chosen not in (GOOGLE_LOGIN, _API_KEY, None):
        return None  # on cloud credentials, which no worker may read
    if chosen == _API_KEY or (by_key and not cloud):
        return by_key
    return _google_login(host, cloud) or by_key


def _own_key(host: Host, variables: dict[str, str], chosen: str | None) -> Login | None:
    if value := variables.get("GEMINI_API_KEY", "").strip():
        source = "GEMINI_API_KEY" if host.env.get("GEMINI_API_KEY") else str(gemini_folder(host) / ".env")
        return Login(_API_KEY, source, {"GEMINI_API_KEY": value})
    if chosen == _API_KEY and not host.settings.base_url:
        return Login(chosen, "the key that Gemini stored", file=KEY_FILE)
    return None


def _google_login(host: Host, cloud: dict[str, str]) -> Login | None:
    folder = gemini_folder(host)
    try:
        with host.login_lock(folder):
            stored = msgspec.json.decode((folder / LOGIN_FILE).read_text("utf-8-sig"), type=_Tokens)
    except (OSError, UnicodeError, msgspec.DecodeError):
        return None
    if not (stored.access_token or stored.refresh_token):
        return None

    def refresh() -> None:
        """Gemini signs in before it lists its models."""
        env = _AS_GOOGLE_USER | cloud | {"GEMINI_CLI_NO_RELAUNCH": "1", "NO_BROWSER": "true"}
        host.run([host.executable, "--list-models"], env=env)

    expires_at = stored.expiry_date / 1000 if stored.access_token else 0
    token = AccessToken(value=stored.access_token, folder=folder, refresh=refresh, expires_at=expires_at)
    env = _AS_GOOGLE_USER | cloud | {"GOOGLE_CLOUD_ACCESS_TOKEN": token.value}
    owner = read_json(folder / "google_accounts.json", _Accounts).active
    return Login(GOOGLE_LOGIN, "Google login", env, token=token, owner=owner, hosts=_LOGIN_HOSTS)


def require_login(host: Host, settings: UserSettings) -> Login:
    if login := find_login(host, settings):
        return login
    if host.settings.base_url:
        raise DispatchError(f"gemini needs a key of its own for its base_url. Run `{host.key_command}`.")
    raise DispatchError(f"gemini has no login that a worker can use. Run `{host.key_command}`. {FOR_INDIVIDUALS}")
