"""The list of tools. A host's model reads it with every request, so nothing in it is said twice."""

from collections.abc import Mapping
from typing import Any

import msgspec
from mcp import types

from dispatch_hosts.mcp.tools import Tool

Schema = dict[str, Any]


def describe(tools: Mapping[str, type[Tool]]) -> list[types.Tool]:
    """Describe each tool. An argument that several share is explained by the first of them, which is usually `run`."""
    described = []
    explained: set[tuple[str, str | None]] = set()
    for name, tool in tools.items():
        arguments = _schema(tool)
        for argument, schema in arguments["properties"].items():
            explanation = (argument, schema.get("description"))
            if explanation in explained:
                schema.pop("description", None)
            explained.add(explanation)
        described.append(
            types.Tool(
                name=name,
                description=" ".join((tool.__doc__ or "").split()),
                input_schema=arguments,
                output_schema=_schema(tool.returns),
                annotations=types.ToolAnnotations(read_only_hint=tool.only_reads, destructive_hint=tool.destroys),
            )
        )
    return described


def _schema(struct: type) -> Schema:
    whole = msgspec.json.schema(struct)["$defs"][struct.__name__]
    schema = {"type": "object", "properties": {name: _field(field) for name, field in whole["properties"].items()}}
    if whole["required"]:
        schema["required"] = whole["required"]
    return schema


def _field(schema: Schema) -> Schema:
    """Leave out an empty default, and null, which is never sent. Name the type of an enum, as Gemini's API needs."""
    if "anyOf" in schema:
        (schema,) = (choice for choice in schema["anyOf"] if choice != {"type": "null"})
    if not schema.get("default"):
        schema.pop("default", None)
    if "enum" in schema:
        schema["type"] = "string"
    return schema
