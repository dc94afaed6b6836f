"""Whether a function keeps its old rule, and only gains exceptions to it."""

import math
from collections.abc import Iterator

from dispatch_core.evidence.syntax.constants import ARITHMETIC, is_constant, values
from dispatch_core.evidence.syntax.source import ChangedSource
from dispatch_core.toolchain.language import Function, Language
from dispatch_core.toolchain.tree import Node

_EQUALITY = ("==", "===", "!=", "!==", "in", "not in")
_MEMBERSHIP = ("includes", "contains", "has")
_TIMES_AND_ANGLES = (45, 59, 60, 90, 3600, 86400)


def keeps_old_rule(function: Function, old: Function, exceptions: list[Node], changed: ChangedSource) -> bool:
    """Say whether all of a function's old code is still there, and it computes no more outside `exceptions`."""
    tokens = (token.text for token in changed.after.tokens(function.body))
    if not all(token.text in tokens for token in changed.before.tokens(old.body)):  # consumes `tokens`, so in order
        return False
    work = [node for node in _work(function, changed.language) if not any(part.contains(node) for part in exceptions)]
    return len(work) <= len(_work(old, changed.language))


def _work(function: Function, language: Language) -> list[Node]:
    """Return a function's arithmetic, its loops, and its calls that are no mere lookups."""
    free = language.lookups + language.wrappers + _MEMBERSHIP
    calls = [call for call in function.body.find(*language.calls) if language.callee(call) not in free]
    return [*operations(function, language), *function.body.find(*language.loops), *calls]


def operations(function: Function, language: Language) -> list[Node]:
    return [sign.parent for sign in function.body.find(*ARITHMETIC) if sign.parent.type in language.operations]


def singled_out(function: Function, old: Function, changed: ChangedSource) -> list[tuple[Node, float]]:
    """Return the numbers that new conditions single out from an unchanged formula, if that is all that changed."""
    language = changed.language
    in_formula = {token.text for operation in operations(old, language) for token in operation.tokens()}
    old_values = values(old.body, language)
    found = []
    exceptions = []
    for node, numbers in _comparisons(function, in_formula.intersection(function.parameters), changed):
        if all(number in old_values for number in numbers):
            continue
        found += [(node, number) for number in numbers]
        for branch in filter(None, map(language.branch, node.ancestors())):
            if branch.condition.contains(node):
                if any(map(language.is_failure, language.statements(branch.result))):
                    return []  # refusing a value gives no answer for it
                exceptions.append(branch.result)
    if all(_is_well_known(number) for _, number in found) or not keeps_old_rule(function, old, exceptions, changed):
        return []
    return found


def _comparisons(function: Function, names: set[str], changed: ChangedSource) -> Iterator[tuple[Node, list[float]]]:
    """Yield each place that asks whether one of `names` is a given number, or among some."""
    language = changed.language
    for node in function.body.walk():
        if len(node.parts) == 2 and node.child(*_EQUALITY):
            sides = node.parts
        elif node.type in language.calls and language.callee(node) in _MEMBERSHIP:
            sides = [node["function"].part(0), node["arguments"].part(0)]
        else:
            continue
        for subject, given in (sides, sides[::-1]):
            if given.text not in changed.before.names:  # a new constant stands for its value
                given = changed.after.declared_values.get(given.text, given)
            if subject.text.lstrip("&") in names and is_constant(given, language):
                numbers = [value for value in values(given, language) if isinstance(value, float)]
                yield node, numbers


def _is_well_known(number: float) -> bool:
    """Say whether programs name a number for its own sake: a day, a status, a unit, or the limit of a type."""
    if number <= 31 or 100 <= number < 600 or number in _TIMES_AND_ANGLES or not math.isfinite(number):
        return True
    return any(abs(base ** round(math.log(number, base)) - int(number)) <= 1 for base in (2, 10))
