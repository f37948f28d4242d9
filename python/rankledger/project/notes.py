"""A note is one thing that was settled or left open: an entry, or one sentence of it."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass

from ..entries import Entry
from .acts import Act

USER = "user"
"""The source of the user's own words."""
RULE = "rule"
"""In an entry's `meta`: the whole entry is a rule."""
ENDS = "ends"
"""In an entry's `meta`: the fingerprint of the note that it ends."""


@dataclass(frozen=True, slots=True)
class Note:
    entry: Entry
    text: str
    act: Act
    revises: bool = False
    """It says that something earlier no longer holds."""
    number: int = 0
    """Its number among the notes of its entry, from 1. It is 0 if it is the whole entry."""
    explicit: bool = False
    """It was written as a rule, a decision or an open item, and not guessed from its wording."""
    revised_by: int | None = None
    """The entry that likely revises it. Only a briefing looks for one."""

    @property
    def handle(self) -> str:
        """How a user or a model names it."""
        return f"#{self.entry.id}.{self.number}" if self.number else f"#{self.entry.id}"

    @property
    def fingerprint(self) -> str:
        """The same on every machine, which ids are not."""
        return hashlib.sha256(self.text.encode()).hexdigest()[:16]


def is_rule(entry: Entry) -> bool:
    """Whether an explicit call wrote the entry as a rule."""
    return entry.source == USER and (entry.meta or {}).get(RULE) is True
