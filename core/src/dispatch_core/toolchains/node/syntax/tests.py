"""Tests, assertions and mocks, as `node --test`, Jest, Vitest, Mocha and AVA spell them."""

from collections.abc import Iterator

from dispatch_core.toolchain.language import Assertion, Test, string_value, unwrapped
from dispatch_core.toolchain.tree import ABSENT, Node

_TESTS = ("test", "it", "xit", "xtest", "fit")
_SUITES = ("describe", "suite", "context", "xdescribe", "fdescribe")
_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration")
_SHALLOW_MATCHERS = ("toBeDefined", "toBeTypeOf", "not.toBeUndefined", "not.toBeNull", "to.be.a", "to.be.an")
_AVA = ("is", "not", "true", "false", "truthy", "falsy", "deepEqual", "throws", "throwsAsync", "regex", "like")


def defined_in(root: Node) -> Iterator[Test]:
    for call in root.find("call_expression"):
        if _first_name(call) in _TESTS and (body := _callback(call)["body"]):
            outer = (parent for parent in call.ancestors() if _first_name(parent) in _SUITES + _TESTS)
            scope = [string_value(_title(parent)) for parent in outer if _callback(parent)]
            yield Test(call, _title(call), body, tuple(reversed(scope)))


def _head(call: Node) -> Node:
    """Return the first call in a chain, such as `expect(x)` in `expect(x).not.toBe(y)`."""
    head = node = call
    while node := node["function"] or node["object"]:
        if node.type == "call_expression":
            head = node
    return head


def _first_name(call: Node) -> str:
    if call.type != "call_expression":
        return ""
    node = call
    while inner := node["function"] or node["object"]:
        node = inner
    return node.text if node.type == "identifier" else ""


def _title(call: Node) -> Node:
    return call["arguments"].part(0)


def _callback(call: Node) -> Node:
    # What follows the title, since `test.extend(fn)` and `test.beforeEach(fn)` define no test.
    return next((part for part in call["arguments"].parts[1:] if part.type in _FUNCTIONS), ABSENT)


def assertion(call: Node) -> Assertion | None:
    first = _first_name(call)
    method = call["function"]["property"].text
    arguments = call["arguments"].parts
    if first == "expect":
        if call.field == "object" and call.parent.parent.type != "expression_statement":
            return None  # the whole chain is described instead
        head = _head(call)
        subject = head["arguments"].part(0)
        is_function = method == "toBeInstanceOf" and call["arguments"].text == "(Function)"
        is_shallow = call["function"].text.endswith(_SHALLOW_MATCHERS) or is_function or _is_type_check(subject)
        return Assertion(call, [subject, *arguments], is_shallow, call["function"].text.endswith("not.toThrow"))
    if first == "assert" or (first == "t" and (method in _AVA or call.text.startswith("t.assert."))):
        subjects = arguments[:1] if method in ("", "ok", "true", "truthy") else arguments[:2]
        is_defined = method.startswith("not") and any(subject.type == "undefined" for subject in subjects)
        is_shallow = is_defined or any(map(_is_type_check, subjects))
        return Assertion(call, subjects, is_shallow, only_runs=method in ("doesNotThrow", "doesNotReject"))
    return None


def _is_type_check(node: Node) -> bool:
    node = unwrapped(node)
    if node.type == "binary_expression":
        is_defined = node["operator"].text in ("!==", "!=") and node["right"].type in ("undefined", "null")
        is_any_length = node["left"]["property"].text == "length" and node.text.replace(" ", "").endswith(">=0")
        return is_defined or is_any_length or node["right"].text == "Function" or _is_type_check(node["left"])
    return node["operator"].text == "typeof" or node["function"].text == "Array.isArray"


def patched(node: Node) -> str | None:
    if node.type == "assignment_expression" and _is_replacement(node["right"]):
        return (node["left"]["property"] or node["left"]).text
    if node.type in ("pair", "method_definition") and _is_in_module_mock(node):
        return (node["key"] or node["name"]).text
    if node.type != "call_expression":
        return None
    callee, arguments = node["function"], node["arguments"].parts
    if callee.text.endswith("mock.method") and len(arguments) > 2:
        return string_value(arguments[1])
    if callee["property"].text.startswith(("mockReturn", "mockImplementation", "mockResolved", "returns", "callsFake")):
        target = callee["object"]
        if target.type == "call_expression":  # spyOn(object, "name"), stub(object, "name") or mocked(name)
            target = target["arguments"].part(-1)
        return string_value(target) if target.type == "string" else (target["property"] or target).text
    return None


def _is_replacement(value: Node) -> bool:
    return value.type in _FUNCTIONS or value.text.startswith(("jest.fn(", "vi.fn(", "mock.fn("))


def _is_in_module_mock(node: Node) -> bool:
    return node.inside("call_expression")["function"].text in ("jest.mock", "vi.mock", "mock.module", "t.mock.module")
