"""What the user has set up in Claude Code itself, and which credential a worker gets."""

import json
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from msgspec import Struct, ValidationError, convert

from dispatch_claude.clouds import chosen_cloud, find_cloud
from dispatch_claude.control import NO_TELEMETRY, ask
from dispatch_claude.places import claude_home, keychain_service, login_file, state_file
from dispatch_core.plugin import AccessToken, Billing, Host, connection_variables, read_json

_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_MODEL_VARIABLES = ("ANTHROPIC_*MODEL", "CLAUDE_CODE_SUBAGENT_MODEL")
_PROVIDER_VARIABLES = ("ANTHROPIC_*", "CLAUDE_CODE_USE_*", "CLAUDE_CODE_SKIP_*_AUTH")
_SECRET_VARIABLES = ("*_KEY", "*_TOKEN", "*_HEADERS")


class Access(Struct, kw_only=True):
    """How a worker signs in."""

    source: str = ""  # empty if nothing was found
    owner: str | None = None  # of a login
    env: dict[str, str] = {}
    credentials: dict[str, str] = {}
    key_helper: str | None = None  # a command that prints the key
    token: AccessToken | None = None
    billing: Billing = "metered"
    hosts: list[str] = []  # of a cloud


class _Login(Struct, rename="camel"):
    access_token: str = ""
    expires_at: float | None = None  # in milliseconds
    subscription_type: str | None = None
    rate_limit_tier: str | None = None


class Settings(Struct, rename="camel", omit_defaults=True):
    """The keys of `settings.json` that can reach a worker."""

    model: str | None = None
    effort_level: Any = None
    always_thinking_enabled: Any = None
    language: Any = None
    api_key_helper: str | None = None
    env: dict[str, Any] = {}
    permissions: dict[str, Any] = {}


def own_settings(host: Host) -> Settings:
    return read_json(claude_home(host) / "settings.json", Settings)


def find_access(host: Host, settings: Settings) -> Access:
    """A key given to dispatch comes first, then a cloud or a gateway, a subscription, and what else would be used."""
    variables = {**host.env, **_written_variables(settings)}
    models = _matching(variables, _MODEL_VARIABLES)
    if host.key and not host.key.ambient:
        return Access(source=host.key.source, env=models, credentials={"ANTHROPIC_API_KEY": host.key.value})
    if not host.settings.base_url and (cloud := chosen_cloud(variables)):
        return _through_cloud(host, variables, cloud)
    has_gateway = "ANTHROPIC_BASE_URL" in settings.env and (
        settings.api_key_helper or {"ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_API_KEY"} & settings.env.keys()
    )
    if host.may_send() and not has_gateway and (subscription := _subscription(host, variables)):
        subscription.env |= models
        return subscription
    # An address and its key stay together, so that neither is sent to another provider.
    if not host.may_send(variables.get("ANTHROPIC_BASE_URL")):
        return Access(env=models)
    env = models | _matching(variables, _PROVIDER_VARIABLES)
    credentials = {name: env.pop(name) for name in _matching(env, _SECRET_VARIABLES)}
    helper = ["apiKeyHelper"] if settings.api_key_helper else []
    if sources := [*credentials, *helper, *_matching(env, ("CLAUDE_CODE_USE_*",))]:
        return Access(source=sources[0], env=env, credentials=credentials, key_helper=settings.api_key_helper)
    if key := _stored(state_file(host)).get("primaryApiKey"):
        return Access(source="Console login", env=env, credentials={"ANTHROPIC_API_KEY": key})
    return Access(env=env)


def _through_cloud(host: Host, variables: dict[str, str], name: str) -> Access:
    cloud = find_cloud(host, variables, name)
    env = _matching(variables, (*_MODEL_VARIABLES, *_PROVIDER_VARIABLES)) | cloud.env
    env.pop("ANTHROPIC_API_KEY", None)  # it is for Anthropic's own API
    credentials = {name: env.pop(name) for name in _matching(env, _SECRET_VARIABLES)} | cloud.credentials
    source = f"CLAUDE_CODE_USE_{name}"
    return Access(source=source, env=env, credentials=credentials, token=cloud.token, hosts=cloud.hosts)


def add_connection(access: Access, host: Host, settings: Settings) -> dict[str, Path]:
    """Add the user's proxy and certificates, and return the files of a client certificate by their variables."""
    written = _written_variables(settings)
    variables = {**host.env, **written}
    access.env |= connection_variables(written) | _matching(variables, ("CLAUDE_CODE_CERT_STORE",))
    access.credentials |= _matching(variables, ("CLAUDE_CODE_CLIENT_KEY_PASSPHRASE",))
    files = _matching(variables, ("CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"))
    return {name: Path(path) for name, path in files.items() if Path(path).is_absolute()}


def _written_variables(settings: Settings) -> dict[str, str]:
    return {name: str(value) for name, value in settings.env.items()}


def _subscription(host: Host, variables: dict[str, str]) -> Access | None:
    if given := _matching(variables, (_TOKEN,)):
        return Access(source=_TOKEN, credentials=given, billing="subscription")
    with host.login_lock(claude_home(host)):
        login = _keychain_login(host) or _login_in(_stored(login_file(host)))
        owner = _stored(state_file(host)).get("oauthAccount") if login else None
    if not login:
        return None
    token = AccessToken(
        value=login.access_token,
        folder=claude_home(host),
        # Asked for the plan's usage, Claude Code refreshes a token that is about to expire or that is refused.
        refresh=lambda: ask(host, "get_usage", NO_TELEMETRY),
        expires_at=login.expires_at / 1000 if login.expires_at else None,
    )
    # The plan decides the default model.
    plan = {
        "CLAUDE_CODE_SUBSCRIPTION_TYPE": login.subscription_type,
        "CLAUDE_CODE_RATE_LIMIT_TIER": login.rate_limit_tier,
    }
    return Access(
        source="Claude login",
        owner=owner.get("emailAddress") if isinstance(owner, dict) else None,
        env={name: value for name, value in plan.items() if value},
        credentials={_TOKEN: login.access_token},
        token=token,
        billing="subscription",
    )


def _keychain_login(host: Host) -> _Login | None:
    item = host.keychain_item(keychain_service(host), host.env.get("USER") or host.home.name)
    if item and re.fullmatch(r"([0-9a-f]{2})+", item):  # as `security` prints a password that is not plain ASCII
        return _login_in(_decoded(bytes.fromhex(item)))
    return _login_in(_decoded(item or ""))


def _login_in(stored: dict[str, Any]) -> _Login | None:
    """Claude Code blanks the tokens of a login that it has given up on."""
    try:
        login = convert(stored.get("claudeAiOauth"), _Login)
    except ValidationError:
        return None
    return login if login.access_token else None


def _stored(path: Path) -> dict[str, Any]:
    """Claude Code takes a damaged file of its own for a missing one."""
    try:
        return _decoded(path.read_bytes())
    except OSError:
        return {}


def _decoded(text: str | bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(text))
    except (ValueError, TypeError):
        return {}


def _matching(variables: dict[str, str], patterns: tuple[str, ...]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if value and any(fnmatchcase(name, p) for p in patterns)}
