"""Reading the JSON schemas with which a CLI describes its tools and the answers that it wants."""

from collections.abc import Sequence

from dispatch_scaffold.model.request import Json, Tool

_PLAIN_VALUES: Json = {"string": "scripted", "integer": 1, "number": 1, "boolean": False, "array": []}


def example_of(schema: Json) -> object:
    """A value that fits the schema."""
    if "default" in schema:
        return schema["default"]
    if schema.get("enum"):
        return schema["enum"][0]
    if "properties" in schema:
        return {name: example_of(inner) for name, inner in schema["properties"].items()}
    return _PLAIN_VALUES.get(type_of(schema))


def type_of(schema: Json) -> str:
    return str(schema.get("type")).lower()


def parameters_of(tool: Tool) -> dict[str, Json]:
    return {name: schema or {} for name, schema in tool.schema.get("properties", {}).items()}


def parameter_among(tool: Tool, names: Sequence[str]) -> str | None:
    """The tool's spelling of the first of these names that it takes, such as `filePath` for `file_path`."""
    spellings = {name.replace("_", "").lower(): name for name in parameters_of(tool)}
    return next(filter(None, (spellings.get(name.replace("_", "")) for name in names)), None)


def with_required(tool: Tool, arguments: Json) -> Json:
    """Add a value for each further parameter that the tool requires."""
    parameters = parameters_of(tool)
    return {name: example_of(parameters.get(name, {})) for name in tool.schema.get("required", ())} | arguments
