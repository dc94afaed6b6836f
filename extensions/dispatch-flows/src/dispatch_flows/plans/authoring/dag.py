"""The parts of a `dag.json` that a plan can use."""

import json
from pathlib import Path
from typing import Any

from msgspec import Struct

from dispatch_core import api
from dispatch_flows.plans.file.snapshot import LIMIT_MB


class Milestone(Struct):
    description: str = ""
    rationale: str = ""
    depends_on: list[str] = []
    guard: str = ""
    model: str = ""
    effort: str = ""
    pending: Any = None
    read_only: list[str] = []


class Operation(Struct):
    id: str
    milestone: str = ""
    depends_on: list[str] = []
    action: str = ""
    status: str = ""
    description: str = ""
    file: str = ""
    symbol: str = ""
    guard: str = ""
    args: Any = None
    shape: Any = None
    type: str = ""


class OperationResult(Struct):
    op_id: str
    status: str = ""
    guard_result: Any = None


class LogEntry(Struct):
    results: list[OperationResult] = []


class Dag(Struct):
    milestones: dict[str, Milestone]
    schema_version: int = 5
    description: str = ""
    problem: str = ""
    approach: str = ""
    operations: list[Operation] = []
    dispatch_log: list[LogEntry] = []


def read_dag(file: Path) -> tuple[Dag, dict[str, set[str]]]:
    """Read the file. Also returns, for each of its parts, the keys that hold something which is not read."""
    try:
        data = _without_nulls(json.loads(api.read_text(file, str(file), LIMIT_MB)), depth=5)
    except (ValueError, RecursionError) as error:
        raise api.DispatchError(f"{file} is not valid JSON: {error}. Correct it.") from None
    if not (isinstance(data, dict) and data.get("milestones")):
        raise api.DispatchError(f"{file} has no milestones. Give a dag.json of version 4 or 5.")
    if isinstance(operations := data.get("operations"), dict):
        data["operations"] = [{"id": key} | op if isinstance(op, dict) else op for key, op in operations.items()]
    dag = api.convert(data, Dag, file)
    parts: dict[str, tuple[Any, type[Struct]]] = {
        "the file": ([data], Dag),
        "milestones": (data["milestones"].values(), Milestone),
        "operations": (data.get("operations", []), Operation),
    }
    return dag, {
        name: {key for table in tables for key, value in table.items() if value} - set(kind.__struct_fields__)
        for name, (tables, kind) in parts.items()
    }


def _without_nulls(value: Any, depth: int) -> Any:
    """Drop the nulls, which the format writes where a key could have been left out."""
    if depth and isinstance(value, dict):
        return {key: _without_nulls(item, depth - 1) for key, item in value.items() if item is not None}
    return [_without_nulls(item, depth - 1) for item in value] if depth and isinstance(value, list) else value
