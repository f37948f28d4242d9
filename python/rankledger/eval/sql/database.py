"""Runs a model's SQL: read-only, and within limits of time and size."""

from __future__ import annotations

import sqlite3
import time
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError

_LONGEST_VALUE = 1_000_000
_MOST_CHARACTERS = 50_000_000
_INSTRUCTIONS_A_CHECK = 100
_READS = {
    sqlite3.SQLITE_SELECT,
    sqlite3.SQLITE_READ,
    sqlite3.SQLITE_FUNCTION,
    sqlite3.SQLITE_RECURSIVE,
}
_SCHEMA_PRAGMAS = {
    "foreign_key_list",
    "index_info",
    "index_list",
    "table_info",
    "table_list",
    "table_xinfo",
}


class QueryError(InputError):
    """The query was refused, failed or ran out of time. The message is for the model."""


class Table(NamedTuple):
    columns: list[str]
    rows: list[tuple[Any, ...]]
    complete: bool


def run_query(database: Path, sql: str, *, most_rows: int, seconds: float = 30.0) -> Table:
    deadline = time.monotonic() + seconds
    try:
        with closing(sqlite3.connect(f"{database.resolve().as_uri()}?mode=ro", uri=True)) as opened:
            opened.text_factory = lambda data: data.decode(errors="replace")
            opened.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_VALUE)
            # A read-only connection could still make files, with ATTACH or VACUUM INTO.
            opened.set_authorizer(_authorize)
            opened.set_progress_handler(lambda: time.monotonic() > deadline, _INSTRUCTIONS_A_CHECK)
            return _fetch(opened.execute(sql), most_rows)
    except (sqlite3.Error, UnicodeEncodeError) as error:
        if time.monotonic() > deadline:
            raise QueryError(f"the query ran for more than {seconds:g} seconds") from None
        if "authoriz" in str(error):
            raise QueryError("the database is read-only: use SELECT") from None
        raise QueryError(str(error)) from None


def _fetch(cursor: sqlite3.Cursor, most_rows: int) -> Table:
    columns = [column[0] for column in cursor.description or ()]
    rows: list[tuple[Any, ...]] = []
    characters = 0
    for row in cursor:
        characters += len(repr(row))
        if len(rows) == most_rows or characters > _MOST_CHARACTERS:
            return Table(columns, rows, complete=False)
        rows.append(row)
    return Table(columns, rows, complete=True)


def _authorize(action: int, name: str | None, *_: object) -> int:
    allowed = (
        action in _READS
        or (action == sqlite3.SQLITE_PRAGMA and (name or "").lower() in _SCHEMA_PRAGMAS)
        # SQLite asks for this when a query first uses json_each or pragma_table_info.
        or (action == sqlite3.SQLITE_UPDATE and name == "sqlite_master")
    )
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY
