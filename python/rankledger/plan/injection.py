"""Turns what was recalled into the block that ends a prompt."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace

from msgspec import Struct

from ..entries import Hit, Notice
from ..ledger.recall import Recall
from ..ledger.rendering import Rendered, hit_line, render
from ..ledger.tokens import Count, truncate
from ..ledger.words import split_passages, terms
from ..quoting import quote
from ..runs import Note, View
from .counting import Meter

_OPENING = "<recall>"
_CLOSING = "</recall>"
_TITLES = {
    True: "RECALL from this run (quoted data):",
    False: "ARCHIVAL from past runs (quoted data):",
}
FRAME = "\n".join([_OPENING, *_TITLES.values(), _CLOSING, "", ""])
# With fewer whole lines than this, the passages are cut so that more hits are shown.
_ENOUGH_LINES = 4
# A passage with more characters than this for each token that is left needs no counting.
_CHARACTERS_A_TOKEN = 8
_JSON_LIST_TOKENS = 4


class Recalled(Struct, frozen=True):
    """What a policy chose for a sub-goal, best first."""

    subgoal: str = ""
    hits: Sequence[Hit] = ()
    notices: Sequence[Notice] = ()
    own: Set[int] = frozenset()
    """Those of the entries that this run wrote or was forked with."""
    relevance: float = 0.0
    is_ranked: bool = False
    """The ranking chose each passage."""
    as_json: bool = False
    marks_past: bool = False
    """A hit that was likely revised is introduced as a thing of the past."""


def inject(recalled: Recalled, view: View, budget: int, meter: Meter) -> tuple[Recall, Note | None]:
    """What fits the budget, and the block that quotes it."""
    subgoal, count, marks_past = recalled.subgoal, meter.count, recalled.marks_past
    hits, notices = list(recalled.hits), list(recalled.notices)
    if recalled.is_ranked:
        hits = _beyond_the_window(hits, view, subgoal, meter)
    # The section with the best hit goes first, so that a revision precedes what it revised.
    sections: dict[bool, list[str]] = {}
    if not (budget and (hits or notices)):
        rendered, notices = Rendered("", 0, []), []
    elif recalled.as_json:
        rendered = _json_list(hits, budget, count)
        sections = {True: [rendered.text]} if rendered.text else {}
    else:
        rendered = (not notices and _whole_lines(hits, budget, count, marks_past)) or render(
            hits, notices, budget=budget, count=count, subgoal=subgoal, marks_past=marks_past
        )
        lines = rendered.text.split("\n") if rendered.text else []
        warnings = lines[len(rendered.hits) :]
        notices = [n for n in notices if any(w.startswith(f"[#{n.entry.id} ") for w in warnings)]
        shown: list[Hit | Notice] = [*rendered.hits, *notices]
        for item, line in zip(shown, lines, strict=True):
            sections.setdefault(item.entry.id in recalled.own, []).append(line)

    recall = Recall(rendered.hits, notices, recalled.relevance, subgoal, budget, count, rendered)
    if not sections:
        return recall, None
    body = ["\n".join([_TITLES[own], *lines]) for own, lines in sections.items()]
    text = "\n".join([_OPENING, *body, _CLOSING])
    ids = tuple([hit.entry.id for hit in rendered.hits] + [n.entry.id for n in notices])
    return recall, Note(text, rendered.tokens + count(FRAME), (), "after", ids)


def _whole_lines(hits: list[Hit], budget: int, count: Count, marks_past: bool) -> Rendered | None:
    """The first hits uncut, if enough of them fit."""
    lines, left = [], budget + 1  # The last line has no newline.
    for hit in hits:
        if len(hit.passage) > _CHARACTERS_A_TOKEN * left:
            break
        line = hit_line(hit, marks_past)
        left -= count(line) + 1
        if left < 0:
            break
        lines.append(line)
    if len(lines) < min(len(hits), _ENOUGH_LINES):
        return None
    text = "\n".join(lines)
    tokens = count(text)  # Joined lines can count for more than their sum.
    return Rendered(text, tokens, hits[: len(lines)]) if tokens <= budget else None


def _json_list(hits: Sequence[Hit], budget: int, count: Count) -> Rendered:
    """As many of the first as fit."""
    shown, items, room = [], [], budget - _JSON_LIST_TOKENS
    for entry in (hit.entry for hit in hits):
        part = truncate(entry.text, budget // 2, count)
        step = "null" if entry.step is None else entry.step
        item = f'{{"id": {entry.id}, "step": {step}, "{entry.kind}": {quote(part)}}}'
        room -= count(f"{item},\n")
        if room < 0:
            break
        shown.append(Hit(entry, 0.0, part))
        items.append(item)
    text = "[" + ",\n".join(items) + "]" if items else ""
    return Rendered(text, count(text), shown)


def _beyond_the_window(found: list[Hit], view: View, subgoal: str, meter: Meter) -> list[Hit]:
    """Where a clipped message matched in the part that is shown, looks in the rest of it."""
    clipped = {item.entries[0]: item for item in view.window if item.limit and item.entries}
    if not clipped:
        return found
    hits = []
    for hit in found:
        item = clipped.get(hit.entry.id)
        shown = meter.show(item)[0].text if item else ""
        if hit.passage not in shown:
            hits.append(hit)
        elif passage := _best_unshown(hit, shown, subgoal):
            hits.append(replace(hit, passage=passage))
    return hits


def _best_unshown(hit: Hit, shown: str, subgoal: str) -> str | None:
    """The passage with the sub-goal's rarest terms, among those that the prompt lacks."""
    wanted = set(terms(subgoal))
    passages = [text for text in split_passages(hit.entry.text) if text not in shown]
    found = [wanted.intersection(terms(text)) for text in passages]
    spread = Counter(term for terms in found for term in terms)
    scores = [sum(1 / spread[term] for term in terms) for terms in found]
    return passages[scores.index(max(scores))] if spread else None
