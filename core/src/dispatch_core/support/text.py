"""Shaping text for people."""

import re
from collections.abc import Sequence

# Characters that drive a terminal, reorder text or take no room. A carriage return hides nothing at the end of a line,
# and the two joiners belong in emoji and in several scripts, but not after ASCII.
HIDDEN = (
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\xad\u061c\u115f\u1160\u180e\u200b\u200e\u200f\u2028-\u202e\u2060-\u206f"
    r"\u3164\ud800-\udfff\ufeff\uffa0\ufff9-\ufffb\U000e0000-\U000e007f]"
    r"|\r(?!\n)|(?<![^\x00-\x7f])[\u200c\u200d]"
)
_COLOUR = r"\x1b\[[0-9;:?]*[A-Za-z]"  # and the codes that erase or move
_NAMES = {"\r": "CR", "\n": "LF", "\t": "TAB"}


def printable(text: str) -> str:
    """Spell out each character that could hide text or drive a terminal. Nothing is deleted."""
    if text.isascii() and text.replace("\n", "").isprintable():
        return text
    return re.sub(HIDDEN, _spelled_out, text)


def _spelled_out(found: re.Match[str]) -> str:
    code = ord(found[0])
    name = _NAMES.get(found[0], f"U+{code:04X}")
    if 0xDC80 <= code <= 0xDCFF:  # how Python holds a byte that is not UTF-8
        name = f"0x{code - 0xDC00:02X}"
    return f"\u2039{name}\u203a"


def without_colour(log: str) -> str:
    """A program's output without the codes that colour it. Never for a patch, a file name or a command."""
    return re.sub(_COLOUR, "", log)


def clip(text: str, width: int) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"


def one_line(text: str, width: int = 160) -> str:
    """Prose, folded into one printable line."""
    return clip(" ".join(printable(text[: width * 8]).split()), width)


def exact_line(text: str, width: int = 160) -> str:
    """A file name or a command on one line. Line breaks change what those mean, so they are spelled out too."""
    return clip(re.sub(r"[\r\n\t]", _spelled_out, printable(text[: width + 1])), width)


def last_lines(log: str, count: int, width: int = 400) -> str:
    return "\n".join(clip(printable(line), width) for line in without_colour(log).rstrip().splitlines()[-count:])


def name_some(names: Sequence[str], most: int = 5) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(exact_line(name, 1000) for name in names[:most]) + rest


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f}s" if seconds < 10 else f"{seconds:.0f}s"
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    if hours >= 48:
        return f"{hours // 24}d"
    return f"{hours}h{minutes:02}m" if hours else f"{minutes}m{seconds:02}s"
