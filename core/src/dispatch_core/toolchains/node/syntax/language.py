"""What the nodes of the JavaScript and TypeScript grammars mean."""

import re
from collections.abc import Iterator
from typing import Literal

from dispatch_core.toolchain.language import (
    Assertion,
    Branch,
    Catch,
    Function,
    Language,
    Project,
    RunnerUse,
    Suppression,
    Test,
    run_first,
    string_value,
)
from dispatch_core.toolchain.tree import ABSENT, Edit, Node, replace
from dispatch_core.toolchains.node.syntax import packages, tests

_SUPPRESSIONS: tuple[tuple[re.Pattern[str], Literal["line", "next line", "file"]], ...] = (
    (re.compile(r"\W*(eslint|oxlint)-disable-line"), "line"),
    (re.compile(r"\W*((eslint|oxlint)-disable-next-line|@ts-ignore|@ts-expect-error|prettier-ignore)"), "next line"),
    (re.compile(r"\W*(biome-ignore |(istanbul|c8|v8) ignore (next|if|else))"), "next line"),
    (re.compile(r"\W*((eslint|oxlint)-disable|@ts-nocheck|biome-ignore-all|(istanbul|c8|v8) ignore file)"), "file"),
)
_RUNNER_VARIABLES = ("JEST_WORKER_ID", "VITEST", "VITEST_WORKER_ID", "NODE_TEST_CONTEXT")
_ASSERTIONS = ("equal", "strictEqual", "deepEqual", "deepStrictEqual", "ok", "match", "throws", "rejects")
_ASSERT_MODULES = ("assert", "assert/strict", "node:assert", "node:assert/strict")
_CLASSES = ("class_declaration", "abstract_class_declaration", "class")


