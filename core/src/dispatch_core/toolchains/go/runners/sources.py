"""Where the tests and the statements of a Go file are."""

from pathlib import Path

import tree_sitter_go
from tree_sitter import Language, Node, Parser, Query, QueryCursor

_GO = Language(tree_sitter_go.language())


def tests_in(path: Path) -> dict[str, int]:
    """Return the line of each function that `go test` may run."""
    names = _find(path, "(function_declaration name: (identifier) @found)")
    lines = {(name.text or b"").decode(errors="replace"): name.start_point[0] + 1 for name in names}
    return {name: line for name, line in lines.items() if name.startswith(("Test", "Example", "Fuzz"))}


def statements_in(path: Path) -> list[tuple[int, int]]:
    """Return the line and the column at which each statement starts, counted from 1 as a cover profile does."""
    statements = (node for node in _find(path, "(statement_list (_) @found)") if node.type != "comment")
    return [(node.start_point[0] + 1, node.start_point[1] + 1) for node in statements]


def _find(path: Path, query: str) -> list[Node]:
    tree = Parser(_GO).parse(path.read_bytes())
    return QueryCursor(Query(_GO, query)).captures(tree.root_node).get("found", [])
