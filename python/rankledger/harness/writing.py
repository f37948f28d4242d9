"""Write: turns messages into entries and transcript records."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from msgspec import structs

from ..entries import Hit
from ..errors import LedgerError
from ..masking import mask
from ..messages import Call, Message, Text, returned
from ..plan.requests import request_in
from ..remembering import entry_of, plain_arguments
from ..runs import Item, Transcript, View
from ..runs.state import State
from .echoes import Echoes, is_copied
from .marks import MEMORY_TOOLS, NOTE_TOOL, Mark, parse_arguments, parse_call, split_marks
from .notes import Notes

# A purge of one of the entries written just before a sub-goal erases it too.
_MOST_SOURCES = 16


class Writer:
    """Adds messages to the transcript, inside the caller's transaction."""

    def __init__(self, transcript: Transcript, notes: Notes, *, marks: bool) -> None:
        self._transcript = transcript
        self._notes = notes
        self._marks = marks
        self.count = transcript.state.count
        self._caller = next((i for i in reversed(transcript.view.window) if not i.call_id), None)
        self.items: list[Item] = []
        self.entries: list[int] = []
        self.subgoal: str | None = None
        """The sub-goal that the latest reply named."""
        self.changes_core = False

    def add(self, item: Item, served: Iterable[int] = ()) -> None:
        """Stores a message as it is. A call is stored with its result.

        A message that gets no entry may quote those that `recall` and `read` have `served`.
        """
        caller = self._caller if item.call_id else None
        calls = caller.message.calls if caller else ()
        call = next((call for call in calls if call.id == item.call_id), None)
        if not item.entries and (record := entry_record(item, call, self._transcript)):
            item.entries = (self._transcript.ledger.write(**record).id,)
        if caller:
            self._transcript.link(caller, item.entries)
        self._store(item, () if item.entries else served)

    def add_reply(
        self,
        reply: Message,
        step: int,
        *,
        recalled: Sequence[Hit] = (),
        seen: View = View(),  # noqa: B008 (it is immutable)
        read: Callable[[int, int], str] | None = None,
    ) -> None:
        """Stores a reply and acts on its marks.

        `recalled` and `seen` are what its prompt held. `read` answers `memory_read`.
        """
        text, found = split_marks(reply.text) if self._marks else (reply.text, [])
        own_calls = [call for call in reply.calls if call.name in MEMORY_TOOLS] if read else []
        noted = {c.id: parse_call(plain_arguments(c)) for c in own_calls if c.name == NOTE_TOOL}
        item = Item(_with_first(own_calls, reply), step=step)

        echoes = Echoes(recalled)
        own = echoes.remove(text)
        if echoes.sources and any(_repeats(earlier.message, reply) for earlier in seen.window):
            own = ""
        spoken = Message("assistant", (Text(own),), reply.name, entry=reply.entry)
        if record := entry_record(Item(spoken, step=step), None, self._transcript):
            item.entries = (self._transcript.ledger.write(**record).id,)
        self.subgoal = None
        for mark in dict.fromkeys([*found, *filter(None, noted.values())]):
            if not (echoes.restates(mark) or is_copied(mark, _quoted(recalled, seen))):
                self._apply(mark, item)
        if reply.text.strip() or reply.calls:
            self._store(item, echoes.sources)

        for call in own_calls:
            answer, source = "Noted.", None
            if call.id not in noted and read:
                answer, source = _read(call, read)
            elif not noted[call.id]:
                answer = "Not noted: give kind and text."
            result = Item(returned(call.id, answer), step=step, internal=True)
            self._store(result, () if source is None else (source,))

    def finish(self, state: State, view: View, subgoal: str | None, turn: str) -> None:
        """Saves the run's state. `subgoal` is the model's earlier one, if it still holds."""
        if self.subgoal:
            sources = tuple(self.entries[-_MOST_SOURCES:])
            state = structs.replace(state, subgoal_from=sources, subgoal_step=state.step)
        self._transcript.release()
        state = structs.replace(state, count=self.count, turn=turn)
        self._transcript.save(state, view, self.subgoal or subgoal)

    def _apply(self, mark: Mark, reply: Item) -> None:
        if mark.verb == "next":
            self.subgoal = mark.text
            return
        outcome = self._notes.apply(mark, reply.step)
        reply.entries += outcome.written
        reply.closed += outcome.closed
        self.changes_core = True

    def _store(self, item: Item, derived_from: Iterable[int] = ()) -> None:
        self.count = item.number = self.count + 1
        self._transcript.add(item, derived_from)
        self.items.append(item)
        self.entries += item.entries
        self.changes_core |= bool(item.message.entry)
        if not item.call_id:
            self._caller = item


def entry_record(item: Item, call: Call | None, transcript: Transcript) -> dict[str, Any] | None:
    """The `write` arguments of the item's entry, or None if it has nothing to store."""
    message, given = item.message, item.message.entry or {}
    if item.internal and call and call.name in MEMORY_TOOLS:
        return None
    text, source = entry_of(message, call, agent=transcript.agent) or ("", message.role)
    text = mask(given["text"]) if "text" in given else text
    if not text.strip():
        return None
    # Masks make an entry's length differ from its message's. Counted from the end, an offset
    # then errs towards text that was shown already.
    item.offset = len(text.rstrip()) - len(message.text.rstrip())
    fields = {"step": item.step, "run": transcript.run, "agent": transcript.agent, "source": source}
    return {**fields, **given, "text": text}


def _with_first(calls: Sequence[Call], reply: Message) -> Message:
    """The harness answers its own calls first, and some templates pair results by position."""
    if not calls:
        return reply
    ordered = iter([*calls, *(call for call in reply.calls if call not in calls)])
    return replace(reply, parts=tuple(next(ordered) if type(p) is Call else p for p in reply.parts))


def _repeats(earlier: Message, reply: Message) -> bool:
    return earlier.role == "assistant" and earlier.text == reply.text


def _quoted(recalled: Sequence[Hit], seen: View) -> Iterator[str]:
    """The texts of a prompt that neither the user nor the model wrote there."""
    yield from (hit.passage for hit in recalled)
    yield from (note.text for note in seen.kept)
    for item in seen.window:
        yield from (note.text for note in item.notes)
        if item.message.role in ("tool", "user") and not request_in(item):
            yield item.message.text


def _read(call: Call, read: Callable[[int, int], str]) -> tuple[str, int | None]:
    fields = parse_arguments(call.arguments)
    try:
        id = int(str(fields.get("id")).lstrip("#"))
        return read(id, int(fields.get("offset") or 0)), id
    except LedgerError as error:
        return f"Error: {error}", None
    except (TypeError, ValueError, OverflowError):
        return "Error: id and offset must be whole numbers.", None
