"""The worker for a task that names none."""

from collections.abc import Callable

from dispatch_core.accounts.config import set_config
from dispatch_core.accounts.logins import logins
from dispatch_core.settings.load import load_settings
from dispatch_core.support.errors import DispatchError

_HOW_TO_CHOOSE = "with `dispatch config set worker NAME`, or set DISPATCH_WORKER."


def default_worker(ask: Callable[[list[str]], str] | None = None) -> str:
    """Return the setting `worker`, or else the only worker that is signed in.

    If several are, `ask` chooses among them and its answer becomes the setting. Without `ask`, that is an error.
    """
    if configured := load_settings().worker:
        return configured
    found = logins()
    signed_in = [login.backend for login in found if login.state == "yes"]
    if len(signed_in) == 1:
        return signed_in[0]
    if not signed_in:
        message = "No worker is signed in. Run `dispatch setup`."
        if unknown := [login.backend for login in found if login.state == "unknown"]:
            message += f" The login of {', '.join(unknown)} cannot be checked. Choose such a worker {_HOW_TO_CHOOSE}"
        raise DispatchError(message)
    if not ask:
        raise DispatchError(f"Several workers are signed in: {', '.join(signed_in)}. Choose one {_HOW_TO_CHOOSE}")
    chosen = ask(signed_in)
    set_config("worker", chosen)
    return chosen
