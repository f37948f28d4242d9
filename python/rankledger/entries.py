"""What a ledger holds, and what a recall finds in it."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal

Kind = Literal["decision", "commitment", "question", "finding", "observation"]
Status = Literal["active", "superseded", "retracted", "resolved"]

REVISED_BY = "likely revised by"
"""Among a hit's notes."""

_OWNER = re.compile("([0-9a-f]{16})~")
_features: list[str] = []


def name_features(names: Iterable[str]) -> None:
    """Gives `Hit.reasons` its keys, which only the extension knows."""
    _features[:] = names


@dataclass(frozen=True, slots=True)
class Entry:
    """One write, with its status at the time it was read."""

    id: int
    text: str
    kind: Kind = "observation"
    status: Status = "active"
    step: int | None = None
    run: str | None = None
    agent: str | None = None
    key: str | None = None
    supersedes: tuple[int, ...] = ()
    """The entries that it replaced, by id or through its key."""
    source: str | None = None
    time: float = 0.0
    """Unix seconds."""
    pinned: bool = False
    meta: dict[str, Any] | None = field(default=None, hash=False)
    machine: str | None = field(default=None, compare=False)
    """The name of the machine that it was written on. Format 1 did not record it."""


@dataclass(frozen=True, slots=True)
class Hit:
    """A recalled entry. `passage` is the part of it that matched."""

    entry: Entry
    score: float
    passage: str
    notes: tuple[tuple[str, int], ...] = ()
    """How it seems to relate to other entries, as (relation, id): `("rerun as", 57)`."""
    _reasons: bytes = field(default=b"", repr=False)

    @property
    def reasons(self) -> dict[str, float]:
        """The score by feature."""
        return dict(zip(_features, array("f", self._reasons), strict=False))


@dataclass(frozen=True, slots=True)
class Notice:
    """A retracted entry that bears on the sub-goal."""

    entry: Entry
    reason: str
    passage: str


def packed_reasons(hit: Hit) -> bytes:
    """The values of `hit.reasons`, as float32."""
    return hit._reasons


def owner_of(run: str | None) -> str | None:
    """The tag that a served run's name starts with. Runs of two owners never see each other."""
    return tagged[1] if run and (tagged := _OWNER.match(run)) else None
