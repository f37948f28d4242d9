"""What a run's next prompt depends on, beside its messages and the ledger."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, to_builtins

from ..ledger.journal import JournalRecord
from .encoding import version_of
from .items import Item, Note, View


class Usage(NamedTuple):
    """How our count of a prompt stands to the size that the model reports."""

    scale: float = 1.0
    """Real tokens for each counted one, where counting was found to fall short."""
    credit: int = 0
    """By how many tokens the count of the messages so far was found to be too high."""
    opening: int = 0
    """A checksum of the start of the prompt for which `credit` holds."""
    counted: int = 0
    """Our count of the last prompt, without what was recalled for it alone."""
    truncation: Sequence[Any] = ()
    """The fields of a `Truncation`."""


class State(Struct, frozen=True, omit_defaults=True):
    """It holds no text, so a purge leaves it whole."""

    step: int = 0
    turn: str = ""
    """Names the turn that was committed last."""
    count: int = 0
    """The number of the last message."""
    sequence: int = 0
    """The ledger's, when the state was saved."""
    subgoal_from: Sequence[int] = ()
    subgoal_step: int = 0
    """The entries and the step of the reply that last named a sub-goal."""
    usage: Usage = Usage()
    parents: Sequence[str] = ()
    """The runs that a released version copied this one from."""

    # The view, as ids in the journal.
    after: int = 0
    """The window holds the messages after this record."""
    opening: Sequence[int] = ()
    """The kept notes and CORE."""
    core_key: int = 0
    requests: Sequence[int] | None = ()
    """None in a released run, which did not list them."""
    altered: Sequence[Sequence[Any]] = ()
    """(message, limit, notes) for each one that is shown in part or has notes."""


def encode_state(state: State) -> dict[str, Any]:
    return {"step": state.step, **to_builtins(state)}


def decode_state(record: JournalRecord) -> State:
    fields = {
        name: value for name, value in record.fields.items() if name in State.__struct_fields__
    }
    if version_of(record) == 1:
        fields["altered"] = [(message, limit, ()) for message, limit in record.fields["limits"]]
        fields.update(count=record.id, opening=(), requests=None, usage=[record.fields["scale"]])
    fields["usage"] = Usage(*fields.get("usage", ()))
    return State(**fields)


def view_of(
    state: State,
    window: Iterable[Item],
    notes: dict[int, Note],
    past: tuple[Item, ...] = (),
    requests: tuple[Item, ...] = (),
) -> View:
    """The view that a state describes, less what was purged."""
    altered = {
        message: (limit, tuple(notes[id] for id in ids if id in notes))
        for message, limit, ids in state.altered
    }
    shown = [i.shown_with(*altered[i.record]) if i.record in altered else i for i in window]
    opening = [notes[id] for id in state.opening if id in notes]
    kept = tuple(note for note in opening if note.place == "kept")
    core = next((note for note in opening if note.place == "core"), None)
    key = state.core_key if len(opening) == len(state.opening) else 0
    return View(past, kept, core, tuple(shown), requests, bool(state.after), key)


def note_ids(state: State) -> list[int]:
    return [*state.opening, *(id for _, _, ids in state.altered for id in ids)]
