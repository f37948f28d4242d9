"""Puts a prompt together. What changes least comes first, so that the model's cache holds."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import takewhile

from msgspec import Struct, structs

from ..messages import Message, said
from ..runs import Item, Note, View
from ..runs.pairing import paired
from .counting import Meter, with_lead
from .frame import EARLIER, GO_ON, Frame
from .window import Layout

_TOO_LONG = "[The latest step is too long to be shown.]"
# It keeps a note a message of its own under templates that would join two of the user's.
_NOTED = said("assistant", "Noted.")
# An input that follows the recall block is prefilled again once the block is gone. So one with
# more tokens than this goes before it, as a tool's result does.
_LONGEST_REPEATED = 200


class Prompt(Struct, frozen=True):
    messages: list[Message]
    sections: dict[str, int]
    """The tokens of each part, by the harness's count."""
    tokens: int


def placed(recall: Note, view: View, new: Sequence[Item], meter: Meter) -> Note:
    """The recall block goes just before a short input of the user's, and after any other."""
    last = view.window[-1] if new and view.window else None
    is_users = last and [message.role for message in meter.show(last)] == ["user"]
    if last and is_users and last.tokens <= _LONGEST_REPEATED:
        return Note(recall.text, recall.tokens, (), "before", recall.entries)
    text = f"{recall.text}\n{GO_ON}"
    return Note(text, recall.tokens + meter.count(GO_ON), (), "after", recall.entries)


def assemble(frame: Frame, view: View, recall: Note | None, meter: Meter) -> Prompt:
    messages = list(frame.system)
    for note in view.kept:
        if not note.messages:
            messages += [said("user", note.text), _NOTED]
        elif messages and messages[-1] is _NOTED:
            messages[-1:] = note.messages
        else:
            messages += [said("user", EARLIER), *note.messages]
    core, window = meter.notes(view.core), view.window
    if view.core:
        messages.append(said("user", view.core.text))
    elif view.was_cut and not (window and window[0].message.role == "user"):
        messages.append(said("user", EARLIER if window else _TOO_LONG))  # The user speaks first.
        core = frame.stub
    settled, rest = meter.split(window)
    messages += settled.messages
    for item in rest:
        messages += meter.show(item)
    if recall and recall.place == "before":
        messages[-1] = with_lead(recall.text, messages[-1])
    elif recall:
        messages.append(said("user", recall.text))
    sections = {
        "system": frame.tokens,
        "kept": meter.notes(*view.kept),
        "core": core,
        "recent": settled.tokens + meter.total(rest),
        "recall": meter.notes(recall),
    }
    return Prompt(messages, sections, sum(sections.values()))


def in_place_of_window(layout: Layout, history: Sequence[Message], meter: Meter) -> Layout | None:
    """The layout with a caller's own version of the history, if that fits."""
    view = layout.view
    entries = {item.message.text: item.entries for item in (*view.past, *view.window)}
    items = [Item(message, entries=entries.get(message.text, ())) for message in history]
    items += [item.shown_with(None, ()) for item in layout.new]
    own = View(core=view.core, window=tuple(paired((), items, close=True)))
    other = structs.replace(layout, view=own, room=structs.replace(layout.room, credit=0))
    return other if other.spare(meter) >= layout.reserved else None


def shared_start(before: View, layout: Layout, prompt: Prompt, lasting: int, meter: Meter) -> int:
    """How many tokens the prompt shares with the last one, of which `lasting` were to stay."""
    view = layout.view
    if not lasting or (not layout.evicted and (view.kept, view.core) == (before.kept, before.core)):
        return lasting
    same = takewhile(lambda pair: pair[0] == pair[1], zip(view.kept, before.kept, strict=False))
    return prompt.sections["system"] + meter.notes(*(note for note, _ in same))


def shown_whole(view: View, meter: Meter) -> frozenset[int]:
    """The entries that the window and CORE show whole."""
    settled, rest = meter.split(view.window)
    entries = [item.entries for item in rest if not item.limit]
    return settled.whole.union(view.core.whole if view.core else (), *entries)
