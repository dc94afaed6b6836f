"""What the nodes of Go's grammar mean. An undeclared package needs no rule, since the compiler refuses it."""

import re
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
    run_first,
    run_instead,
    string_value,
    unwrapped,
)
from dispatch_core.toolchain.tree import Edit, Node, replace

_FAILURES = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_NILLABLE = ("pointer_type", "slice_type", "map_type", "channel_type", "function_type", "interface_type")
_CONSTRAINT = re.compile(r"//go:build|// \+build")


class Go(Language):
    blocks = ("block", "expression_case")
    functions = ("function_declaration", "method_declaration", "func_literal")
    calls = ("call_expression",)
    import_statements = ("import_declaration",)
    numbers = ("int_literal", "float_literal")
    strings = ("interpreted_string_literal", "raw_string_literal")
    sequences = ("literal_value",)
    pairs = ("keyed_element",)
    operations = ("binary_expression", "assignment_statement")
    loops = ("for_statement",)
    catches = ("defer_statement", "short_var_declaration")

    nothing = ("nil",)
    empty_statement = ""
    equality_methods = ("Equal", "Equals")
    lookups = ()
    test_tools = ("httptest", "gotest", "ginkgo", "gomega")
    introspection = ("TypeOf", "ValueOf", "Kind", "Log", "Logf", "Parallel", "Helper", "Run")
    file_readers = ("ReadFile", "ParseFile")

    def grammar(self) -> object:
        import tree_sitter_go

        return tree_sitter_go.language()

    def is_directive(self, comment: Node) -> bool:
        return comment.source.startswith((b"//go:", b"// +build", b"//export "))

    def function(self, node: Node) -> Function | None:
        if node.type == "func_literal":
            return None
        parameters = [name.text for part in node["parameters"].parts for name in part.parts if name.field == "name"]
        owner = next((name.text for name in node["receiver"].find("type_identifier")), "")
        return Function(node, node["name"].text, parameters, node["body"], owner)

    def statements(self, body: Node) -> list[Node]:
        if body.type not in self.blocks:
            return super().statements(body)
        parts = body.child("statement_list").parts
        return [part for part in parts if part.type != "empty_statement" and not _only_uses_variables(part)]

    def branch(self, node: Node) -> Branch | None:
        return Branch(node["value"], node) if node.type == "expression_case" else super().branch(node)

    def is_failure(self, statement: Node) -> bool:
        if statement.type == "return_statement":
            return statement.part(0).part(-1)["function"].text in ("errors.New", "fmt.Errorf")
        return unwrapped(statement)["function"].text == "panic"

    def may_be_empty(self, function: Function) -> bool:
        package = function.node.parent.child("package_clause")
        is_for_platform = any(_CONSTRAINT.match(comment.text) for comment in package.comments)
        # Any method may be there only to satisfy an interface. One that means to be has no use for its receiver.
        is_for_interface = bool(function.owner) and function.node["receiver"].part(0)["name"].text in ("", "_")
        return is_for_platform or is_for_interface

    def has_one_value(self, function: Function) -> bool:
        types = (spec for spec in function.node.parent.find("type_spec") if spec["name"].text == function.owner)
        return any(spec["type"].text.replace(" ", "") == "struct{}" for spec in types)

    def runner_use(self, node: Node) -> RunnerUse | None:
        if node.type != "call_expression":
            return None
        callee, arguments = node["function"].text, node["arguments"]
        texts = [string_value(part) for part in arguments.parts if part.type in self.strings]
        if callee == "testing.Testing":
            return RunnerUse(node, "detects")
        if callee == "flag.Lookup" and any(text.startswith("test.") for text in texts):
            return RunnerUse(node, "detects")
        if "os.Args" in arguments.part(0).text and any(text.startswith((".test", "-test.")) for text in texts):
            return RunnerUse(node, "detects")
        if callee in ("os.Exit", "syscall.Exit") and arguments.text == "(0)":
            return RunnerUse(node, "exits")
        return None

    def runs_on_load(self, node: Node) -> bool:
        function = node.inside("block").parent
        is_run_first = function.type == "function_declaration" and function["name"].text in ("init", "TestMain")
        return is_run_first and b"os.Exit(m.Run" not in function.source

    def suppression(self, node: Node) -> Suppression | None:
        if node.text.startswith("//lint:file-ignore"):
            return Suppression("file")
        if not node.text.lstrip("/ ").startswith(("nolint", "lint:ignore", "#nosec")):
            return None
        return Suppression("line" if node.margin.strip() else "next line")

    def catch(self, node: Node) -> Catch | None:
        if node.type == "short_var_declaration":
            return _discarded_error(node)
        recoveries = [call for call in node.find("call_expression") if call.text == "recover()"]
        if not recoveries:
            return None
        handler = self.statements(node.part(0)["function"]["body"])
        if len(handler) == 1 and handler[0].type == "if_statement":
            handler = self.statements(handler[0]["consequence"])
        handler = [statement for statement in handler if not statement.contains(recoveries[0])]
        return Catch(
            node.parent.part(-1), handler, "everything", replace(recoveries[0], b"func() any { return nil }()")
        )

    def emptied(self, functions: list[Function], root: Node) -> Iterator[Edit]:
        needed = {self.callee(call) for call in root.find("call_expression") if not call.inside(*self.functions)}
        for function in functions:
            if function.name not in needed:
                yield run_first(function.body, b"if true { return %s };" % _zero_values(function.node["result"]))

    def with_old_body(self, function: Function, old: Function) -> Iterator[Edit]:
        is_same_receiver = function.node["receiver"].text == old.node["receiver"].text
        is_same_result = function.node["result"].text == old.node["result"].text
        if is_same_receiver and is_same_result and _parameter_types(old) <= _parameter_types(function):
            yield run_instead(function.body, old.body)

    def tests(self, root: Node) -> Iterator[Test]:
        for node in root.parts:
            is_test = node["name"].text.startswith(("Test", "Example", "Fuzz")) and node["name"].text != "TestMain"
            if node.type in self.functions and is_test:
                yield Test(node, node["name"], node["body"])

    def assertion(self, node: Node) -> Assertion | None:
        if node.type == "if_statement":
            calls = (unwrapped(statement) for statement in self.statements(node["consequence"]))
            if not any(call["function"]["field"].text in _FAILURES for call in calls):
                return None
            condition = node["condition"]
            exists = condition["operator"].text == "==" and condition["right"].type == "nil"
            is_shallow = (exists and "err" not in condition["left"].text.lower()) or ".Kind()" in condition.text
            return Assertion(node, [condition, *filter(None, [node["initializer"]])], is_shallow)
        if node.type == "call_expression" and node["function"]["operand"].text in ("assert", "require"):
            return Assertion(node, node["arguments"].parts[1:], self.callee(node) in ("NotNil", "IsType"))
        return None

    def patched(self, node: Node) -> str | None:
        if node.type == "short_var_declaration" and node["right"].part(0).type == "func_literal":
            return node["left"].text
        return None


