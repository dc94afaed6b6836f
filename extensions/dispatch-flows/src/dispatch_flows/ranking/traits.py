"""What can be known of a task before it is tried, and may tell a hard one from an easy one."""

import os
from collections.abc import Mapping
from functools import lru_cache
from zlib import crc32

HANDED_OVER = "handed_over"  # the tag of a session that follows another worker's failure
_SHORT, _LONG = 30, 150  # words
_TAGS = ("category", "size", "digest")


def tags_of(prompt: str) -> dict[str, str]:
    """Make the tags by which the history will know tasks of this length, and this very task."""
    words = prompt.lower().split()
    size = "medium"
    if len(words) <= _SHORT:
        size = "short"
    elif len(words) > _LONG:
        size = "long"
    return {"size": size, "digest": f"{crc32(' '.join(words).encode(errors='replace')):08x}"}


def traits_of(tags: Mapping[str, str], checkout: str) -> frozenset[str]:
    return frozenset([f"repository:{repository_of(checkout)}", *(f"{tag}:{tags[tag]}" for tag in _TAGS if tag in tags)])


@lru_cache
def repository_of(checkout: str) -> str:
    """Return the main checkout of a linked worktree, and any other checkout as it is."""
    try:
        with open(f"{checkout}/.git", "rb") as file:
            git_dir = os.fsdecode(file.readline()).removeprefix("gitdir:").strip()
    except OSError:
        return checkout
    main, is_linked, _ = os.path.realpath(os.path.join(checkout, git_dir)).partition("/.git/worktrees/")
    return main if is_linked else checkout
