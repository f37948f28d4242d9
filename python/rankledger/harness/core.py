"""Reads what CORE shows.

It leaves out what the window's own marks say, so it changes only when the window is cut or when
someone else changes the ledger. Until then the model's cache of it stays good.
"""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from msgspec import structs

from ..entries import Entry, Hit
from ..ledger import store_of
from ..plan.core import FRAME_TOKENS, Section, core_note
from ..plan.counting import Meter
from ..plan.requests import request_in_hand, requests_after, task_note
from ..plan.window import Layout
from ..project import brief, catch_up
from ..project.hearing import existing_entries
from ..runs import Note, View
from ..runs.reach import Reach
from .notes import OPEN_KINDS

# More lines than this fit no sensible budget.
_MOST_LINES = 64
# The most that the user's requests may take of CORE, and the briefing of what they leave.
_REQUESTS_SHARE = 0.6
_BRIEFING_SHARE = 0.5
# So many notes can hardly be heard between two steps.
_LATEST_HEARD = 1000
# A reply can only repeat as much of an entry as CORE could show.
_LONGEST_ECHO = 4000


class Lists(NamedTuple):
    """The entries under each of CORE's titles, newest first."""

    pins: list[int]
    open: list[int]
    withdrawn: list[int]


class Core:
    """With `whole` it has the task and the briefing. Without, the last request and the rules."""

    def __init__(self, reach: Reach, meter: Meter, goal: str, *, whole: bool) -> None:
        self._reach = reach
        self._store = store_of(reach.ledger)
        self._meter = meter
        self._goal = goal
        self._whole = whole
        self._checked: tuple[int, int, str] | None = None
        self._hits: tuple[str, list[Hit]] = ("", [])

    def current(self, view: View, budget: int) -> View:
        """The view as it is, unless the ledger has changed under its CORE."""
        sequence = self._store.sequence()
        if self._meter.notes(view.core) > budget:
            return self._rebuilt(view, budget)
        if self._checked != _version(sequence, view):
            lists = self._lists(view)
            if self._key(view, lists) != view.core_key or self._has_ended(view, lists):
                return self._rebuilt(view, budget)
            self._checked = _version(sequence, view)
        return view

    def after_cut(self, layout: Layout) -> Layout:
        """It has first claim on the room that the cut has made."""
        view = layout.view
        free = layout.spare(self._meter) + self._meter.notes(*view.kept, view.core)
        self.forget()
        update = self._rebuilt if layout.evicted else self.current
        return structs.replace(
            layout, view=update(view, min(layout.room.core, free - layout.reserved))
        )

    def _rebuilt(self, view: View, budget: int) -> View:
        sequence, lists, count = self._store.sequence(), self._lists(view), self._meter.count
        budget -= self._meter.per_note
        sections = self._sections(view, lists)
        room = budget - FRAME_TOKENS
        requests, most = requests_after(view.requests, ()), int(room * _REQUESTS_SHARE)
        if self._whole:
            asked = task_note(requests, self._goal, most, count)
        else:
            asked = request_in_hand(requests, view.window, most, count)
        room -= asked.tokens
        room = int(room * _BRIEFING_SHARE) if any(lists) else room
        core = core_note([self._briefing(view, lists, room), asked], sections, budget, count)
        view = structs.replace(view, core=core, core_key=self._key(view, lists))
        self._checked = _version(sequence, view)
        return view

    def carry_over(self, before: int, after: int) -> None:
        """A commit between these numbers of the sequence wrote nothing for CORE."""
        if self._checked and self._checked[0] == before:
            self._checked = (after, *self._checked[1:])

    def forget(self) -> None:
        self._checked, self._hits = None, ("", [])

    def hits(self, core: Note | None) -> list[Hit]:
        """What a reply may repeat of it."""
        if core and self._hits[0] != core.text:
            entries = self._fetched(core.entries)
            self._hits = core.text, [Hit(e, 0.0, e.text[:_LONGEST_ECHO]) for e in entries]
        return self._hits[1] if core else []

    def _lists(self, view: View) -> Lists:
        reach = self._reach
        shown, closed = _shown(view), _closed(view)
        pins = self._store.ids(pinned=True, last=_MOST_LINES)
        listed = shown.union(pins)
        open_ids = reach.ids(own=True, kinds=OPEN_KINDS, without=listed, last=_MOST_LINES)
        open_ids += [entry.id for entry in self._fetched(closed - listed) if self._is_open(entry)]
        active = reach.ids(own=True, after=min(shown) - 1) if shown else ()
        recalled = (id for item in view.window for note in item.notes for id in note.entries)
        ended = self._fetched(shown.difference(active).union(recalled) - closed)
        withdrawn = [entry.id for entry in ended if entry.status == "retracted"]
        return Lists(pins[::-1], sorted(open_ids)[::-1][:_MOST_LINES], sorted(withdrawn)[::-1])

    def _sections(self, view: View, lists: Lists) -> list[Section]:
        pins, open_ids, withdrawn = lists
        pinned, still_open = len(pins), len(open_ids)
        if pinned == _MOST_LINES:
            pinned = self._store.count_ids(pinned=True)
        if still_open == _MOST_LINES:
            own = self._store.count_ids(run=self._reach.run, kinds=OPEN_KINDS)
            in_window = [e for e in self._fetched(_shown(view)) if e.status == "active"]
            still_open = max(own - sum(map(self._is_open, in_window)), still_open)
        as_before = (replace(entry, status="active") for entry in self._fetched(open_ids))
        return [
            Section("Pinned:", self._fetched(pins), pinned),
            Section("Open:", as_before, still_open),
            Section("Withdrawn, though shown below:", self._fetched(withdrawn), len(withdrawn)),
        ]

    def _briefing(self, view: View, lists: Lists, budget: int) -> Note:
        reach = self._reach
        briefing = brief(
            reach.ledger,
            budget=max(budget, 0),
            count=self._meter.count,
            run=reach.run,
            archival=reach.archival,
            inherited=reach.inherited,
            rules_only=not self._whole,
            shown={*_shown(view), *lists.pins, *lists.open, *reach.hidden},
        )
        return Note(briefing.text, briefing.tokens, entries=tuple(briefing.ids))

    def _has_ended(self, view: View, lists: Lists) -> bool:
        """Whether someone else has revised, withdrawn or closed a line of the briefing."""
        quoted = set(view.core.entries if view.core else ())
        briefed = quoted.difference(_closed(view), *lists)
        return any(entry.status != "active" for entry in self._fetched(briefed))

    def _key(self, view: View, lists: Lists) -> int:
        return zlib.crc32(repr((self._whole, self._last_rule(view), *lists)).encode()) or 1

    def _last_rule(self, view: View) -> int:
        """The latest that the user has laid down or withdrawn where this window cannot show it."""
        reach = self._reach
        heard = islice(reversed(catch_up(reach.ledger)), _LATEST_HEARD)
        in_window = {id for item in view.window for id in item.entries}
        ids = (h.id for h in heard if h.act in ("rule", "withdrawn") and h.id not in in_window)
        return next((entry.id for entry in self._fetched(ids) if reach.sees(entry)), 0)

    def _is_open(self, entry: Entry) -> bool:
        return self._reach.is_own(entry) and entry.kind in OPEN_KINDS and not entry.pinned

    def _fetched(self, ids: Iterable[int]) -> Iterator[Entry]:
        return existing_entries(self._reach.ledger, ids)


def _version(sequence: int, view: View) -> tuple[int, int, str]:
    return sequence, view.core_key, view.core.text if view.core else ""


def _shown(view: View) -> set[int]:
    return {id for item in view.window if not item.limit for id in item.entries}


def _closed(view: View) -> set[int]:
    return {id for item in view.window for id in item.closed}
