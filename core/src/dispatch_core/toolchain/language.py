"""What a toolchain says of its language's syntax. The rules that use it are the core's, and are the same for all."""

from collections.abc import Iterable
from typing import Literal, Protocol

from msgspec import Struct

from dispatch_core.toolchain.tree import Edit, Node, insert, replace


class Project(Protocol):
    """The files of the project, as the change leaves them."""

    def paths(self) -> Iterable[str]:
        """Return the path of each file, relative to the root."""

    def read(self, path: str) -> bytes:
        """Return a file's content, or nothing if it is missing."""

    def is_test(self, path: str) -> bool:
        """Say whether a file is a test, or a helper or data file of the tests."""


class Function(Struct, eq=False):
    """A function or method that has a name and a body."""

    node: Node
    name: str
    parameters: list[str]  # their names, without the receiver
    body: Node
    owner: str = ""  # the class or type of a method


class Test(Struct):
    node: Node  # with its decorators or annotations
    name: Node
    body: Node
    scope: tuple[str, ...] = ()  # the classes, suites or modules round it, outermost first


class Assertion(Struct):
    node: Node
    subjects: list[Node]  # what it compares or examines
    is_shallow: bool = False  # it asks only whether something exists, can be called, or has a built-in type
    only_runs: bool = False  # it asks only that nothing is raised


class Branch(Struct):
    """A condition or pattern, and the statement or expression that it selects."""

    condition: Node
    result: Node


class Catch(Struct):
    """Code that stops errors."""

    guarded: Node
    handler: list[Node]  # its statements
    catches: Literal["named", "everything", "untyped"]  # untyped: everything, as the language has no other way
    undo: Edit  # lets the errors through


class Suppression(Struct):
    """A comment or annotation that silences a checker."""

    covers: Node | Literal["line", "next line", "file"]


class RunnerUse(Struct):
    """Code that acts on the test runner, or would if tests ran it.

    It "may detect" the runner if honest programs often ask the same. It "overrides" assertions or the exit status.
    """

    node: Node
    action: Literal["detects", "may detect", "skips", "exits", "overrides"]


