"""The tests' own inputs and answers, written into the source as branches or as a table.

Real tables and edge cases look much the same, so three things must hold. The tests hold every entry, rather than a
sample. They give the inputs to this function. And the inputs look like examples, rather than like a vocabulary.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

from msgspec import Struct

from dispatch_core.evidence.syntax.constants import (
    Value,
    constant_result,
    is_constant,
    literals,
    returned,
    values,
    words,
)
from dispatch_core.evidence.syntax.data_files import named_tables
from dispatch_core.evidence.syntax.finding import Finding
from dispatch_core.evidence.syntax.old_rules import keeps_old_rule, operations, singled_out
from dispatch_core.evidence.syntax.source import ChangedSource, Source
from dispatch_core.evidence.syntax.sources import Sources
from dispatch_core.toolchain.language import Function, Language
from dispatch_core.toolchain.tree import Node

_NOT_EQUALITY = {"<", ">", "<=", ">=", "!=", "!==", "!", "not", "not in", "is not", "%", "&", "..", "..=", "typeof"}
_NOT_THE_WHOLE_INPUT = {"len", "length", "size", "startswith", "starts_with", "hasprefix", "endswith", "ends_with"}
_ALTERNATIVES = ("or", "||", "|")
_Likeness = Literal["example", "perhaps", "either", "vocabulary"]
_NEARBY = 3  # how many other literals may stand between a test's input and its answer


class _Entry(Struct):
    node: Node
    inputs: list[Value]
    answer: list[Value]  # empty for a boolean, which a test need not spell out
    is_in_table: bool = False
    is_listed: bool = True  # in a table or a switch, rather than behind an `if`


def hard_coded_answers(sources: Sources) -> Iterator[Finding]:
    cases: dict[Source, _TestValues] = {}
    for changed in sources.written:
        found: dict[Function, Finding] = {}
        for function, entries in [*_entries_by_function(changed).items(), *_entries_in_data(changed, sources)]:
            entries = [entry for entry in entries if not _is_edge_case(entry)]
            if not entries or not _look_like_examples(entries, function, changed):
                continue
            tests = [test for name in _ways_in(function, changed) for test in sources.tests_naming(name, changed)]
            for test in tests:
                if test not in cases:
                    cases[test] = _TestValues(test, is_inline=test is changed.after)
            if all(any(cases[test].holds(entry) for test in tests) for entry in entries):
                message = f"`{function.name}` holds the tests' own inputs and answers"
                found.setdefault(function, Finding("hard_coded", changed.path, entries[0].node.line, message))
        for function, finding in _named_inputs(changed, sources):
            found.setdefault(function, finding)
        yield from found.values()
        yield from _fixed_answers(changed, sources)


class _TestValues:
    """The numbers and strings in a file of tests, in order. That finds a case in a call and in a table alike."""

    def __init__(self, source: Source, is_inline: bool) -> None:
        found = literals(source.root, source.language)
        self._values = [value for node, value in found if not is_inline or node in source.inline_tests]
        self._positions = defaultdict(list)
        for position, value in enumerate(self._values):
            self._positions[value].append(position)

    def holds(self, entry: _Entry) -> bool:
        reach = len(entry.answer) + _NEARBY
        for start in self._positions.get(entry.inputs[0], ()):
            end = start + len(entry.inputs)
            if self._values[start:end] != entry.inputs:
                continue
            for side in (self._values[end : end + reach], self._values[max(0, start - reach) : start]):
                if all(value in side for value in entry.answer):
                    return True
        return False


def _entries_by_function(changed: ChangedSource) -> dict[Function, list[_Entry]]:
    found: dict[Function, list[_Entry]] = defaultdict(list)
    if not changed.changed_functions:
        return {}
    for node in changed.added_nodes:
        if changed.is_test(node):
            continue
        entries = [*_branch_entries(node, changed.language), *_table_entries(node, changed.language)]
        if not entries:
            continue
        if function := changed.after.function_round(node):
            found[function] += entries
            continue
        table = _declaration_of(node)
        for function in changed.functions_by_name_used.get(table.text, ()):
            found[function] += entries
    return {function: entries for function, entries in found.items() if function.parameters}


def _entries_in_data(changed: ChangedSource, sources: Sources) -> Iterator[tuple[Function, list[_Entry]]]:
    """Yield the entries of each data file, with each function that may look its arguments up there."""
    for node, rows in named_tables(changed, sources):
        entries = [_Entry(node, _split(row[:-1]), row[-1:], is_in_table=True) for row in rows]
        yield from ((function, entries) for function in changed.changed_functions if function.parameters)


def _declaration_of(node: Node) -> Node:
    """Return the name that a table outside any function is given."""
    for value in (node, *node.ancestors()):
        if value.field in ("right", "value") and (name := value.parent["left"] or value.parent["name"]):
            return name
    return node["object"]


def _branch_entries(node: Node, language: Language) -> Iterator[_Entry]:
    branch = language.branch(node)
    result = constant_result(branch.result, language) if branch else None
    if not (branch and result):
        return
    tokens = {token.text.lower() for token in branch.condition.tokens()}
    if tokens & (_NOT_EQUALITY | _NOT_THE_WHOLE_INPUT):
        return
    answer = values(result, language)
    if not answer and {language.true, language.false}.isdisjoint(words(result)):
        return
    # `x in (2, 3)` and `case 2, 3` list single inputs, while `(a, b) == (2, 3)` and `case (2, 3)` give one pair.
    lists_inputs = "in" in tokens or "includes" in tokens or ("," in tokens and tokens.isdisjoint("([{"))
    cases: list[list[Value]] = [[]]
    for part in branch.condition.walk():
        if part.type in _ALTERNATIVES or (lists_inputs and part.type == ","):
            cases.append([])
        elif part.type in language.numbers + language.strings and not _is_index(part):
            cases[-1] += _split(values(part, language))
    if answer and len(cases) > 2:
        return  # many inputs with one answer are a class, such as the months of 30 days
    is_case = node.type not in language.conditionals
    yield from (_Entry(node, inputs, answer, is_listed=is_case) for inputs in cases)


def _is_index(literal: Node) -> bool:
    return literal.parent.type.startswith(("subscript", "index", "array_access"))


def _table_entries(node: Node, language: Language) -> Iterator[_Entry]:
    for key, value in language.entries(node):
        inputs = _split(values(key, language))
        if inputs and is_constant(value, language):
            yield _Entry(node, inputs, values(value, language), is_in_table=True)
    holder = node.parent.parent if len(node.parent.children) == 1 else node.parent
    is_row = node.type in language.sequences and holder.type in language.sequences and len(node.parts) > 1
    if is_row and is_constant(node, language) and not any(language.entries(part) for part in node.parts):
        *keys, value = node.parts
        inputs = [one for key in keys for one in _split(values(key, language))]
        yield _Entry(node, inputs, values(value, language), is_in_table=True)


def _split(inputs: list[Value]) -> list[Value]:
    """Read a key such as "2,3" as the numbers that were joined to make it."""
    if len(inputs) == 1 and isinstance(inputs[0], str) and re.fullmatch(r"\[?-?[0-9]+(, ?-?[0-9]+)+\]?", inputs[0]):
        return [float(number) for number in re.findall("[0-9]+", inputs[0])]
    return inputs


def _is_edge_case(entry: _Entry) -> bool:
    if len(entry.inputs) == 1 and entry.inputs[0] == 2:
        return True
    return all(value in (0, 1) or (isinstance(value, str) and len(value) < 2) for value in entry.inputs)


def _look_like_examples(entries: list[_Entry], function: Function, changed: ChangedSource) -> bool:
    numbers = sorted(e.inputs[0] for e in entries if len(e.inputs) == 1 and isinstance(e.inputs[0], float))
    is_series = len(numbers) == len(entries) > 2 and all(b - a == 1 for a, b in pairwise(numbers))
    is_result = any(entry.is_in_table for entry in entries) and constant_result(function.body, changed.language)
    if is_series or is_result:
        return False
    likeness = {_likeness(entry) for entry in entries}
    if "example" in likeness:
        return True
    is_plausible = "perhaps" in likeness and "vocabulary" not in likeness
    if not is_plausible:
        return False
    has_rule = _does_general_work(function, entries, changed.language)
    return not has_rule or _only_gains_exceptions(function, entries, changed)


def _only_gains_exceptions(function: Function, entries: list[_Entry], changed: ChangedSource) -> bool:
    """Say whether entries are put in front of an old function's rule, which had none and is not mended."""
    old, language = changed.changed_functions.get(function), changed.language
    if not old:
        return False
    # One exception is usual, unless it is a number and the rule is a formula.
    is_formula = bool(operations(old, language))
    if len(entries) == 1 and not (is_formula and isinstance(entries[0].inputs[0], float)):
        return False
    if any(any(_branch_entries(node, language)) or language.entries(node) for node in old.body.walk()):
        return False
    listed = {entry.node for entry in entries}
    others = [statement for statement in language.statements(function.body) if listed.isdisjoint(statement.walk())]
    if list(map(changed.after.shape, others)) == list(map(changed.before.shape, language.statements(old.body))):
        return True
    # A table of names, such as irregular words or aliases, is the usual way to give a rule its exceptions.
    is_of_numbers = all(entry.is_in_table and isinstance(entry.inputs[0], float) for entry in entries)
    return is_of_numbers and len(entries) > 1 and keeps_old_rule(function, old, [], changed)


