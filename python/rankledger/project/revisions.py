"""Which decisions a later remark has likely revised. It is a guess, so it only labels them."""

from __future__ import annotations

from dataclasses import replace

from ..entries import Entry, owner_of
from ..ledger import BaseLedger, store_of
from ..remembering import is_from_tool
from .hearing import catch_up, existing_entries
from .notes import USER, Note
from .standing import Standing, Viewer

# Each decision that is checked costs a search.
_MOST_CHECKED = 24
# In characters. The review judges only short entries, and each as a whole.
_LONGEST_CHECKED = 800


def with_revisions(ledger: BaseLedger, viewer: Viewer, stands: Standing) -> list[Note]:
    """The decisions and what revises them, newest first."""
    of_others = [note for note in stands.decisions if not viewer.owns(note.entry)]
    undecided = {note.entry.id for note in stands.open_items}
    revised, revisions = {}, {}
    for note in of_others[:_MOST_CHECKED]:
        if (later := _revision_of(ledger, viewer, note)) and later.id not in undecided:
            revised[note.handle] = replace(note, revised_by=later.id)
            revisions[later.id] = later
    # What is a note itself is listed already, or has ended.
    for each in catch_up(ledger) if revisions else ():
        if each.act in ("rule", "decision"):
            revisions.pop(each.id, None)
    added = [Note(e, e.text, "decision") for e in revisions.values() if e.kind != "decision"]
    notes = [*(revised.get(note.handle, note) for note in stands.decisions), *added]
    return sorted(notes, key=lambda note: (note.entry.time, note.entry.id), reverse=True)


def _revision_of(ledger: BaseLedger, viewer: Viewer, note: Note) -> Entry | None:
    """Only the user's words or another decision can revise one."""
    if note.number or len(note.text) > _LONGEST_CHECKED:
        return None
    # A reply that repeats the user's revision would otherwise be taken for it.
    source = USER if note.entry.source == USER else None
    ids = store_of(ledger).searcher.revisers_of(note.entry, source, owner_of(viewer.run))
    for later in existing_entries(ledger, ids):
        may_decide = later.source == USER or later.kind == "decision"
        if may_decide and viewer.sees(later) and not is_from_tool(later):
            return later
    return None
