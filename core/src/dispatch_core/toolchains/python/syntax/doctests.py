"""Putting a change's doctests on the base's code."""

from collections.abc import Iterator

from dispatch_core.toolchain.tree import ABSENT, Edit, Node, insert, replace

_DEFINITIONS = ("function_definition", "class_definition")


def copied(change: Node, base: Node) -> Iterator[Edit]:
    """Yield edits of the base. A new definition that has examples is added with only those, so they keep their name."""
    if b">>>" in change.source:
        yield from _copy(change, base)


def _copy(new: Node, old: Node) -> Iterator[Edit]:
    """Yield edits that give one module, class or function the examples of its new version."""
    body = _body(old)
    first = body.part(0)
    examples, earlier = _docstring(new), _docstring(old)
    if b">>>" in examples.source and examples.source.split() != earlier.source.split():
        if earlier:
            yield replace(earlier, examples.source)
        elif old.type == "module":
            yield insert(first.start, examples.source + b"\n")
        else:
            yield insert(first.start, examples.source + (b"; " if first.margin.strip() else b"\n" + first.margin))
    if new.type == "function_definition":
        return
    known = _members(old)
    margin = first.margin if old.type == "class_definition" else b""
    for name, member in _members(new).items():
        if name in known:
            yield from _copy(member, known[name])
        elif not margin.strip() and (outline := _outline(member, margin)):
            yield insert(body.end, b"\n\n" + outline)


def _outline(definition: Node, margin: bytes) -> bytes:
    """Return a definition that holds nothing but its examples, or nothing if it has none."""
    lines = []
    if b">>>" in (examples := _docstring(definition).source):
        lines.append(margin + b"    " + examples + b"\n")
    if definition.type == "class_definition":
        lines += [_outline(member, margin + b"    ") for member in _members(definition).values()]
    if not any(lines):
        return b""
    heading = b"class %s:\n" if definition.type == "class_definition" else b"def %s(*args, **kwargs):\n"
    return margin + heading % definition["name"].source + b"".join(lines)


def _body(node: Node) -> Node:
    return node if node.type == "module" else node["body"]


def _members(node: Node) -> dict[str, Node]:
    definitions = (part["definition"] or part for part in _body(node).parts)
    return {member["name"].text: member for member in definitions if member.type in _DEFINITIONS}


def _docstring(node: Node) -> Node:
    first = _body(node).part(0)
    return first.child("string") if first.type == "expression_statement" else ABSENT
