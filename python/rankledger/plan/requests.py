"""Keeps the task and the user's later instructions in view once they have left the window."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ..injected import is_tool_output, typed_by_user
from ..ledger.tokens import Count
from ..messages import Text
from ..quoting import defuse
from ..runs import Item, Note, Span
from .clipping import ends

# A message of nothing but these words asks for nothing new.
_GO_ON = frozenset(
    """again ahead alright and carry continue cool do done fine go going good great it k keep lgtm
    next now ok okay on please pls proceed resume sounds sure thank thanks that then thx try y yeah
    yep yes you""".split()
)
_LONGEST_NUDGE = 60
_WORD = re.compile(r"\w+")
# A shorter request may be a nudge in words that are not listed, so it stands in for no other.
_LEAST_TASK = 20
# More instructions than this fit no sensible CORE.
_MOST_LATER = 12
# Later instructions are short as a rule. The task has the rest of the room.
_LATER_SHARE = 0.4
# One long instruction leaves the rest of the room to those before it.
_ONE_LATER_SHARE = 2 / 3
# A request that is cut to fewer tokens says nothing.
_LEAST_TOKENS = 24
# What a title or "(step 12)" takes, and the notice in a request that is cut.
_LABEL_TOKENS = 8
_NOTICE_TOKENS = 12


def request_in(item: Item) -> str:
    """The user's own words, or nothing for a nudge, a tool's output or an agent's housekeeping."""
    if item.request is None:
        message = item.message
        texts = [part.text for part in message.parts if type(part) is Text]
        by_user = message.role == "user" and not any(map(is_tool_output, texts))
        stored = (message.entry or {}).get("text")  # The caller knows best what was said.
        words = "\n".join(map(typed_by_user, texts)) if stored is None else stored
        words = words.strip() if by_user else ""
        item.request = "" if is_nudge(words) else words
    return item.request


def is_nudge(text: str) -> bool:
    return len(text) <= _LONGEST_NUDGE and _GO_ON.issuperset(_WORD.findall(text.casefold()))


def requests_after(before: Sequence[Item], evicted: Sequence[Item]) -> tuple[Item, ...]:
    """The first request and the latest ones. One that is repeated counts where it was last said."""
    items = [*before, *evicted]
    first = next((item for item in items if request_in(item)), None)
    later: dict[str, Item] = {}
    for item in reversed(items):
        if item is first or len(later) == _MOST_LATER:
            break
        if words := request_in(item):
            later.setdefault(words, item)
    return (first, *reversed(later.values())) if first else ()


def task_note(requests: Sequence[Item], goal: str, budget: int, count: Count) -> Note:
    """The task, unless it is the goal, and as many of the latest instructions as fit."""
    if not requests:
        return Note("", 0)
    task, *later = requests
    has_task = request_in(task) not in goal
    if goal and task.step > 1:  # The agent set to work on the goal alone, so that is its task.
        later, has_task = list(requests), False
    shown = _latest(later, int(budget * _LATER_SHARE), count, "Later, from the user:")
    if not has_task:
        return shown
    room = budget - shown.tokens - _LABEL_TOKENS
    # What an agent wraps around a task often says how to work on it and how to hand it in.
    whole = task.message.text
    text = whole if ends(whole, room, count) == whole else request_in(task)
    if room < _LEAST_TOKENS:
        return shown
    text = f"The task, from the user:\n{defuse(ends(text, room - _NOTICE_TOKENS, count))}"
    text = f"{text}\n{shown.text}".strip()
    return Note(text, count(text), (_span(task, "task"), *shown.spans))


def request_in_hand(
    requests: Sequence[Item], window: Sequence[Item], budget: int, count: Count
) -> Note:
    """The last request, through a long chain of calls."""
    if any(len(request_in(item)) >= _LEAST_TASK for item in window):
        return Note("", 0)
    long = [at for at, item in enumerate(requests) if len(request_in(item)) >= _LEAST_TASK]
    return _latest(requests[max(long, default=0) :], budget, count, "The request in hand:")


def _latest(requests: Sequence[Item], room: int, count: Count, title: str) -> Note:
    lines: list[str] = []
    spans: list[Span] = []
    room -= count(title)
    for item in reversed(requests):
        share = 1 if item is requests[0] else _ONE_LATER_SHARE
        most = int(room * share) - _LABEL_TOKENS - _NOTICE_TOKENS
        text = ends(request_in(item), max(most, _LEAST_TOKENS), count)
        line = f"(step {item.step}) {defuse(text)}"
        if (tokens := count(line) + 1) > room:
            break
        room -= tokens
        lines.insert(0, line)
        spans.insert(0, _span(item, "instruction"))
    text = "\n".join([title, *lines]) if lines else ""
    return Note(text, count(text), tuple(spans))


def _span(item: Item, why: str) -> Span:
    return Span(item.number, 0, len(item.message.text), 1.0, why)
