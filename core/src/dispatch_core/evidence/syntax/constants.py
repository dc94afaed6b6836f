"""The values that code spells out, and whether it computes anything beside them."""

from collections.abc import Iterator

from dispatch_core.toolchain.language import Language, string_value, unwrapped
from dispatch_core.toolchain.tree import Node

Value = float | str  # a number has no sign, since grammars differ on where that belongs
_PRINTING = {"print", "println", "eprintln", "printf", "log", "debug", "info", "warn", "warning", "printstacktrace"}
ARITHMETIC = ("+", "-", "*", "/", "//", "%", "**", "<<", ">>", "^", "&", "|")


def literals(node: Node, language: Language) -> Iterator[tuple[Node, Value]]:
    """Yield the numbers and strings in a node, in the order of the text."""
    for part in node.walk():
        if part.type in language.strings and part.is_named:
            yield part, string_value(part)
        elif part.type in language.numbers and part.is_named:
            yield part, _number(part.text)


def values(node: Node, language: Language) -> list[Value]:
    return [value for _, value in literals(node, language)]


def _number(text: str) -> Value:
    text = text.lower().replace("_", "")
    try:
        if text.startswith(("0x", "0b", "0o")):
            return float(int(text.rstrip("ln").partition("u")[0].partition("i")[0], 0))
        for suffix in "iufdln":
            text = text.partition(suffix)[0]
        return float(text)
    except (ValueError, OverflowError):
        return text


def is_constant(node: Node, language: Language) -> bool:
    """Say whether code reads no variable. It may wrap its values, as in `Some(1)` or `List.of(1)`."""
    if node.type in language.interpolations or node.type in language.functions:
        return False
    if node.type in language.names:
        return node.text in language.nothing
    if node.type in language.calls:
        if language.callee(node) not in language.wrappers:
            return False
        arguments = node["arguments"] or node.child(*language.macro_arguments)
        receiver = node["object"] or node["function"]["value"] or node["function"]["object"]
        is_on_constant = (receiver.text[:1].isupper() and not receiver.children) or is_constant(
            receiver, language
        )  # a type's name, or a literal
        return is_on_constant and is_constant(arguments, language)
    return all(is_constant(child, language) for child in node.children)


def returned(statement: Node, language: Language) -> Node | None:
    """Return a `return` statement, or an expression that stands alone as a result. Any other statement gives None."""
    inner = unwrapped(statement)
    if inner.type in language.returns:
        return inner
    if language.is_failure(statement) or inner.type.endswith(("statement", "declaration", "definition", "item")):
        return None
    return inner


def constant_result(body: Node, language: Language) -> Node | None:
    """Return the result of a body that does nothing but give a constant."""
    statements = language.statements(body)
    result = returned(statements[0], language) if len(statements) == 1 else None
    return result if result and is_constant(result, language) else None


def words(node: Node) -> list[str]:
    """Return the tokens of a result, without those that only return it."""
    return [token.text for token in node.tokens() if token.text not in ("return", ";", "(", ")")]


def only_prints(statement: Node, language: Language) -> bool:
    inner = unwrapped(statement)
    return inner.type in language.calls and language.callee(inner).lower() in _PRINTING
