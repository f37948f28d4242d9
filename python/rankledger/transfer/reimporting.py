"""Importing a file again: whether it has changed, and which of its entries no longer hold."""

from __future__ import annotations

import os
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from ..errors import InputError
from ..ledger import store_of
from .formats import Format, notes, plain_json
from .log_file import LogFile
from .pairing import Pairing
from .records import Record, digest

if TYPE_CHECKING:
    from ..ledger import BaseLedger

# If none of a file's first records is in the ledger, the file was never imported.
_RECORDS_PROBED = 32
_NOTES = "notes"
_VERSION = "version"
_FOLDERS = "folders"
_NO_RUN = ""


def _file_id(log: LogFile, *options: str | None) -> str:
    """A digest and not the path, because a purge does not erase the journal's fields."""
    return digest(os.path.realpath(log.name), *options).hex()


def to_read(ledger: BaseLedger, log: LogFile, *options: str | None) -> LogFile | None:
    """A copy of a folder's file, or None if it has not changed since it was read.

    It keeps the run that it had then, though a file of the same name may have come or gone.
    """
    for mark in store_of(ledger).journal.read(_NO_RUN, f"import:{_file_id(log, *options)}"):
        if mark.fields[_VERSION] == log.version:
            return None
        if (folders := mark.fields.get(_FOLDERS)) is not None:
            return replace(log, run=log.name_with(folders))
    return replace(log)


def mark_as_read(ledger: BaseLedger, log: LogFile, *options: str | None) -> None:
    if log.version:
        kind = f"import:{_file_id(log, *options)}"
        folders = log.run.count("/")
        named = {_FOLDERS: folders} if log.run == log.name_with(folders) else {}
        store_of(ledger).journal.put(_NO_RUN, kind, {_VERSION: log.version, **named})


class NotesFile:
    """Remembers which entries a file of notes holds, to tell what an edit has removed."""

    def __init__(self, ledger: BaseLedger, log: LogFile, run: str) -> None:
        self._ledger, self._log, self._run = ledger, log, run
        self._first_new = store_of(ledger).sequence() + 1
        self._ids: set[int] = set()

    def holds(self, id: int) -> None:
        self._ids.add(id)

    def removed(self) -> list[int]:
        """Call it once, at the end. A note stays while another file of the run has it."""
        if self._log.version is None:
            return []
        store, file = store_of(self._ledger), _file_id(self._log)
        held = {r.fields["file"]: r.fields["ids"] for r in store.journal.read(self._run, _NOTES)}
        active = store.ids(run=self._run)
        before = held.pop(file, None)
        if before is None and not held:
            before = self._unrecorded(active)
        is_first = not store.journal.read(self._run, _NOTES, last=1)
        if (before or self._ids) and (is_first or before != sorted(self._ids)):
            store.journal.append(self._run, _NOTES, {"file": file, "ids": sorted(self._ids)})
        return sorted(set(before or ()).intersection(active).difference(self._ids, *held.values()))

    def _unrecorded(self, active: list[int]) -> list[int]:
        """Version 0.1 kept no list of ids. The run's notes count if the file still has half."""
        entries = (self._ledger.get(id) for id in active if id < self._first_new)
        ids = [each.id for each in entries if each.source is None and each.step is not None]
        is_same_file = 2 * len(self._ids.intersection(ids)) >= len(ids)
        return ids if is_same_file and self._run == self._log.stem else []


class Misreading:
    """The entries made of an agent's log when it was read as plain JSON or as notes.

    Version 0.1 read every file so. What it had right stays, and the rest is replaced.
    """

    def __init__(
        self, ledger: BaseLedger, log: LogFile, format: Format, run: str | None, before: int
    ) -> None:
        self._ids: dict[bytes, deque[int]] = defaultdict(deque)
        if format in (plain_json, notes) or not before:
            return
        if not store_of(ledger).ids(run=run or log.stem, as_of=before, last=1):
            return
        with suppress(InputError):
            for count, record in enumerate(_plain_records(replace(log, run=""), run)):
                if count >= _RECORDS_PROBED and not self._ids:
                    break
                origins = [record.origin, *filter(None, [record.unanswered])]
                for id in filter(None, store_of(ledger).find_origins(origins)):
                    entry = ledger.get(id)
                    self._ids[digest(entry.source, entry.text)].append(id)

    def had_right(self, record: Record) -> bool:
        if not self._ids:
            return False
        same = self._ids.get(digest(record.fields.get("source"), record.fields["text"]))
        return bool(same and same.popleft())

    def wrong_entries(self) -> list[int]:
        return [id for ids in self._ids.values() for id in ids]


def _plain_records(log: LogFile, run: str | None) -> Iterator[Record]:
    for history in (plain_json if log.is_json else notes).read(log):
        yield from (r for r in Pairing(log, history, run).records() if isinstance(r, Record))
