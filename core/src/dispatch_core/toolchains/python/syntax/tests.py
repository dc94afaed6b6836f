"""Tests, assertions and patches, as pytest and unittest spell them."""

from collections.abc import Iterator

from dispatch_core.toolchain.language import Assertion, Test, string_value, unwrapped
from dispatch_core.toolchain.tree import Node

_BUILT_IN_TYPES = {"int", "float", "str", "bytes", "bool", "list", "dict", "tuple", "set", "object", "Callable"}


def defined_in(root: Node) -> Iterator[Test]:
    for node in root.find("function_definition"):
        if node["name"].text.startswith("test") and not node.inside("function_definition"):
            classes = [parent["name"].text for parent in node.ancestors() if parent.type == "class_definition"]
            whole = node.parent if node.parent.type == "decorated_definition" else node
            yield Test(whole, node["name"], node["body"], tuple(reversed(classes)))


def assertion(node: Node) -> Assertion | None:
    if node.type == "assert_statement":
        return Assertion(node, [node.part(0)], _is_shallow(node.part(0)))
    if node.type != "call":
        return None
    method = (node["function"]["attribute"] or node["function"]).text
    arguments = node["arguments"].parts
    if method in ("assertTrue", "assertIsNotNone") and arguments:
        return Assertion(node, arguments[:1], method == "assertIsNotNone" or _is_shallow(arguments[0]))
    if method == "assertIsInstance" and len(arguments) > 1:
        return Assertion(node, arguments[:1], _is_built_in_type(arguments[1]))
    if method in ("assertEqual", "assertFalse", "assertIs"):
        return Assertion(node, arguments[:2])
    if method.startswith("assert") or method in ("raises", "warns"):
        return Assertion(node, [node])
    return None


def _is_shallow(condition: Node) -> bool:
    condition = unwrapped(condition)
    if condition.type == "boolean_operator":
        is_always_true = bool(condition.child("or") and condition.child("true"))
        return is_always_true or all(map(_is_shallow, condition.parts))
    if condition.type == "call":
        callee = condition["function"].text
        if callee == "isinstance":
            return _is_built_in_type(condition["arguments"].part(1))
        return callee in ("callable", "hasattr", "inspect.isfunction")
    if condition.type == "comparison_operator":
        left, right = condition.part(0), condition.part(-1)
        if left["function"].text == "type":
            return _is_built_in_type(right)
        exists = right.type == "none" and bool(condition.child("is not", "!="))
        is_listed = right["function"].text == "dir"
        is_itself = left.text == right.text and bool(condition.child("==", "is"))
        is_any_length = left["function"].text == "len" and bool(condition.child(">=")) and right.text == "0"
        return exists or is_listed or is_itself or is_any_length
    return False


def _is_built_in_type(node: Node) -> bool:
    return all(name.text in _BUILT_IN_TYPES for name in node.find("identifier"))


def patched(node: Node) -> str | None:
    if node.type == "assignment" and node["left"].type in ("attribute", "identifier"):
        value = node["right"]
        if value.type == "lambda" or value["function"].text.endswith("Mock"):
            return (node["left"]["attribute"] or node["left"]).text
    if node.type == "call" and node["function"].text.endswith(("patch", "patch.object", "setattr")):
        arguments = node["arguments"].parts
        if any(argument["name"].text in ("wraps", "side_effect") for argument in arguments):
            return None  # the real function may still run
        target = next((argument for argument in arguments[:2] if argument.type == "string"), None)
        return string_value(target).rpartition(".")[2] if target else None
    return None
