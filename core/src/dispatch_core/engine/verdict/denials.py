"""Reading, from a command's output, which paths the sandbox kept from it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from dispatch_core.sandbox.policy import Policy

_READ_ONLY = ("read-only file system", "erofs")
_DENIED = ("permission denied", "operation not permitted", "eacces", "eperm")
# Under bubblewrap, what is not granted does not exist.
_MISSING = ("no such file", "enoent", "not found", "cannot find", "can't open", "can't cd", "directory nonexistent")
_WRITING = r"(?i)\b(creat\w*|writ\w*|mkdir|touch|remove|rename|unlink|move)\b"
_PATH_START = r"(?<![\w.:/~-])~?/(?=[\w.])"
_PATH_END = r"""['"`\u2019\u201d\\\t]|:(?:\s|\d|$)|, | \(|$"""
# Every shell tries these, and does without them.
_START_UP_FILES = (
    ".bashrc",
    ".bash_profile",
    ".bash_login",
    ".bash_logout",
    ".profile",
    ".zshenv",
    ".zshrc",
    ".zprofile",
)
_NEVER_NEEDED = ("/proc/", "/dev/", "/sys/")
_LONGEST_LINE = 2000


class Denial(Struct, frozen=True):
    path: Path
    is_write: bool


def denials_in(output: str, policy: Policy) -> list[Denial]:
    """Return each path that a line complains of and that the policy does keep from a command, the latest first."""
    found = []
    for line in dict.fromkeys(reversed(output.splitlines())):
        lowered = line[:_LONGEST_LINE].lower()
        if "/" in lowered and any(words in lowered for words in _READ_ONLY + _DENIED + _MISSING):
            found += [_denial(path, lowered, policy) for path in paths_in(line[:_LONGEST_LINE])]
    return list(dict.fromkeys(filter(None, found)))


def paths_in(line: str) -> Iterator[str]:
    """Yield the whole paths in a line. One with spaces ends at a quote or a colon, or else where the disk says."""
    end = 0
    for start in re.finditer(_PATH_START, line):
        if start.start() < end:
            continue
        rest = line[start.start() :]
        stop = re.search(_PATH_END, rest)
        assert stop
        text = rest[: stop.start()].partition(" /")[0]
        if not stop[0] or not os.path.isdir(os.path.dirname(os.path.expanduser(text))):
            text = text if stop[0] in tuple("'\"`\u2019\u201d") else _without_prose(text)
        end = start.start() + len(text)
        yield os.path.expanduser(text)


def _without_prose(text: str) -> str:
    """Cut after the longest run of words that exists, or else after the first word that leaves the existing folders."""
    words = text.rstrip(". ").split(" ")
    runs = [" ".join(words[:count]) for count in range(len(words), 0, -1)]
    folder = next((os.path.dirname(run) for run in runs if os.path.isdir(os.path.dirname(os.path.expanduser(run)))), "")
    runs = [run for run in runs if len(run) > len(folder)]
    return next((run for run in runs if os.path.lexists(os.path.expanduser(run))), runs[-1])


def _denial(text: str, line: str, policy: Policy) -> Denial | None:
    if "\0" in text or text.startswith(_NEVER_NEEDED) or text.endswith(_START_UP_FILES):
        return None
    path = Path(os.path.realpath(text))
    access, exists = policy.access_to(path), os.path.exists(path)
    complaint = line.replace(text.lower(), "")
    is_speaker = line.startswith(f"{text.lower()}:") and exists and len(complaint.split(":")) > 2
    if access == "write" or is_speaker:  # as the shell is in "/bin/sh: PATH: Permission denied"
        return None
    if any(words in complaint for words in _READ_ONLY):
        return Denial(path, is_write=True)
    is_denied = any(words in complaint for words in _DENIED)
    if access == "read":
        return Denial(path, is_write=True) if is_denied else None
    if exists:
        return Denial(path, is_write=bool(re.search(_WRITING, complaint)))
    # A file that is missing outside too was either about to be made, or is simply missing.
    is_folder_unseen = os.path.isdir(path.parent) and not any(rule.is_relative_to(path.parent) for rule in policy.rules)
    if is_denied or is_folder_unseen or re.search(_WRITING, complaint):
        return Denial(path, is_write=True)
    return None
