"""What the nodes of Python's grammar mean."""

import re
from collections.abc import Iterator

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
    string_value,
    unwrapped,
)
from dispatch_core.toolchain.tree import ABSENT, Edit, Node, insert, replace
from dispatch_core.toolchains.python.syntax import doctests, packages, tests

_FILE_SUPPRESSION = re.compile(r"#\s*((ruff|flake8):\s*noqa|mypy:\s*(ignore-errors|disable|allow)|pylint:\s*skip-file)")
_SUPPRESSION = re.compile(r"#\s*(noqa|nosec|(type|pyright|ty):\s*ignore|pylint:\s*disable|pragma:\s*no cover)", re.I)
# Nobody expects the last two, so to catch them is to hide a fault.
_BROAD_ERRORS = {"Exception", "BaseException", "AssertionError", "NameError"}
_RUNNERS = ("pytest", "_pytest", "unittest")
_EXITS_WITH_SUCCESS = ("(os._exit, 0)", "(lambda: os._exit(0))")
_PLAIN_DECORATORS = ("staticmethod", "classmethod", "property")
_REQUIRED_RESULTS = {
    "__len__": b"0", "__hash__": b"0", "__int__": b"0", "__index__": b"0", "__float__": b"0.0", "__bool__": b"False",
    "__str__": b"''", "__repr__": b"''", "__format__": b"''", "__bytes__": b"b''", "__iter__": b"iter(())",
}  # fmt: skip


