"""One step, from its prompt to its reply."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct

from ..ledger.recall import Recall
from ..messages import Message
from ..models import Reply
from ..plan.step import Plan
from ..plan.subgoals import Subgoal
from .outputs import Chat, Outputs


class Draft(Struct, frozen=True):
    """What `commit` needs to know of the `prepare` before it."""

    name: str
    version: int
    purges: int
    plan: Plan
    written_ahead: list[tuple[int, ...]]
    """The entries of each message of the input."""
    subgoal: Subgoal
    named: str | None
    """The model's own sub-goal, if it still holds."""
    times: tuple[float, float, float]
    """When `prepare` began, had managed the window, and ended."""


@dataclass(eq=False)
class Turn:
    run: str
    agent: str | None
    step: int
    subgoal: str
    prompt: list[Message] = field(repr=False)
    """The prompt, before it is shaped for a model's template."""
    tools: list[Chat] | None
    """The schemas to send with it: the caller's and the harness's own."""
    tokens: int
    cut: bool
    """Messages left the window at this step."""
    counted: int
    """`tokens` by the harness's own count, with no correction from reported usage."""
    as_given: bool
    """The prompt is the caller's messages, with nothing added, clipped or left out."""
    recall: Recall
    """What the prompt quotes in RECALL and ARCHIVAL."""
    why: str
    core: list[int]
    """The entries that CORE shows."""
    shown: frozenset[int]
    """The entries that the window and CORE show whole."""
    _draft: Draft = field(repr=False)
    _outputs: Outputs = field(repr=False)

    # Set by `commit`.
    text: str = ""
    """The reply, without its marks and its reasoning."""
    tool_calls: list[Chat] = field(default_factory=list)
    """The calls for the caller to run."""
    entries: list[int] = field(default_factory=list)
    """The entries that the step wrote."""
    reply: Reply | None = None
    unfinished: bool = False
    """The reply only called the harness's tools. Go on with no new input."""

    @cached_property
    def messages(self) -> list[Chat]:
        """The prompt in OpenAI's format, as the model's chat template wants it."""
        return self._outputs.prompt(self.prompt)

    @property
    def stable(self) -> int:
        """How many leading messages the next prompt will repeat, unless the window is cut."""
        messages = self.messages
        if not self._draft.plan.block:
            return len(messages)
        # After a tool's result, a strict template has a stock reply before the block.
        bridged = self.prompt[-2:-1] and self.prompt[-2].role == "tool"
        return len(messages) - (2 if bridged and messages[-2]["role"] == "assistant" else 1)
