"""The prompts of a run, as data. Steps share the messages and notes that they have in common."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections import defaultdict
from typing import Any

from ...ledger import BaseLedger
from ...ledger.tokens import estimate_tokens
from ...masking import mask
from ...plan.clipping import clipped
from ...quoting import printable
from ...remembering import storable
from ...runs import Item, Note, StepRecord, View, read_messages, read_prompts
from .shown import KnownSecrets, limit_for, shortened, spelled_out

_Data = dict[str, Any]


class Prompts:
    def __init__(self, ledger: BaseLedger, run: str | None) -> None:
        self._steps = [] if run is None else list(read_prompts(ledger, run))
        self.records = [record for record, _ in self._steps]
        # Each agent's messages follow each other, so a window is a range of one list.
        self._items: list[Item] = []
        self._ranges: dict[str | None, tuple[int, int]] = {}
        for agent in dict.fromkeys(record.agent for record, view in self._steps if view):
            start = len(self._items)
            self._items += read_messages(ledger, run or "", agent)
            self._ranges[agent] = start, len(self._items)
        found: set[str] = set()
        self._texts = [spelled_out(item.message, found) for item in self._items]
        self.secrets = KnownSecrets(found)
        self._lines: dict[str, int] = {}
        self._notes: list[_Data] = []
        self._note_numbers: dict[int, int] = {}
        self._clips: dict[tuple[int, int], int] = {}
        self._systems: dict[tuple[str, ...], int] = {}

    def entry_ids(self) -> set[int]:
        return {id for item in self._items for id in item.entries}

    def data(self) -> tuple[list[_Data | None], _Data]:
        """The prompt of each record, or None if it has none, and what those refer to."""
        prompts = [self._prompt(record, view) if view else None for record, view in self._steps]
        limit = limit_for(map(len, self._texts))
        tools = {call.id: call.name for item in self._items for call in item.message.calls}
        messages = [
            {
                "role": item.message.role,
                "name": shortened(item.message.name or tools.get(item.call_id or "") or "", 60),
                "step": item.step,
                "text": printable(self.secrets.mask(text[:limit])),
                "cut": max(0, len(text) - limit),
                "tokens": estimate_tokens(text),
                "entries": item.entries,
            }
            for item, text in zip(self._items, self._texts, strict=True)
        ]
        return prompts, {"messages": messages, "notes": self._notes}

    def line_numbers(self, text: str) -> list[int]:
        """One cut keeps many of the lines that the last one kept, so each is stored once."""
        return [self._lines.setdefault(line, len(self._lines)) for line in text.split("\n")]

    def lines(self) -> list[str]:
        return [printable(line) for line in self._lines]

    def _prompt(self, record: StepRecord, view: View) -> _Data:
        start, stop = self._ranges[record.agent]
        end = bisect_right(self._items, record.last or 0, start, stop, key=lambda item: item.number)
        first, replied = end - len(view.window), end
        while replied < stop and self._items[replied].step == record.step:
            replied += 1
        altered = {
            place: self._altered(place, item, record.agent)
            for place, item in enumerate(view.window, start=first)
            if item.limit or item.notes
        }
        return {
            "system": self._system(record),
            "recallPlace": record.block_place,
            "kept": [self._note(note, record.agent) for note in view.kept],
            "core": view.core and self._note(view.core, record.agent),
            "messages": [start, first, end, replied],
            "altered": altered,
        }

    def _system(self, record: StepRecord) -> int:
        if (key := (record.system or "", *record.tools)) not in self._systems:
            tools = f"\n\n(tools: {', '.join(record.tools)})" if record.tools else ""
            text = self.secrets.mask(storable(f"{key[0]}{tools}".strip()))
            self._systems[key] = self._add(text, 0, "system", [])
        return self._systems[key]

    def _altered(self, place: int, item: Item, agent: str | None) -> list[int]:
        notes = [self._note(note, agent) for note in item.notes]
        if item.limit and not any(note.place == "instead" for note in item.notes):
            if (place, item.limit) not in self._clips:
                # By our estimate, as the run's own tokenizer is not at hand.
                short = clipped(item.message, item.limit, estimate_tokens, pictures=True)
                text = self.secrets.mask(spelled_out(short))
                self._clips[place, item.limit] = self._add(text, item.limit, "instead", [])
            notes.append(self._clips[place, item.limit])
        return notes

    def _note(self, note: Note, agent: str | None) -> int:
        if note.record not in self._note_numbers:
            turns = (f"{message.role}: {spelled_out(message)}" for message in note.messages)
            text = self.secrets.mask("\n".join(turns) or mask(storable(note.text)))
            sources = self._sources(note, agent)
            self._note_numbers[note.record] = self._add(text, note.tokens, note.place, sources)
        return self._note_numbers[note.record]

    def _add(self, text: str, tokens: int, place: str, sources: list[Any]) -> int:
        lines = self.line_numbers(text)
        self._notes.append({"lines": lines, "tokens": tokens, "place": place, "sources": sources})
        return len(self._notes) - 1

    def _sources(self, note: Note, agent: str | None) -> list[Any]:
        """(message, characters, score, reason) for each message that the note quotes."""
        start, stop = self._ranges[agent]
        spans = defaultdict(list)
        for span in note.spans:
            place = bisect_left(self._items, span.number, start, stop, key=lambda item: item.number)
            if place < stop and self._items[place].number == span.number:
                spans[place].append(span)
        return [
            [
                place,
                sum(span.end - span.start for span in own),
                float(f"{sum(span.score for span in own):.2g}"),
                max(own, key=lambda span: (span.end > span.start, span.score)).why,
            ]
            for place, own in sorted(spans.items())
        ]
