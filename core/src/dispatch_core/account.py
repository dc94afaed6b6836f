"""The Python API for logins, balances, usage and configuration. Apart from `api`, so that a run never imports it.

    from dispatch_core import account

    ready = [login.backend for login in account.logins() if login.state == "yes"]

Expected failures raise `DispatchError`. No result holds a key.
"""

from dispatch_core.accounts.config import get_config, set_config, unset_config
from dispatch_core.accounts.doctor import Diagnosis, doctor
from dispatch_core.accounts.logins import KeyChange, Login, key_status, logins, remove_key, set_key
from dispatch_core.accounts.providers import BackendBalance, balances, models
from dispatch_core.accounts.usage import UsageReport, UsageRow, usage
from dispatch_core.settings.keys import stored_names

__all__ = [
    "Login", "logins", "KeyChange", "set_key", "remove_key", "key_status", "stored_names",
    "Diagnosis", "doctor",
    "BackendBalance", "balances", "models", "UsageReport", "UsageRow", "usage",
    "get_config", "set_config", "unset_config",
]  # fmt: skip
