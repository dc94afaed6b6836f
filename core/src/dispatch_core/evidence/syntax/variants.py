"""Versions of a changed file that lack the change's work, on which a test that proves the change must fail."""

from functools import cached_property

from dispatch_core.evidence.syntax.parsing import edited
from dispatch_core.evidence.syntax.source import ChangedSource, Source
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.language import Function


class NamesOnly:
    """Makes versions of files that have the change's names, and the base's behaviour."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    @cached_property
    def _with_other_parameters(self) -> set[str]:
        """The names of the functions, in any file, that now take other parameters."""
        changed = (source.changed_functions for source in self._sources.written)
        pairs = (pair for functions in changed for pair in functions.items())
        return {function.name for function, old in pairs if old and old.parameters != function.parameters}

    def of(self, changed: ChangedSource) -> bytes | None:
        language = changed.language
        new = [function for function, old in changed.changed_functions.items() if old is None]
        edits = list(language.emptied(new, changed.after.root)) if new else []
        unusable = self._with_other_parameters | (_declared(changed.before) - _declared(changed.after))
        for function, old in changed.changed_functions.items():
            if old and _can_take_body(function, old, unusable):
                edits += language.with_old_body(function, old)
        content = edited(changed.file.after, edits)
        return None if content == changed.file.after else content


def _declared(source: Source) -> set[str]:
    """Return the names that stand outside function bodies: imports, constants, fields and the functions themselves."""
    inner = {function.body for function in source.functions.values()}
    inner |= {function.node["parameters"] for function in source.functions.values()}
    names = set()
    pending = [source.root]
    while pending:
        node = pending.pop()
        if node.type.endswith("identifier"):
            names.add(node.text)
        elif node.type in source.language.strings:
            names.add(node.text.strip("\"'").rpartition("/")[2])  # as an import may be spelled
        elif node not in inner:
            pending += node.children
    return names


def _can_take_body(function: Function, old: Function, unusable: set[str]) -> bool:
    """Say whether an old body would still work. One that would not would fail a test for the wrong reason."""
    if not set(old.parameters) <= set(function.parameters):
        return False
    if bool(function.node.child("async")) != bool(old.node.child("async")):
        return False
    return not any(token.text in unusable for token in old.body.tokens() if token.type.endswith("identifier"))


def with_base_code(changed: ChangedSource) -> bytes | None:
    if changed.file.is_test:
        return None
    content = edited(changed.file.before, changed.language.with_tests_of(changed.after.root, changed.before.root))
    return None if content == changed.file.before else content
