"""What each step recalled, why, and what it cost."""

from __future__ import annotations

import math
import time
from array import array
from binascii import a2b_base64, b2a_base64
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ..entries import packed_reasons
from ..ledger import BaseLedger, store_of
from ..ledger.recall import Recall
from ..ledger.searching import FEATURES
from ..masking import mask
from .encoding import VERSION, version_of
from .reach import Reach

_STEP = "step"
_GOAL = "goal"
_SYSTEM = "system"
_FEATURES = ",".join(FEATURES)


@dataclass(frozen=True, slots=True)
class Injected:
    id: int
    section: Literal["recall", "archival", "notice"]
    score: float
    reasons: dict[str, float]
    """The score by feature. It is empty for a policy that does not rank."""
    passage: tuple[int, int] | None = None
    """The characters of the entry that were quoted, or quoted from."""


@dataclass(frozen=True, slots=True)
class StepRecord:
    """It holds ids and never recalled text, so that a purge leaves nothing behind."""

    step: int
    agent: str | None
    time: float
    policy: str
    subgoal: str | None
    """None once an entry that it came from is purged."""
    why: str
    """Why something was injected, or nothing."""
    injected: list[Injected]
    core: list[int]
    written: list[int]
    evicted: int
    """How many messages left the window."""
    prompt_tokens: int
    cached_tokens: int | None
    recalled_tokens: int
    generated_tokens: int | None
    seconds: dict[str, float]
    """By phase: `manage`, `read`, `generate` and `write`."""

    # A step of a released version has none of these.
    window: int | None = None
    sections: dict[str, int] = field(default_factory=dict)
    """The tokens of `system`, `kept`, `core`, `recent` and `recall`, as the harness counted."""
    prefix_tokens: int | None = None
    """How many of those the prompt before it began with too."""
    state: int | None = None
    last: int | None = None
    """The journal's state after the step, and the number of the prompt's last message."""
    block_place: Literal["before", "after"] | None = None
    """Where RECALL and ARCHIVAL stood to the last message."""
    system: str | None = None
    """The harness's own system message, with its secrets masked."""
    tools: Sequence[str] = ()


def read_steps(ledger: BaseLedger, run: str) -> list[StepRecord]:
    """The run's committed steps, those of sub-agents included, oldest first."""
    journal, steps = store_of(ledger).journal, []
    systems: dict[str | None, dict[str, Any]] = {}
    for record in sorted([*journal.read(run, _STEP), *journal.read(run, _SYSTEM)]):
        version_of(record)
        fields = dict(record.fields)
        if record.kind == _SYSTEM:
            systems[fields["agent"]] = record.content
            continue
        features = fields.pop("features").split(",")
        fields["injected"] = [
            Injected(
                id,
                section,
                math.nan if score is None else score,  # JSON has no infinity.
                dict(zip(features, _floats(reasons), strict=False)),
                tuple(passage) or None,
            )
            for id, section, score, reasons, *passage in fields["injected"]
        ]
        system = systems.get(fields["agent"], {})
        steps.append(StepRecord(**fields, **system, subgoal=record.content))
    return steps


def _floats(packed: str) -> array[float]:
    return array("f", a2b_base64(packed))


def read_goal(ledger: BaseLedger, run: str) -> str | None:
    """The main agent's latest goal, or None if it has committed nothing."""
    return next(
        (record.content for record in store_of(ledger).journal.read(run, _GOAL, last=1)), None
    )


def record_goal(ledger: BaseLedger, run: str, goal: str) -> None:
    if read_goal(ledger, run) != goal:
        store_of(ledger).journal.append(run, _GOAL, {}, goal)


def record_system(
    ledger: BaseLedger, run: str, agent: str | None, system: str, tools: list[str]
) -> None:
    """It holds for the agent's steps that follow."""
    journal, fields = store_of(ledger).journal, {"agent": agent}
    content = {"system": mask(system), "tools": tools}
    if [(r.fields, r.content) for r in journal.read(run, _SYSTEM, last=1)] != [(fields, content)]:
        journal.append(run, _SYSTEM, fields, content, version=VERSION)


def record_step(
    reach: Reach, subgoal: str, links: Iterable[int], recall: Recall, fields: dict[str, Any]
) -> None:
    """`links` are the entries that the sub-goal may quote. Reasons are float32 in base64."""
    injected: list[tuple[Any, ...]] = []
    for hit in recall.hits:
        entry = hit.entry
        section = "recall" if reach.is_own(entry) else "archival"
        reasons = b2a_base64(packed_reasons(hit), newline=False).decode()
        start = entry.text.find(hit.passage)
        passage = (start, start + len(hit.passage)) if start >= 0 else ()
        injected.append((entry.id, section, round(hit.score, 4), reasons, *passage))
    injected += [(notice.entry.id, "notice", 0.0, "") for notice in recall.notices]
    fields = {
        **fields,
        "time": time.time(),
        "features": _FEATURES if injected else "",
        "injected": injected,
        "recalled_tokens": recall.tokens,
    }
    store_of(reach.ledger).journal.append(reach.run, _STEP, fields, subgoal, links, version=VERSION)
