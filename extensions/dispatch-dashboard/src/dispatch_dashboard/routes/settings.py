"""Logins, keys and models. These are the only settings that the page can change, and no key is ever sent back."""

from dispatch_core import account, api
from dispatch_dashboard.server.endpoints import get, post


def backends() -> list[api.BackendInfo]:
    return [info for info in api.backends() if info.broken or api.load_backend(info.name).about.has_account]


def login(backend: str) -> account.Login:
    return account.logins([api.canonical_name(backend)])[0]


def models(backend: str) -> list[str]:
    return account.models(api.canonical_name(backend))


def key_status(backend: str) -> account.KeyChange:
    return account.key_status(backend)


def set_key(backend: str, key: str) -> account.KeyChange:
    return account.set_key(backend, key)


def remove_key(backend: str) -> account.KeyChange:
    return account.remove_key(backend)


def set_model(backend: str, model: str) -> object:
    """Set a backend's model. A blank one returns to the CLI's default."""
    backend, model = api.canonical_name(backend), model.strip()
    api.resolve_worker(backend, api.load_settings(), model)  # refuses what a run would refuse
    setting = f"backends.{backend}.model"
    if model:
        account.set_config(setting, model)
    else:
        account.unset_config(setting)
    return {"in_force": account.get_config(setting)}


ROUTES = [
    get("/backends", backends),
    get("/backends/{backend}/login", login),
    get("/backends/{backend}/models", models),
    get("/backends/{backend}/key-status", key_status),
    post("/backends/{backend}/key", set_key),
    post("/backends/{backend}/remove-key", remove_key),
    post("/backends/{backend}/model", set_model),
]
