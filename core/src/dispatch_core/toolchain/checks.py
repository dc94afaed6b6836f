"""How a toolchain says which files are the checks."""

import re

from msgspec import Struct


class CheckFiles(Struct, kw_only=True):
    """The files that decide what is checked. All but `silencers` are globs, as `Patterns` reads them."""

    tests: tuple[str, ...] = ()  # with their helpers and data; a new one only adds to the checks
    not_tests: tuple[str, ...] = ()  # whatever they are called
    harness: tuple[str, ...] = ()  # even a new one can switch checks off
    harness_unless_empty: tuple[str, ...] = ()
    harness_of: dict[str, tuple[str, ...]] = {}  # by a program's name: harness only when verify goes through it
    manifests: tuple[str, ...] = ()  # only a part counts, which `dispatch_check_settings` picks out
    with_inline_tests: tuple[str, ...] = ()  # tests beside other things, which `dispatch_restore_tests` puts back
    silencers: tuple[str, ...] = ()  # POSIX extended expressions for a line by which a new test can silence others


def lines_with(expression: str, text: str) -> list[str]:
    """Return the lines that match, without their indentation. It suits a simple `dispatch_check_settings`."""
    return [line.strip() for line in text.splitlines() if re.search(expression, line)]