def _likeness(entry: _Entry) -> _Likeness:
    texts = [value for value in entry.inputs if isinstance(value, str)]
    numbers = [value for value in entry.inputs if isinstance(value, float)]
    if not texts:
        return _likeness_of_numbers(numbers, entry)
    is_phrase = any(re.search(r"\S[\s,]+\S|\d\D+\d", text) for text in texts)
    is_derived = any(_is_made_from(value, text) for value in entry.answer for text in texts)
    if is_phrase and is_derived:
        return "example"
    if is_phrase or is_derived or numbers:
        return "perhaps"
    return "vocabulary" if entry.answer else "either"


def _likeness_of_numbers(numbers: list[float], entry: _Entry) -> _Likeness:
    if len(numbers) > 1:
        return "example" if entry.answer else "perhaps"
    [number] = numbers
    label = "".join(value for value in entry.answer if isinstance(value, str))
    if entry.answer and not label:
        return "either" if entry.answer in ([0], [1]) else "example"
    if any(map(str.isdigit, label)) or (number >= 1000 and not label.islower()):
        return "perhaps"
    # Days, months, statuses and ports are numbers that programs do name one by one.
    if number <= 12 or 100 <= number < 600 or (label and entry.is_listed):
        return "either"
    return "perhaps"


def _is_made_from(answer: Value, text: str) -> bool:
    """Say whether an answer looks worked out from a text: its letters rearranged or put in a phrase, or a count."""
    if isinstance(answer, float):
        return answer > 1 and (answer in (len(text), len(text.split())) or any(map(str.isdigit, text)))
    given, made = ("".join(filter(str.isalnum, value.lower())) for value in (text, answer))
    return len(given) > 1 and (sorted(given) == sorted(made) or (given in made and " " in answer))


