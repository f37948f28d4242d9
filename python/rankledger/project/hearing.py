"""Finds the notes in the user's own words. Each entry is read once.

The cache of what was found holds ids and offsets but no text, so a purge need not touch it.
"""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ..entries import Entry
from ..errors import StorageError, UnknownEntryError
from ..ledger import BaseLedger, store_of
from .acts import Act, act_of, model_version
from .notes import ENDS, USER, Note, is_rule
from .sentences import own_sentences
from .topics import topic_of

_CACHE = ("", "heard")  # The run and kind of its journal record. No real run has an empty name.
# Reading fewer entries than this again is quicker than writing the cache.
_WORTH_SAVING = 100


class Heard(NamedTuple):
    """A `Note` as it is cached: its entry's id, and its offsets in the entry's text."""

    id: int
    start: int
    end: int
    act: Act
    revises: bool
    number: int


class _Progress(NamedTuple):
    cursor: int = 0
    unsaved: int = 0
    heard: tuple[Heard, ...] = ()


_progress: WeakKeyDictionary[BaseLedger, _Progress] = WeakKeyDictionary()
_lock = threading.Lock()


def catch_up(ledger: BaseLedger) -> tuple[Heard, ...]:
    """Reads the user's new entries, and returns all that has been heard, in the order of ids."""
    with _lock:
        progress = _progress.get(ledger)
    cursor, unsaved, heard = progress or _saved(ledger)
    if new := store_of(ledger).ids(source=USER, after=cursor):
        found = [each for entry in existing_entries(ledger, new) for each in _heard_in(entry)]
        cursor, unsaved, heard = new[-1], unsaved + len(new), (*heard, *found) if found else heard
    if unsaved >= _WORTH_SAVING:
        unsaved = 0
        with suppress(StorageError):  # A read-only ledger does without.
            fields = {"model": model_version(), "cursor": cursor, "heard": heard}
            store_of(ledger).journal.put(*_CACHE, fields)
    with _lock:
        _progress[ledger] = _Progress(cursor, unsaved, heard)
    return heard


def notes_of(
    ledger: BaseLedger, heard: list[Heard], known: Mapping[Heard, Note]
) -> dict[Heard, Note]:
    """Only the entries of those that are not `known` are read."""
    ids = sorted({each.id for each in heard if each not in known})
    entries = {entry.id: entry for entry in existing_entries(ledger, ids)}
    notes = {}
    for each in heard:
        if each in known:
            notes[each] = known[each]
        elif entry := entries.get(each.id):
            text, explicit = entry.text[each.start : each.end], _is_explicit(entry)
            notes[each] = Note(entry, text, each.act, each.revises, each.number, explicit)
    return notes


def existing_entries(ledger: BaseLedger, ids: Iterable[int]) -> Iterator[Entry]:
    for id in ids:
        with suppress(UnknownEntryError):  # purged
            yield ledger.get(id)


def _saved(ledger: BaseLedger) -> _Progress:
    for record in store_of(ledger).journal.read(*_CACHE):
        saved: dict[str, Any] = record.fields
        if saved["model"] == model_version():
            return _Progress(saved["cursor"], 0, tuple(Heard(*each) for each in saved["heard"]))
    return _Progress()


def _heard_in(entry: Entry) -> list[Heard]:
    text = entry.text
    if _is_explicit(entry):
        return [Heard(entry.id, 0, len(text), "rule" if is_rule(entry) else "withdrawn", False, 0)]
    found: list[Heard] = []
    before = None
    for start, end in own_sentences(text):
        act, revises = act_of(text[start:end])
        # An entry of another kind is already listed as what it was written as.
        if act and (entry.kind == "observation" or act == "rule"):
            # "Never do that again" means nothing without the sentence before it.
            begin = start if topic_of(text[start:end]).terms else before
            if begin is not None:
                number = 0 if text[begin:end] == text.strip() else len(found) + 1
                found.append(Heard(entry.id, begin, end, act, revises, number))
        before = start
    return found


def _is_explicit(entry: Entry) -> bool:
    return is_rule(entry) or ENDS in (entry.meta or ())
