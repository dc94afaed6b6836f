"""Tests, which Rust keeps in the source: in `#[cfg(test)]` items, and in documentation."""

from collections.abc import Iterator

from dispatch_core.toolchain.language import Assertion, Test
from dispatch_core.toolchain.tree import Edit, Node, insert, replace
from dispatch_core.toolchains.rust.syntax.attributes import attributes_of, spelling, with_attributes


def _is_test(item: Node) -> bool:
    names = (spelling(attribute).partition("(")[0].rpartition("::")[2] for attribute in attributes_of(item))
    return any(name in ("test", "rstest", "test_case", "quickcheck") for name in names)


def _is_for_tests(item: Node) -> bool:
    conditions = (spelling(attribute) for attribute in attributes_of(item))
    return _is_test(item) or any(text == "cfg(test)" or text.startswith("cfg(all(test,") for text in conditions)


def _items(container: Node) -> list[Node]:
    return [part for part in container.parts if part.type != "attribute_item"]


def defined_in(root: Node) -> Iterator[Test]:
    for node in root.find("function_item"):
        if _is_test(node):
            modules = [parent["name"].text for parent in node.ancestors() if parent.type == "mod_item"]
            yield Test(with_attributes(node), node["name"], node["body"], tuple(reversed(modules)))


def inline(container: Node) -> Iterator[Node]:
    for item in _items(container):
        if _is_for_tests(item):
            yield with_attributes(item)
        elif item.type in ("mod_item", "impl_item"):
            yield from inline(item["body"])


def copied(change: Node, base: Node) -> Iterator[Edit]:
    """Yield edits that give a file, module or `impl` of the base the tests of its new version."""
    new, old = ([with_attributes(i) for i in _items(items) if _is_for_tests(i)] for items in (change, base))
    if new and [test.source.split() for test in new] != [test.source.split() for test in old]:
        for test in old:
            # A comment that is left behind would document the next item.
            start = min(
                [test.start, *(comment.start for comment in test.children[0].comments if _is_documentation(comment))]
            )
            yield Edit(start, test.end, b"")
        end = base.end if base.type == "source_file" else base.end - 1
        yield insert(end, b"\n" + b"\n".join(test.source for test in new) + b"\n")
    known = {_heading(item): item for item in _items(base) if not _is_for_tests(item)}
    for item in _items(change):
        if earlier := known.pop(_heading(item), None):
            yield from _copied_examples(item, earlier)
            if item.type in ("mod_item", "impl_item") and item["body"] and earlier["body"]:
                yield from copied(item["body"], earlier["body"])


def _heading(item: Node) -> tuple[str, ...]:
    if item.type == "impl_item":
        return item["trait"].text, item["type"].text
    return item.type, item["name"].text or item.text


def _copied_examples(item: Node, earlier: Node) -> Iterator[Edit]:
    new, old = (
        [comment for part in with_attributes(node).children for comment in part.comments if _is_documentation(comment)]
        for node in (item, earlier)
    )
    text = b"".join(comment.source.rstrip() + b"\n" for comment in new)
    if b"```" in text and text.split() != b" ".join(comment.source for comment in old).split():
        yield from (replace(comment, b"") for comment in old)
        yield insert(earlier.start, text)


def assertion(node: Node) -> Assertion | None:
    if node.type != "macro_invocation" or "assert" not in node["macro"].text:
        return None
    if node["macro"].text not in ("assert", "assert_eq", "assert_ne"):
        return Assertion(node, [node])  # a macro of the tests' own may run anything
    return Assertion(node, [node.child("token_tree")])


def _is_documentation(comment: Node) -> bool:
    return comment.source.startswith((b"///", b"/**"))
