"""The names and signatures that a change's tests use, and that only the change supplies."""

import re
from collections.abc import Iterator

from msgspec import Struct

from dispatch_core.evidence.syntax.source import ChangedSource
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.language import Function


class Definition(Struct):
    path: str
    name: str
    signature: str | None = None  # None for a name that is no function's, such as a class or a constant
    owner: str = ""  # the class or type of a method


def needed_by_tests(sources: Sources) -> Iterator[Definition]:
    """Yield the functions whose signature is new, and the other names that are new to their file."""
    used = {name for changed in sources.written for name in _names_in_added_tests(changed)}
    for changed in sources.written:
        if changed.file.is_test:
            continue
        in_code = changed.after.names - changed.after.names_in_inline_tests
        new_names = used.intersection(in_code).difference(changed.before.names)
        for function, old in changed.changed_functions.items():
            signature = _signature(function)
            if changed.after.function_round(function.node) or (old and _signature(old) == signature):
                continue
            # Tests call a constructor by the name of its class.
            is_of_new_class = function.owner in new_names
            has_new_parameter = function.owner in used and old and used & {*function.parameters} - {*old.parameters}
            if function.name in used or is_of_new_class or has_new_parameter:
                yield Definition(changed.path, function.name, signature, function.owner)
        yield from (Definition(changed.path, name) for name in sorted(new_names))


def _names_in_added_tests(changed: ChangedSource) -> Iterator[str]:
    for node in changed.added_nodes:
        is_defined_here = node.field == "name" and node.parent in changed.after.functions
        if node.type.endswith("identifier") and changed.is_test(node) and not is_defined_here:
            yield node.text


def _signature(function: Function) -> str:
    """Return what stands before a function's body, on one line and without comments."""
    tokens = [token for token in function.node.tokens() if token.end <= function.body.start]
    text, end = "", None
    for token in tokens:
        text += f"{'' if end in (None, token.start) else ' '}{token.text}"
        end = token.end
    return re.sub(r"\s+", " ", text).rstrip(": ")
