"""Attributes, which the grammar puts beside the item that they belong to."""

from bisect import bisect_left

from dispatch_core.toolchain.tree import ABSENT, Node


def _position(node: Node) -> int:
    return bisect_left(node.parent.children, node.start, key=lambda sibling: sibling.start)


def attributes_of(item: Node) -> list[Node]:
    siblings = item.parent.children
    start = end = _position(item)
    while start > 0 and siblings[start - 1].type == "attribute_item":
        start -= 1
    return siblings[start:end]


def item_of(attribute: Node) -> Node:
    siblings = attribute.parent.children
    following = (siblings[index] for index in range(_position(attribute), len(siblings)))
    return next((node for node in following if node.type != "attribute_item"), ABSENT)


def spelling(attribute: Node) -> str:
    """Return what stands in an attribute's brackets, without spaces."""
    return "".join(attribute.child("attribute").text.split())


def with_attributes(item: Node) -> Node:
    """Return one node that spans an item and its attributes."""
    parts = [*attributes_of(item), item]
    whole = Node(item.content, "attributed_item", parts[0].start, item.end, parts[0].line)
    whole.children = parts
    whole.parent = item.parent
    return whole
