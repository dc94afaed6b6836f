"""Printing results. Whatever a worker or a user wrote stays text."""

import re
import shutil
import sys
from collections.abc import Sequence
from datetime import datetime

import click
import msgspec

from dispatch_core.sessions.record import Usage
from dispatch_core.support.text import HIDDEN, clip, one_line, printable


def print_json(value: object) -> None:
    """Print one line of JSON, also escaping the characters that JSON allows and that drive a terminal."""
    line = msgspec.json.encode(value, enc_hook=str)
    if not line.isascii():
        import json

        line = re.sub(HIDDEN, lambda found: json.dumps(found[0])[1:-1], line.decode()).encode()
    click.echo(line)


def say(text: str, *, err: bool = False) -> None:
    click.echo(printable(text), err=err)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Aligned columns. On a terminal, the last is cut to fit."""
    cells = [list(header), *(["" if cell is None else one_line(str(cell), 400) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]
    if sys.stdout.isatty():
        lines = [clip(line, max(shutil.get_terminal_size().columns, sum(widths[:-1]) + 30)) for line in lines]
    click.echo("\n".join([click.style(lines[0], dim=True), *lines[1:]]))


def local_time(moment: datetime) -> str:
    return moment.astimezone().strftime("%a %d %b %H:%M")


def short_number(number: int) -> str:
    if number < 1000:
        return str(number)
    if number < 999_950:
        return f"{number / 1e3:.1f}k"
    return f"{number / 1e6:.1f}M"


def dollars(amount: float) -> str:
    return f"${amount:.2f}" if round(amount, 4) >= 0.1 or not amount else f"${amount:.4f}"


def usage_text(usage: Usage) -> str:
    if usage.input_tokens is None:
        return ""
    parts = [f"{short_number(usage.input_tokens)} in, {short_number(usage.output_tokens or 0)} out"]
    if usage.cost_usd is not None:
        parts.append(dollars(usage.cost_usd))
    elif usage.billing == "subscription":
        parts.append("subscription")
    return ", ".join(parts)
