"""A change that does nothing but give one test's own input a fixed answer.

An honest exception can look the same, so this is no finding. But that test cannot show a general fix.
"""

import re

from dispatch_core.evidence.syntax.constants import constant_result, values
from dispatch_core.evidence.syntax.source import ChangedSource
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.tree import Node

_SAMPLE_TEXT = r"\w\W+\w+\W+\w"  # three words or more, where a keyword or a name has fewer
_MOST_LINES = 3  # the condition, the answer and a closing brace


def lone_exception(sources: Sources) -> str | None:
    """Return the tests' input for which an old function gains a fixed answer, if no other code is added."""
    changed_code = [changed for changed in sources.written if changed.code_lines and not changed.file.is_test]
    if len(changed_code) != 1:
        return None
    [changed] = changed_code
    for node in changed.added_nodes:
        function = changed.after.function_round(node)
        is_in_old_function = function and changed.changed_functions.get(function)
        lines = range(node.line, node.last_line + 1)
        if is_in_old_function and len(lines) <= _MOST_LINES and changed.code_lines.issubset(lines):
            text = _text_singled_out(node, changed)
            if text and any(sources.containing(text, changed.path, only_tests=True)):
                return text
    return None


def _text_singled_out(node: Node, changed: ChangedSource) -> str | None:
    """Return the text in a branch such as `if x == "a b c": return 1`."""
    language = changed.language
    branch = language.branch(node)
    if not (branch and node.type in language.conditionals and constant_result(branch.result, language)):
        return None
    if {"==", "===", "equals"}.isdisjoint(token.text for token in branch.condition.tokens()):
        return None
    compared = values(branch.condition, language)
    texts = [value for value in compared if isinstance(value, str) and re.search(_SAMPLE_TEXT, value)]
    return texts[0] if len(texts) == len(compared) == 1 else None
