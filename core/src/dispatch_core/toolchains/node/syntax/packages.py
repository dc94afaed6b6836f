"""Which imports need a package, and whether the project declares it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from dispatch_core.toolchain.language import Project, string_value
from dispatch_core.toolchain.tree import Node

_BUILT_IN = """
    assert async_hooks buffer child_process cluster console constants crypto dgram diagnostics_channel dns domain events
    fs http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream
    string_decoder sys timers tls trace_events tty url util v8 vm wasi worker_threads zlib bun vscode electron k6
"""
# Anything else is a path, an alias such as `@/x` or `#x`, or has a scheme such as `node:`.
_PACKAGE = re.compile(r"((?:@[a-z0-9][\w.-]*/)?[a-z0-9][\w.-]*)(?:/|$)")
_SETTINGS = ("package.json", "tsconfig", "jsconfig", "deno.json", ".babelrc")


def imports(root: Node) -> Iterator[tuple[str, Node]]:
    for node in root.find("import_statement", "export_statement", "call_expression"):
        module = node["source"]
        if node["function"].text in ("require", "import"):
            module = node["arguments"].part(0)
        found = _PACKAGE.match(string_value(module)) if module.type == "string" else None
        if found and found[1] not in _BUILT_IN.split():
            yield found[1], node


def undeclared(names: set[str], path: str, project: Project) -> set[str]:
    paths = [PurePosixPath(other) for other in project.paths()]
    if not any(other.name == "package.json" and PurePosixPath(path).is_relative_to(other.parent) for other in paths):
        return set()
    # A bundler or `baseUrl` can make any folder a module.
    local = {part.partition(".")[0] for other in paths for part in other.parts}
    names = {name for name in names if name.partition("/")[0].lstrip("@") not in local}
    for other in paths:
        if names and (other.name.startswith(_SETTINGS) or ".config." in other.name) and str(other) != path:
            content = project.read(str(other))
            names = {name for name in names if not _is_named(name, content)}
    return names


def _is_named(package: str, settings: bytes) -> bool:
    """Say whether settings name a package, its types, its family (as `jest` for `@jest/globals`) or an alias."""
    scope = package.partition("/")[0]
    spellings = (package, f"@types/{package}", scope, scope.lstrip("@"))
    starts = [f"{quote}{spelling}{end}" for spelling in spellings for quote in "\"'" for end in (quote, "/")]
    return any(start.encode() in settings for start in starts)
