"""Manage: lays out a prompt within the window. What changes least comes first."""

from __future__ import annotations

import json
import zlib
from dataclasses import dataclass
from functools import cached_property

from ..errors import InputError
from ..quoting import defuse
from . import injection
from .core import Core
from .counting import LEAST_SHARE, Meter
from .marks import GUIDE
from .messages import Chat, Message

_EARLIER = "[Earlier steps are not shown.]"
_GO_ON = "Go on from the message above."
_TOO_LONG = "[The latest step is too long to be shown.]"
# A smaller window has no room for an input beside its fixed part.
_LEAST_FREE = LEAST_SHARE + 42
_LEAST_RECALL = 300
# An input that follows the recall block is prefilled again once the block is gone. So one with
# more tokens than this goes before it, as a tool's result does.
_LONGEST_REPEATED = 200


@dataclass
class Layout:
    """Which messages one prompt holds."""

    before: list[Message]
    """The window as the last step left it."""
    new: list[Message]
    evicted: list[Message]
    kept: list[Message]
    core: Core
    evicted_request: int | None
    budget: int
    """The tokens left for recalled lines."""
    scale: float
    credit: int = 0
    """The corrections that apply, as in `State`."""

    @cached_property
    def shown(self) -> frozenset[int]:
        """The entries that the window and CORE show whole."""
        ids = [id for message in self.kept if message.limit is None for id in message.entries]
        ids += [hit.entry.id for hit in self.core.hits if hit.passage == hit.entry.text]
        return frozenset(ids)

    def hides_input(self) -> bool:
        return len(self.evicted) > len(self.before) or any(m.limit is not None for m in self.new)


class Frame:
    """The part of a prompt that is fixed for the run, and the shares of what is left."""

    def __init__(
        self, goal: str, instructions: str, tools: list[Chat], meter: Meter, *, guide: bool
    ) -> None:
        parts = [instructions, GUIDE if guide else "", goal and f"Goal: {defuse(goal)}"]
        text = "\n\n".join(filter(None, parts))
        self.system: list[Chat] = [{"role": "system", "content": text}] if text else []
        self.tools = tools or None
        self._meter = meter
        self.tokens = meter.frame(self.system, self.tools)
        self._checksum = zlib.crc32(json.dumps([text, tools]).encode())
        self.recall_frame = meter.count(injection.FRAME + _GO_ON) + meter.per_message
        self.stub = meter.count(_EARLIER) + meter.per_message

    def free(self, window: int) -> int:
        if window - self.tokens < _LEAST_FREE:
            raise InputError(
                f"a window of {window} tokens is too small: the instructions, the goal and the "
                f"tool schemas take {self.tokens}, and a step needs {_LEAST_FREE} more"
            )
        return window - self.tokens

    def most_scale(self, window: int) -> float:
        """No report of usage, however wild, may leave a run with no room to go on."""
        return window / (self.tokens + 2 * _LEAST_FREE)

    def shares(self, window: int, budget: int | None) -> tuple[int, int]:
        """The most that recalled lines may take, and the most that CORE may."""
        spare = self.free(window) - _LEAST_FREE
        usual = min(max(window // 16, _LEAST_RECALL), spare // 3)
        recall = min(usual if budget is None else budget, max(spare - self.recall_frame, 0))
        spare -= recall + self.recall_frame if recall else 0
        return recall, min(max(window // 8, 2 * _LEAST_RECALL), spare // 2)

    def opening(self, core: Core) -> int:
        return zlib.crc32(core.text.encode(), self._checksum)

    def assemble(self, layout: Layout, block: str) -> tuple[list[Chat], int]:
        """The prompt, and its tokens without the block."""
        messages = [dict(message) for message in self.system]
        tokens = self.tokens + layout.core.tokens
        kept = layout.kept
        if layout.core.text:
            messages.append({"role": "user", "content": layout.core.text})
        elif not kept or kept[0].role == "assistant":
            # Templates want the user to speak first.
            messages.append(
                {"role": "user", "content": _TOO_LONG if layout.new and not kept else _EARLIER}
            )
            tokens += self.stub
        shown = [message.shown or self._meter.show(message) for message in kept]
        messages += [{**chat} for chat, _ in shown]
        tokens += sum([cost for _, cost in shown])
        is_short = layout.new and kept and self._meter.cost(kept[-1]) <= _LONGEST_REPEATED
        if block and is_short and messages[-1]["role"] == "user":
            messages[-1]["content"] = _after(block, messages[-1]["content"])
        elif block:
            messages.append({"role": "user", "content": f"{block}\n{_GO_ON}"})
        return messages, tokens


def _after(block: str, content: str | list[Chat]) -> str | list[Chat]:
    if isinstance(content, str):
        return f"{block}\n\n{content}"
    return [{"type": "text", "text": block}, *content]
