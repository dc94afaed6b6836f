"""A parsed file, as toolchains and the core's rules read it. Node types and field names are the grammar's own."""

from collections.abc import Iterator
from typing import NamedTuple


class Node:
    """A piece of syntax. Asking for a piece that is not there gives `ABSENT`, which is false and has no pieces."""

    __slots__ = ("children", "comments", "content", "end", "field", "is_named", "line", "parent", "start", "type")

    def __init__(self, content: bytes = b"", type: str = "", start: int = 0, end: int = 0, line: int = 0) -> None:
        self.content = content  # of the whole file
        self.type = type
        self.start = start  # in bytes
        self.end = end
        self.line = line  # counted from 1
        self.field: str | None = None  # its role in its parent
        self.is_named = False  # as opposed to a keyword or punctuation
        self.parent = self
        self.children: list[Node] = []  # without comments
        self.comments: tuple[Node, ...] = ()  # those that stand just before it

    def __bool__(self) -> bool:
        return bool(self.type)

    def __getitem__(self, field: str) -> "Node":
        return next((child for child in self.children if child.field == field), ABSENT)

    @property
    def source(self) -> bytes:
        return self.content[self.start : self.end]

    @property
    def text(self) -> str:
        return self.source.decode(errors="replace")

    @property
    def last_line(self) -> int:
        return self.line + self.source.rstrip().count(b"\n")

    @property
    def margin(self) -> bytes:
        """What stands before it on its line."""
        return self.content[self.content.rfind(b"\n", 0, self.start) + 1 : self.start]

    @property
    def parts(self) -> list["Node"]:
        """Its children other than keywords and punctuation."""
        return [child for child in self.children if child.is_named]

    def part(self, index: int) -> "Node":
        parts = self.parts
        return parts[index] if -len(parts) <= index < len(parts) else ABSENT

    def child(self, *types: str) -> "Node":
        """Return its first child of one of these types."""
        return next((child for child in self.children if child.type in types), ABSENT)

    def contains(self, other: "Node") -> bool:
        return self.start <= other.start and other.end <= self.end

    def walk(self) -> Iterator["Node"]:
        """Yield it and all that is in it, in the order of the text."""
        pending = [self] if self else []
        while pending:
            node = pending.pop()
            yield node
            pending.extend(reversed(node.children))

    def find(self, *types: str) -> Iterator["Node"]:
        return (node for node in self.walk() if node.type in types)

    def tokens(self) -> Iterator["Node"]:
        return (node for node in self.walk() if not node.children)

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def inside(self, *types: str) -> "Node":
        """Return its nearest ancestor of one of these types."""
        return next((node for node in self.ancestors() if node.type in types), ABSENT)


ABSENT = Node()


class Edit(NamedTuple):
    """Text to put in the place of a range of a file's bytes."""

    start: int
    end: int
    text: bytes


def replace(node: Node, text: bytes) -> Edit:
    return Edit(node.start, node.end, text)


def insert(position: int, text: bytes) -> Edit:
    return Edit(position, position, text)
