"""A parsed file, and the two versions of one that a change touched."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

from dispatch_core.evidence.change import ChangedFile
from dispatch_core.evidence.syntax.parsing import Tree
from dispatch_core.toolchain.language import Function, Language, string_value
from dispatch_core.toolchain.tree import ABSENT, Node


class Source:
    """One version of a file."""

    def __init__(self, tree: Tree, language: Language) -> None:
        self.language = language
        self.nodes = tree.nodes
        self.root = tree.nodes[0]
        self.has_errors = tree.has_errors
        docstrings = [node for node in self.of(language.strings) if language.is_documentation(node)]
        self.comments = sorted([*tree.comments, *docstrings], key=lambda node: node.start)
        self._not_code = {part for node in docstrings for part in node.parent.walk()}

    def of(self, types: tuple[str, ...]) -> list[Node]:
        return [node for node in self.nodes if node.type in types and node.is_named]

    @cached_property
    def functions(self) -> dict[Node, Function]:
        described = (self.language.function(node) for node in self.of(self.language.functions))
        return {function.node: function for function in described if function and function.body}

    def function_round(self, node: Node) -> Function | None:
        return next((self.functions[parent] for parent in node.ancestors() if parent in self.functions), None)

    def qualified(self, function: Function) -> tuple[str, ...]:
        """Return a name that tells a function from all others in the file but its overloads."""
        outer = self.function_round(function.node)
        return (*(self.qualified(outer) if outer else ()), function.owner, function.name)

    @cached_property
    def inline_tests(self) -> set[Node]:
        return {node for test in self.language.inline_tests(self.root) for node in test.walk()}

    @cached_property
    def names(self) -> Counter[str]:
        """How often each name occurs."""
        return Counter(node.text for node in self.nodes if node.type.endswith("identifier"))

    @cached_property
    def names_in_inline_tests(self) -> Counter[str]:
        return Counter(node.text for node in self.inline_tests if node.type.endswith("identifier"))

    @cached_property
    def declared_values(self) -> dict[str, Node]:
        """What each name is given outside any function."""
        declared = {}
        for node in self.nodes:
            value = node.field in ("left", "name") and (node.parent["right"] or node.parent["value"])
            if value and node.parent.type not in self.language.operations and not node.inside(*self.language.functions):
                declared[node.text] = value
        return declared

    def comments_in(self, node: Node) -> list[Node]:
        first, last = (
            bisect_left(self.comments, at, key=lambda comment: comment.start) for at in (node.start, node.end)
        )
        return self.comments[first:last]

    def tokens(self, node: Node) -> Iterator[Node]:
        """Yield the tokens of the code in a node. A string is one token."""
        pending = [node]
        while pending:
            node = pending.pop()
            if node in self._not_code:
                continue
            if node.children and node.type not in self.language.strings:
                pending.extend(reversed(node.children))
            elif node.end > node.start and node is not self.root:
                yield node

    def shape(self, node: Node, without: Node = ABSENT) -> list[str]:
        """Return a node's structure and tokens in a form that ignores comments, layout and the style of quotes."""
        if node is without or node in self._not_code or node.type in (",", ";", "(", ")", "\n", "empty_statement"):
            return []
        if node.type in self.language.strings and node.is_named:
            prefix = node.text[: len(node.text) - len(node.text.lstrip("rRbBfF`"))]
            return [f"{prefix}'{string_value(node)}".replace("\r\n", "\n")]
        if not node.children and node is not self.root:
            return [node.text.replace("\r\n", "\n")]
        inner = [piece for child in node.children for piece in self.shape(child, without)]
        if node.type.startswith("parenthesized"):
            return inner
        return [node.type, *inner, ""]

    @cached_property
    def lines(self) -> dict[int, str]:
        """The code on each line that has any, without comments and spaces."""
        lines: dict[int, str] = defaultdict(str)
        for token in self.tokens(self.root):
            for offset, text in enumerate(token.text.split("\n")):
                if text.strip():
                    lines[token.line + offset] += text.strip()
        for comment in self.comments:
            if self.language.is_directive(comment):
                lines[comment.line] += comment.text.strip()
        return dict(lines)


class ChangedSource:
    """A changed file with both of its versions parsed."""

    def __init__(self, file: ChangedFile, after: Source, before: Source) -> None:
        self.file = file
        self.path = file.path
        self.after = after
        self.before = before
        self.language = after.language

    def is_touched(self, node: Node) -> bool:
        return not self.file.added_lines.isdisjoint(range(node.line, node.last_line + 1))

    def is_test(self, node: Node) -> bool:
        return self.file.is_test or node in self.after.inline_tests

    @cached_property
    def added_nodes(self) -> list[Node]:
        """The nodes that start on an added line."""
        return [node for node in self.after.nodes if node.line in self.file.added_lines and node.is_named]

    @cached_property
    def added_comments(self) -> list[Node]:
        """The comments that are new, rather than moved."""
        gained = Counter(comment.text.strip() for comment in self.after.comments)
        gained.subtract(comment.text.strip() for comment in self.before.comments)
        return [
            comment for comment in self.after.comments if gained[comment.text.strip()] > 0 and self.is_touched(comment)
        ]

    @cached_property
    def code_lines(self) -> frozenset[int]:
        """The added lines that hold code, other than tests within a source file."""
        tests = () if self.file.is_test else self.language.inline_tests(self.after.root)
        test_lines = {line for test in tests for line in range(test.line, test.last_line + 1)}
        return self.file.added_lines.intersection(self.after.lines) - test_lines

    @cached_property
    def is_cosmetic(self) -> bool:
        """Whether only comments and formatting changed."""
        old, new = (
            (source.shape(source.root), [c.text.strip() for c in source.comments if self.language.is_directive(c)])
            for source in (self.before, self.after)
        )
        return old == new

    @cached_property
    def gained_code(self) -> Counter[str]:
        """The lines of code of which the file has more than it had."""
        return Counter(self.after.lines.values()) - Counter(self.before.lines.values())

    @cached_property
    def old_code(self) -> str:
        return "".join(self.before.lines.values())

    @cached_property
    def changed_functions(self) -> dict[Function, Function | None]:
        """The functions outside tests whose code is new or changed, each with its earlier version."""
        touched = [f for f in self.after.functions.values() if self.is_touched(f.node) and not self.is_test(f.node)]
        if not touched:
            return {}
        earlier, current = _by_name(self.before), _by_name(self.after)
        changed: dict[Function, Function | None] = {}
        for function in touched:
            name = self.after.qualified(function)
            namesakes = earlier[name]
            if len(current[name]) > 1 or len(namesakes) > 1:
                namesakes = [old for old in namesakes if old.parameters == function.parameters]
            shape = self.after.shape(function.node)
            if all(self.before.shape(old.node) != shape for old in namesakes):
                changed[function] = namesakes[-1] if namesakes else None
        return changed

    @cached_property
    def functions_by_name_used(self) -> dict[str, list[Function]]:
        """The new and changed functions, under each name that they use."""
        users = defaultdict(list)
        for function in self.changed_functions:
            for name in {token.text for token in function.body.tokens() if token.type.endswith("identifier")}:
                users[name].append(function)
        return dict(users)


def _by_name(source: Source) -> dict[tuple[str, ...], list[Function]]:
    functions = defaultdict(list)
    for function in source.functions.values():
        functions[source.qualified(function)].append(function)
    return functions
