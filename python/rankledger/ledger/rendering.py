"""Turns hits and notices into lines for a prompt, within a token budget."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from .. import _core
from ..entries import REVISED_BY, Entry, Hit, Notice
from ..quoting import quote
from .tokens import Count, truncate

# A shorter excerpt than this says too little to be worth its label.
_LEAST_EXCERPT = 24
_LONGEST_SOURCE = 80
_LONGEST_REASON = 200
_MOST_IDS = 3
_DAY = 86_400
# A small model passes over a note in the label, but heeds a word before the quotation.
PAST = "Previously,"
_PLAIN_SOURCE = re.compile(r"[\w./:@-]+")
# An excerpt is made of whole sentences where they fit, else of words, else of a few characters.
_PIECES = [
    re.compile(r".+?(?:[.!?;]\s+|[。！？；\n]\s*|$)", re.DOTALL),
    re.compile(r"\s*\S+\s*"),
    re.compile(r".{1,4}", re.DOTALL),
]


class Rendered(NamedTuple):
    text: str
    tokens: int
    hits: list[Hit]
    """The hits that have a line in `text`."""


class _Line(NamedTuple):
    label: str
    passage: str
    whole: str

    def showing(self, part: str) -> str:
        part, whole = part.strip(), self.whole.strip()
        before = "" if whole.startswith(part) else "..."
        after = "" if whole.endswith(part) else "..."
        return f"{self.label} {quote(before + part + after)}"


def entry_line(entry: Entry, text: str | None = None) -> str:
    """One line for the entry, which shows `text` in place of the entry's own if it is given."""
    return f"{_label(entry)} {quote(entry.text if text is None else text)}"


def hit_line(hit: Hit, marks_past: bool = False) -> str:
    """One line for the hit, uncut."""
    if hit.notes or hit.passage != hit.entry.text:
        return _hit_line(hit, marks_past).showing(hit.passage)
    return f"{_label(hit.entry)} {quote(hit.passage.strip())}"


def render(
    hits: Sequence[Hit],
    notices: Sequence[Notice],
    *,
    budget: int | None,
    count: Count,
    subgoal: str = "",
    marks_past: bool = False,
) -> Rendered:
    """A line for each hit, then for each notice, in at most `budget` tokens."""
    lines = [*(_hit_line(hit, marks_past) for hit in hits), *map(_notice_line, notices)]
    shown = {index: line.showing(line.passage) for index, line in enumerate(lines)}
    text = "\n".join(shown.values())
    tokens = count(text) if text else 0
    if budget is None or tokens <= budget:
        return Rendered(text, tokens, list(hits))

    # A warning is worth more than any hit but the best.
    order = sorted(shown, key=lambda index: 0 < index < len(hits))
    room = budget
    while True:
        packed = _pack([lines[index] for index in order], room, count, subgoal)
        shown = {index: line for index, line in sorted(zip(order, packed, strict=True)) if line}
        text = "\n".join(shown.values())
        tokens = count(text) if text else 0
        if tokens <= budget or not text:
            return Rendered(text, tokens, [hit for i, hit in enumerate(hits) if i in shown])
        # Joined lines can count for more than their sum.
        room -= tokens - budget


def _pack(lines: list[_Line], budget: int, count: Count, subgoal: str) -> list[str]:
    """Each line whole, cut or empty. A line leaves up to half the room to those after it."""
    whole = [line.showing(line.passage) for line in lines]
    costs = [count(text) + 1 for text in whole]
    least = [
        min(cost, count(line.label) + _LEAST_EXCERPT)
        for line, cost in zip(lines, costs, strict=True)
    ]
    room = budget + 1  # the last line has no newline
    shares = []
    for index, cost in enumerate(costs):
        share = 0
        if least[index] <= room or index == 0:
            share = min(cost, room, max(least[index], room // 2, room - sum(costs[index + 1 :])))
        shares.append(share)
        room -= share

    packed = []
    for line, text, cost, share in zip(lines, whole, costs, shares, strict=True):
        if share:
            room += share  # what is left over goes to the best lines
            if cost > room:
                text = _cut(line, room - 1, count, subgoal)
            room -= count(text) + 1 if text else 0
        packed.append(text if share else "")
    return packed


def _cut(line: _Line, budget: int, count: Count, subgoal: str) -> str:
    def fits(part: str) -> bool:
        return count(line.showing(part)) <= budget

    part = line.passage
    for pattern in _PIECES:
        pieces = pattern.findall(part)
        if not pieces:
            return ""
        best = _best_piece(pieces, subgoal)
        part = pieces[best]
        if fits(part):
            return line.showing(_grow(pieces, best, fits))
    part = truncate(part, budget, lambda start: count(line.showing(start)))
    return line.showing(part) if part.strip() else ""


def _best_piece(pieces: list[str], subgoal: str) -> int:
    """The piece with most of the sub-goal's terms, where a term that many have counts for less."""
    wanted = set(_core.terms(subgoal))
    found = [wanted.intersection(_core.terms(piece)) for piece in pieces]
    spread = Counter(term for terms in found for term in terms)
    return max(range(len(pieces)), key=lambda i: sum(1 / spread[term] for term in found[i]))


def _grow(pieces: list[str], best: int, fits: Callable[[str], bool]) -> str:
    """Add pieces on both sides while they fit. Answers tend to follow, so after goes first."""
    begin, end = best, best + 1
    while True:
        size = end - begin
        if end < len(pieces) and fits("".join(pieces[begin : end + 1])):
            end += 1
        if begin > 0 and fits("".join(pieces[begin - 1 : end])):
            begin -= 1
        if end - begin == size:
            return "".join(pieces[begin:end])


def _hit_line(hit: Hit, marks_past: bool) -> _Line:
    related: dict[str, list[int]] = {}
    for relation, other in hit.notes:
        related.setdefault(relation, []).append(other)
    notes = [f"{relation} {_ids(others)}" for relation, others in related.items()]
    label = _label(hit.entry, notes)
    if marks_past and REVISED_BY in related:
        label = f"{label} {PAST}"
    return _Line(label, hit.passage, hit.entry.text)


def _notice_line(notice: Notice) -> _Line:
    notes = [f"because {quote(_shorten(notice.reason, _LONGEST_REASON))}"] if notice.reason else []
    return _Line(_label(notice.entry, notes), notice.passage, notice.entry.text)


def _label(entry: Entry, notes: Sequence[str] = ()) -> str:
    step = "" if entry.step is None else f" step {entry.step}"
    nature = _nature(entry.status, entry.kind, entry.source, entry.time // _DAY)
    if entry.supersedes:
        notes = [f"replaces {_ids(entry.supersedes)}", *notes]
    return "; ".join([f"[#{entry.id}{step} {nature}", *notes]) + "]"


@lru_cache(256)
def _nature(status: str, kind: str, source: str | None, day: float) -> str:
    words = [kind] if status == "active" else [status.upper(), kind]
    if source:
        source = _shorten(source, _LONGEST_SOURCE)
        words.append(f"from {source if _PLAIN_SOURCE.fullmatch(source) else quote(source)}")
    with suppress(OverflowError):
        words.append((date(1970, 1, 1) + timedelta(days=day)).isoformat())
    return " ".join(words)


def _ids(ids: Sequence[int]) -> str:
    more = f" and {len(ids) - _MOST_IDS} more" if len(ids) > _MOST_IDS else ""
    return " ".join(f"#{number}" for number in ids[:_MOST_IDS]) + more


def _shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 3] + "..."
