"""Which notes still stand, as one run may see them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from ..entries import Entry, owner_of
from ..ledger import BaseLedger, store_of
from .acts import Act
from .hearing import Heard, catch_up, existing_entries, notes_of
from .notes import ENDS, Note
from .topics import overruled, topic_of

# Only the newest decisions and open items are read: a briefing has no room for more, and recall
# finds the rest. Rules have no such limit.
_NEWEST_HEARD = 400
_NEWEST_WRITTEN = 100
_OPEN_KINDS: Any = ("commitment", "question")


class Standing(NamedTuple):
    """Each list has the newest first."""

    rules: list[Note]
    decisions: list[Note]
    open_items: list[Note]


@dataclass(frozen=True, slots=True)
class Viewer:
    """A run, and how much of the scope it draws on. With no run, all of it."""

    run: str | None = None
    archival: bool = True
    """Whether it draws on other runs."""
    inherited: Mapping[str, int] = field(default_factory=dict)
    """The runs that it was forked from, and the last entry that it has of each."""

    def owns(self, entry: Entry) -> bool:
        if entry.run is not None and entry.run in self.inherited:
            return entry.id <= self.inherited[entry.run]
        return self.run is not None and entry.run == self.run

    def sees(self, entry: Entry) -> bool:
        if self.owns(entry):
            return True
        owner = owner_of(self.run)
        allowed = owner is None or owner_of(entry.run) in (owner, None)
        return self.archival and allowed and entry.run not in self.inherited


class _Worked(NamedTuple):
    """What was last worked out for a ledger. Only a purge changes an entry's text."""

    purges: int = 0
    inputs: object = None
    heard_notes: Mapping[Heard, Note] = {}
    surviving: Sequence[Note] = ()


_latest: WeakKeyDictionary[BaseLedger, _Worked] = WeakKeyDictionary()


def standing(ledger: BaseLedger, viewer: Viewer | None = None) -> Standing:
    viewer = viewer or Viewer()
    store = store_of(ledger)
    heard = catch_up(ledger)
    owner = owner_of(viewer.run)
    written = [
        store.ids(kinds=kinds, owner=owner, last=_NEWEST_WRITTEN) if viewer.archival else []
        for kinds in ("decision", _OPEN_KINDS)
    ]
    purges, inputs = store.purges(), (len(heard), written, viewer)
    known = _latest.get(ledger)
    if known is None or known.purges != purges:
        known = _Worked()
    if known.inputs != inputs:
        heard_notes = notes_of(ledger, _lasting(heard), known.heard_notes)
        surviving = _surviving(_in_order(ledger, [*heard_notes.values()], written, viewer))
        known = _latest[ledger] = _Worked(purges, inputs, heard_notes, surviving)
    ids = [note.entry.id for note in known.surviving]
    now = {entry.id: entry for entry in existing_entries(ledger, ids)}
    notes = [
        note if now[note.entry.id] == note.entry else replace(note, entry=now[note.entry.id])
        for note in reversed(known.surviving)
        if note.entry.id in now and now[note.entry.id].status == "active"
    ]
    return Standing(*([n for n in notes if n.act == act] for act in ("rule", "decision", "open")))


def _lasting(heard: tuple[Heard, ...]) -> list[Heard]:
    older, newest = heard[:-_NEWEST_HEARD], heard[-_NEWEST_HEARD:]
    return [*(each for each in older if each.act in ("rule", "withdrawn") or each.revises), *newest]


def _in_order(
    ledger: BaseLedger, notes: list[Note], written: list[list[int]], viewer: Viewer
) -> list[Note]:
    """In the order of their own times, so that an old log that is imported late stays old."""
    covered = {note.entry.id for note in notes if not note.number}
    others = [id for ids in written for id in ids if id not in covered]
    for entry in existing_entries(ledger, others):
        act: Act = "decision" if entry.kind == "decision" else "open"
        notes.append(Note(entry, entry.text, act, explicit=True))
    visible = (note for note in notes if viewer.sees(note.entry))
    return sorted(visible, key=lambda note: (note.entry.time, note.entry.id))


def _surviving(notes: Iterable[Note]) -> list[Note]:
    """The notes that no later one ends. As with keys, a retraction revives no earlier note."""
    alive: dict[int, Note] = {}
    places: dict[int, int] = {}  # by the note's identity
    by_term: defaultdict[str, set[int]] = defaultdict(set)
    for place, note in enumerate(notes):
        terms = topic_of(note.text).terms
        if note.act == "withdrawn" and (named := (note.entry.meta or {}).get(ENDS)):
            ended = [old for old in alive.values() if old.fingerprint == named]
        else:
            related = alive.keys() & set().union(*[by_term[term] for term in terms])
            ended = overruled([alive[at] for at in sorted(related)], note)
        for old in ended:
            del alive[places[id(old)]]
        if note.act not in ("done", "withdrawn"):
            alive[place], places[id(note)] = note, place
            for term in terms:
                by_term[term].add(place)
    return list(alive.values())
