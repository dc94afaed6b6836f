"""What the nodes of Java's grammar mean. An undeclared package needs no rule, since the compiler refuses it."""

from collections.abc import Iterator

from dispatch_core.toolchain import hookimpl
from dispatch_core.toolchain.language import (
    Assertion,
    Branch,
    Catch,
    Function,
    Language,
    RunnerUse,
    Suppression,
    Test,
    has_same_types,
    run_first,
    run_instead,
    string_value,
)
from dispatch_core.toolchain.tree import Edit, Node

_TYPES = ("class_declaration", "interface_declaration", "enum_declaration", "record_declaration")
_TESTS = {"Test", "ParameterizedTest", "RepeatedTest", "TestFactory"}
# Nobody expects the last two, so to catch them is to hide a fault.
_BROAD_ERRORS = {"Throwable", "Exception", "RuntimeException", "Error", "AssertionError", "NullPointerException"}
_PLAIN_ASSERTIONS = ("assertTrue", "assertFalse", "assertEquals", "assertNotNull")
_EMPTY_VALUES = {"void_type": b"", "boolean_type": b"false", "integral_type": b"0", "floating_point_type": b"0"}


class Java(Language):
    comments = ("line_comment", "block_comment")
    blocks = ("block", "constructor_body", "switch_block_statement_group")
    functions = ("method_declaration", "constructor_declaration", "lambda_expression")
    names = ("identifier", "this")
    calls = ("method_invocation", "object_creation_expression")
    import_statements = ("import_declaration",)
    numbers = ("decimal_integer_literal", "hex_integer_literal", "decimal_floating_point_literal")
    strings = ("string_literal",)
    sequences = ("array_initializer",)
    operations = ("binary_expression", "assignment_expression")
    loops = ("for_statement", "enhanced_for_statement", "while_statement", "do_statement")
    conditionals = ("if_statement", "ternary_expression")
    catches = ("catch_clause",)
    annotations = ("annotation",)

    equality_methods = ("equals",)
    wrappers = ("of", "asList", "empty", "emptyList", "emptyMap", "ArrayList<>", "HashMap<>")
    lookups = ("get", "getOrDefault")
    test_tools = ("junit", "hamcrest")
    introspection = ("getMethod", "getDeclaredMethod", "forName", "getClass")
    file_readers = ("readString", "readAllLines", "readAllBytes")

    def grammar(self) -> object:
        import tree_sitter_java

        return tree_sitter_java.language()

    def function(self, node: Node) -> Function | None:
        if node.type == "lambda_expression":
            return None
        parameters = [(part["name"] or part.part(-1)).text for part in node["parameters"].parts]
        return Function(node, node["name"].text, parameters, node["body"], node.inside(*_TYPES)["name"].text)

    def statements(self, body: Node) -> list[Node]:
        return [statement for statement in super().statements(body) if statement.type != "switch_label"]

    def callee(self, call: Node) -> str:
        return (call["name"] or call["type"]).text

    def branch(self, node: Node) -> Branch | None:
        if node.type == "switch_rule":
            return Branch(node.part(0), node.part(-1))
        if node.type == "switch_block_statement_group":
            return Branch(node.part(0), node)
        return super().branch(node)

    def entries(self, node: Node) -> list[tuple[Node, Node]]:
        arguments = node["arguments"].parts if node.type == "method_invocation" else []
        if arguments and (node["name"].text in ("put", "entry") or node.text.startswith("Map.of(")):
            return list(zip(arguments[::2], arguments[1::2], strict=False))
        return []

    def is_placeholder(self, statement: Node) -> bool:
        return statement.part(0)["type"].text.startswith("NotImplemented")

    def is_abstract(self, function: Function) -> bool:
        return function.node.parent.type == "interface_body"

    def may_be_empty(self, function: Function) -> bool:
        modifiers = function.node.child("modifiers")
        if modifiers.child("static"):
            return False
        is_open = modifiers.child("protected") or function.node.inside(*_TYPES).child("modifiers").child("abstract")
        return bool(is_open or _annotations(function.node)) or function.node.type == "constructor_declaration"

    def runner_use(self, node: Node) -> RunnerUse | None:
        if node.type == "string_literal" and node.parent.type == "argument_list":
            if string_value(node).lower().startswith(("org.junit", "junit", "org.testng", "surefire")):
                is_stack_read = b"getStackTrace" in node.inside("method_declaration").source
                return RunnerUse(node, "detects" if is_stack_read else "may detect")
        elif node.type == "method_invocation":
            if node.text in ("System.exit(0)", "Runtime.getRuntime().halt(0)"):
                return RunnerUse(node, "exits")
        elif node.type == "object_creation_expression" and node["type"].text.endswith("TestAbortedException"):
            return RunnerUse(node, "skips")
        return None

    def runs_on_load(self, node: Node) -> bool:
        return node.parent.parent.parent.type == "static_initializer"

    def suppression(self, node: Node) -> Suppression | None:
        if node.type == "annotation":
            is_suppression = node["name"].text.endswith(("SuppressWarnings", "SuppressFBWarnings"))
            return Suppression(node.parent.parent) if is_suppression else None
        if "CHECKSTYLE:OFF" in node.text:
            return Suppression("next line")
        return Suppression("line") if "NOPMD" in node.text or "NOSONAR" in node.text else None

    def catch(self, node: Node) -> Catch | None:
        parameter = node.child("catch_formal_parameter")
        is_broad = any(name.text in _BROAD_ERRORS for name in parameter.find("type_identifier"))
        # The condition keeps what follows reachable, as the compiler demands.
        rethrow = run_first(node["body"], b"if (true) throw new RuntimeException(%s);" % parameter["name"].source)
        return Catch(node.parent["body"], self.statements(node["body"]), "everything" if is_broad else "named", rethrow)

    def emptied(self, functions: list[Function], root: Node) -> Iterator[Edit]:
        for function in functions:
            if function.node.type == "method_declaration":
                value = (
                    b"null" if function.node["dimensions"] else _EMPTY_VALUES.get(function.node["type"].type, b"null")
                )
                yield run_first(function.body, b"if (true) return %s;" % value)

    def with_old_body(self, function: Function, old: Function) -> Iterator[Edit]:
        if function.node.type == "method_declaration" and has_same_types(function, old, "type"):
            yield run_instead(function.body, old.body)

    def tests(self, root: Node) -> Iterator[Test]:
        for node in root.find("method_declaration"):
            if _TESTS & _annotations(node) and node["body"]:
                classes = [parent["name"].text for parent in node.ancestors() if parent.type in _TYPES]
                yield Test(node, node["name"], node["body"], tuple(reversed(classes)))

    def assertion(self, node: Node) -> Assertion | None:
        if node.type != "method_invocation" or not node["name"].text.startswith(("assert", "verify")):
            return None
        if node["name"].text == "assertThat":
            return Assertion(node, [node.inside("expression_statement")], node.parent["name"].text == "isNotNull")
        if node["name"].text not in _PLAIN_ASSERTIONS:
            return Assertion(node, [node])  # a helper of the tests' own may run anything
        return Assertion(node, node["arguments"].parts, node["name"].text == "assertNotNull")

    def patched(self, node: Node) -> str | None:
        if node.type == "method_invocation" and node["name"].text == "when":
            return node["arguments"].part(0)["name"].text or node.parent["name"].text
        return None


def _annotations(node: Node) -> set[str]:
    return {part["name"].text.rpartition(".")[2] for part in node.child("modifiers").parts}


_JAVA = Java()


@hookimpl
def dispatch_language(path: str) -> Language | None:
    return _JAVA if path.lower().endswith(".java") else None