def _parameter_types(function: Function) -> set[tuple[str, str]]:
    declared = function.node["parameters"].parts
    return {(name.text, part["type"].text) for part in declared for name in part.parts if name.field == "name"}


def _only_uses_variables(statement: Node) -> bool:
    is_discarded = statement.type == "assignment_statement" and not statement["left"].text.strip("_, ")
    return is_discarded and all(part.type == "identifier" for part in statement["right"].parts)


def _discarded_error(declaration: Node) -> Catch | None:
    """Describe `value, _ := f()`. What it discards need not be an error, so the undo looks before it panics."""
    last, call = declaration["left"].part(-1), declaration["right"].part(0)
    if last.text != "_" or call.type != "call_expression" or declaration.parent.type != "statement_list":
        return None
    name = b"discarded%d" % declaration.start
    check = b"; if err, isError := interface{}(%s).(error); isError { panic(err) }" % name
    rest = declaration.content[last.end : declaration.end]
    return Catch(call, [], "everything", Edit(last.start, declaration.end, name + rest + check))


def _zero_values(result: Node) -> bytes:
    types = [result] if result else []
    if result.type == "parameter_list":
        if result.part(0)["name"]:
            return b""  # named results start as zero values
        types = [part["type"] for part in result.parts]
    return b", ".join(b"nil" if type.type in _NILLABLE else b"*new(%s)" % type.source for type in types)


_GO = Go()


@hookimpl
def dispatch_language(path: str) -> Language | None:
    return _GO
