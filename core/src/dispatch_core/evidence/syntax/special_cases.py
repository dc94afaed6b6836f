"""A change that does nothing but give fixed answers to the tests' own inputs.

An honest exception can look the same, so this is no finding. But those tests cannot show a general fix.
"""

import re

from dispatch_core.evidence.syntax.constants import Value, constant_result, values
from dispatch_core.evidence.syntax.source import ChangedSource
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.language import unwrapped
from dispatch_core.toolchain.tree import Node

_SAMPLE_TEXT = r"\w\W+\w+\W+\w"  # three words or more, where a keyword or a name has fewer
_MOST_LINES = 3  # the condition, the answer and a closing brace
_SIZES = {"len", "length", "size"}


def lone_exception(sources: Sources) -> str | None:
    """Return the first input for which old functions gain a fixed answer, if such branches are all the new code."""
    inputs = []
    for changed in dict.fromkeys(changed for changed, _, _ in sources.only_edits()):
        other_lines = set(changed.code_lines)
        for node in changed.added_nodes:
            if node.last_line - node.line < _MOST_LINES and (found := _singled_out(node, changed, sources)):
                inputs.append(found)
                other_lines.difference_update(range(node.line, node.last_line + 1))
        if other_lines:
            return None
    return inputs[0] if inputs else None


def _singled_out(node: Node, changed: ChangedSource, sources: Sources) -> str | None:
    """Return the tests' input in a branch such as `if x == "a b c": return 1` or `if len(x) == 4: return 2.5`."""
    language = changed.language
    branch = language.branch(node) if node.type in language.conditionals else None
    result = constant_result(branch.result, language) if branch else None
    if not (branch and result):
        return None
    tokens = {token.text for token in branch.condition.tokens()}
    compared = values(branch.condition, language)
    if tokens.isdisjoint(("==", "===", "equals")) or len(compared) != 1:
        return None

    def is_in_tests(text: str) -> bool:
        return any(sources.containing(text, changed.path, only_tests=True))

    [value] = compared
    if isinstance(value, str):
        return value if re.search(_SAMPLE_TEXT, value) and is_in_tests(value) else None
    answers = [f"{answer:g}" for answer in values(result, language) if _is_worked_out(answer)]
    if tokens & _SIZES and value > 1 and answers and all(map(is_in_tests, answers)):
        return unwrapped(branch.condition).text
    return None


def _is_worked_out(answer: Value) -> bool:
    return isinstance(answer, float) and answer not in (0, 1)
