"""Every finished turn, in one SQLite file that outlives the sessions."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

import msgspec

from dispatch_core.support import places
from dispatch_core.support.errors import DispatchError
from dispatch_core.system.locks import locked

if TYPE_CHECKING:
    import sqlite3

_VERSION = 2


class PastTurn(msgspec.Struct, kw_only=True, gc=False):
    """One row of the table `turns`."""

    session: str
    turn: int
    ended_at: float  # seconds since the epoch
    seconds: float
    backend: str
    model: str | None
    requested_model: str | None
    repository: str
    outcome: str
    error_kind: str | None
    retry_at: float | None
    verify_status: str | None
    input_tokens: int | None
    cached_tokens: int | None
    output_tokens: int | None
    cost_usd: float | None
    premium_requests: float | None
    billing: str | None
    partial: int
    tags: str  # a JSON object
    endpoint: str | None = None  # empty for the vendor's own; None in format 1
    account: str | None = None  # a digest that tells accounts apart; None in format 1


_COLUMNS = PastTurn.__struct_fields__


@contextmanager
def database(opened: "sqlite3.Connection | None" = None) -> "Iterator[sqlite3.Connection]":
    import sqlite3

    folder = places.state_folder("history")
    try:
        if opened:
            yield opened
            return
        with closing(sqlite3.connect(places.history_file(), timeout=30, isolation_level=None)) as connection:
            version = connection.execute("PRAGMA user_version").fetchone()[0]
            if version > _VERSION:
                raise DispatchError("The history was written by a newer dispatch. Upgrade to use it.")
            connection.execute("PRAGMA synchronous = NORMAL")
            if version < _VERSION:
                with locked(folder / "lock"):  # SQLite does not wait its turn to change the journal mode
                    _bring_up_to_date(connection)
            yield connection
    except sqlite3.Error as error:
        raise DispatchError(
            f"Cannot use the history in {folder}: {error}. If it is damaged, move that folder away."
        ) from None


def _bring_up_to_date(connection: "sqlite3.Connection") -> None:
    """Make the table, or add the columns that an earlier format lacks."""
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("BEGIN IMMEDIATE")
    columns = ", ".join(_COLUMNS)
    connection.execute(f"CREATE TABLE IF NOT EXISTS turns ({columns}, PRIMARY KEY (session, turn)) WITHOUT ROWID")
    present = connection.execute("PRAGMA table_info(turns)").fetchall()
    for column in _COLUMNS[len(present) :]:
        connection.execute(f"ALTER TABLE turns ADD COLUMN {column}")
    connection.execute("CREATE INDEX IF NOT EXISTS by_model ON turns (backend, requested_model, ended_at)")
    connection.execute(f"PRAGMA user_version = {_VERSION}")
    connection.execute("COMMIT")


def add_turn(turn: PastTurn, opened: "sqlite3.Connection | None" = None) -> None:
    with database(opened) as connection:
        marks = ", ".join("?" * len(_COLUMNS))
        connection.execute(f"INSERT OR REPLACE INTO turns VALUES ({marks})", msgspec.structs.astuple(turn))


def amend_outcome(session: str, turn: int, outcome: str) -> None:
    with database() as connection:
        connection.execute("UPDATE turns SET outcome = ? WHERE session = ? AND turn = ?", (outcome, session, turn))


def query_history(sql: str, parameters: Sequence[object] = ()) -> list[tuple[Any, ...]]:
    """Run a SELECT on the table `turns`, whose columns are the fields of `PastTurn`."""
    if not places.history_file().exists():
        return []
    with database() as connection:
        connection.execute("PRAGMA query_only = ON")
        return connection.execute(sql, parameters).fetchall()
