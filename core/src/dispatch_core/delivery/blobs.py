"""Reading files from git's store in pieces, so that a large one takes little memory."""

import os
from collections.abc import Iterator
from threading import Thread

from dispatch_core.support.files import MEGABYTE
from dispatch_core.workspaces.git import Git, GitError


def pieces(git: Git, blobs: list[str]) -> Iterator[tuple[str, bytes]]:
    """Yield each blob's id with each piece of its content, in order. One that is missing or empty yields nothing."""
    if not blobs:
        return
    reading, writing = os.pipe()
    with open(writing, "wb") as pipe:
        asked = git.start("cat-file", "--batch", stdin="\n".join(blobs).encode(), stdout=pipe)
    feeding = Thread(target=asked.finish)
    feeding.start()
    try:
        with open(reading, "rb") as output:
            for blob in blobs:
                header = output.readline().split()
                if not header:
                    raise GitError(f"git could not read the object {blob}.")
                if header[-1] == b"missing":
                    continue
                size = int(header[-1])
                for offset in range(0, size, MEGABYTE):
                    yield blob, output.read(min(MEGABYTE, size - offset))
                output.readline()
    finally:
        feeding.join()


def beginnings(git: Git, blobs: list[str]) -> dict[str, bytes]:
    """Return the first megabyte of each blob."""
    found: dict[str, bytes] = {}
    for blob, piece in pieces(git, blobs):
        found.setdefault(blob, piece)
    return {blob: found.get(blob, b"") for blob in blobs}
