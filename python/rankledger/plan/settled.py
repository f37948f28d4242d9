"""A window mostly repeats the last step's, so its start is summed up once."""

from __future__ import annotations

from msgspec import Struct

from ..messages import Message
from ..runs import Item


class Settled(Struct, frozen=True):
    """The first items of a window, as far as they are written and shown: those never change."""

    items: tuple[Item, ...] = ()
    tokens: int = 0
    messages: tuple[Message, ...] = ()
    whole: frozenset[int] = frozenset()
    """The entries of those that are not clipped."""

    def for_window(self, window: tuple[Item, ...]) -> Settled:
        known = self if window[: len(self.items)] == self.items else Settled()
        end, tokens = len(known.items), known.tokens
        messages: list[Message] = []
        whole: list[int] = []
        for item in window[end:]:
            if not (item.record and item.shown):
                break
            end, tokens = end + 1, tokens + item.tokens
            messages += item.shown
            whole += () if item.limit else item.entries
        if not messages:
            return known
        return Settled(window[:end], tokens, (*known.messages, *messages), known.whole.union(whole))
