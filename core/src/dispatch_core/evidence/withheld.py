"""Finding tests that may have been skipped for want of something that the sandbox held back."""

import os
import re

from dispatch_core.evidence.runs import CheckRun
from dispatch_core.evidence.trees import Change


def missed_by_tests(change: Change, result: CheckRun, withheld: list[str]) -> list[str]:
    """Those of the withheld variables and files that a skipped test names, in its reason, its file or a helper."""
    if not withheld or (result.runners and not result.skipped):
        return []
    names = {os.path.basename(name): name for name in withheld}
    patterns = (word for name in names for word in ("-e", name))
    listed = change.repository.git.start("grep", "-lzIwF", *patterns, change.commit).finish()[1]
    mentioning = [os.fsdecode(entry).partition(":")[2] for entry in listed.split(b"\0") if entry]
    with_skips = {test.file for test in result.skipped}
    without_skips = {test.file for test in result.tests.values()} - with_skips
    paths = [path for path in mentioning if path in with_skips or (change.is_check(path) and path not in without_skips)]
    texts = [test.message for test in result.skipped] + [change.read(path).decode(errors="replace") for path in paths]
    text = "\n".join(texts)
    return [name for word, name in names.items() if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", text)]
