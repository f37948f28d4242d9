"""The block that a new conversation opens with."""

from __future__ import annotations

from collections.abc import Mapping, Set
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from ..entries import REVISED_BY, Entry
from ..errors import InputError, InputTypeError
from ..ledger import BaseLedger, store_of
from ..ledger.tokens import Count
from ..quoting import quote
from .hearing import existing_entries
from .last_run import last_turns
from .notes import Note
from .revisions import with_revisions
from .standing import Viewer, standing

DEFAULT_BUDGET = 600

_MORE = "({} more not shown.)"
_LONGEST_NOTE = 400
_LONGEST_TURN = 280
_MOST_LINES = 100


class Briefing(NamedTuple):
    text: str = ""
    tokens: int = 0
    ids: tuple[int, ...] = ()
    """The entries that it quotes."""


class _Section(NamedTuple):
    title: str
    share: float
    """The share of the budget that it gets first. The rest goes to the sections in order."""
    lines: list[tuple[int, str]]
    """Each with its entry's id."""
    size: int
    """How many lines it would have with no limit."""


def brief(
    ledger: BaseLedger,
    *,
    budget: int = DEFAULT_BUDGET,
    count: Count | None = None,
    run: str | None = None,
    archival: bool = True,
    inherited: Mapping[str, int] | None = None,
    rules_only: bool = False,
    shown: Set[int] = frozenset(),
) -> Briefing:
    """The rules, and what `run` should know of the other runs.

    It leaves out the entries that the prompt has already `shown`. `Viewer` explains `archival`
    and `inherited`.
    """
    if type(budget) is not int:
        raise InputTypeError(f"budget must be an integer, not {type(budget).__name__}")
    if budget < 0:
        raise InputError(f"budget must be 0 or more, not {budget}")
    viewer = Viewer(run, archival, dict(inherited or {}))
    rules, _, open_items = stands = standing(ledger, viewer)

    def section(title: str, share: float, notes: list[Note], *, own: bool = False) -> _Section:
        notes = [n for n in notes if n.entry.id not in shown and (own or not viewer.owns(n.entry))]
        lines = [(n.entry.id, note_line(n)) for n in notes[:_MOST_LINES]]
        return _Section(title, share, lines, len(notes))

    sections = [section("The user's standing rules, newest first:", 0.5, rules, own=True)]
    if run is None:  # A run's CORE shows the pins itself.
        pins = existing_entries(ledger, store_of(ledger).ids(pinned=True, last=_MOST_LINES)[::-1])
        pinned = [Note(entry, entry.text, "decision") for entry in pins]
        sections.append(section("Pinned:", 0.15, pinned))
        shown = shown | {note.entry.id for note in pinned}
    if archival and not rules_only:
        decisions = with_revisions(ledger, viewer, stands)
        last = [
            (entry.id, _line(entry, f"#{entry.id} {who}", text, _LONGEST_TURN))
            for entry, who, text in last_turns(ledger, viewer)
        ]
        sections += [
            section("Decisions in force, newest first:", 0.15, decisions),
            section("Still open:", 0.15, open_items),
            _Section("Where the last conversation stopped:", 0.25, last, len(last)),
        ]
    return _packed([s for s in sections if s.lines], budget, count or store_of(ledger).count)


def note_line(note: Note) -> str:
    remark = f"; {REVISED_BY} #{note.revised_by}" if note.revised_by else ""
    return _line(note.entry, note.handle, note.text, _LONGEST_NOTE, remark)


def _line(entry: Entry, label: str, text: str, longest: int, remark: str = "") -> str:
    if len(text) > longest:  # What is left to do tends to come last.
        text = f"{text[: longest // 2]} ... {text[-longest // 2 :]}"
    with suppress(ValueError, OverflowError, OSError):
        label += datetime.fromtimestamp(entry.time).strftime(" %Y-%m-%d")
    return f"[{label}{remark}] {quote(text)}"


def _packed(sections: list[_Section], budget: int, count: Count) -> Briefing:
    if not sections:
        return Briefing()
    taken = [0] * len(sections)
    room = budget - count(_MORE.format(999))
    for within_share in (True, False):
        for at, (title, share, lines, _) in enumerate(sections):
            floor = max(room - share * budget, 0) if within_share else 0
            for _, line in lines[taken[at] :]:
                cost = count(line) + 1 + (0 if taken[at] else count(title) + 1)
                if room - cost < (floor if taken[at] else 0):
                    break
                room -= cost
                taken[at] += 1
    while any(taken):
        quoted = [(s.title, s.lines[:n]) for s, n in zip(sections, taken, strict=True) if n]
        rows = [row for title, lines in quoted for row in (title, *(line for _, line in lines))]
        more = sum(section.size for section in sections) - sum(taken)
        text = "\n".join([*rows, _MORE.format(more)] if more else rows)
        if (tokens := count(text)) <= budget:
            ids = dict.fromkeys(id for _, lines in quoted for id, _ in lines)
            return Briefing(text, tokens, tuple(ids))
        # Joined lines can count for more than their sum.
        taken[max(at for at, n in enumerate(taken) if n)] -= 1
    return Briefing()
