"""Sessions outlive their caller. But if a Dask worker dies its task goes to another, and both would be paid for."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from dispatch_core import api

# A shell does the waiting, which costs less than a Python.
_KILL_UNLESS_TOLD = 'read -r _ || exec "$0" -P -m "$1" "$2"'


@contextmanager
def ending_with_this_process() -> Iterator[dict[str, str]]:
    """Yield tags, and stop the sessions that have them if this process dies within the block."""
    mark = os.urandom(8).hex()
    argv = ["/bin/sh", "-c", _KILL_UNLESS_TOLD, sys.executable, __name__, mark]
    watchdog = subprocess.Popen(
        argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, start_new_session=True
    )
    try:
        yield {"watchdog": mark}
    finally:
        watchdog.communicate(b"\n")


if __name__ == "__main__":
    for record in api.sessions(tags={"watchdog": sys.argv[1]}, limit=None):
        if not record.outcome:
            api.kill(record.id, message="The Dask worker that started it has died.")
