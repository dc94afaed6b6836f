"""The tokens that OpenCode keeps in its database. Its output leaves out those of subagents."""

from collections.abc import Iterator
from contextlib import closing

from dispatch_core.plugin import Tokens, Turn

_TOTALS = """
    SELECT
        json_extract(data, '$.providerID') || '/' || json_extract(data, '$.modelID') AS used_model,
        sum(json_extract(data, '$.tokens.input')),
        sum(json_extract(data, '$.tokens.output') + json_extract(data, '$.tokens.reasoning')),
        sum(json_extract(data, '$.tokens.cache.read')),
        sum(json_extract(data, '$.tokens.cache.write'))
    FROM message
    WHERE session_id IN (SELECT id FROM session WHERE parent_id IS NOT NULL OR :with_main)
        AND json_extract(data, '$.tokens') IS NOT NULL
    GROUP BY used_model
"""


def stored_tokens(turn: Turn) -> Iterator[Tokens]:
    """Those of subagents, and at a terminal all but the call that names the conversation."""
    import sqlite3  # every run loads this backend

    for file in turn.state.glob("data/opencode/*.db"):
        if file.is_symlink() or not file.is_file():
            continue
        with closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True, timeout=0.2)) as database:
            rows = database.execute(_TOTALS, {"with_main": turn.interactive}).fetchall()
        for model, fresh, output, read, written in rows:
            yield Tokens(fresh + read + written, read, output, written, model=model, partial=turn.interactive)
