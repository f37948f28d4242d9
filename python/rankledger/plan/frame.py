"""The part of a prompt that is fixed for the run, and the shares of what it leaves."""

from __future__ import annotations

import json
import zlib
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from ..errors import InputError
from ..messages import said
from ..runs import View
from ..runs.state import Usage
from . import injection
from .counting import LEAST_SHARE, Meter

EARLIER = "[Earlier steps are not shown.]"
GO_ON = "Go on from the message above."

# A smaller window has no room for an input beside its fixed part.
_LEAST_FREE = LEAST_SHARE + 42
# About eight lines in the default window, and five in any.
_RECALL_SHARE = 1 / 16
_LEAST_RECALL = 300
# CORE is in every prompt, so it is kept small. The least holds a task and a few rules.
_CORE_SHARE = 1 / 8
_LEAST_CORE = 600
# In a tight window, recall and then CORE take at most this much of what is spare.
_MOST_RECALL = 1 / 3
_MOST_CORE = 1 / 2
# A caller's own part may hold the time of day. So small a change leaves a credit valid.
_RESERVE_GRAIN = 256


class Room(Struct, frozen=True):
    """One step's limits, in tokens as the harness counts them."""

    tokens: int
    """For all but the frame."""
    recall: int
    """The most that recalled lines may take."""
    recall_frame: int
    core: int
    stub: int
    scale: float
    credit: int
    """The corrections that apply, as in `Usage`."""


class Frame:
    """`tokens` is the model's own count of the frame, where it can give one."""

    def __init__(
        self, system: str, tools: Sequence[Any], meter: Meter, tokens: int | None = None
    ) -> None:
        self.system = (said("system", system),) if system else ()
        self._own_tokens = tokens or meter.frame(system, tools)
        self.reserved = 0
        """Tokens that the caller adds to each prompt."""
        self._checksum = zlib.crc32(json.dumps([system, tools]).encode())
        self.recall_frame = meter.count(injection.FRAME + GO_ON) + meter.per_note
        self.stub = meter.count(EARLIER) + meter.per_message

    @property
    def tokens(self) -> int:
        return self._own_tokens + self.reserved

    def free(self, window: int) -> int:
        if window - self.tokens < _LEAST_FREE:
            raise InputError(
                f"a window of {window} tokens is too small: the instructions, the goal and the "
                f"tool schemas take {self.tokens}, and a step needs {_LEAST_FREE} more. Give a "
                f"window of at least {self.tokens + _LEAST_FREE}, or shorten them"
            )
        return window - self.tokens

    def room(self, window: int, budget: int | None, usage: Usage) -> Room:
        """`budget` is the caller's, for recalled lines."""
        # No report of usage may leave a run with no room to go on.
        scale = max(min(usage.scale, window / (self.tokens + 2 * _LEAST_FREE)), 1.0)
        window = int(window / scale)
        free = self.free(window)
        spare = free - _LEAST_FREE
        usual = min(max(int(window * _RECALL_SHARE), _LEAST_RECALL), int(spare * _MOST_RECALL))
        recall = min(usual if budget is None else budget, max(spare - self.recall_frame, 0))
        spare -= recall + self.recall_frame if recall else 0
        core = min(max(int(window * _CORE_SHARE), _LEAST_CORE), int(spare * _MOST_CORE))
        return Room(free, recall, self.recall_frame, core, self.stub, scale, usage.credit)

    def opening(self, view: View) -> int:
        """A checksum of all that comes before the window."""
        core = view.core.text if view.core else ""
        start = self._checksum + len(view.kept) + self.reserved // _RESERVE_GRAIN
        return zlib.crc32(core.encode(), start & 0xFFFFFFFF)