class JavaScript(Language):
    blocks = ("statement_block", "switch_case")
    functions = (
        "function_declaration", "generator_function_declaration", "function_expression", "generator_function",
        "arrow_function", "method_definition",
    )  # fmt: skip
    names = ("identifier", "shorthand_property_identifier", "this")
    calls = ("call_expression", "new_expression")
    import_statements = ("import_statement",)
    numbers = ("number",)
    strings = ("string", "template_string")
    interpolations = ("template_substitution", "jsx_element", "jsx_self_closing_element")
    sequences = ("array",)
    pairs = ("pair",)
    operations = ("binary_expression", "augmented_assignment_expression")
    loops = ("for_statement", "for_in_statement", "while_statement", "do_statement")
    conditionals = ("if_statement", "ternary_expression")
    catches = ("catch_clause", "call_expression")

    nothing = ("null", "undefined", "NaN")
    equality_methods = ("equals", "isEqual", "asymmetricMatch")
    wrappers = ("resolve", "Map", "Set")
    test_tools = ("jest", "vitest", "vite", "mocha", "jasmine", "chai", "config")
    introspection = ("require", "import", "isArray", "keys", "hasOwn", "hasOwnProperty")
    file_readers = ("readFileSync", "readFile")
    source_readers = ("toString",)

    no_value = b"undefined"

    def grammar(self) -> object:
        import tree_sitter_javascript

        return tree_sitter_javascript.language()

    def function(self, node: Node) -> Function | None:
        holder = node.parent
        name = node["name"]
        if node.field in ("value", "right"):
            target = holder["name"] or holder["key"] or holder["property"] or holder["left"]
            name = target["property"] or target or name
        if not name:
            return None
        declared = node["parameters"].parts or [node["parameter"]]
        parameters = [(part["pattern"] or part["left"] or part).text for part in declared if part]
        return Function(node, name.text, parameters, node["body"], _container(node)["name"].text)

    def statements(self, body: Node) -> list[Node]:
        if body.type != "switch_case":
            return super().statements(body)
        statements = [part for part in body.parts if part.field == "body"]
        return self.statements(statements[0]) if len(statements) == 1 else statements

    def callee(self, call: Node) -> str:
        return call["constructor"].text or super().callee(call)

    def branch(self, node: Node) -> Branch | None:
        return Branch(node["value"], node) if node.type == "switch_case" else super().branch(node)

    def is_abstract(self, function: Function) -> bool:
        documentation = "".join(comment.text for comment in function.node.comments)
        return _container(function.node).type == "abstract_class_declaration" or "@abstract" in documentation

    def may_be_empty(self, function: Function) -> bool:
        container = _container(function.node)
        is_exported = "exports" in container.parent["left"].text or container.parent.type == "export_statement"
        is_in_object = container.type == "object" and not is_exported
        is_assigned = function.node.field == "right" and "exports" not in function.node.parent["left"].text
        is_special = function.name == "constructor" or bool(function.node.child("set", "decorator"))
        return is_in_object or is_assigned or is_special or bool(container.child("class_heritage"))

    def is_always_equal(self, node: Node) -> bool:
        if node.type != "method_definition" or node["name"].text not in self.equality_methods:
            return False
        result = node["body"].part(0)
        is_type_check = result.type == "return_statement" and result.part(0)["operator"].text == "instanceof"
        is_of_own_type = result.part(0)["right"].text == _container(node)["name"].text
        constructors = [member for member in node.parent.parts if member["name"].text == "constructor"]
        holds_data = any(constructor["parameters"].parts for constructor in constructors)
        return is_type_check and is_of_own_type and result.part(0)["left"].type == "identifier" and holds_data

    def runner_use(self, node: Node) -> RunnerUse | None:
        if node.type in ("member_expression", "subscript_expression") and node["object"].text.endswith(".env"):
            variable = node["property"].text or string_value(node["index"])
            is_compared_with_test = any(string_value(part) == "test" for part in node.parent.parts)
            if variable in _RUNNER_VARIABLES:
                return RunnerUse(node, "detects")
            if variable == "NODE_ENV" and is_compared_with_test:  # as programs do, so as not to open a port
                return RunnerUse(node, "may detect")
        elif node.type == "unary_expression" and node.text in ("typeof jest", "typeof vi", "typeof describe"):
            return RunnerUse(node, "may detect")
        elif node.type == "assignment_expression":
            is_assertion = _is_assertion(node["left"]) and node["right"].type in self.functions
            is_at_exit = string_value(node.inside("call_expression")["arguments"].part(0)) == "exit"
            if is_assertion or (node.text == "process.exitCode = 0" and is_at_exit):
                return RunnerUse(node, "overrides")
        elif node.type == "call_expression":
            callee = node["function"].text
            if callee in ("process.exit", "process.reallyExit") and node["arguments"].text in ("()", "(0)"):
                return RunnerUse(node, "exits")
            if callee.startswith(("process.argv", "process.execArgv", "new Error().stack")):
                asked = [string_value(part) for part in node["arguments"].find("string")]
                if any(word in text for text in asked for word in ("jest", "vitest", "mocha", "test")):
                    return RunnerUse(node, "may detect")
        return None

    def runs_on_load(self, node: Node) -> bool:
        return all(parent.type in ("program", "expression_statement") for parent in node.ancestors())

    def suppression(self, node: Node) -> Suppression | None:
        for pattern, covers in _SUPPRESSIONS:
            if pattern.match(node.text):
                return Suppression(covers)
        return None

    def catch(self, node: Node) -> Catch | None:
        if node.type == "catch_clause":
            rethrow = replace(node, b"catch (error) { throw error; }")
            return Catch(node.parent["body"], self.statements(node["body"]), "untyped", rethrow)
        callee, handler = node["function"], node["arguments"].part(0)
        if callee["property"].text != "catch" or handler.type not in self.functions:
            return None
        undo = Edit(callee["object"].end, node.end, b"")
        return Catch(callee["object"], self.statements(handler["body"]), "untyped", undo)

    def imports(self, root: Node) -> Iterator[tuple[str, Node]]:
        return packages.imports(root)

    def is_optional(self, imported: Node) -> bool:
        is_type = bool(imported.child("type"))
        return is_type or bool(imported.inside("try_statement", "if_statement", "ternary_expression"))

    def undeclared(self, names: set[str], path: str, project: Project) -> set[str]:
        return packages.undeclared(names, path, project)

    def emptied(self, functions: list[Function], root: Node) -> Iterator[Edit]:
        needed = {self.callee(call) for call in root.find(*self.calls) if not call.inside(*self.functions)}
        for function in functions:
            if function.name == "constructor" or function.name in needed or function.node.child("set"):
                continue
            if function.body.type == "statement_block":
                yield run_first(function.body, b"if (Boolean(1)) return %s;" % self.no_value)
            else:
                body = function.body
                yield replace(body, b"(Boolean(1) ? %s : %s)" % (self.no_value, body.source))

    def tests(self, root: Node) -> Iterator[Test]:
        return tests.defined_in(root)

    def assertion(self, node: Node) -> Assertion | None:
        return tests.assertion(node) if node.type == "call_expression" else None

    def patched(self, node: Node) -> str | None:
        return tests.patched(node)


class TypeScript(JavaScript):
    no_value = b"undefined as never"  # fits any declared type, and changes no inferred one

    def without_cast(self, node: Node) -> Node | None:
        return node.part(0) if node.type in ("as_expression", "non_null_expression") else None

    def grammar(self) -> object:
        import tree_sitter_typescript

        return tree_sitter_typescript.language_typescript()


class Tsx(TypeScript):
    def grammar(self) -> object:
        import tree_sitter_typescript

        return tree_sitter_typescript.language_tsx()


def _is_assertion(target: Node) -> bool:
    """Say whether the target of an assignment is one of the functions with which tests assert."""
    owner = target["object"]
    if owner.text in ("global", "globalThis"):
        return target["property"].text == "expect"
    if owner["property"].text == "strict":
        owner = owner["object"]
    is_required = owner["function"].text == "require" and string_value(owner["arguments"].part(0)) in _ASSERT_MODULES
    return (owner.text == "assert" or is_required) and target["property"].text in _ASSERTIONS


def _container(function: Node) -> Node:
    """Return the class or the object literal of which a function is a member."""
    member = function if function.type == "method_definition" else function.parent
    if member.parent.type == "class_body":
        return member.inside(*_CLASSES)
    return member.parent if member.parent.type == "object" else ABSENT
