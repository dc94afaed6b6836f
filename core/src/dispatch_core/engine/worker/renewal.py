"""Refreshing the user's login outside the sandbox, once for all the runs that need it."""

import time
from collections.abc import Callable
from contextlib import suppress

from dispatch_core.backends.contract import AccessToken
from dispatch_core.engine.worker.launching import Plan
from dispatch_core.support.errors import DispatchError
from dispatch_core.system.locks import folder_locked

# The CLIs leave a token alone until about then. A refresh may revoke the token that other runs hold.
_NEAR_EXPIRY_SECONDS = 300


def plan_with_live_token(make_plan: Callable[[], Plan]) -> Plan:
    """Plan a turn, after a refresh if its token is about to expire. If that fails, the CLI will say what is wrong."""
    plan = make_plan()
    if plan.launch.token and _is_near_expiry(plan.launch.token):
        return plan_with_new_token(plan, make_plan) or plan
    return plan


def plan_with_new_token(spent: Plan, make_plan: Callable[[], Plan]) -> Plan | None:
    """Plan a turn on the same account with another token than that of `spent`. None if none can be had."""
    if not (old := spent.launch.token):
        return None
    with folder_locked(old.folder), suppress(DispatchError):
        plan = make_plan()  # another run may have refreshed the login meanwhile
        token = plan.launch.token
        if token and (token.value == old.value or _is_near_expiry(token)):
            with suppress(DispatchError):  # the CLI may have saved a token before it failed
                token.refresh()
            plan = make_plan()
        if plan.launch.token and plan.launch.token.value != old.value and plan.account.is_same(spent.account):
            return plan
    return None


def _is_near_expiry(token: AccessToken) -> bool:
    return token.expires_at is not None and token.expires_at < time.time() + _NEAR_EXPIRY_SECONDS
