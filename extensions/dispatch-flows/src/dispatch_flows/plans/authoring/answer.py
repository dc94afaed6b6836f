"""The plan in a planner's answer. Who sees the code, and what must pass, is not for a model to say."""

import re
import tomllib
from typing import Any

from dispatch_flows.plans.file.problems import InvalidPlan, Problem
from dispatch_flows.plans.file.schema import spelt
from dispatch_flows.settings import listed

_USERS_CHOICES = ("worker", "model", "effort", "flow", "planner", "reviewer")
_FENCE = re.compile(r"^[ \t]*(```|~~~).*\n?", re.MULTILINE)
_TABLE = re.compile(r"^[ \t]*(\[+[ \t]*(tasks|defaults)[ \t]*[].]|tasks[\w.-]*[ \t]*=)", re.MULTILINE | re.IGNORECASE)
_MOST_FENCES = 40


def plan_in(answer: str, defaults: dict[str, Any]) -> dict[str, Any]:
    """Read the plan in an answer, with the user's `defaults` in force. What is malformed is left for validation."""
    data: dict[str, Any] = {"defaults": {}}
    data |= {key.lower(): value for key, value in _parsed(answer).items()}
    tasks = data["tasks"].values() if isinstance(data.get("tasks"), dict) else ()
    for table in (data["defaults"], data.get("plan"), *tasks):
        if isinstance(table, dict):
            _overrule(table, defaults.get("verify", []))
    if isinstance(data["defaults"], dict):
        data["defaults"] = defaults | data["defaults"]
    return data


def _overrule(table: dict[str, Any], checks: list[str]) -> None:
    """Drop a table's choice of worker, and add the user's checks to its list, which replaces the default one."""
    for key, value in list(table.items()):
        if spelt(key) in _USERS_CHOICES or (checks and spelt(key) == "no_verify"):
            del table[key]
        elif checks and spelt(key) == "verify" and isinstance(value, str | list):
            del table[key]
            table["verify"] = checks + [line for line in listed(value) if line not in checks]


def _parsed(answer: str) -> dict[str, Any]:
    """Parse the one block that holds every table, so that neither a first try nor a part can pass for the plan."""
    tables = [table.start() for table in _TABLE.finditer(answer)] or [0]
    fences = list(_FENCE.finditer(answer))
    start = max((fence.end() for fence in fences if fence.end() <= tables[0]), default=0)
    # A prompt may hold fences of its own, so each way to close the block is tried.
    ends = [fence.start() for fence in fences if fence.start() > tables[-1]][:_MOST_FENCES]
    problem = "Its code block never ends."
    for end in ends if start else [*ends, len(answer)]:
        try:
            return tomllib.loads(answer[start:end])
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            problem = f"{error}."
    raise InvalidPlan(
        "The answer", [Problem(None, f"It must hold the whole plan as one block of valid TOML. {problem}")]
    )
