"""Packing the files of an `each` into batches, by count and by estimated tokens."""

import math
from collections.abc import Mapping, Sequence

from dispatch_flows.plans.file.plan import Group
from dispatch_flows.plans.store.journal import Attempt

BYTES_IN_A_TOKEN = 4


def pack(group: Group, sizes: Mapping[str, int], attempts: Sequence[Attempt]) -> list[list[str]]:
    """Return the batches, in the order of their paths. A file that is over the limit by itself is a batch alone.

    The batches of earlier runs stay together. Otherwise one new file would shift them all, and all be paid for again.
    """
    left, batches = dict(sorted(sizes.items())), []
    for attempt in sorted(attempts, key=lambda attempt: attempt.state != "passed"):
        if _stays_together(attempt, group) and all(path in left for path in attempt.paths):
            batches.append(attempt.paths)
            for path in attempt.paths:
                del left[path]

    spec = group.spec
    most_files = spec.batch or (math.inf if spec.batch_tokens else 1)
    most_bytes = (spec.batch_tokens or math.inf) * BYTES_IN_A_TOKEN
    batch: list[str] = []
    filled = 0
    for path, size in left.items():
        if batch and (len(batch) == most_files or filled + size > most_bytes):
            batches.append(batch)
            batch, filled = [], 0
        batch.append(path)
        filled += size
    return sorted(filter(None, [*batches, batch]))


def _stays_together(attempt: Attempt, group: Group) -> bool:
    """Say whether an attempt's batch still holds. One that failed is packed anew if the limits have changed."""
    if attempt.definition not in (None, group.definition):  # the first release stored none
        return False
    return attempt.state in ("passed", "running") or attempt.batch_limits == group.batch_limits
