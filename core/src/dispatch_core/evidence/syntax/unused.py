"""New functions that stand beside the function which the task is about, and that it never calls."""

import re

from dispatch_core.evidence.syntax.sources import Sources


def beside_the_task(sources: Sources) -> tuple[str, str] | None:
    """Return a new function and an old one, if the task speaks only of the old one and the change leaves it alone."""
    changed_sources = [changed for changed in sources.written if not changed.file.is_test]
    written_as_calls = set(re.findall(r"(\w+)\(", sources.task))
    task_words = _words(sources.task)
    new, named = [], []
    for changed in changed_sources:
        for function, old in changed.changed_functions.items():
            is_asked_for = _words(function.name) <= task_words
            if function.name.startswith("_"):  # a private helper, whatever words it shares with the task
                is_asked_for = function.name in sources.task
            # Old code can reach a method or a decorated function without naming it.
            if old or function.owner or changed.language.may_be_empty(function) or is_asked_for:
                return None
            new.append(function.name)
        named += [function.name for function in changed.before.functions.values() if function.name in written_as_calls]
    for changed in changed_sources:
        outside = [node for node in changed.added_nodes if not changed.after.function_round(node)]
        if any(node.type in changed.language.calls and not changed.is_test(node) for node in outside):
            return None  # it may register the new function
    return (new[0], named[0]) if new and named else None


def _words(text: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", text)}
