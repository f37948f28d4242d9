"""Decides which messages a prompt shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .counting import Meter
from .messages import Message

# A cut costs a prefill of all that it keeps, so it is deep and therefore rare.
_KEPT = 0.45
# What an input that does not fit is cut down to. The rest of the room is for the steps after it.
_CLIPPED = 0.4


def fits(messages: Sequence[Message], room: int, meter: Meter) -> bool:
    for message in reversed(messages):
        room -= message.limit or (message.shown[1] if message.shown else meter.cost(message))
        if room < 0:
            return False
    return True


def cut(
    messages: Sequence[Message], new: int, room: int, meter: Meter
) -> tuple[list[Message], list[Message]]:
    """Splits the messages into the evicted and the kept. The last `new` are this step's input."""
    start = _latest_start(messages, new, room, meter)
    latest = _shortened(messages[start:], room, meter)
    if latest is None:
        return list(messages), []
    if fits([*messages[:start], *latest], room, meter) and not fits(messages[start:], room, meter):
        return [], [*messages[:start], *latest]
    spare = int(room * _KEPT) - sum(map(meter.cost, latest))
    first = start
    for at in range(start - 1, -1, -1):
        spare -= meter.cost(messages[at])
        if spare < 0:
            break
        if _opens_block(messages, at):
            first = at
    return list(messages[:first]), [*messages[first:start], *latest]


def _opens_block(messages: Sequence[Message], at: int) -> bool:
    """A result stays with its call, and a plain reply with what it answers."""
    message = messages[at]
    if message.role == "assistant" and not message.calls:
        return at == 0 or messages[at - 1].role == "assistant"
    return not message.call_id


def _latest_start(messages: Sequence[Message], new: int, room: int, meter: Meter) -> int:
    """Where the part starts that must be shown: the input, or its last block if it has many."""
    for start in (len(messages) - max(new, 1), len(messages) - 1):
        start = max(start, 0)
        while start > 0 and messages[start].call_id:
            start -= 1
        latest = messages[start:]
        is_history = any(message.role == "assistant" for message in latest[1:])
        if not is_history and sum(min(meter.cost(m), meter.least(m)) for m in latest) <= room:
            break
    return start


def _shortened(messages: Sequence[Message], room: int, meter: Meter) -> list[Message] | None:
    """The messages with the longest ones clipped, or None if even that is too much."""
    if fits(messages, room, meter):
        return list(messages)
    costs = [meter.cost(message) for message in messages]
    shares = [min(cost, meter.least(m)) for cost, m in zip(costs, messages, strict=True)]
    if sum(shares) > room:
        return None
    spare = max(int(room * _CLIPPED) - sum(shares), 0)
    by_need = sorted(range(len(costs)), key=lambda at: costs[at] - shares[at])
    for served, at in enumerate(by_need):
        more = min(costs[at] - shares[at], spare // (len(costs) - served))
        shares[at] += more
        spare -= more
    return [
        message if share == cost else replace(message, limit=share, shown=None)
        for message, cost, share in zip(messages, costs, shares, strict=True)
    ]
