"""Stands in for a model on any project: each turn runs the next of the shell scripts that the user attached."""

import os
import sys
from pathlib import Path


def place_in_order(script: Path) -> tuple[int, int]:
    """The copy of an attached file is named TURN-NUMBER-NAME."""
    turn, number, _ = script.name.split("-", 2)
    return int(turn), int(number)


if __name__ == "__main__":
    attached, already_run = map(Path, sys.argv[1:])
    waiting = [script for script in attached.iterdir() if not (already_run / script.name).exists()]
    if not waiting:
        print("I have run every script. Attach another to `dispatch resume`.")
        sys.exit()
    script = min(waiting, key=place_in_order)
    copy = already_run / script.name
    copy.write_bytes(script.read_bytes().removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n"))
    os.execvp("bash", ["bash", "-e", str(copy)])
