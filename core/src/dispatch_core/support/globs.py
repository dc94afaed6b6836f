"""`{a,b}` in globs. Git, fnmatch and pathlib lack it, so every glob is expanded here before it reaches them."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache

from dispatch_core.support.errors import DispatchError
from dispatch_core.support.text import one_line

_MOST_ALTERNATIVES = 1000


def expand_braces(globs: Iterable[str]) -> list[str]:
    """Return the globs with each `{a,b}` written out, as bash does it. A backslash before a brace keeps it literal."""
    return list(dict.fromkeys(alternative for glob in globs for alternative in _alternatives(glob)))


def matches_any(name: str, globs: Iterable[str]) -> bool:
    """Say whether a name, such as a variable's, matches one of the globs. `*` matches a slash too."""
    return any(fnmatchcase(name, alternative) for glob in globs for alternative in _alternatives(glob))


@lru_cache(maxsize=1024)
def _alternatives(glob: str) -> tuple[str, ...]:
    if "{" not in glob:
        return (glob,)
    import bracex

    try:
        alternatives = bracex.expand(glob, keep_escapes=True, limit=_MOST_ALTERNATIVES)
    except (bracex.ExpansionLimitException, RecursionError):
        raise DispatchError(
            f"The pattern '{one_line(glob, 80)}' has more than {_MOST_ALTERNATIVES:,} alternatives. Use * instead."
        ) from None
    return tuple(alternatives) or ("",)  # `{,}` must not turn a list of limits into no limit
