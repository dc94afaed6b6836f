"""What the nodes of Rust's grammar mean. An undeclared package needs no rule, since the compiler refuses it."""

from collections.abc import Iterator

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
    string_value,
    unwrapped,
)
from dispatch_core.toolchain.tree import ABSENT, Edit, Node, replace
from dispatch_core.toolchains.rust.syntax import tests
from dispatch_core.toolchains.rust.syntax.attributes import attributes_of, item_of, spelling

_EMPTY_VALUES = {
    "bool": b"false", "char": b"'\\0'", "f32": b"0.0", "f64": b"0.0", "Option": b"None",
    "String": b"String::new()", "Vec": b"Vec::new()",
}  # fmt: skip
_HAVE_DEFAULTS = ("HashMap", "HashSet", "BTreeMap", "BTreeSet", "VecDeque", "PathBuf", "Duration")


class Rust(Language):
    comments = ("line_comment", "block_comment")
    functions = ("function_item", "closure_expression")
    names = ("identifier", "self")
    calls = ("call_expression", "macro_invocation")
    import_statements = ("use_declaration",)
    macro_arguments = ("token_tree",)
    numbers = ("integer_literal", "float_literal")
    strings = ("string_literal", "raw_string_literal")
    sequences = ("array_expression", "tuple_expression")
    operations = ("binary_expression", "compound_assignment_expr")
    loops = ("for_expression", "while_expression", "loop_expression")
    returns = ("return_expression",)
    conditionals = ("if_expression",)
    catches = ("call_expression",)
    annotations = ("attribute_item", "inner_attribute_item")

    nothing = ("None",)
    equality_methods = ("eq",)
    wrappers = ("Some", "Ok", "vec", "from", "into", "to_string", "to_owned", "new", "default")
    lookups = ("get", "unwrap", "unwrap_or", "copied", "cloned")
    introspection = ("size_of", "type_name", "type_name_of_val", "println")
    file_readers = ("include_str", "read_to_string")

    def grammar(self) -> object:
        import tree_sitter_rust

        return tree_sitter_rust.language()

    def function(self, node: Node) -> Function | None:
        if node.type != "function_item":
            return None
        parameters = [part["pattern"].text for part in node["parameters"].parts if part.type == "parameter"]
        holder = _holder(node)
        owner = " for ".join(part.text for part in (holder["trait"], holder["type"], holder["name"]) if part)
        return Function(node, node["name"].text, parameters, node["body"], owner)

    def statements(self, body: Node) -> list[Node]:
        def only_uses_arguments(statement: Node) -> bool:
            is_discarded = statement.type == "let_declaration" and statement["pattern"].text == "_"
            return is_discarded and statement["value"].type in ("identifier", "tuple_expression")

        return [statement for statement in super().statements(body) if not only_uses_arguments(statement)]

    def callee(self, call: Node) -> str:
        function = call["macro"] or call["function"]
        function = function["function"] if function.type == "generic_function" else function
        return (function["field"] or function["name"] or function).text

    def branch(self, node: Node) -> Branch | None:
        return Branch(node["pattern"], node["value"]) if node.type == "match_arm" else super().branch(node)

    def is_failure(self, statement: Node) -> bool:
        return unwrapped(statement)["macro"].text in ("todo", "unimplemented", "panic", "unreachable")

    def is_placeholder(self, statement: Node) -> bool:
        return unwrapped(statement)["macro"].text in ("todo", "unimplemented")

    def is_todo(self, statement: Node) -> bool:
        return unwrapped(statement)["macro"].text == "todo"

    def may_be_empty(self, function: Function) -> bool:
        holder = _holder(function.node)
        scopes = [function.node, *function.node.ancestors()]
        is_conditional = any(spelling(a).startswith("cfg") for scope in scopes for a in attributes_of(scope))
        return holder.type == "trait_item" or bool(holder["trait"]) or is_conditional

    def has_one_value(self, function: Function) -> bool:
        holder = _holder(function.node)
        if holder["trait"].type == "generic_type":
            return False
        name = (holder["type"]["type"] or holder["type"]).text
        definitions = [item for item in holder.parent.parts if item["name"].text == name]
        fields = [field for item in definitions for field in item["body"].parts]
        return all("PhantomData" in field.text or field.text == "()" for field in fields)

    def runner_use(self, node: Node) -> RunnerUse | None:
        if node.type == "macro_invocation" and node.text == "cfg!(test)":
            return RunnerUse(node, "may detect")
        if node.type == "attribute_item" and spelling(node) == "cfg(test)":
            statement = unwrapped(item_of(node))
            if node.parent.type == "block" and any(statement.find("return_expression")):
                return RunnerUse(node, "detects")
        if node.type == "call_expression":
            callee, argument = node["function"].text, node["arguments"].part(0)
            if callee.endswith("process::exit") and argument.text == "0":
                return RunnerUse(node, "exits")
            if callee.endswith("env::var") and string_value(argument).startswith(("RUST_TEST", "NEXTEST")):
                return RunnerUse(node, "may detect")
        return None

    def suppression(self, node: Node) -> Suppression | None:
        if node.type not in self.annotations or not spelling(node).startswith(("allow(", "expect(")):
            return None
        return Suppression("file" if node.type == "inner_attribute_item" else item_of(node))

    def catch(self, node: Node) -> Catch | None:
        closure = node["arguments"].part(0)
        if self.callee(node) != "catch_unwind" or node.parent["pattern"].text != "_":
            return None
        guarded = next(closure.find("closure_expression"), ABSENT)["body"]
        return Catch(guarded, [], "everything", replace(node, node.source + b".unwrap()"))

    def emptied(self, functions: list[Function], root: Node) -> Iterator[Edit]:
        # The old body stays, so that nothing becomes unused.
        for function in functions:
            result = function.node["return_type"]
            value = _empty_value(result)
            is_constructor = function.owner and "self" not in function.node["parameters"].text
            if value is not None:
                yield run_first(function.body, b"if true { return %s; }" % value)
            elif not is_constructor and "const" not in function.node.child("function_modifiers").text:
                yield run_first(function.body, b"if true { unimplemented!(); }")

    def with_old_body(self, function: Function, old: Function) -> Iterator[Edit]:
        is_opaque = "impl " in function.node["return_type"].text  # two bodies would give two types
        if has_same_types(function, old, "return_type") and not is_opaque:
            yield replace(function.body, b"{ if true %s else %s }" % (old.body.source, function.body.source))

    def tests(self, root: Node) -> Iterator[Test]:
        return tests.defined_in(root)

    def inline_tests(self, root: Node) -> Iterator[Node]:
        return tests.inline(root)

    def with_tests_of(self, change: Node, base: Node) -> Iterator[Edit]:
        return tests.copied(change, base)

    def assertion(self, node: Node) -> Assertion | None:
        return tests.assertion(node)

    def patched(self, node: Node) -> str | None:
        is_closure = node.type == "let_declaration" and node["value"].type == "closure_expression"
        return node["pattern"].text if is_closure else None


def _holder(function: Node) -> Node:
    holder = function.parent.parent
    return holder if holder.type in ("impl_item", "trait_item") else ABSENT


def _empty_value(type: Node) -> bytes | None:
    """Return an expression of a type, if the type's name alone shows how to make one."""
    if not type or type.type == "unit_type":
        return b"()"
    if type.type == "tuple_type":
        members = [_empty_value(part) for part in type.parts]
        return None if None in members else b"(%s,)" % b", ".join(filter(None, members))
    if type.type == "reference_type":
        target = type["type"]
        if type.child("mutable_specifier"):
            return None
        if target.type == "array_type" and not target["length"]:
            return b"&[]"
        return b'""' if target.text == "str" else None
    named = type["type"] if type.type == "generic_type" else type
    name = (named["name"] or named).text
    if name == "Result":
        value = _empty_value(type["type_arguments"].part(0))
        is_known = type.type == "generic_type" or "fmt" in type.text
        return b"Ok(%s)" % value if value and is_known else None
    if name in _HAVE_DEFAULTS:
        return b"Default::default()"
    return _EMPTY_VALUES.get(name, b"0" if type.type == "primitive_type" else None)
