"""When the window is cut, what stays whole, and where the planner's notes go.

`fit` decides which messages stay. The harness then stores what is hidden and reads CORE, and
`fill` gives the room that is left to the planner.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from msgspec import Struct, structs

from ..runs import Item, View
from ..runs.items import latest
from .clipping import fair_shares
from .counting import Meter
from .frame import Room
from .keeping import MOST_NOTES, Keeper
from .kept_pages import is_work
from .requests import requests_after

# A cut costs a prefill of all that it keeps, so it is deep and therefore rare.
_RECENT_WITHOUT_PLANNER = 0.45
# The planner keeps more in fewer tokens, so only the last steps stay whole. A model takes the form
# of its next call from them, so in a small window they have a larger share.
_RECENT_WITH_PLANNER = 0.05
_LEAST_RECENT_TOKENS = 800
# What an input that does not fit is cut down to. The rest of the room is for the steps after it.
_CLIPPED = 0.4
# Once a run has outgrown its window, the planner shortens an input that takes more than this.
_LARGEST_ARRIVAL = 0.5
# What leaves the window may join CORE, so a cut leaves at least this much of CORE's budget free.
_CORE_HELD_BACK = 0.6


class Layout(Struct, frozen=True):
    view: View
    evicted: Sequence[Item]
    new: Sequence[Item]
    """This step's input, as the view or `evicted` holds it."""
    room: Room
    """With the credit that still holds."""
    reserved: int
    """The part of the room that is held for recall."""
    was_full: bool = False
    """Something was evicted or clipped to make room."""

    def hides_input(self) -> bool:
        first = self.view.window[0].number if self.view.window else None
        return any(item.limit or first is None or item.number < first for item in self.new)

    def spare(self, meter: Meter) -> int:
        """What the view leaves of the room, for recall or anything else."""
        view = self.view
        settled, rest = meter.split(view.window)
        used = meter.notes(*view.kept, view.core) + settled.tokens + meter.total(rest)
        return self.room.tokens + self.room.credit - used - self.room.stub * view.was_cut


def fit(
    view: View, new: Sequence[Item], room: Room, meter: Meter, *, recalls: bool, plans: bool
) -> Layout:
    """Adds the input. With no marks, a run that fits is left whole, even if recall has no room."""
    reserved = room.recall + room.recall_frame if recalls and room.recall else 0
    if plans and view.was_cut and not _is_history(new):
        largest = int(room.tokens * _LARGEST_ARRIVAL)
        new = _shortened(new, largest, largest, meter) or new
    items = (*view.window, *new)
    grown = Layout(structs.replace(view, window=items), (), new, room, reserved)
    if grown.spare(meter) >= (0 if meter.verbatim and not view.was_cut else reserved):
        return grown

    core = meter.notes(view.core)
    if view.window or len(new) > 1:
        core = max(core, int(room.core * _CORE_HELD_BACK))
    free = room.tokens - room.stub - reserved - core
    share = _RECENT_WITHOUT_PLANNER
    if plans and is_work([*view.past, *items]):
        share = min(max(_RECENT_WITH_PLANNER, _LEAST_RECENT_TOKENS / max(free, 1)), share)
    evicted, window = _cut(items, len(new), free, share, meter, may_stay=not view.kept)
    new = [*evicted, *window][len(view.window) :]
    if evicted:
        past, requests = latest([*view.past, *evicted]), requests_after(view.requests, evicted)
        view = structs.replace(view, past=past, requests=requests, was_cut=True)
    view = structs.replace(view, window=tuple(window))
    return Layout(view, evicted, new, structs.replace(room, credit=0), reserved, was_full=True)


def fill(layout: Layout, meter: Meter, keeper: Keeper) -> Layout:
    """Lets the planner shorten the input, and choose what a cut keeps."""
    view = layout.view
    if not (view.window and (layout.was_full or layout.hides_input())):
        return layout
    past = (*view.past, *view.window)
    window, new = list(view.window), list(layout.new)
    for at in range(-min(len(window), len(new)), 0):
        item = window[at]
        if item.limit and item.message.role == "tool":
            note = keeper.shorten(past, item.number, item.limit - meter.per_message)
            # One object, so that the window's item gets the record and links of the commit.
            window[at] = new[at] = item.shown_with(item.limit, (replace(note, place="instead"),))
    layout = structs.replace(layout, view=structs.replace(view, window=tuple(window)), new=new)
    spare = layout.spare(meter) - layout.reserved
    if not layout.evicted and spare >= 0:
        return layout
    room = spare + meter.notes(*view.kept)
    of_text = room - MOST_NOTES * meter.per_note
    kept = list(keeper.cut(past, layout.view, of_text)) if is_work(past) else []
    while kept and meter.notes(*kept) > room:
        del kept[0]
    return structs.replace(layout, view=structs.replace(layout.view, kept=tuple(kept)))


def _cut(
    items: Sequence[Item], new: int, room: int, share: float, meter: Meter, *, may_stay: bool
) -> tuple[list[Item], list[Item]]:
    """Splits the items into the evicted and the kept. The last `new` are this step's input.

    With `may_stay`, nothing is evicted if clipping the input is enough.
    """
    start = _latest_start(items, new, room, meter)
    block = _shortened(items[start:], int(room * _CLIPPED), room, meter)
    if block is None:
        return list(items), []
    is_clipped = block != list(items[start:])
    if may_stay and is_clipped and meter.total([*items[:start], *block]) <= room:
        return [], [*items[:start], *block]
    spare = int(room * share) - meter.total(block)
    first = start
    for at in range(start - 1, -1, -1):
        spare -= meter.cost(items[at])
        if spare < 0:
            break
        if _opens_block(items, at):
            first = at
    return list(items[:first]), [*items[first:start], *block]


def _opens_block(items: Sequence[Item], at: int) -> bool:
    """A result stays with its call, and a plain reply with what it answers."""
    message = items[at].message
    if message.role == "assistant" and not message.calls:
        return at == 0 or items[at - 1].message.role == "assistant"
    return not items[at].call_id


def _latest_start(items: Sequence[Item], new: int, room: int, meter: Meter) -> int:
    """Where the part starts that must be shown: the input, or its last block if it has many."""
    for start in (len(items) - max(new, 1), len(items) - 1):
        start = max(start, 0)
        while start > 0 and items[start].call_id:
            start -= 1
        block = items[start:]
        if _is_history(block):
            continue
        if meter.total(block) <= room or sum(_least(block, meter)) <= room:
            break
    return start


def _is_history(items: Sequence[Item]) -> bool:
    return any(item.message.role == "assistant" for item in items[1:])


def _least(items: Sequence[Item], meter: Meter) -> list[int]:
    return [min(meter.cost(item), meter.least(item)) for item in items]


def _shortened(items: Sequence[Item], target: int, room: int, meter: Meter) -> list[Item] | None:
    """Items that exceed `room`, with the longest clipped to `target`. None if that is in vain."""
    if meter.total(items) <= room:
        return list(items)
    least = _least(items, meter)
    if sum(least) > room:
        return None
    wanted = [meter.cost(item) - tokens for item, tokens in zip(items, least, strict=True)]
    granted = fair_shares(wanted, target - sum(least))
    return [
        item if more == want else item.shown_with(tokens + more, ())
        for item, tokens, want, more in zip(items, least, wanted, granted, strict=True)
    ]
