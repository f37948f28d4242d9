"""Which sub-goal a step recalls for."""

from __future__ import annotations

from collections.abc import Container, Sequence
from itertools import chain
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from ..remembering import plain_arguments
from ..runs import Item, View
from .requests import request_in

# In characters. An embedder reads little more than this.
_LONGEST_SUBGOAL = 1200
# The action and the input add terms to the request, and must not outweigh it.
_LONGEST_ACTION = 300
_LONGEST_INPUT = 600
_INPUT_MESSAGES = 8


class Subgoal(Struct, frozen=True):
    text: str
    origin: Literal["caller", "model", "user", "action"] = "caller"
    input: str = ""
    """The new input, where it adds to the sub-goal."""
    sources: Sequence[int] = ()
    """The entries whose text it may hold."""
    is_new: bool = False
    """The input has words of the user's own, or the model has just named it."""
    now: Any = None
    """The time that the caller gave the input, from which "yesterday" counts."""


class Named(NamedTuple):
    """The sub-goal that the model named."""

    text: str
    sources: Sequence[int]
    is_fresh: bool
    """Its last reply did."""

    def holds(self, new: Sequence[Item]) -> bool:
        """A request that comes later than the step after it ends it."""
        return self.is_fresh or not any(map(request_in, new))


def choose_subgoal(
    given: str | None,
    named: Named | None,
    new: Sequence[Item],
    view: View,
    goal: str,
    ignored_tools: Container[str] = (),
) -> Subgoal:
    """The caller's, else the model's, else the user's last request with the latest action."""
    request = next(filter(None, map(request_in, reversed(new))), "")
    texts = [_capped(item.message.text, _LONGEST_INPUT) for item in new[-_INPUT_MESSAGES:]]
    input, asked = _capped("\n".join(texts), _LONGEST_INPUT), bool(request)
    now = (new[-1].message.entry or {}).get("time") if new else None
    if given and given.strip():
        input = "" if input == given else input
        return Subgoal(_capped(given, _LONGEST_SUBGOAL), "caller", input, (), asked, now)
    if named:
        text = _capped(named.text, _LONGEST_SUBGOAL)
        return Subgoal(text, "model", input, named.sources, asked or named.is_fresh, now)
    if request:
        input = "" if len(new) == 1 else input
        return Subgoal(_capped(request, _LONGEST_SUBGOAL), "user", input, (), asked, now)

    parts: list[str] = []
    sources: list[int] = []
    earlier = chain(reversed(view.window), reversed(view.requests))
    if item := next((item for item in earlier if item.request != "" and request_in(item)), None):
        parts.append(_capped(request_in(item), _LONGEST_SUBGOAL - _LONGEST_ACTION))
        sources += item.links
    latest = chain(reversed(new), reversed(view.window))
    if reply := next((item for item in latest if item.message.role == "assistant"), None):
        actions = [
            f"{call.name} {_capped(plain_arguments(call), _LONGEST_ACTION)}"
            for call in reply.message.calls
            if call.name not in ignored_tools
        ]
        parts.append(_capped(" ".join(actions) or reply.message.text, _LONGEST_ACTION))
        sources += reply.links
    text = "\n".join(parts).strip() or input.strip() or _capped(goal, _LONGEST_SUBGOAL)
    return Subgoal(text, "action", input, sources, False, now)


def _capped(text: str, size: int) -> str:
    """A long input tends to have its point at one end."""
    return text if len(text) <= size else f"{text[: size // 2]}\n{text[1 - size // 2 :]}"