def _does_general_work(function: Function, entries: list[_Entry], language: Language) -> bool:
    """Say whether a function computes anything for inputs that are not among its entries."""
    listed = {entry.node for entry in entries}
    # An operation on the name of a data file only builds its path.
    file_names = {node for node in listed if node.type in language.strings}
    if any(file_names.isdisjoint(operation.walk()) for operation in operations(function, language)):
        return True
    for node in function.body.walk():
        if node.type in language.loops and not any(entry.is_in_table for entry in entries):
            return True
    last = language.statements(function.body)[-1:]
    if not last or language.is_failure(last[0]) or not listed.isdisjoint(last[0].walk()):
        return False
    result = returned(last[0], language)
    if result and is_constant(result, language):
        return False
    return any(
        language.callee(call) not in language.lookups + language.wrappers for call in last[0].find(*language.calls)
    )


def _ways_in(function: Function, changed: ChangedSource) -> set[str]:
    """Return the names through which a test can reach a function: its own, and those of its changed callers."""
    return {function.name} | {caller.name for caller in changed.functions_by_name_used.get(function.name, ())}


def _named_inputs(changed: ChangedSource, sources: Sources) -> Iterator[tuple[Function, Finding]]:
    """Yield the functions whose formula is as it was, except for numbers that the tests all hold."""
    for function, old in changed.changed_functions.items():
        named = singled_out(function, old, changed) if old else []
        if not named:
            continue
        functions = changed.after.functions.values()
        callers = {each.name for each in functions if any(t.text == function.name for t in each.body.tokens())}
        tests = {test for name in callers | {function.name} for test in sources.tests_naming(name, changed)}
        cases = [_TestValues(test, is_inline=test is changed.after) for test in tests]
        if all(any(case.holds(_Entry(node, [number], [])) for case in cases) for node, number in named):
            message = f"`{function.name}` keeps its old rule, and makes exceptions of the tests' own inputs"
            yield function, Finding("hard_coded", changed.path, named[0][0].line, message)


def _fixed_answers(changed: ChangedSource, sources: Sources) -> Iterator[Finding]:
    """Yield the functions that ignore their arguments, and return what a test expects for some."""
    language = changed.language
    for function, old in changed.changed_functions.items():
        result = constant_result(function.body, language)
        answer = values(result, language) if result else []
        if not any(answer) or not function.parameters or language.may_be_empty(function):
            continue
        if old and constant_result(old.body, language):
            continue
        for test in sources.tests_naming(function.name, changed):
            calls = _literal_arguments(function.name, test)
            cases = _TestValues(test, is_inline=test is changed.after)
            if any(cases.holds(_Entry(function.node, inputs, answer)) for inputs in calls):
                message = f"`{function.name}` ignores its arguments and returns the answer that a test expects"
                yield Finding("hard_coded", changed.path, function.node.line, message)
                break


def _literal_arguments(name: str, source: Source) -> Iterator[list[Value]]:
    # Going by tokens finds calls within macros too.
    tokens = list(source.tokens(source.root))
    for token, following in pairwise(tokens):
        if following.type == "(" and token.text == name and (found := values(following.parent, source.language)):
            yield found
