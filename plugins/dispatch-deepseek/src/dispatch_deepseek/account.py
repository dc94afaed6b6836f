"""The key, the balance and the models, from DeepSeek's own API."""

import msgspec

from dispatch_core.plugin import Auth, Balance, Host, HttpReply, Money, Unreachable, hookimpl
from dispatch_deepseek.launch import URL


class _Funds(msgspec.Struct):
    currency: str
    total_balance: float


class _Balances(msgspec.Struct):
    balance_infos: list[_Funds]


class _Model(msgspec.Struct):
    id: str


class _Models(msgspec.Struct):
    data: list[_Model]


def _get(host: Host, path: str) -> HttpReply:
    root = (host.settings.base_url or URL).rstrip("/").removesuffix("/anthropic")
    return host.get_json(root + path, {"Authorization": f"Bearer {host.require_key()}"})


def _problem(host: Host, reply: HttpReply) -> str:
    if reply.status == 401:
        return f"DeepSeek refused the key. Run `{host.key_command}`."
    return f"DeepSeek gave an answer that could not be read (HTTP {reply.status})."


@hookimpl
def dispatch_auth_probe(host: Host) -> Auth:
    if not host.key:
        return Auth(False, fix=host.key_command)
    status = _get(host, "/user/balance").status
    if status == 401:
        return Auth(False, f"the key from {host.key.source} was refused", host.key_command)
    return Auth(True, host.key.source) if status == 200 else Auth(None, f"{host.key.source}; HTTP {status}")


@hookimpl
def dispatch_balance(host: Host) -> Balance:
    if not host.key:
        return Balance(unknown=f"There is no key. Run `{host.key_command}`.")
    reply = _get(host, "/user/balance")
    try:
        funds = msgspec.convert(reply.body, _Balances, strict=False).balance_infos
    except msgspec.ValidationError:
        return Balance(unknown=_problem(host, reply))
    money = [Money("balance", each.total_balance, each.currency) for each in funds]
    return Balance(money=money, unknown=None if money else "DeepSeek listed no balance.")


@hookimpl
def dispatch_models(host: Host) -> list[str]:
    reply = _get(host, "/models")
    try:
        return [model.id for model in msgspec.convert(reply.body, _Models).data]
    except msgspec.ValidationError:
        raise Unreachable(_problem(host, reply)) from None
