"""One agent's side of a run, as the journal keeps it. Resuming costs the same at any length."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

from msgspec import structs

from ..errors import InputError
from ..ledger import BaseLedger, store_of
from ..ledger.journal import JournalRecord
from ..messages import Message
from . import encoding
from .items import PAST_ITEMS, Item, Note, View, latest
from .lineage import Lineage
from .pairing import paired
from .reach import Reach
from .state import State, Usage, decode_state, encode_state, note_ids, view_of

_NOTE = "note"
# The past is read in pages, since its limit in characters may come long before that in items.
_PAGE = 64


class Held(NamedTuple):
    """The input of a step that was prepared and not committed."""

    step: int
    messages: list[Message]
    subgoal: str | None
    entries: tuple[int, ...]


class Transcript:
    def __init__(
        self, ledger: BaseLedger, run: str, agent: str | None, *, archival: bool = False
    ) -> None:
        self.ledger = ledger
        self.run = run
        self.agent = agent
        self._store = store_of(ledger)
        self._journal = self._store.journal
        self._lineage = Lineage(ledger, run)
        self.reach = Reach(ledger, self._lineage, archival=archival)
        suffix = "" if agent is None else f":{agent}"
        self._message, self._state, self._input = (
            kind + suffix for kind in ("message", "state", "input")
        )
        self.purges = -1
        self.version = -1
        """The latest state record. It moves when anyone commits."""
        self.saved = False
        """The latest state is this object's own."""
        self.state = State()
        self.subgoal: str | None = None
        """The one that the model named."""
        self._unseen: frozenset[str] = frozenset()
        self._view: View | None = None
        self._lost_a_message: bool | None = None

    # Reading

    def refresh(self) -> bool:
        """Catches up with purges and with other harnesses on the run. True if there were any."""
        purges, version = self._journal.latest(self.run, self._state)
        if purges == self.purges and version == self.version:
            return False
        self._lineage.refresh()
        if states := self._journal.read(self.run, self._state, last=1):
            self.state, self.subgoal = decode_state(states[0]), states[0].content
        else:
            self.state, self.subgoal = State(step=self._last_written_step()), None
        self.reach.refresh([*self.state.parents, *self._unseen - {self.run}])
        self.purges, self.version = purges, states[0].id if states else 0
        self.saved, self._view, self._lost_a_message = False, None, None
        return True

    def keep_from(self, runs: frozenset[str]) -> None:
        """From the next `refresh` on, the run sees nothing of these."""
        if runs is not self._unseen and runs != self._unseen:
            self._unseen = runs
            self.distrust()

    def distrust(self) -> None:
        """Makes the next `refresh` read the file, which may differ from what is held here."""
        self.purges = -1

    @property
    def view(self) -> View:
        """As the last step left it. It is read when it is first needed."""
        if self._view is None:
            state = self.state
            window = _whole_blocks(self._lineage.read(self._message, after=state.after))
            notes = self.notes(note_ids(state))
            self._view = view_of(state, window, notes, self._past(), self._requests())
        return self._view

    def items(self) -> list[Item | None]:
        """The whole transcript, with None for what was purged."""
        return list(map(encoding.decode_item, self._lineage.read(self._message)))

    def states(self) -> dict[int, State]:
        return {r.id: decode_state(r) for r in self._journal.read(self.run, self._state)}

    def notes(self, ids: Sequence[int]) -> dict[int, Note]:
        notes = map(encoding.decode_note, self._journal.get(ids) if ids else ())
        return {note.record: note for note in notes if note}

    def lost_a_message(self) -> bool:
        if self._lost_a_message is None:
            items = self.items() if self.purges > 0 else None
            lost_a_parent = self._lineage.parents and len(items or ()) < self.state.count
            self._lost_a_message = items is not None and bool(None in items or lost_a_parent)
        return self._lost_a_message

    def _past(self) -> tuple[Item, ...]:
        items: list[Item] = []
        upto = self.state.after
        while upto and len(items) < PAST_ITEMS and len(latest(items)) == len(items):
            page = self._lineage.read(self._message, upto=upto, last=_PAGE)
            items[:0] = _decoded(page)
            upto = page[0].id - 1 if page else 0
        return latest(items)

    def _requests(self) -> tuple[Item, ...]:
        if (ids := self.state.requests) is not None:
            return tuple(_decoded(self._journal.get(ids) if ids else ()))
        evicted = _decoded(self._lineage.read(self._message, upto=self.state.after))
        return tuple(item for item in evicted if item.message.role == "user")

    def _last_written_step(self) -> int:
        """A run that was imported, or written by hand, goes on from its last step."""
        if held := self.held():
            return held.step - 1
        ids = self._store.ids(run=self.run, last=1)
        if not ids or self.agent is not None:
            return 0
        return max(self.ledger.get(ids[0]).step or 0, 0)

    # Writing

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction. If it fails, what is held here is read again."""
        try:
            with self._store.transaction():
                yield
        except BaseException:
            self.distrust()
            raise

    def add(self, item: Item, derived_from: Iterable[int] = ()) -> None:
        """Stores a message, which a purge of its entries or of `derived_from` erases."""
        fields = encoding.item_fields(item)
        if item.closed:
            fields["sequence"] = self._store.sequence()
        item.links[:] = (*item.entries, *derived_from)
        content = encoding.encode_message(item.message)
        item.record = self._lineage.append(self._message, fields, content, item.links)

    def link(self, item: Item, entries: Sequence[int]) -> None:
        """Makes their purge erase the message too. Nothing of a fork erases a parent's."""
        item.links.extend(entries)
        if entries and not self._lineage.is_inherited(item.record):
            self._journal.link(item.record, entries)

    def save(self, state: State, view: View, subgoal: str | None) -> None:
        """Call it last in `writing`."""
        kept = tuple([self._stored(note, view) for note in view.kept])
        core = view.core and self._stored(view.core, view)
        window = view.window
        altered = [item for item in window if item.limit or item.notes]
        if any(not note.record for item in altered for note in item.notes):
            window = tuple([self._with_stored_notes(item, view) for item in window])
            altered = [item for item in window if item.limit or item.notes]
        state = structs.replace(
            state,
            sequence=self._store.sequence(),
            opening=tuple([note.record for note in (*kept, core) if note]),
            core_key=view.core_key,
            requests=tuple([item.record for item in view.requests]),
            altered=tuple([(i.record, i.limit, [n.record for n in i.notes]) for i in altered]),
        )
        links = state.subgoal_from if subgoal else ()
        fields = encode_state(state)
        self.version = self._lineage.append(self._state, fields, subgoal, links)
        self.state, self.subgoal, self.saved = state, subgoal, True
        self._view = structs.replace(view, kept=kept, core=core, window=window)

    def _with_stored_notes(self, item: Item, view: View) -> Item:
        if all(note.record for note in item.notes):
            return item
        return replace(item, notes=tuple([self._stored(note, view) for note in item.notes]))

    def _stored(self, note: Note, view: View) -> Note:
        if note.record:
            return note
        quoted = {span.number for span in note.spans}
        items = (*view.requests, *view.past, *view.window) if quoted else ()
        links = {*note.entries, *(id for i in items if i.number in quoted for id in i.links)}
        fields, content = encoding.note_fields(note), encoding.note_content(note)
        return replace(note, record=self._lineage.append(_NOTE, fields, content, links))

    def fork(self, step: int, run: str) -> None:
        """Makes `run` hold the first `step` steps of this one, by reference."""
        if self._journal.ids(run, self._state, last=1) or self._store.ids(run=run, last=1):
            raise InputError(f"the run {run!r} already exists")
        then = self._lineage.at_step(self._state, step)
        state = structs.replace(
            decode_state(then) if then else State(),
            step=step,
            turn="",
            count=self._lineage.fork(run, step, self._message, then),
            usage=Usage(self.state.usage.scale),
            parents=self.state.parents,
        )
        self._journal.append(run, self._state, encode_state(state), version=encoding.VERSION)

    # The input of the step in hand

    def held(self) -> Held | None:
        for record in self._journal.read(self.run, self._input, last=1):
            content = record.content or {"messages": [], "subgoal": None}
            version = encoding.version_of(record)
            messages = [encoding.decode_message(each, version) for each in content["messages"]]
            return Held(record.fields["step"], messages, content["subgoal"], record.entries)
        return None

    def hold(self, items: Sequence[Item], subgoal: str | None) -> int:
        """Keeps a step's input until its commit, so that a kill in between loses nothing."""
        given = [item.message for item in items if not item.internal]
        messages = [encoding.encode_message(message, with_entry=True) for message in given]
        fields = {"step": self.state.step + 1}
        content = {"messages": messages, "subgoal": subgoal}
        return self._journal.put(self.run, self._input, fields, content, version=encoding.VERSION)

    def abandon(self, held: Held) -> None:
        """What was written ahead for an input that has been replaced is never recalled."""
        self.reach.hide(held.entries)

    def release(self) -> None:
        self._journal.drop(self.run, self._input)


def read_messages(ledger: BaseLedger, run: str, agent: str | None = None) -> list[Item]:
    """An agent's messages in a run, less those that were purged. They are exact, not masked."""
    transcript = Transcript(ledger, run, agent)
    transcript.refresh()
    return [item for item in transcript.items() if item]


def _decoded(records: Iterable[JournalRecord]) -> list[Item]:
    return [item for item in map(encoding.decode_item, records) if item]


def _whole_blocks(records: Iterable[JournalRecord]) -> list[Item]:
    """A result whose call was purged is left to recall."""
    calls: set[str] = set()
    items = []
    for item in _decoded(records):
        if item.message.role == "assistant":
            calls = {call.id for call in item.message.calls}
        if item.call_id is None or item.call_id in calls:
            items.append(item)
    return paired((), items, close=False)
