"""Telling what kind of failure an error message describes. Never use this on the model's own words."""

import re
from datetime import datetime

import msgspec

from dispatch_core.backends.events import Failure, FailureKind

_BY_STATUS: dict[int, FailureKind] = {401: "auth", 403: "auth", 402: "billing", 404: "model", 429: "limit"}
# These say more than the status that they come with, or than a word that they contain.
_AHEAD_OF_STATUS: tuple[tuple[FailureKind, str], ...] = (
    ("billing", r"key limit exceeded"),
    ("crash", r"dis[kc] quota exceeded"),
)
_BY_WORDING: tuple[tuple[FailureKind, str], ...] = (
    (
        "billing",
        r"insufficient.(quota|balance|credits|funds)|credit balance|payment required|plan and billing",
    ),
    (
        "limit",
        r"(usage|rate|hour|weekly|daily).?limit|too many requests|quota|exhausted your|resource.exhausted"
        r"|workspace is out of credits|hit your spend cap|out of usage",
    ),
    (
        "auth",
        r"unauthori[sz]ed|authenticat|not logged in|(invalid|incorrect|missing|no).{0,20}(api.?key|credentials)"
        r"|api key not valid|access token could not be refreshed",
    ),
    (
        "model",
        r"model.{0,80}(not.?found|not exist|not available|not supported)|(unknown|invalid) model|not support tool"
        r"|(exceed|maximum|out of room).{0,40}context|context.length.exceeded|prompt is too long|input token count",
    ),
    (
        "network",
        r"connection|(not|unable to|failed to) connect|network|timed out|overloaded|high demand|fetch failed"
        r"|econn|enotfound|getaddrinfo|error sending request|stream disconnected|is at capacity",
    ),
)


def failure(message: str, status: int | None = None, retry_at: datetime | None = None) -> Failure:
    """A failure, classified by its HTTP status and its wording, with the reset time if one is stated."""
    from dispatch_core.backends.reset_time import parse_reset_time

    text = message[:4000]
    if status is None and (stated := re.search(r"(?i)(?:status|error|http)\W{1,3}([45]\d\d)\b", text)):
        status = int(stated[1])
    kind = _worded(text, _AHEAD_OF_STATUS) or _BY_STATUS.get(status or 0) or _worded(text, _BY_WORDING)
    if kind is None:
        kind = "network" if (status or 0) >= 500 else "crash"
    if status == 429 and "insufficient_quota" in text:
        kind = "billing"
    return Failure(kind, unwrapped(text), (retry_at or parse_reset_time(text)) if kind == "limit" else None)


def _worded(text: str, wordings: tuple[tuple[FailureKind, str], ...]) -> FailureKind | None:
    return next((kind for kind, pattern in wordings if re.search(pattern, text, re.IGNORECASE)), None)


def unwrapped(text: str) -> str:
    """The sentence in an API's error body, which some CLIs pass on whole."""
    try:
        return str(msgspec.json.decode(text)["error"]["message"])
    except (msgspec.DecodeError, UnicodeError, LookupError, TypeError, RecursionError):
        return text
