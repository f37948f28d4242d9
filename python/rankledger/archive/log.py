"""A scope's log in Postgres. Only this module speaks SQL to it."""

from __future__ import annotations

import json
import secrets
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import resources
from typing import NamedTuple

import psycopg
from psycopg.rows import TupleRow

from ..errors import FormatError, StorageError
from ..ledger.replica import BATCH_BYTES, BATCH_EVENTS, IDENTITY_BYTES, Cursor, Event
from .address import Address

VERSION = 1

_LOCK_CLASS = 0x524B4C47  # "RKLG", which is also a ledger file's application id
_TABLES_LOCK = -1  # No scope's key is negative.

# The state and the rows come in one round trip. With no rows, their columns are null.
_PULL = """
SELECT version,
  NOT row_security_active('rankledger_log')
    OR EXISTS (SELECT FROM rankledger_access WHERE scope = %(scope)s),
  (SELECT token FROM rankledger_log WHERE scope = %(scope)s AND position = %(after)s),
  (SELECT max(position) FROM rankledger_log WHERE scope = %(scope)s),
  position, token, identity, action, entries, time, content
FROM rankledger_version LEFT JOIN (
  SELECT *, sum(octet_length(content))
    OVER (ORDER BY position ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS bytes_before
  FROM (SELECT * FROM rankledger_log WHERE scope = %(scope)s AND position > %(after)s
        ORDER BY position LIMIT %(rows)s) AS following
) AS page ON coalesce(bytes_before, 0) < %(bytes)s
ORDER BY position
"""

# A machine that sleeps in the middle of a push loses the lock before the others give up on it.
_LOCK = """
SET LOCAL idle_in_transaction_session_timeout = '30s'; SET LOCAL lock_timeout = '120s';
SELECT pg_advisory_xact_lock({}, {})
"""

_APPEND = """
INSERT INTO rankledger_log
SELECT %s, %s + place, %s, identity, action, entries, time, content
FROM unnest(%b::bytea[], %b::text[], %b::bytea[], %b::float8[], %b::text[])
  WITH ORDINALITY AS given (identity, action, entries, time, content, place)
"""

_ERASE = """
UPDATE rankledger_log SET content = NULL
WHERE scope = %(scope)s AND content IS NOT NULL
  AND (identity = ANY(%(purged)b) OR action != 'written' AND entries = ANY(%(purged)b))
"""


class Page(NamedTuple):
    events: list[Event]
    end: Cursor
    is_last: bool


class Log:
    """Use it inside `connected`, which turns the driver's errors into ours."""

    def __init__(self, address: Address, scope: str) -> None:
        self.address = address
        self._scope = scope
        self._connection: psycopg.Connection | None = None

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
        self._connection = None

    @contextmanager
    def connected(self) -> Iterator[None]:
        try:
            yield
        except psycopg.Error as error:
            self.close()
            # The first line names the cause. Those after it may quote a row.
            cause = error.diag.message_primary or str(error).partition("\n")[0]
            raise StorageError(f"cannot sync with {self.address}: {cause}") from None

    def _server(self) -> psycopg.Connection:
        if self._connection is None:
            # Prepared statements would not outlast a connection pooler.
            self._connection = psycopg.connect(
                autocommit=True, prepare_threshold=None, **self.address.parameters
            )
            # Whatever the server's default, a read after the lock must see the latest push.
            self._connection.isolation_level = psycopg.IsolationLevel.READ_COMMITTED
        return self._connection

    def page_after(self, cursor: Cursor) -> Page | None:
        """None if the log lacks the cursor's row, as a new or a restored server's does."""
        # A snapshot from just before another machine made the tables sees them, but empty.
        if not (rows := self._rows_after(cursor)):
            self._create_tables()
            rows = self._rows_after(cursor, may_lack_tables=False)
        self._require_version(rows)
        _, allowed, token, last = rows[0][:4]
        if not allowed:
            raise StorageError(
                f"cannot sync with {self.address}: rankledger_access does not give the role "
                f"{self._server().info.user!r} the scope {self._scope!r}"
            )
        if cursor.position and token != cursor.token:
            return None
        if rows[0][4] is None:
            return Page([], cursor, is_last=True)
        end = Cursor(*rows[-1][4:6])
        events = [Event._make((*row[6:10], row[10] and json.loads(row[10]))) for row in rows]
        return Page(events, end, is_last=end.position == last)

    def _rows_after(self, cursor: Cursor, *, may_lack_tables: bool = True) -> list[TupleRow]:
        values = {"scope": self._scope, "after": cursor.position}
        values |= {"rows": BATCH_EVENTS, "bytes": BATCH_BYTES}
        try:
            return self._server().execute(_PULL, values, binary=True).fetchall()
        except psycopg.errors.UndefinedTable:
            if may_lack_tables:
                return []
            raise
        except (psycopg.errors.UndefinedColumn, psycopg.errors.UndefinedFunction):
            self._require_version(self._server().execute("TABLE rankledger_version").fetchall())
            raise

    def _require_version(self, rows: list[TupleRow]) -> None:
        if not rows:
            raise FormatError(
                f"the log in {self.address} is damaged: its table rankledger_version is empty"
            )
        if (version := rows[0][0]) != VERSION:
            raise FormatError(
                f"the log in {self.address} has version {version}, and this rankledger knows "
                f"version {VERSION}: upgrade rankledger"
            )

    def _create_tables(self) -> None:
        with self._locked(_TABLES_LOCK):
            # Another machine may have been quicker.
            found = self._server().execute(
                "SELECT FROM pg_tables WHERE tablename = 'rankledger_version'"
                " AND schemaname = ANY(current_schemas(false))"
            )
            if not found.rowcount:
                script = resources.files(__package__).joinpath("tables.sql").read_bytes()
                self._server().execute(script)

    @contextmanager
    def _locked(self, key: int) -> Iterator[None]:
        with self._server().transaction():
            self._server().execute(_LOCK.format(_LOCK_CLASS, key).encode())
            yield

    @contextmanager
    def pushing(self) -> Iterator[None]:
        """One commit, while no one else pushes to the scope.

        The lock makes positions visible in their order. A sequence's numbers can commit out of it.
        """
        with self._locked(zlib.crc32(self._scope.encode()) >> 1):
            yield

    def append(self, cursor: Cursor, batches: Iterable[list[Event]]) -> Cursor:
        """Adds events after `cursor`, which is the log's end, and erases what they purge."""
        position, token = cursor.position, secrets.randbits(63)
        for events in batches:
            *columns, contents = map(list, zip(*events, strict=True))
            columns.append([content and json.dumps(content) for content in contents])
            self._server().execute(_APPEND, [self._scope, position, token, *columns])
            position += len(events)
            if purged := _purged_by(events):
                self._server().execute(_ERASE, {"scope": self._scope, "purged": purged})
        return Cursor(position, token)


def _purged_by(events: list[Event]) -> list[bytes]:
    joined = b"".join(event.entries for event in events if event.action == "purged")
    return [joined[at : at + IDENTITY_BYTES] for at in range(0, len(joined), IDENTITY_BYTES)]
