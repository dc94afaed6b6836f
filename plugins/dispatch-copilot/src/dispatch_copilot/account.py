"""The login, the plan's quota and the models, none of which costs a request to ask for."""

from datetime import datetime

import msgspec

from dispatch_copilot.own_setup import SIGN_IN, Login, find_login, provider_key, require_login
from dispatch_copilot.rpc import ask
from dispatch_core.plugin import Auth, Balance, DispatchError, Host, Unreachable, Window, hookimpl


class _Plan(msgspec.Struct):
    quota_reset_date_utc: datetime | None = None


class _AuthInfo(msgspec.Struct, rename="camel"):
    copilot_user: _Plan | None = None


class _User(msgspec.Struct, rename="camel"):
    auth_info: _AuthInfo = msgspec.field(default_factory=_AuthInfo)


class _Status(msgspec.Struct, rename="camel"):
    is_authenticated: bool
    login: str | None = None


class _Quota(msgspec.Struct, rename="camel"):
    is_unlimited_entitlement: bool = False
    entitlement_requests: float = 0
    used_requests: float = 0
    remaining_percentage: float = 100


class _Quotas(msgspec.Struct, rename="camel"):
    quota_snapshots: dict[str, _Quota]


class _Model(msgspec.Struct):
    id: str


class _Models(msgspec.Struct):
    models: list[_Model]


@hookimpl
def dispatch_auth_probe(host: Host) -> Auth:
    if host.settings.base_url:
        return Auth(True, "the key for base_url" if provider_key(host) else "base_url, with no key")
    if not (login := find_login(host)):
        return Auth(False, fix=SIGN_IN)
    status = ask(host, "auth.getStatus", _Status, login.env)
    if status.is_authenticated and (status.login or _is_accepted(host, login)):
        return Auth(True, login.key.source)
    if login.key is host.key:  # it would still come before a new login
        return Auth(False, login.key.source, "dispatch auth set copilot")
    return Auth(False, login.key.source, SIGN_IN)


def _is_accepted(host: Host, login: Login) -> bool:
    """Ask GitHub. Copilot takes a token that GitHub names no user for as an app's, even if it was refused."""
    try:
        ask(host, "account.getQuota", object, login.env)
    except Unreachable as error:
        if "401" in str(error):
            return False
        raise
    return True


@hookimpl
def dispatch_balance(host: Host) -> Balance:
    if host.settings.base_url:
        return Balance(unknown="runs go to base_url, not to a Copilot plan")
    env = require_login(host).env
    quotas = ask(host, "account.getQuota", _Quotas, env).quota_snapshots
    plan = ask(host, "account.getCurrentAuth", _User, env).auth_info.copilot_user
    resets_at = plan.quota_reset_date_utc if plan else None
    windows = [
        Window(
            f"{name.replace('_', ' ')} ({quota.used_requests:g} of {quota.entitlement_requests:g})",
            round(100 - quota.remaining_percentage, 1),
            resets_at,
        )
        for name, quota in quotas.items()
        if quota.entitlement_requests > 0 and not quota.is_unlimited_entitlement
    ]
    return Balance(windows=windows, unknown=None if windows else "the plan has no counted quota")


@hookimpl
def dispatch_models(host: Host) -> list[str]:
    if host.settings.base_url:
        raise DispatchError("Copilot cannot list the models of a base_url. See that provider's own list.")
    return [model.id for model in ask(host, "models.list", _Models, require_login(host).env).models]
