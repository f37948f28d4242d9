"""A step's decisions. They do no I/O, so the same arguments always give the same prompt.

`lay_out` says which messages stay. The caller then recalls for what they do not show, and `plan`
makes the prompt of both. `advance` gives the state that the next step starts from.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct, structs

from ..ledger.recall import Recall
from ..runs import Item, Note, View
from ..runs.state import State, Usage
from . import window
from .counting import Meter
from .frame import Frame, Room
from .injection import Recalled, inject
from .keeping import Keeper
from .prompt import Prompt, assemble, placed
from .usage import corrected
from .window import Layout


class Setup(NamedTuple):
    """What is fixed for the run. Only the planner has a `keeper`."""

    frame: Frame
    meter: Meter
    keeper: Keeper | None = None


class Plan(Struct, frozen=True):
    layout: Layout
    prompt: Prompt
    recall: Recall
    """What the prompt quotes of all that was recalled."""
    block: Note | None
    """RECALL and ARCHIVAL."""
    shows_window: bool
    """False if the caller's own history stood in for the window."""


def lay_out(
    setup: Setup, view: View, usage: Usage, new: Sequence[Item], room: Room, *, recalls: bool
) -> Layout:
    if room.credit and usage.opening != setup.frame.opening(view):
        room = structs.replace(room, credit=0)
    return window.fit(view, new, room, setup.meter, recalls=recalls, plans=bool(setup.keeper))


def plan(setup: Setup, layout: Layout, recalled: Recalled, instead: Layout | None = None) -> Plan:
    """`instead` has the caller's own history, which is then shown in place of the window."""
    frame, meter, keeper = setup
    if keeper:
        layout = window.fill(layout, meter, keeper)
    shown = instead or layout
    spare = shown.spare(meter) - shown.room.recall_frame if recalled.hits or recalled.notices else 0
    recall, block = inject(recalled, shown.view, max(min(shown.room.recall, spare), 0), meter)
    block = block and placed(block, shown.view, layout.new, meter)
    return Plan(layout, assemble(frame, shown.view, block, meter), recall, block, not instead)


def advance(
    setup: Setup,
    state: State,
    planned: Plan,
    replies: Sequence[Item],
    *,
    works_on_request: bool,
    reported: int | None,
) -> tuple[State, View]:
    """What was recalled for a request stays in the window while the model `works_on_request`.

    `reported` is the model's own count of the prompt.
    """
    layout, prompt = planned.layout, planned.prompt
    block, shows_window = planned.block, planned.shows_window
    items, lasting = layout.view.window, prompt.tokens - prompt.sections["recall"]
    if block and items and works_on_request and setup.keeper and shows_window:
        last = items[-1]
        items = (*items[:-1], last.shown_with(last.limit, (*last.notes, block)))
        lasting = prompt.tokens
    view = structs.replace(layout.view, window=(*items, *replies))
    reported = reported if shows_window else None
    opening = setup.frame.opening(view)
    usage = corrected(state.usage, layout.room, opening, prompt.tokens, lasting, reported)
    after = max([state.after, *[item.record for item in layout.evicted]])
    return structs.replace(state, step=state.step + 1, after=after, usage=usage), view


def without_notes(view: View) -> View:
    """A run that the planner began may go on under another policy."""
    if not (view.kept or any(item.notes for item in view.window)):
        return view
    return structs.replace(
        view, kept=(), window=tuple(i.shown_with(i.limit, ()) for i in view.window)
    )
