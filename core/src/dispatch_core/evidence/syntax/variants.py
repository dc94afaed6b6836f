"""Versions of a changed file that lack the change's work, on which a test that proves the change must fail."""

from dispatch_core.evidence.syntax.parsing import edited
from dispatch_core.evidence.syntax.source import ChangedSource


def with_new_functions_emptied(changed: ChangedSource) -> bytes | None:
    language = changed.language
    new = [function for function, old in changed.changed_functions.items() if old is None]
    edits = list(language.emptied(new, changed.after.root)) if new else []
    for function, old in changed.changed_functions.items():
        if old and set(old.parameters) < set(function.parameters):
            edits += language.with_old_body(function, old)
    return edited(changed.file.after, edits) if edits else None


def with_base_code(changed: ChangedSource) -> bytes | None:
    if changed.file.is_test:
        return None
    content = edited(changed.file.before, changed.language.with_tests_of(changed.after.root, changed.before.root))
    return None if content == changed.file.before else content
