"""Expected failures. Each message names the cause and the remedy, and is shown without a traceback."""

from collections.abc import Iterable, Sequence


class DispatchError(Exception):
    """Wrong usage or set-up."""

    exit_code = 2


class Conflict(DispatchError):
    """Two changes could not be merged, so nothing was changed."""

    exit_code = 1

    def __init__(self, message: str, paths: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.paths = list(paths)


class NotAccepted(DispatchError):
    """The work did not succeed, so only `force` applies it."""

    def __init__(self, job_id: str, reason: str) -> None:
        super().__init__(f"{reason} Read `dispatch diff {job_id}`, and pass --force to apply it anyway.")
        self.reason = reason


class Changed(DispatchError):
    """The job is no longer as the caller saw it, so nothing was done."""


class StillRunning(DispatchError):
    """A wait reached its own timeout. The run goes on."""

    exit_code = 124


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence to append to an error, or nothing when no choice is close."""
    from difflib import get_close_matches

    close = get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean '{close[0]}'?" if close else ""
