"""The syntax of JavaScript and TypeScript."""

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.language import Language
from dispatch_core.toolchains.node.syntax.language import JavaScript, Tsx, TypeScript

_JAVASCRIPT, _TYPESCRIPT, _TSX = JavaScript(), TypeScript(), Tsx()


@hookimpl
def dispatch_language(path: str) -> Language | None:
    name = path.lower()
    if name.endswith((".min.js", ".d.ts", ".d.mts", ".d.cts")):
        return None
    if name.endswith(".tsx"):
        return _TSX
    return _TYPESCRIPT if name.endswith("ts") else _JAVASCRIPT
