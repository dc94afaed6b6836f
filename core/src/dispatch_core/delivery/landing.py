"""What a session remembers of an apply."""

from msgspec import Struct

from dispatch_core.delivery.forms import Forms


class Landing(Struct):
    """The checkout's trees on either side of a change, which is what undoing it needs."""

    before: str
    after: str
    commit: str | None = None  # if the change was also committed on HEAD
    follows: str | None = None  # HEAD before that, if `commit` is the last of several
    forms: Forms = {}  # of the files that it replaced or removed