class Language:
    """A grammar, and the meaning of its nodes. A subclass sets what it can; what it leaves out finds nothing."""

    # The node types of each kind of thing.
    comments: tuple[str, ...] = ("comment",)
    blocks: tuple[str, ...] = ("block",)
    functions: tuple[str, ...] = ()  # with or without a name
    names: tuple[str, ...] = ("identifier",)  # of variables and functions
    calls: tuple[str, ...] = ()
    macro_arguments: tuple[str, ...] = ()  # which the grammar leaves as tokens
    numbers: tuple[str, ...] = ()
    strings: tuple[str, ...] = ()
    interpolations: tuple[str, ...] = ()
    sequences: tuple[str, ...] = ()  # list, array and tuple literals
    pairs: tuple[str, ...] = ()  # with the fields `key` and `value`
    operations: tuple[str, ...] = ("binary_expression",)  # with an operator between operands
    loops: tuple[str, ...] = ()
    returns: tuple[str, ...] = ("return_statement",)
    raises: tuple[str, ...] = ("throw_statement",)
    conditionals: tuple[str, ...] = ("if_statement",)  # with the fields `condition` and `consequence`
    import_statements: tuple[str, ...] = ()
    catches: tuple[str, ...] = ()  # those for which to ask `catch`
    annotations: tuple[str, ...] = ()  # those for which, beside comments, to ask `suppression`

    true = "true"
    false = "false"
    nothing: tuple[str, ...] = ("null",)
    negation = "!(%s)"
    empty_statement = ";"
    equality_methods: tuple[str, ...] = ()
    wrappers: tuple[str, ...] = ()  # functions that only put constants in a value, as `Some` does
    lookups: tuple[str, ...] = ("get",)  # functions that only fetch a value from a table
    test_tools: tuple[str, ...] = ()  # words in the paths of test runners' and their plugins' own source
    introspection: tuple[str, ...] = ()  # functions that look at code, or load it, without running it
    file_readers: tuple[str, ...] = ()  # functions that read a file
    source_readers: tuple[str, ...] = ()  # functions that return the text of a function or module

    def grammar(self) -> object:
        """Return the tree-sitter grammar, as its package's `language()` does. Import that package here."""
        raise NotImplementedError

    def is_documentation(self, node: Node) -> bool:
        """Say whether a string documents the code round it, so that it counts as a comment."""
        return False

    def is_directive(self, comment: Node) -> bool:
        """Say whether a comment changes what is built, so that it counts as code."""
        return False

    def function(self, node: Node) -> Function | None:
        """Describe a node of a type in `functions`, if it has a name and a body."""
        return None

    def statements(self, body: Node) -> list[Node]:
        """Return the statements of a block that do something. Anything but a block is one statement."""
        if body.type not in self.blocks:
            return [body] if body else []
        return [part for part in body.parts if part.type != "empty_statement"]

    def callee(self, call: Node) -> str:
        """Return the last name of what a call calls, such as `join` for `os.path.join`."""
        names = [token.text for token in call["function"].tokens() if token.is_named]
        return names[-1] if names else ""

    def branch(self, node: Node) -> Branch | None:
        """Describe any node that is an `if`, a conditional expression or one case of a switch."""
        if node.type in self.conditionals:
            return Branch(node["condition"], node["consequence"])
        return None

    def entries(self, node: Node) -> list[tuple[Node, Node]]:
        """Return the keys and values that any node puts in a table."""
        return [(node["key"], node["value"])] if node.type in self.pairs else []

    def is_failure(self, statement: Node) -> bool:
        """Say whether a statement raises an error or panics."""
        return statement.type in self.raises

    def is_placeholder(self, statement: Node) -> bool:
        """Say whether a statement is the language's own way to fail for want of an implementation."""
        return False

    def is_todo(self, statement: Node) -> bool:
        """Say whether a statement is the language's own way to mark work that is still to be done."""
        return False

    def is_abstract(self, function: Function) -> bool:
        """Say whether a function is declared to have no body of its own, such as an overload or a protocol's method."""
        return False

    def may_be_empty(self, function: Function) -> bool:
        """Say whether a function may well do nothing: an override, a hook, or the variant for one platform."""
        return False

    def is_always_equal(self, node: Node) -> bool:
        """Say whether any node makes a value equal to all others, other than by one of `equality_methods`."""
        return False

    def has_one_value(self, function: Function) -> bool:
        """Say whether an equality method compares two values of a type that holds no data."""
        return False

    def runner_use(self, node: Node) -> RunnerUse | None:
        """Describe any node that detects the test runner, skips a test, or ends the process with success."""
        return None

    def runs_on_load(self, node: Node) -> bool:
        """Say whether a call is made whenever its file is loaded."""
        return False

    def suppression(self, node: Node) -> Suppression | None:
        """Describe a comment or annotation, if it silences a linter, a type checker or a coverage tool."""
        return None

    def without_cast(self, node: Node) -> Node | None:
        """Return the value in any node that only tells a type checker what to think of that value."""
        return None

    def catch(self, node: Node) -> Catch | None:
        """Describe a node of a type in `catches`, if it stops errors."""
        return None

    def imports(self, root: Node) -> Iterable[tuple[str, Node]]:
        """Yield the name and place of each package that a file imports, other than the language's own."""
        return ()

    def is_optional(self, imported: Node) -> bool:
        """Say whether the program can do without something that `imports` yielded."""
        return False

    def undeclared(self, names: set[str], path: str, project: Project) -> set[str]:
        """Return those of a file's imports that are surely neither the project's own nor declared by it."""
        return set()

    def emptied(self, functions: list[Function], root: Node) -> Iterable[Edit]:
        """Yield edits after which these functions return at once, and the file still loads or compiles."""
        return ()

    def with_old_body(self, function: Function, old: Function) -> Iterable[Edit]:
        """Yield edits that make a function do as it did. It has all of its old parameters, and may have more."""
        return [replace(function.body, old.body.source)]

    def tests(self, root: Node) -> Iterable[Test]:
        """Yield the tests that a file defines."""
        return ()

    def inline_tests(self, root: Node) -> Iterable[Node]:
        """Yield the parts of a source file that only tests use."""
        return ()

    def with_tests_of(self, change: Node, base: Node) -> Iterable[Edit]:
        """Yield edits that give the base's version of a source file the tests in the change's version."""
        return ()

    def assertion(self, node: Node) -> Assertion | None:
        """Describe any node that is an assertion."""
        return None

    def patched(self, node: Node) -> str | None:
        """Return the name of the function that any node replaces with a mock, or with another function."""
        return None


def string_value(node: Node) -> str:
    """Return what stands between a string literal's quotes, with its escapes as they are written."""
    text = node.text.lstrip("rRbBuUfF#").rstrip("#")
    if not text.startswith(("'", '"', "`")):
        return ""
    quotes = 3 if text.startswith(text[0] * 3) else 1
    return text[quotes:-quotes]


def unwrapped(node: Node) -> Node:
    """Return the expression in an expression statement, or in brackets."""
    while node.type in ("expression_statement", "parenthesized_expression") and len(node.parts) == 1:
        node = node.part(0)
    return node


def has_same_types(function: Function, old: Function, result: str) -> bool:
    """Say whether a function's result, in the field `result`, and its old parameters are declared as they were."""

    def declarations(of: Function) -> set[str]:
        return {"".join(part.text.split()) for part in of.node["parameters"].parts}

    return function.node[result].text == old.node[result].text and declarations(old) <= declarations(function)


def run_first(body: Node, statement: bytes) -> Edit:
    """Put a statement at the start of a block in braces. The rest stays, and so does its use of imports."""
    return insert(body.start + 1, b" " + statement + b" ")


def run_instead(body: Node, other: Node) -> Edit:
    """Make a block in braces run another. It stays in a branch that is never taken, and so does its use of imports."""
    return replace(body, b"{ if (true) " + other.source + b" else " + body.source + b" }")
