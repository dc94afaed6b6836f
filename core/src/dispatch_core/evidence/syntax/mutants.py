"""Small faults in a change's own lines, to see how tight its tests are."""

from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from dispatch_core.evidence.syntax.parsing import edited
from dispatch_core.evidence.syntax.source import ChangedSource
from dispatch_core.toolchain.language import Language, unwrapped
from dispatch_core.toolchain.tree import Node, replace

# The most telling faults come first.
_OPERATORS = (
    {
        "==": "!=",
        "!=": "==",
        "===": "!==",
        "!==": "===",
        "is": "is not",
        "is not": "is",
        "in": "not in",
        "not in": "in",
    },
    {"+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "*", "+=": "-=", "-=": "+=", "*=": "+="},
    {"&&": "||", "||": "&&", "and": "or", "or": "and"},
    {"<": "<=", "<=": "<", ">": ">=", ">=": ">"},
)
_CONDITION, _BOOLEAN, _NUMBER, _CALL = range(len(_OPERATORS), len(_OPERATORS) + 4)
_REPORTING = ("log", "print", "console", "warn", "debug", "trace", "fmt.print", "system.out", "super")


class Mutant(Struct):
    line: int
    description: str
    content: bytes  # of the whole file


def mutants(changed: ChangedSource, limit: int) -> list[Mutant]:
    """Return at most `limit` mutants. Every line gets one before any line gets a second."""
    language = changed.language
    nodes = [node for node in changed.after.nodes if node.line in changed.code_lines and not changed.is_test(node)]
    faults = sorted((fault for node in nodes for fault in _faults(node, language)), key=lambda fault: fault[0])
    on_line: Counter[int] = Counter()
    ordered = []
    for _, node, text in faults:
        on_line[node.line] += 1
        ordered.append((on_line[node.line], node, text))
    ordered.sort(key=lambda fault: fault[0])
    return [
        Mutant(node.line, _describe(node, text, language), edited(changed.file.after, [replace(node, text)]))
        for _, node, text in ordered[:limit]
    ]


def _faults(node: Node, language: Language) -> Iterator[tuple[int, Node, bytes]]:
    """Yield the rank of each fault that a node can have, the node, and its faulty text."""
    if not node.is_named and node.parent.type in language.operations:
        # An operator on a string would only raise an error, or fail to compile.
        is_on_text = any(part.type in language.strings for part in node.parent.parts)
        for rank, swaps in enumerate(_OPERATORS):
            if node.type in swaps and not (is_on_text and "+" in swaps):
                yield rank, node, swaps[node.type].encode()
    elif node.field == "condition" and node.parent.type in language.conditionals:
        condition = unwrapped(node)
        if condition.type not in language.operations and not condition.type.startswith("let_"):
            yield _CONDITION, condition, language.negation.encode() % condition.source
    elif node.type in ("true", "false"):
        yield _BOOLEAN, node, (language.false if node.type == "true" else language.true).encode()
    elif node.type in language.numbers and node.is_named and node.source.isdigit() and len(node.source) < 10:
        yield _NUMBER, node, b"%d" % (int(node.source) + 1)
    elif node.type == "expression_statement" and unwrapped(node).type in language.calls:
        is_reporting = node.text.lower().removeprefix("self.").lstrip("_").startswith(_REPORTING)
        if node.inside(*language.functions) and not is_reporting and not language.is_failure(node):
            yield _CALL, node, language.empty_statement.encode()


def _describe(node: Node, text: bytes, language: Language) -> str:
    if node.type == "expression_statement":
        return f"the call of `{language.callee(unwrapped(node))}` is left out"
    if text == language.negation.encode() % node.source:
        return "the condition is negated"
    return f"`{' '.join(node.text.split())}` becomes `{text.decode()}`"
