"""Whether each session of a bench solved its task. The hidden tests say so, and not the session's own outcome."""

from dispatch_core import api

TAG = "bench"  # of such a session


def mark(session: str, solved: bool) -> None:
    _journal().add((session, solved))


def marks() -> dict[str, bool]:
    return dict(_journal().read()[0])


def _journal() -> api.Journal[tuple[str, bool]]:
    return api.Journal(api.extension_folder("flows") / "bench-marks.jsonl", tuple[str, bool])
