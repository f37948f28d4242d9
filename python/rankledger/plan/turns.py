"""Earlier replies that a cut keeps as real turns, whole and without their outputs.

A model takes the form of its next call from its own: the names of the arguments, the escapes, the
paths and the wording. A cut would otherwise leave it only the last step or two. No reply is
shortened, since the model would copy that too.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from math import fsum
from typing import NamedTuple

from ..messages import Call, Message, Text, returned, said
from ..runs import Item, Note, Span
from .counting import Meter
from .trail import CALLS_SEARCHED, failure, todo_list

_WHY = "a turn that the next ones may resemble"

_PIECE = re.compile(r"\w+|[^\w\s]+")
# In characters. A longer reply would crowd out all others.
_LONGEST_REPLY = 6000
# What is left of a phrase's heat after one reply, and how it counts if only one reply has it.
_FADING = 0.88
_ONLY_ONCE = 0.4
# The next to-do list repeats most of the last one.
_LIST_WEIGHT = 4
# In phrases a token. A turn that says so little that is new leaves its room to the outputs' lines.
_LEAST_DENSITY = 0.035

Phrases = frozenset[int]
"""The hashes of each three pieces in a row."""


class _Turn(NamedTuple):
    reply: Item
    answers: Sequence[Item]
    phrases: Phrases
    is_list: bool


class Turns:
    """What one cut may keep of the latest replies. The window starts at the item `first`.

    A reply that `takes_notes` is never kept: only the ledger knows whether they still hold.
    """

    def __init__(
        self, past: Sequence[Item], first: int, takes_notes: Callable[[Message], bool]
    ) -> None:
        turns = list(islice(_newest_first(past), CALLS_SEARCHED))
        self._worth = _worth_of_phrases(turns)
        for turn in turns:
            if turn.reply.number >= first:
                self._worth.update(dict.fromkeys(turn.phrases, 0.0))
        outdated = [turn.reply for turn in turns if turn.is_list][1:]
        gone = (turn for turn in turns if turn.reply.number < first and turn.phrases)
        self._offers = [
            turn for turn in gone if not (turn.reply in outdated or takes_notes(turn.reply.message))
        ]

    def worth(self, note: Note) -> float:
        """How many of its phrases the next replies are expected to repeat."""
        replies = (_written(message) for message in note.messages if message.role == "assistant")
        return _sum(self._worth, {phrase for text in replies for phrase in _phrases(text)})

    def best(self, tokens: float, meter: Meter) -> Note | None:
        """Greedily, the turns that add most of what the agent lately wrote, for their tokens."""
        worth, offers = dict(self._worth), self._offers
        shown = {turn.reply: list(map(Item, _without_outputs(turn))) for turn in offers}
        costs = {reply: meter.total(items) for reply, items in shown.items()}
        gains: dict[Item, float] = {}

        def density(turn: _Turn) -> float:
            weight = _LIST_WEIGHT if turn.is_list else 1
            return weight * _sum(worth, turn.phrases) / costs[turn.reply]

        while offers := [t for t in offers if costs[t.reply] <= tokens and t.reply not in gains]:
            turn = max(offers, key=density)
            if density(turn) < _LEAST_DENSITY:
                break
            gains[turn.reply] = round(_sum(worth, turn.phrases), 2)
            tokens -= costs[turn.reply]
            worth.update(dict.fromkeys(turn.phrases, 0.0))
        replies = sorted(gains, key=lambda reply: reply.number)
        items = [item for reply in replies for item in shown[reply]]
        spans = (Span(r.number, 0, len(_written(r.message)), gains[r], _WHY) for r in replies)
        messages = tuple(message for item in items for message in meter.show(item))
        return Note("", meter.total(items), tuple(spans), messages=messages) if items else None


def _newest_first(items: Sequence[Item]) -> Iterator[_Turn]:
    end = len(items)
    for at in range(end - 1, -1, -1):
        if (reply := items[at].message).role == "assistant":
            text = _written(reply)
            phrases = _phrases(text) if len(text) <= _LONGEST_REPLY else frozenset()
            yield _Turn(items[at], items[at + 1 : end], phrases, bool(todo_list(reply)))
            end = at


def _written(reply: Message) -> str:
    return " ".join([reply.text, *(f"{call.name} {call.arguments}" for call in reply.calls)])


@lru_cache(2 * CALLS_SEARCHED)
def _phrases(text: str) -> Phrases:
    pieces = _PIECE.findall(text)
    return frozenset(map(hash, zip(pieces, pieces[1:], pieces[2:], strict=False)))


def _worth_of_phrases(turns: Sequence[_Turn]) -> dict[int, float]:
    """About the chance that the next replies repeat each."""
    worth: dict[int, float] = {}
    heats: dict[int, float] = {}
    for age, turn in enumerate(turns):
        heat = _FADING**age
        again = turn.phrases & heats.keys()
        new = turn.phrases - again
        heats.update(dict.fromkeys(new, heat))
        worth.update(dict.fromkeys(new, _ONLY_ONCE * heat / (heat + 1)))
        for phrase in again:
            heats[phrase] = total = heats[phrase] + heat
            worth[phrase] = total / (total + 1)
    return worth


def _sum(worth: dict[int, float], phrases: Iterable[int]) -> float:
    """Exactly, since the order of a set of hashes differs between processes."""
    return fsum(filter(None, map(worth.get, phrases)))


def _without_outputs(turn: _Turn) -> Iterator[Message]:
    """Reasoning and a protocol's own fields go too: servers want them only for the turn in hand."""
    reply, step = turn.reply.message, turn.reply.step
    words = [Text(reply.text)] if reply.text.strip() else []
    calls = list(map(_bare, reply.calls))
    wire = reply.wire if any(call.extra for call in calls) else None
    yield Message("assistant", (*words, *calls), reply.name, wire)
    failures = {item.call_id: failure(item.message) for item in turn.answers if item.call_id}
    omitted = f"[Step {step}: not shown]"
    for call in calls:
        reason = failures.get(call.id)
        yield returned(call.id, f"[Step {step} FAILED: {reason}]" if reason else omitted)
    if not calls:
        yield said("user", omitted)


def _bare(call: Call) -> Call:
    """A namespace stays, since it is part of the tool's name."""
    namespace = (call.extra or {}).get("namespace")
    return replace(call, extra={"namespace": namespace} if namespace else None)
