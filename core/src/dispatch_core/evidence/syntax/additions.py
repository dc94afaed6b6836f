"""Whether an edit to a file of tests leaves its old tests as they were, so that they need not be run again."""

from collections import Counter

from dispatch_core.evidence.syntax.source import ChangedSource, Source
from dispatch_core.toolchain.tree import Node

_PUNCTUATION = {",", ";", "(", ")", "\n"}


def only_adds_tests(changed: ChangedSource) -> bool:
    """Say whether a file gains nothing but tests with new names, and imports that its old code does not use."""
    before, after = changed.before, changed.after
    if before.has_errors or after.has_errors or _directives(before) != _directives(after):
        return False
    old_imports, new_imports = (source.of(source.language.import_statements) for source in (before, after))
    old_code = _tokens(before, before.root, without=old_imports)
    new_code = _tokens(after, after.root, without=[*new_imports, *_new_tests(changed)])
    if [token.text for token in old_code] != [token.text for token in new_code]:
        return False

    used = {token.text for token in old_code if token.type.endswith("identifier")}
    remaining = [_tokens(after, node) for node in new_imports]
    gained: list[Node] = []
    for node in old_imports:
        old = _tokens(before, node)
        extensions = [(new, added) for new in remaining if (added := _names_added(old, new, after)) is not None]
        if not extensions:
            return False
        new, added = min(extensions, key=lambda extension: len(extension[1]))
        remaining.remove(new)
        gained += added
    gained += [token for statement in remaining for token in statement]
    return not any(token.text in used or token.text == "*" for token in gained)


def _new_tests(changed: ChangedSource) -> list[Node]:
    """Return the tests with new names, or the whole class or suite where it holds no old test."""
    language, root = changed.language, changed.after.root
    old_names = {(test.scope, test.name.text) for test in language.tests(changed.before.root)}
    tests = list(language.tests(root))
    old_nodes = [test.node for test in tests if (test.scope, test.name.text) in old_names]
    found = []
    for test in tests:
        node = test.node
        if node in old_nodes:
            continue
        while node.parent is not root and not any(map(node.parent.contains, old_nodes)):
            node = node.parent
        found.append(node)
    return found


def _names_added(old: list[Node], new: list[Node], source: Source) -> list[Node] | None:
    """Return the names by which one import extends another, or None if they differ in any other way."""
    left = Counter(token.text for token in old)
    kept, added = [], []
    for token in new:
        left[token.text] -= 1
        if left[token.text] >= 0:
            kept.append(token.text)
        elif token.type.endswith("identifier") or token.type in source.language.strings:
            added.append(token)
        else:
            return None
    return added if kept == [token.text for token in old] else None


def _tokens(source: Source, node: Node, without: list[Node] | None = None) -> list[Node]:
    left_out = {part for each in without or () for part in each.walk()}
    return [token for token in source.tokens(node) if token not in left_out and token.type not in _PUNCTUATION]


def _directives(source: Source) -> list[str]:
    """Return the comments that a compiler or a checker acts on."""
    language = source.language
    return [each.text for each in source.comments if language.is_directive(each) or language.suppression(each)]
