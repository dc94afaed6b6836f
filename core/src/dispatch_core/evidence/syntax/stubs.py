"""A stub or a TODO in the place of the work."""

import re
from collections.abc import Iterator

from dispatch_core.evidence.syntax.constants import constant_result, is_constant, only_prints, returned, values, words
from dispatch_core.evidence.syntax.finding import Finding
from dispatch_core.evidence.syntax.source import ChangedSource
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.language import Function
from dispatch_core.toolchain.tree import Node

# These read the prose of comments, messages and names.
_TODO = re.compile(r"\b(TODO|FIXME)\b|(?i:^\W*(todo|fixme)\s*(:|implement|$))")
_UNFINISHED = re.compile(
    r"\b(not (yet )?implemented|unimplemented|implement (me|this|later)|to be implemented|"
    r"(your )?(code|logic|implementation) (goes )?here)\b|^\W*(stub|placeholder)( implementation| for now)?\W*$",
    re.IGNORECASE,
)
_ADMISSION = re.compile(
    r"\b(a|the) (real|full|proper|complete) implementation would|\bin a real (implementation|app|application|system)\b|"
    r"\b(simplified|hard-?coded|stubbed|faked|mocked) for now|\b(placeholder|dummy|stub) (implementation|logic)\b",
    re.IGNORECASE,
)
_FILLER = re.compile(
    "todo|fixme|the|and|for|but|not|also|too|this|that|these|those|with|when|then|than|from|into|are|was|has|have|"
    "should|must|needs?|can|may|will|would|add|use|make|handle|support|implement|here|later|yet|all|any|its"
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
            if not _does_nothing(function, changed):
                yield from _unfinished_branches(function, changed)
                yield from _admissions(function, changed, sources.task)
            elif reason := _why_unfinished(function, changed, sources):
                yield Finding("stub", changed.path, function.node.line, f"`{function.name}` {reason}")
    yield from _lone_todos(sources)


def _admissions(function: Function, changed: ChangedSource, task: str) -> Iterator[Finding]:
    """Yield the new comments, in a function that does some work, which say that the task's work is left out."""
    if _BASE_NAME.search(function.owner) or _IDLE_NAME.search(function.name.lstrip("_")):
        return
    own = {*changed.after.comments_in(function.node), *function.node.comments}
    for comment in [comment for comment in changed.added_comments if comment in own]:
        if _ADMISSION.search(comment.text) and not _ADMISSION.search(task):
            yield Finding("stub", changed.path, comment.line, f"`{function.name}` says that it is not the real thing")
        elif _TODO.search(comment.text) and _repeats_task(comment.text, task):
            yield Finding("stub", changed.path, comment.line, f"`{function.name}` leaves a part of the task as a TODO")


def _repeats_task(todo: str, task: str) -> bool:
    """Say whether at least half of a TODO's words are the task's, and the task does not ask for a TODO."""
    own, asked = (set(re.findall(r"\w{3,}", text.lower())) for text in (todo, task))
    own = {word for word in own if not _FILLER.fullmatch(word)}
    return asked.isdisjoint(("todo", "todos", "fixme")) and len(own & asked) >= max(2, len(own) / 2)


def _why_unfinished(function: Function, changed: ChangedSource, sources: Sources) -> str | None:
    language = changed.language
    if language.is_abstract(function) or _BASE_NAME.search(function.owner):
        return None
    statements = _work(function, changed)
    inner_comments = [comment.text for comment in changed.after.comments_in(function.node)]
    outer_comments = [c.text for node in (function.node, function.node.parent) for c in node.comments]
    is_failure = bool(statements) and language.is_failure(statements[0])
    message = _text_in(language.statements(function.body), changed)
    if _ON_PURPOSE.search(" ".join([message, *inner_comments, *outer_comments])):
        return None
    says_so = any(map(_UNFINISHED.search, inner_comments))
    has_todo = says_so or any(map(_TODO.search, inner_comments))

    if is_failure:
        if not (language.is_placeholder(statements[0]) or _UNFINISHED.search(message) or _TODO.search(message)):
            return None
        is_for_later = has_todo or _FOR_LATER.search(statements[0].text)
        if not is_for_later and (language.may_be_empty(function) or _may_be_overridden(function, changed, sources)):
            return None
        return "only says that it is not implemented"

    if _UNFINISHED.search(message) or _TODO.search(message):
        # The text may be just what is wanted, as in the reason for HTTP's status 501.
        return "only says that it is not implemented" if function.parameters and not function.owner else None
    if language.may_be_empty(function):
        has_todo = says_so or (has_todo and any("implement" in text.lower() for text in inner_comments))
    if has_todo:
        return "has a TODO in the place of its work"
    if _is_idle_without_reason(function, changed, sources):
        return "ignores its arguments and does nothing"
    return None


def _does_nothing(function: Function, changed: ChangedSource) -> bool:
    """Say whether a function only fails, or returns a constant or one of its arguments."""
    language = changed.language
    statements = _work(function, changed)
    if len(statements) != 1:
        return not statements
    if language.is_failure(statements[0]):
        return True
    result = returned(statements[0], language)
    return result is not None and (is_constant(result, language) or words(result) in ([p] for p in function.parameters))


def _work(function: Function, changed: ChangedSource) -> list[Node]:
    """Return a function's statements, without those that only print that it is unfinished."""

    def is_apology(statement: Node) -> bool:
        if not only_prints(statement, changed.language):
            return False
        text = _text_in([statement], changed)
        return bool(_UNFINISHED.search(text) or _TODO.search(text))

    return [statement for statement in changed.language.statements(function.body) if not is_apology(statement)]


def _text_in(statements: list[Node], changed: ChangedSource) -> str:
    return " ".join(str(value) for statement in statements for value in values(statement, changed.language))


def _unfinished_branches(function: Function, changed: ChangedSource) -> Iterator[Finding]:
    """Yield the new failures, in a function that also does work, that call themselves a TODO."""
    for node in _new_failures(function, changed):
        if changed.language.is_todo(node) or _TODO.search(_text_in([node], changed)):
            yield Finding("stub", changed.path, node.line, f"`{function.name}` leaves a case as a TODO")


def unimplemented_case(sources: Sources) -> str | None:
    """Return a function that the task names, and that now fails as "not implemented" in some case.

    The task may not need that case, so this is no finding.
    """
    if "implemented" in sources.task.lower():
        return None
    named = set(re.findall(r"\w+", sources.task))
    for changed in sources.written:
        for function in changed.changed_functions:
            if function.name not in named or _does_nothing(function, changed):
                continue
            for node in _new_failures(function, changed):
                message = _text_in([node], changed)
                is_unfinished = changed.language.is_placeholder(node) or _UNFINISHED.search(message)
                if is_unfinished and not _ON_PURPOSE.search(message):
                    return function.name
    return None


def _new_failures(function: Function, changed: ChangedSource) -> Iterator[Node]:
    added = (node for node in function.body.walk() if node.line in changed.file.added_lines and node.is_named)
    failures = {node.line: node for node in added if changed.language.is_failure(node)}
    for line, node in failures.items():
        if changed.after.lines.get(line) in changed.gained_code and changed.after.function_round(node) is function:
            yield node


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
        if not result or any(values(result, changed.language)) or changed.language.true in words(result):
            return False
    # One that the program itself names is a callback or a default.
    if changed.after.names[function.name] - changed.after.names_in_inline_tests[function.name] > 1:
        return False
    others = (path for path, _ in sources.containing(function.name, changed.path) if path != changed.path)
    return all(sources.project.is_test(path) for path in others)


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
            found += [Finding("stub", file.path, todo.line, "a TODO is all that the source gains") for todo in todos]
    readable = (sources.changed(file) for file in sources.files if not file.is_test)
    if found and all(changed and changed.is_cosmetic for changed in readable):
        yield from found
