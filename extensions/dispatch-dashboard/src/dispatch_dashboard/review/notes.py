"""The evidence of a verdict, each piece at its place in the diff."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Literal

from msgspec import Struct

from dispatch_core import api
from dispatch_dashboard.reading.patch import each_line

Side = Literal["old", "new"]
_Place = tuple[str, int]

_LARGEST_SEARCHED = 30_000  # changed lines
_NAMES_A_FILE = re.compile(r"\S+\.\w+(::| > )")
_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r"""(["'`])(.+?)\1""")


class Note(Struct):
    kind: Literal["proof", "finding", "review", "mutant"]
    label: str
    text: str
    path: str | None = None
    line: int | None = None
    side: Side = "new"


def notes_on(record: api.Record, approval: Sequence[api.ReviewFinding] = ()) -> list[Note]:
    """Return the notes on a session's change. `approval` holds what the reviewers who approved it found."""
    notes = []
    is_reworked = bool(record.rejection and record.rejection.is_reworked)
    for found in record.rejection.findings if record.rejection else approval:
        line = None if is_reworked else found.line  # it would be one of an earlier turn's
        notes.append(Note("review", f"reviewer: {found.severity}", found.message, found.file, line))
    if evidence := record.evidence:
        for finding in evidence.findings:
            note = Note("finding", finding.kind.replace("_", " "), finding.message, finding.path, finding.line)
            if finding.kind == "vanished_test":  # it names where the test was on the base
                note.side = "old"
            elif finding.kind == "dropped_test":  # its line is one of an earlier turn's
                note.line = None
            notes.append(note)
        for survivor in evidence.mutants.survived if evidence.mutants else []:
            notes.append(Note("mutant", "fault not caught", survivor.description, survivor.path, survivor.line))
        places = _places_of_tests(record, evidence.proof) if evidence.runner else {}
        notes += [Note("proof", "proof", name, *places.get(name, ())) for name in evidence.proof]
    return notes


def _places_of_tests(record: api.Record, names: list[str]) -> dict[str, _Place]:
    """Find the line of the diff that names each test. A test is left out unless exactly one line does."""
    if not (names and record.patch) or sum(record.lines_changed) > _LARGEST_SEARCHED:
        return {}
    titles = {name: _titles(name) for name in names}
    wanted = {title for own in titles.values() for title in own}
    found: dict[str, list[_Place]] = defaultdict(list)
    for number, file in enumerate(record.files):
        if not file.added:
            continue
        for line in each_line(Path(record.patch), number):
            if line.new:
                words = {*_WORD.findall(line.text), *(text for _, text in _QUOTED.findall(line.text))}
                for title in words & wanted:
                    found[title].append((file.path, line.new))

    places = {}
    for name in names:
        candidates = next((found[title] for title in titles[name] if title in found), [])
        in_its_file = [(path, line) for path, line in candidates if PurePosixPath(path).stem in name]
        if in_its_file or _NAMES_A_FILE.match(name):
            candidates = in_its_file
        if len(candidates) == 1:
            places[name] = candidates[0]
    return places


def _titles(name: str) -> list[str]:
    """Return what the test's source may call it: the last part of its name, or the function in that part."""
    last = re.split(r"::| > ", re.sub(r"\[.*\]$", "", name))[-1]
    if " " in last:
        return [last]
    return [last, last.rpartition(".")[2].partition("/")[0]]
