"""The messages that a cut draws on, each parsed once."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ..ledger.planning import History, Voice, typical_tokens
from ..messages import Call, Message
from ..runs.items import Item, Span
from .kept_pages import Page, pages_of

# What a heading costs beside the call that it names.
_HEADING_FRAME = 7


class Placed(NamedTuple):
    page: Page
    item: int
    """The index of its item, among those parsed."""
    offset: int
    """Of its text, among the texts of its item's pages."""


class _Parsed(NamedTuple):
    first_page: int
    turn: int
    reply: Message | None
    """The agent's latest message so far."""


class ParsedHistory:
    """A cache: after `follow`, what it gives depends on those items alone."""

    def __init__(self, opening: str) -> None:
        self._opening = _utf8(opening)
        self._reset()

    def _reset(self) -> None:
        self.core = History(self._opening)
        self.pages: list[Placed] = []
        self.items: list[Item] = []
        self._parsed: list[_Parsed] = []
        self._indexes: dict[int, int] = {}
        self.start = 0
        """The first page that counts."""

    def follow(self, items: Sequence[Item]) -> None:
        items = _from_a_turn(items)
        first = self._indexes.get(items[0].number) if items else None
        if first is None or first > len(items):  # Most of what it holds has left the horizon.
            self._reset()
            first = 0
        same = 0
        for held, item in zip(self.items[first:], items, strict=False):
            if held is not item and (held.number, held.message) != (item.number, item.message):
                break
            same += 1
        self._truncate(first + same)
        self.items[first:] = items[:same]
        for item in items[same:]:
            self._add(item)
        self.start = self._parsed[first].first_page if items else 0

    def pages_of(self, number: int) -> range:
        """The pages of the item with this number: none if it is beyond the horizon."""
        index = self._indexes.get(number)
        if index is None or self._parsed[index].first_page < self.start:
            return range(0)
        is_last = index + 1 == len(self._parsed)
        end = len(self.pages) if is_last else self._parsed[index + 1].first_page
        return range(self._parsed[index].first_page, end)

    def item_of(self, page: int) -> Item:
        return self.items[self.pages[page].item]

    def step_of(self, page: int) -> int:
        """An output goes by the step of its call."""
        return self.item_of(page).step - (self.pages[page].page.voice is Voice.OUTPUT)

    def call_of(self, page: int) -> Call | None:
        """The call that an output answers, unless the agent wrote it in plain text."""
        reply, call_id = self._parsed[self.pages[page].item].reply, self.item_of(page).call_id
        return next((call for call in reply.calls if call.id == call_id), None) if reply else None

    def span(self, page: int, start: int, end: int, score: float, why: str) -> Span:
        offset = self.pages[page].offset
        return Span(self.item_of(page).number, offset + start, offset + end, round(score, 4), why)

    def locate(self, span: Span) -> tuple[int, int, int] | None:
        """The page that a span quotes, and its characters there."""
        for at in reversed(self.pages_of(span.number)):
            if (offset := self.pages[at].offset) <= span.start:
                return at, span.start - offset, span.end - offset
        return None

    def turn_of(self, page: int) -> int:
        """A call and its result have the same one."""
        return self._parsed[self.pages[page].item].turn

    def _truncate(self, size: int) -> None:
        if size < len(self.items):
            for item in self.items[size:]:
                del self._indexes[item.number]
            self.core.truncate(self._parsed[size].first_page)
            del self.pages[self._parsed[size].first_page :]
            del self.items[size:], self._parsed[size:]

    def _add(self, item: Item) -> None:
        _, turn, reply = self._parsed[-1] if self._parsed else (0, 0, None)
        pages = pages_of(item.message, reply)
        if item.message.role == "assistant":
            turn, reply = turn + 1, item.message
        self._indexes[item.number] = index = len(self.items)
        self.items.append(item)
        self._parsed.append(_Parsed(len(self.pages), turn, reply))
        offset = 0
        for page in pages:
            heading = typical_tokens(_utf8(page.heading)) + _HEADING_FRAME
            self.core.add(page.voice, turn, _utf8(page.text), page.files, heading)
            self.pages.append(Placed(page, index, offset))
            offset += len(page.text) + 1


def _from_a_turn(items: Sequence[Item]) -> Sequence[Item]:
    """A result is read with its call, so one whose call is beyond the horizon is left out."""
    if items and items[0].number > 1:
        for at, item in enumerate(items):
            if item.message.role == "assistant":
                return items[at:]
    return items


def _utf8(text: str) -> bytes:
    return text.encode(errors="replace")
