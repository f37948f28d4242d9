"""What a ledger holds, and what a recall returns."""

from __future__ import annotations

from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from . import _core

if TYPE_CHECKING:
    from .rendering import Rendered

Kind = Literal["decision", "commitment", "question", "finding", "observation"]
Status = Literal["active", "superseded", "retracted", "resolved"]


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
        return dict(zip(_core.FEATURES, array("f", self._reasons), strict=False))


@dataclass(frozen=True, slots=True)
class Notice:
    """A retracted entry that bears on the sub-goal."""

    entry: Entry
    reason: str
    passage: str


class Recall:
    """The best entries for a sub-goal. `text` is rendered when it is first asked for."""

    __slots__ = ("_budget", "_count", "_rendered", "_subgoal", "hits", "notices", "relevance")

    def __init__(
        self,
        hits: list[Hit],
        notices: list[Notice],
        relevance: float,
        subgoal: str,
        budget: int | None,
        count: Callable[[str], int],
    ) -> None:
        self.hits = hits
        self.notices = notices
        self.relevance = relevance
        """From 0 to 1: how likely the hits bear on the sub-goal. The need gate opens at 0.5."""
        self._subgoal = subgoal
        self._budget = budget
        self._count = count
        self._rendered: Rendered | None = None

    @property
    def text(self) -> str:
        """The hits and notices as lines for a prompt, within the budget."""
        return self._render().text

    @property
    def tokens(self) -> int:
        return self._render().tokens

    def _render(self) -> Rendered:
        if self._rendered is None:
            from .rendering import render

            self._rendered = render(
                self.hits,
                self.notices,
                budget=self._budget,
                count=self._count,
                subgoal=self._subgoal,
            )
        return self._rendered

    def __repr__(self) -> str:
        return f"Recall(hits={self.hits!r}, notices={self.notices!r})"
