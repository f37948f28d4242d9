"""How a message is shown in a prompt, and what that costs."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from ..ledger.tokens import Count, estimate_tokens
from ..messages import Call, Message, Opaque, Reasoning, Text, said, with_each_text, with_text
from ..quoting import defuse
from ..remembering import plain_arguments
from ..runs import Item, Note
from .clipping import clipped
from .settled import Settled

# What chat templates put around each thing. These cover Qwen's and DeepSeek's.
PER_MESSAGE = 10
_PER_CALL = 20
_PER_ARGUMENT = 8
_MOST_ARGUMENTS = 16
_TOOL_PREAMBLE = 256
# Vision models spend from a few hundred tokens to about this many.
_PER_PICTURE = 1024
# The stock reply that a strict template needs between a note and the user's turn before it.
_STOCK_REPLY = 4

LEAST_SHARE = 54
"""A message in fewer tokens than this would have no room beside its notice."""
# Enough for the lines of a few windows.
_CACHED_COUNTS = 1024
# Longer texts seldom come twice, and would keep much memory.
_LONGEST_CACHED = 4096
# In most text, and in padding.
_CHARACTERS_A_TOKEN = (5, 32)
# Each attempt at a clip aims this much lower than the last one missed by, so that few are needed.
_UNDERSHOOT = 1 / 32
_UNSTORABLE_ESCAPE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")


class Meter:
    """`verbatim` leaves a caller's messages in their roles. `readable`: entries can be read."""

    def __init__(
        self,
        count: Count,
        window: int,
        *,
        per_message: int = PER_MESSAGE,
        verbatim: bool = False,
        readable: bool = True,
    ) -> None:
        self._count = count
        self._cached = lru_cache(_CACHED_COUNTS)(count)
        self.verbatim = verbatim
        self.defuses = True
        self.window = window
        self.per_message = per_message
        self.per_note = 2 * per_message + _STOCK_REPLY
        self.readable = readable
        self.estimates = count is estimate_tokens
        self._settled = Settled()

    def count(self, text: str) -> int:
        return self._cached(text) if len(text) < _LONGEST_CACHED else self._count(text)

    def frame(self, system: str, tools: Sequence[Any]) -> int:
        """The part of a prompt that is always there."""
        tokens = self.count(system) + 2 * self.per_message
        if tools:
            # The estimate of JSON is high enough to cover the preamble's other half.
            preamble = _TOOL_PREAMBLE // 2 if self.estimates else _TOOL_PREAMBLE
            tokens += self.count(json.dumps(tools, ensure_ascii=False)) + preamble
        return tokens

    def notes(self, *notes: Note | None) -> int:
        return sum([note.tokens + self.per_note for note in notes if note])

    def split(self, window: tuple[Item, ...]) -> tuple[Settled, tuple[Item, ...]]:
        """The settled start of a window, and the rest."""
        self._settled = settled = self._settled.for_window(window)
        return settled, window[len(settled.items) :]

    def total(self, items: Sequence[Item]) -> int:
        return sum([item.tokens or self.cost(item) for item in items])

    def cost(self, item: Item) -> int:
        if item.tokens:
            return item.tokens
        if item.limit and not item.record:  # Its notice will name an entry that it may yet lack.
            return item.limit + self.notes(*(n for n in item.notes if n.place != "instead"))
        if not item.limit and (tokens := self._beyond_the_window(item.message.text)):
            item.tokens = tokens
        else:
            self.show(item)
        return item.tokens

    def _beyond_the_window(self, text: str) -> int:
        """About its tokens if its start alone overflows the window, which spares the rest."""
        for characters in (self.window * each for each in _CHARACTERS_A_TOKEN):
            if len(text) > characters and (tokens := self._count(text[:characters])) > self.window:
                return tokens * len(text) // characters
        return 0

    def least(self, item: Item) -> int:
        """The fewest tokens that the message can be cut to: a call keeps its arguments' names."""
        bare = clipped(item.message, 0, self._count, pictures=False)
        return self._measure(bare) + LEAST_SHARE

    def show(self, item: Item) -> tuple[Message, ...]:
        """The message as a prompt holds it, with its notes."""
        if item.shown:
            return item.shown
        message = item.message
        for note in item.notes:
            if note.place == "instead":
                message = with_text(message, note.text)
        message = self._clipped(item, message, item.limit) if item.limit else self._safe(message)
        tokens, after = self._measure(message), []
        for note in item.notes:
            if note.place == "before":
                message = with_lead(note.text, message)
            elif note.place == "after":
                after.append(said("user", note.text))
            tokens += self.notes(note) if note.place != "instead" else 0
        item.shown, item.tokens = (message, *after), tokens
        return item.shown

    def _measure(self, message: Message) -> int:
        tokens = self.per_message + (self.count(message.name) if message.name else 0)
        for part in (message.result or message).parts:
            if isinstance(part, Text | Reasoning):
                tokens += self.count(part.text)
            elif isinstance(part, Call):
                tokens += _PER_CALL + self.count(part.name) + self.count(part.arguments)
                tokens += _PER_ARGUMENT * min(part.arguments.count('":'), _MOST_ARGUMENTS)
            elif isinstance(part, Opaque):
                tokens += _PER_PICTURE
        return tokens

    def _safe(self, message: Message) -> Message:
        if (result := message.result) and not result.call_id:  # It answers no call.
            message = Message("user", result.parts, wire=message.wire)
        if message.role == "system" and not self.verbatim:  # The harness's own is the only one.
            message = Message("user", message.parts, wire=message.wire)
        if not self.defuses:
            return message
        if any("\\u" in call.arguments for call in message.calls):
            parts = (_unescaped(part) if type(part) is Call else part for part in message.parts)
            message = replace(message, parts=tuple(parts))
        return with_each_text(message, defuse)

    def _clipped(self, item: Item, message: Message, limit: int) -> Message:
        pictures = sum(type(part) is Opaque for part in (message.result or message).parts)
        keeps_pictures = _PER_PICTURE * pictures <= limit - LEAST_SHARE
        entry = (item.entries[0], item.offset) if item.entries and self.readable else None
        room = limit - (0 if message is not item.message else LEAST_SHARE // 2 + self.per_message)
        while True:
            shown = clipped(message, room, self._count, pictures=keeps_pictures, entry=entry)
            shown = self._safe(shown)
            excess = self._measure(shown) - limit
            if excess <= 0 or room <= 0:
                return shown
            room = max(room - excess - int(room * _UNDERSHOOT), 0)


def with_lead(text: str, message: Message) -> Message:
    """The user's message with this text before its own."""
    first = message.parts[0] if message.parts else None
    if type(first) is Text and first.extra is None:
        parts = (Text(f"{text}\n\n{first.text}"), *message.parts[1:])
    else:
        parts = (Text(text, {}), *message.parts)
    return Message(message.role, parts, message.name, message.wire, message.extra)


def _unescaped(call: Call) -> Call:
    """A template parses the arguments, which would turn `\\u003c|im_end|>` into the token."""
    plain = plain_arguments(call)
    hides_one = defuse(plain) != plain or _UNSTORABLE_ESCAPE.search(call.arguments)
    return replace(call, arguments=plain) if hides_one and not call.custom else call
