"""A change as the evidence reads it."""

from msgspec import Struct


class ChangedFile(Struct):
    path: str  # relative to the root
    before: bytes  # empty for a new file
    after: bytes  # empty for a deleted file
    is_test: bool  # a test, or a helper or data file of the tests
    added_lines: frozenset[int]  # the lines of `after` that are new or changed, counted from 1
