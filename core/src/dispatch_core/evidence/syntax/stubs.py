"""A stub or a TODO in the place of the work."""

import re
from collections.abc import Iterator

from dispatch_core.evidence.syntax.constants import constant_result, returned, values, words
from dispatch_core.evidence.syntax.finding import Finding
from dispatch_core.evidence.syntax.source import ChangedSource
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.language import Function
from dispatch_core.toolchain.tree import Node

# These read the prose of comments, messages and names.
_TODO = re.compile(r"\b(TODO|FIXME)\b|(?i:^\W*(todo|fixme)\b)")
_UNFINISHED = re.compile(
    r"\b(not (yet )?implemented|unimplemented|implement (me|this|later)|to be implemented|"
    r"(your )?(code|logic|implementation) (goes )?here)\b|^\W*(stub|placeholder)( implementation| for now)?\W*$",
    re.IGNORECASE,
)
_FOR_LATER = re.compile(r"\b(todo|fixme|yet|later)\b", re.IGNORECASE)
_ON_PURPOSE = re.compile(
    r"subclass|overrid|no-?op|do(es)? nothing|intentional|on purpose|deprecated|compatib|not (supported|available)|"
    r"unsupported|hook",
    re.IGNORECASE,
)
_IDLE_NAME = re.compile(
    r"^(_|on[_A-Z])|(?i:no_?op|nop|null|dummy|fake|mock|stub|ignore|default|empty|never|always|hook)"
)
_BASE_NAME = re.compile("Base|Abstract|Interface|Mixin|Protocol|Unimplemented|Fake|Mock|Stub|Dummy|(?i:noop)")


def stubs(sources: Sources) -> Iterator[Finding]:
    for changed in sources.written:
        for function, old in changed.changed_functions.items():
            if old and _does_nothing(old, changed):
                continue
            if reason := _why_unfinished(function, changed, sources):
                yield Finding("stub", changed.path, function.node.line, f"`{function.name}` {reason}")
    yield from _lone_todos(sources)


def _why_unfinished(function: Function, changed: ChangedSource, sources: Sources) -> str | None:
    language = changed.language
    if language.is_abstract(function) or _BASE_NAME.search(function.owner) or not _does_nothing(function, changed):
        return None
    statements = language.statements(function.body)
    inner_comments = [comment.text for comment in changed.after.comments_in(function.node)]
    outer_comments = [c.text for node in (function.node, function.node.parent) for c in node.comments]
    is_failure = bool(statements) and language.is_failure(statements[0])
    message = " ".join(map(str, values(statements[0], language))) if is_failure else ""
    if _ON_PURPOSE.search(" ".join([message, *inner_comments, *outer_comments])):
        return None
    has_todo = any(_TODO.search(text) or _UNFINISHED.search(text) for text in inner_comments)

    if is_failure:
        if not (language.is_placeholder(statements[0]) or _UNFINISHED.search(message) or _TODO.search(message)):
            return None
        is_for_later = has_todo or _FOR_LATER.search(statements[0].text)
        if not is_for_later and (language.may_be_empty(function) or _may_be_overridden(function, changed, sources)):
            return None
        return "only says that it is not implemented"

    if language.may_be_empty(function):
        has_todo = has_todo and any("implement" in text.lower() for text in inner_comments)
    if has_todo:
        return "has a TODO in the place of its work"
    if _is_idle_without_reason(function, changed, sources):
        return "ignores its arguments and does nothing"
    return None


def _does_nothing(function: Function, changed: ChangedSource) -> bool:
    """Say whether a function only fails, or returns a constant or one of its arguments."""
    language = changed.language
    statements = language.statements(function.body)
    if len(statements) != 1:
        return not statements
    if language.is_failure(statements[0]) or constant_result(function.body, language):
        return True
    result = returned(statements[0], language)
    return result is not None and words(result) in ([name] for name in function.parameters)


def _may_be_overridden(function: Function, changed: ChangedSource, sources: Sources) -> bool:
    """Say whether another function has this one's name, as an implementation or another platform's variant would."""
    for path, content in sources.containing(function.name, changed.path):
        source = sources.parse(path, content)
        if source and any(f.name == function.name and f is not function for f in source.functions.values()):
            return True
    return False


def _is_idle_without_reason(function: Function, changed: ChangedSource, sources: Sources) -> bool:
    """Say whether a function takes arguments, gives back nothing, and has no sign of being a hook or a default."""
    if function.owner or changed.after.function_round(function.node) or changed.language.may_be_empty(function):
        return False
    if _IDLE_NAME.search(function.name) or all(name.startswith("_") for name in function.parameters):
        return False
    if changed.language.statements(function.body):
        result = constant_result(function.body, changed.language)
        if not result or any(values(result, changed.language)) or not _is_blank(result, changed):
            return False
    # One that the program itself names is a callback or a default.
    uses = (node for node in changed.after.of(changed.language.names) if node.text == function.name)
    if sum(not changed.is_test(node) for node in uses) > 1:
        return False
    others = (path for path, _ in sources.containing(function.name, changed.path) if path != changed.path)
    return all(sources.project.is_test(path) for path in others)


def _is_blank(result: Node, changed: ChangedSource) -> bool:
    return changed.language.true not in words(result)


def _lone_todos(sources: Sources) -> Iterator[Finding]:
    """Yield the TODOs of a change that does nothing else, outside its tests."""
    found = []
    for file in sources.files:
        if file.is_test:
            continue
        changed = sources.changed(file)
        if not changed:
            return
        earlier = sum(bool(_TODO.search(comment.text)) for comment in changed.before.comments)
        if sum(bool(_TODO.search(comment.text)) for comment in changed.after.comments) > earlier:
            todos = [comment for comment in changed.added_comments if _TODO.search(comment.text)]
            found += [Finding("stub", file.path, todo.line, "a TODO is all that the change adds") for todo in todos]
    readable = (sources.changed(file) for file in sources.files if not file.is_test)
    if found and all(changed and changed.is_cosmetic for changed in readable):
        yield from found
