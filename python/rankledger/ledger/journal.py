"""Each run's transcript and step records, kept in the ledger's file for the harness."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from functools import cache
from typing import Any, NamedTuple

from .. import _core


class JournalRecord(NamedTuple):
    id: int
    kind: str
    fields: dict[str, Any]
    """Survives a purge, so it holds no user text."""
    content: Any
    """None once any of `entries` is purged."""
    entries: tuple[int, ...]
    version: int = 1
    """Of the layout of `fields` and `content`. Format 1 wrote version 1."""


class Journal:
    """A record's id is above every earlier one in the file, and is never used again."""

    def __init__(self, engine: _core.Engine) -> None:
        self._engine = engine

    def append(
        self,
        run: str,
        kind: str,
        fields: dict[str, Any],
        content: Any = None,
        entries: Iterable[int] = (),
        *,
        version: int = 1,
    ) -> int:
        return self._engine.append_journal(
            run, kind, *_encoded(fields, content), entries, version, False
        )

    def put(
        self,
        run: str,
        kind: str,
        fields: dict[str, Any],
        content: Any = None,
        entries: Iterable[int] = (),
        *,
        version: int = 1,
    ) -> int:
        """As `append`, in place of the run's other records of this kind."""
        return self._engine.append_journal(
            run, kind, *_encoded(fields, content), entries, version, True
        )

    def drop(self, run: str, kind: str) -> None:
        self._engine.drop_journal(run, kind)

    def link(self, record: int, entries: Iterable[int]) -> None:
        """Makes a purge of any of these entries erase the record's content too."""
        self._engine.link_journal(record, entries)

    def latest(self, run: str, kind: str) -> tuple[int, int]:
        """The number of the scope's last purge, and the id of the last such record. 0 for none."""
        return self._engine.latest_in_journal(run, kind)

    def ids(
        self,
        run: str,
        kind: str | None = None,
        *,
        after: int = 0,
        upto: int | None = None,
        last: int | None = None,
    ) -> list[int]:
        """The ids above `after` and at most `upto`, oldest first; `last` keeps only the newest."""
        return self._engine.journal_ids(run, kind, after, upto, last)

    def read(
        self,
        run: str,
        kind: str | None = None,
        *,
        after: int = 0,
        upto: int | None = None,
        last: int | None = None,
    ) -> list[JournalRecord]:
        """The records that `ids` names."""
        return [_decoded(*row) for row in self._engine.read_journal(run, kind, after, upto, last)]

    def runs(self, kind: str) -> list[str]:
        """The runs that have a record of this kind."""
        return self._engine.journal_runs(kind)

    def get(self, ids: Iterable[int]) -> list[JournalRecord]:
        """Skips the ids whose records are gone."""
        return [_decoded(*row) for row in self._engine.get_journal(list(ids))]


def _encoded(fields: dict[str, Any], content: Any) -> tuple[bytes, bytes | None]:
    def by(encode: Callable[[Any], bytes]) -> tuple[bytes, bytes | None]:
        return encode(fields), None if content is None else encode(content)

    try:
        return by(_encoder())
    except (TypeError, UnicodeEncodeError):  # a NumPy number, or half of an emoji
        return by(lambda value: json.dumps(value).encode())


@cache
def _encoder() -> Callable[[Any], bytes]:
    import msgspec  # here, since a program that only recalls never needs it

    return msgspec.json.Encoder().encode


def _decoded(
    id: int, kind: str, fields: str, content: str | None, entries: list[int], version: int
) -> JournalRecord:
    decoded = None if content is None else json.loads(content)
    return JournalRecord(id, kind, json.loads(fields), decoded, tuple(entries), version)
