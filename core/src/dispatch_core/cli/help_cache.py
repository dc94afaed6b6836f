"""The commands' summaries in `dispatch --help`, which take importing every command to collect.

They are remembered between runs, until a package is installed or removed.
"""

from collections.abc import Callable
from contextlib import suppress

import msgspec

from dispatch_core.support import places
from dispatch_core.support.entry_points import installation_stamp
from dispatch_core.support.files import write_atomically


def remembered_summaries(collect: Callable[[], dict[str, str]]) -> dict[str, str]:
    """The stored summaries, or new ones. Before the first session nothing is stored, so `--help` leaves no trace."""
    stamp = ascii(installation_stamp()).encode() + b"\n"
    with suppress(OSError, msgspec.DecodeError):
        stored = (places.state() / "memo" / "help").read_bytes()
        if stored.startswith(stamp):
            return msgspec.json.decode(stored.removeprefix(stamp), type=dict[str, str])
    summaries = collect()
    if (places.state() / "sessions").is_dir():
        with suppress(OSError):
            write_atomically(places.state_folder("memo") / "help", stamp + msgspec.json.encode(summaries))
    return summaries
