"""What a run's prompts are made of: its messages, and the notes that the harness adds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from msgspec import Struct

from ..messages import Message

Place = Literal["kept", "core", "before", "after", "instead"]

# A cut looks no further back than this, so that its time is the same at any step.
PAST_ITEMS = 600
PAST_CHARACTERS = 1_000_000


class Span(NamedTuple):
    """Characters of an earlier message that a note quotes."""

    number: int
    start: int
    end: int
    score: float
    why: str
    """It outlives a purge, so it holds no text of the run."""


@dataclass(frozen=True, slots=True)
class Note:
    """Text that the harness puts in the prompt. A purge of anything it draws on erases it."""

    text: str
    tokens: int
    """Of the text alone."""
    spans: tuple[Span, ...] = ()
    place: Place = "kept"
    """At the start of the prompt, or `before`, `after` or `instead` of the item that holds it."""
    entries: tuple[int, ...] = ()
    """The entries that it quotes."""
    whole: tuple[int, ...] = ()
    """Those of them that it shows whole."""
    messages: tuple[Message, ...] = ()
    """Earlier turns, which the prompt holds in place of a text."""
    record: int = field(default=0, compare=False)
    """Its id in the journal, or 0 until it is written."""


@dataclass(slots=True, eq=False)
class Item:
    """A message in its place in a run."""

    message: Message
    number: int = 0
    """Its position, which forks share. Until the commit, another input may take the same one."""
    step: int = 0
    internal: bool = False
    """A tool result that the harness made itself."""

    # Set once it is written.
    record: int = 0
    entries: tuple[int, ...] = ()
    offset: int = 0
    """Where its text starts in its entry's, which for a result opens with the call."""
    closed: tuple[int, ...] = ()
    """The entries that its marks revised, resolved or retracted."""
    links: list[int] = field(default_factory=list)
    """The entries whose purge erases it. Copies share the list, since a call gains its result's."""

    # How it is shown. To change these, use `shown_with`.
    limit: int | None = None
    """The tokens that it may take, if it is not shown whole."""
    notes: tuple[Note, ...] = ()
    shown: tuple[Message, ...] = ()
    tokens: int = 0
    """`shown` and `tokens` include its notes. `Meter.cost` works them out once."""
    request: str | None = None
    """What the user asks in it. `request_in` works it out once."""
    is_output: bool | None = None
    """A user message that a program seems to have sent. `is_work` works it out once."""
    size: int = 0
    """In characters. `latest` works it out once."""

    @property
    def call_id(self) -> str | None:
        """The call that it answers."""
        result = self.message.result if self.message.role == "tool" else None
        return result.call_id if result else None

    def shown_with(self, limit: int | None, notes: tuple[Note, ...]) -> Item:
        written = self.record, self.entries, self.offset, self.closed, self.links
        return Item(self.message, self.number, self.step, self.internal, *written, limit, notes)


class View(Struct, frozen=True):
    """What a prompt holds after its system message, and what the next cut may draw on."""

    past: tuple[Item, ...] = ()
    """The latest items that have left the window."""
    kept: tuple[Note, ...] = ()
    core: Note | None = None
    window: tuple[Item, ...] = ()
    requests: tuple[Item, ...] = ()
    """The task and the user's later instructions, once they have left the window."""
    was_cut: bool = False
    core_key: int = 0
    """A checksum of what CORE was built from, or 0 if it must be built."""


def latest(items: Sequence[Item]) -> tuple[Item, ...]:
    """As many as `View.past` holds."""
    characters = 0
    for count, item in enumerate(reversed(items)):
        if not item.size:
            message = item.message
            item.size = len(message.text) + sum(len(call.arguments) for call in message.calls)
        characters += item.size
        if count == PAST_ITEMS or (count and characters > PAST_CHARACTERS):
            return tuple(items[-count:])
    return tuple(items)
