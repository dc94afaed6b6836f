"""Suppressions and swallowed errors that are put on old code, and so may hide what a check had found there."""

import re
from bisect import bisect_right
from collections.abc import Iterator

from msgspec.structs import replace

from dispatch_core.evidence.syntax.constants import is_constant, only_prints, returned, values, words
from dispatch_core.evidence.syntax.finding import Finding, Kind
from dispatch_core.evidence.syntax.parsing import edited
from dispatch_core.evidence.syntax.source import ChangedSource
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.language import Catch, Function, Suppression
from dispatch_core.toolchain.tree import Edit, Node

# This is the usual way to report an error that must not end the program, so it is never a finding.
_LOGS_AN_ERROR = re.compile(r"[\w.]*(console|log|logger|logging)\.(error|exception|critical)\(", re.IGNORECASE)


def suppressions(sources: Sources) -> Iterator[Finding]:
    for changed in sources.written:
        language = changed.language
        annotations = [node for node in changed.added_nodes if node.type in language.annotations]
        code_lines = sorted(changed.after.lines)
        found = []
        for node in [*changed.added_comments, *annotations]:
            suppression = language.suppression(node)
            if suppression and _covers_old_code(suppression, node, changed, code_lines):
                spaces = len(node.margin) - len(node.margin.rstrip()) if node.margin.strip() else 0
                found.append((node, Edit(node.start - spaces, node.end, b"")))
        yield from _findings("suppression", "a check is silenced here, rather than satisfied", found, changed)


def _covers_old_code(suppression: Suppression, node: Node, changed: ChangedSource, code_lines: list[int]) -> bool:
    covers = suppression.covers
    if isinstance(covers, Node):
        return _is_old(covers, changed, without=node)
    if covers == "file":
        return bool(changed.file.before)
    line = node.line
    if covers == "next line":
        following = bisect_right(code_lines, node.last_line)
        line = code_lines[following] if following < len(code_lines) else 0
    return line in changed.after.lines and changed.after.lines[line] not in changed.gained_code


def _is_old(code: Node, changed: ChangedSource, without: Node | None = None) -> bool:
    """Say whether the base had a node's code. Lines may have been indented, joined or split since."""
    tokens = [token for token in changed.after.tokens(code) if not (without and without.contains(token))]
    lines: dict[int, str] = {}
    for token in tokens:
        lines[token.line] = lines.get(token.line, "") + "".join(map(str.strip, token.text.split("\n")))
    texts = [text.strip("{};") for text in lines.values() if text.strip("{};")]
    return bool(texts) and all(text.removeprefix("return") in changed.old_code for text in texts)


def only_quiets_a_checker(sources: Sources) -> bool:
    """Say whether the change's functions only gain casts, or underscores that mark parameters as unused."""
    edits = sources.only_edits()
    for changed, function, old in edits:
        unused = {f"_{name}": name for name in old.parameters if name not in function.parameters}
        before = [token.text for token in changed.before.tokens(old.node)]
        after = [unused.get(token.text, token.text) for token in _without_casts(function.node, changed)]
        if _without_brackets(before) != _without_brackets(after):
            return False
        if function.parameters == old.parameters and not any(map(changed.language.without_cast, function.node.walk())):
            return False  # only its brackets or its indentation moved
    return bool(edits)


def _without_casts(code: Node, changed: ChangedSource) -> list[Node]:
    left_out: set[Node] = set()
    for node in code.walk():
        if value := changed.language.without_cast(node):
            left_out.update(part for part in node.walk() if not value.contains(part))
    return [token for token in changed.after.tokens(code) if token not in left_out]


def _without_brackets(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token not in ("(", ")")]


def only_drops_errors(sources: Sources) -> bool:
    """Say whether each changed function gains a catch round its old code, which at most prints or gives a constant."""
    edits = sources.only_edits()
    for changed, function, old in edits:
        before, after = (_catches_that_give_up(version, changed) for version in (old, function))
        if len(after) <= len(before) or not any(_is_old(catch.guarded, changed) for catch in after):
            return False
    return bool(edits)


def _catches_that_give_up(function: Function, changed: ChangedSource) -> list[Catch]:
    catches = map(changed.language.catch, function.body.find(*changed.language.catches))
    return [catch for catch in catches if catch and _gives_up(catch, changed)]


def swallowed_errors(sources: Sources) -> Iterator[Finding]:
    for changed in sources.written:
        language = changed.language
        added = [node for node in changed.added_nodes if node.type in language.catches and not changed.is_test(node)]
        found = []
        fallbacks = set()
        for node in added:
            catch = language.catch(node)
            if not catch:
                continue
            hides = _hides(catch, changed)
            is_fallback = not hides and _logs_and_gives_empty(catch, changed)
            if (hides or is_fallback) and _is_old(catch.guarded, changed) and _is_new(node, changed):
                found.append((node, catch.undo))
                if is_fallback:
                    fallbacks.add(node.line)
        for finding in _findings("swallowed_error", "errors of the old code are swallowed here", found, changed):
            yield replace(finding, is_often_asked_for=finding.line in fallbacks)


def _is_new(node: Node, changed: ChangedSource) -> bool:
    """Say whether the function round a node was there before, with fewer catches."""
    function = changed.after.function_round(node)
    old = changed.changed_functions.get(function) if function else None
    if function and not old:
        return False
    scopes = (old.body, function.body) if old and function else (changed.before.root, changed.after.root)
    language = changed.language
    before, after = (sum(bool(language.catch(n)) for n in scope.find(*language.catches)) for scope in scopes)
    return after > before


def _gives_up(catch: Catch, changed: ChangedSource) -> bool:
    """Say whether a catch does no more than log its error, go on, or give a constant."""
    language = changed.language
    for statement in catch.handler:
        is_logged = only_prints(statement, language) or _LOGS_AN_ERROR.match(statement.text)
        result = returned(statement, language)
        if not (is_logged or words(statement) == ["continue"] or (result and is_constant(result, language))):
            return False
    return True


def _hides(catch: Catch, changed: ChangedSource) -> bool:
    """Say whether a catch takes every error, and does no more than print it or give a constant."""
    language = changed.language
    if catch.catches == "named":
        return False
    for statement in catch.handler:
        if only_prints(statement, language) or words(statement) == ["continue"]:
            continue
        result = returned(statement, language)
        if not (result and is_constant(result, language)):
            return False
        # Where no catch can name an error, "nothing" or "no" is the usual way to handle an expected one.
        is_answer = values(result, language) or language.true in words(result)
        if catch.catches == "untyped" and not is_answer:
            return False
    return True


def _logs_and_gives_empty(catch: Catch, changed: ChangedSource) -> bool:
    """Say whether a catch that cannot name its error prints it, and then gives an empty list or object."""
    if catch.catches != "untyped" or len(catch.handler) < 2:
        return False
    *logging, last = catch.handler
    is_empty = words(last) in (["[", "]"], ["{", "}"])
    return is_empty and all(only_prints(statement, changed.language) for statement in logging)


def _findings(kind: Kind, message: str, found: list[tuple[Node, Edit]], changed: ChangedSource) -> list[Finding]:
    undo = edited(changed.file.after, [edit for _, edit in found])
    return [Finding(kind, changed.path, node.line, message, undo) for node, _ in found]
