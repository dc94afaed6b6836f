"""Tokens, cost, pass rates and balances."""

from datetime import date, timedelta
from typing import Annotated

from msgspec import Meta

from dispatch_core import account, api
from dispatch_dashboard.server.endpoints import get

_BY_DAY_AND_BACKEND = """
    SELECT date(ended_at, 'unixepoch', 'localtime') AS day, backend,
        sum(input_tokens + coalesce(output_tokens, 0)), sum(cost_usd)
    FROM turns WHERE day >= ? GROUP BY day, backend
"""


def usage(days: Annotated[int, Meta(ge=1, le=366)] = 30) -> object:
    dates = [str(date.today() - timedelta(back)) for back in reversed(range(days))]
    rows = api.query_history(_BY_DAY_AND_BACKEND, dates[:1])
    cells = [dict(zip(("day", "backend", "tokens", "cost"), row, strict=True)) for row in rows]
    return {"report": account.usage(days), "days": dates, "cells": cells}


def balance(backend: str) -> account.BackendBalance:
    """Return one backend's balance. Each has its own request, so that a slow provider holds up no other."""
    return account.balances([api.canonical_name(backend)])[0]


ROUTES = [get("/usage", usage), get("/backends/{backend}/balance", balance)]