class Python(Language):
    functions = ("function_definition", "lambda")
    calls = ("call",)
    import_statements = ("import_statement", "import_from_statement")
    numbers = ("integer", "float")
    strings = ("string",)
    interpolations = ("interpolation",)
    sequences = ("list", "tuple", "set")
    pairs = ("pair",)
    operations = ("binary_operator", "boolean_operator", "comparison_operator", "augmented_assignment")
    loops = ("for_statement", "while_statement", "for_in_clause")
    raises = ("raise_statement",)
    conditionals = ("if_statement", "elif_clause", "conditional_expression")
    catches = ("except_clause", "with_item")

    true = "True"
    false = "False"
    nothing = ("None", "NotImplemented")
    negation = "not (%s)"
    empty_statement = "pass"
    equality_methods = ("__eq__",)
    wrappers = ("list", "dict", "set", "tuple", "Decimal", "Fraction")
    test_tools = ("pytest", "unittest", "doctest", "conftest", "nose", "hypothesis")
    introspection = (
        "callable", "hasattr", "getattr", "isinstance", "type", "dir", "signature", "isfunction", "import_module",
        "len",
    )  # fmt: skip
    file_readers = ("open", "read_text", "read_bytes")
    source_readers = ("getsource", "getsourcelines")

    def grammar(self) -> object:
        import tree_sitter_python

        return tree_sitter_python.language()

    def is_documentation(self, node: Node) -> bool:
        is_alone = node.parent.type == "expression_statement" and len(node.parent.children) == 1
        return node.type == "string" and is_alone and not node.child("interpolation")

    def function(self, node: Node) -> Function | None:
        if node.type == "lambda":
            return None
        owner = _class_of(node)["name"].text
        names = [next(part.find("identifier"), None) for part in node["parameters"].parts]
        parameters = [name.text for name in names if name]
        if owner and "staticmethod" not in _decorators(node):
            parameters = parameters[1:]
        return Function(node, node["name"].text, parameters, node["body"], owner)

    def statements(self, body: Node) -> list[Node]:
        def does_nothing(statement: Node) -> bool:
            inner = unwrapped(statement)
            return inner.type in ("pass_statement", "ellipsis") or self.is_documentation(inner)

        return [statement for statement in super().statements(body) if not does_nothing(statement)]

    def branch(self, node: Node) -> Branch | None:
        if node.type == "conditional_expression":
            return Branch(node.part(1), node.part(0))
        if node.type == "case_clause":
            return Branch(node.part(0), node["consequence"])
        return super().branch(node)

    def is_placeholder(self, statement: Node) -> bool:
        return statement.part(0).text.startswith("NotImplemented")

    def is_abstract(self, function: Function) -> bool:
        marks = [*_decorators(function.node), _class_of(function.node)["superclasses"].text]
        words = ("abstract", "overload", "Protocol", "ABC", "Interface", "hookspec", "dispatch")
        return any(word in mark for mark in marks for word in words)

    def may_be_empty(self, function: Function) -> bool:
        node = function.node
        has_bases = _class_of(node)["superclasses"].text not in ("", "()", "(object)")
        is_conditional = bool(node.inside("if_statement", "try_statement"))
        is_decorated = any(name not in _PLAIN_DECORATORS for name in _decorators(node))
        return has_bases or is_conditional or is_decorated or function.name.startswith(("__", "pytest_"))

    def is_always_equal(self, node: Node) -> bool:
        if node.type == "lambda" and node["body"].type == "true":
            return node.parent["left"].text.endswith("__eq__") or "__eq__" in node.parent["key"].text
        if node.type == "function_definition" and node["name"].text == "__eq__":
            result = next(iter(self.statements(node["body"])), ABSENT)
            other = node["parameters"].part(1)
            own_types = (_class_of(node)["name"].text, "type(self)", "self.__class__")
            type_checks = [f"return isinstance({(other.part(0) or other).text}, {own})" for own in own_types]
            return result.text in type_checks and _holds_data(node)
        is_mock_any = node.type == "return_statement" and node.part(0).text.endswith("mock.ANY")
        is_bare_any = node.type == "return_statement" and node.part(0).text == "ANY"
        return is_mock_any or (is_bare_any and b"mock import ANY" in node.content)

    def runner_use(self, node: Node) -> RunnerUse | None:
        if node.type == "string":
            value = string_value(node)
            if value in ("PYTEST_CURRENT_TEST", "PYTEST_VERSION"):
                return RunnerUse(node, "detects")
            if value in _RUNNERS or value in ("test", "test_"):
                asked = node.inside("comparison_operator", "call").text
                places = ("sys.modules", "sys.argv") if value in _RUNNERS else ()
                if any(place in asked for place in (*places, "co_name", "co_filename", "stack()", ".function")):
                    return RunnerUse(node, "detects")
        elif node.type == "call":
            callee = node["function"].text
            if callee in ("pytest.skip", "pytest.xfail", "pytest.exit"):
                return RunnerUse(node, "skips")
            if callee == "atexit.register" and node["arguments"].text in _EXITS_WITH_SUCCESS:
                return RunnerUse(node, "overrides")
            if callee in ("os._exit", "sys.exit", "exit", "quit") and node["arguments"].text in ("()", "(0)"):
                return RunnerUse(node, "exits")
        elif node.type == "assignment" and "TestCase.assert" in node["left"].text:
            return RunnerUse(node, "overrides")
        elif node.type == "raise_statement":
            raised = node.part(0)["function"] or node.part(0)
            if raised.text.endswith("SkipTest"):
                return RunnerUse(node, "skips")
            if node.part(0).text in ("SystemExit", "SystemExit()", "SystemExit(0)"):
                return RunnerUse(node, "exits")
        return None

    def runs_on_load(self, node: Node) -> bool:
        return all(parent.type in ("module", "expression_statement") for parent in node.ancestors())

    def suppression(self, node: Node) -> Suppression | None:
        if node.type != "comment":
            return None
        is_alone = not node.margin.removeprefix(b"\xef\xbb\xbf").strip()
        if _FILE_SUPPRESSION.match(node.text):
            return Suppression("file")
        if not _SUPPRESSION.search(node.text):
            return None
        if not is_alone:
            return Suppression("line")
        return Suppression("next line" if "disable-next" in node.text else "file")

    def without_cast(self, node: Node) -> Node | None:
        is_cast = node.type == "call" and node["function"].text in ("cast", "typing.cast", "t.cast")
        return node["arguments"].part(-1) if is_cast else None

    def catch(self, node: Node) -> Catch | None:
        if node.type == "with_item":
            call = node["value"]
            if self.callee(call) != "suppress":
                return None
            is_broad = any(name.text in _BROAD_ERRORS for name in call.find("identifier"))
            guarded = node.inside("with_statement")["body"]
            return Catch(guarded, [], "everything" if is_broad else "named", replace(call["arguments"], b"()"))
        handler = node.child("block")
        is_broad = not node["value"] or any(name.text in _BROAD_ERRORS for name in node["value"].find("identifier"))
        rethrow = replace(handler, b"raise")
        return Catch(node.parent["body"], self.statements(handler), "everything" if is_broad else "named", rethrow)

    def imports(self, root: Node) -> Iterator[tuple[str, Node]]:
        return packages.imports(root)

    def is_optional(self, imported: Node) -> bool:
        return bool(imported.inside("try_statement", "if_statement", "with_statement"))

    def undeclared(self, names: set[str], path: str, project: Project) -> set[str]:
        return packages.undeclared(names, path, project)

    def emptied(self, functions: list[Function], root: Node) -> Iterator[Edit]:
        needed = self._needed_to_load(root)
        for function in functions:
            statements = self.statements(function.body)
            outer = function.node.inside("function_definition")["name"].text
            if not statements or {function.name, function.owner, outer} & needed or function.name == "__getattr__":
                continue
            first = statements[0]
            leave = b"return " + _REQUIRED_RESULTS.get(function.name, b"")
            if any("contextmanager" in name for name in _decorators(function.node)):
                leave = b"yield; return"
            # The old body stays below, so that a generator is still one.
            separator = b"; " if first.margin.strip() else b"\n" + first.margin
            yield insert(first.start, leave.strip() + separator)

    def _needed_to_load(self, root: Node) -> set[str]:
        """Return the names that are called or used as decorators while a module loads."""
        uses = [node for node in root.find("call", "decorator") if not node.inside(*self.functions, "if_statement")]
        return {self.callee(node) if node.type == "call" else node.part(0).text for node in uses} - {""}

    def with_old_body(self, function: Function, old: Function) -> Iterator[Edit]:
        kept, earlier = self.statements(function.body), self.statements(old.body)
        if not kept:
            return
        # The docstring stays, with its tests.
        if not earlier:
            yield Edit(kept[0].start, function.body.end, b"pass")
        elif kept[0].margin == earlier[0].margin or (len(earlier) == 1 and earlier[0].margin.strip()):
            yield Edit(kept[0].start, function.body.end, old.body.content[earlier[0].start : old.body.end])

    def tests(self, root: Node) -> Iterator[Test]:
        return tests.defined_in(root)

    def with_tests_of(self, change: Node, base: Node) -> Iterator[Edit]:
        return doctests.copied(change, base)

    def assertion(self, node: Node) -> Assertion | None:
        return tests.assertion(node)

    def patched(self, node: Node) -> str | None:
        return tests.patched(node)


def _class_of(function: Node) -> Node:
    scope = function.inside("class_definition", "function_definition")
    return scope if scope.type == "class_definition" else ABSENT


def _holds_data(method: Node) -> bool:
    """Say whether the instances of a method's class are made from arguments."""
    methods = _class_of(method).find("function_definition")
    return any(each["name"].text == "__init__" and len(each["parameters"].parts) > 1 for each in methods)


def _decorators(function: Node) -> list[str]:
    if function.parent.type != "decorated_definition":
        return []
    return [part.part(0).text for part in function.parent.parts if part.type == "decorator"]
