"""The login and the models, neither of which costs a token to ask for."""

import msgspec

from dispatch_core.plugin import Auth, Balance, Host, Unreachable, hookimpl, json_reader
from dispatch_gemini.gemini.own_setup import find_login, gemini_folder, user_settings


class _Listed(msgspec.Struct):
    id: str


@hookimpl
def dispatch_auth_probe(host: Host) -> Auth:
    if not (login := find_login(host, user_settings(host))):
        return Auth(False, fix=host.key_command)
    if login.file and not (gemini_folder(host) / login.file).is_file():
        return Auth(None, "a key in the system keyring, which a sandbox may hide", host.key_command)
    return Auth(True, login.source)


@hookimpl
def dispatch_balance() -> Balance:
    return Balance(unknown="the Gemini CLI shows its quota only under /stats, in its own window")


@hookimpl
def dispatch_models(host: Host) -> list[str]:
    reply = host.run([host.executable, "--list-models", "-o", "json"], env={"GEMINI_CLI_NO_RELAUNCH": "1"})
    if not (models := json_reader(list[_Listed])(reply.stdout)):
        raise Unreachable("`gemini --list-models` gave no list. Upgrade the CLI.")
    return [model.id for model in models]
