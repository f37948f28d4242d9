"""What the harness needs from a language model."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

Message = Mapping[str, Any]
"""A chat message in OpenAI's format."""
Tools = Sequence[Mapping[str, Any]]
"""Tool schemas in OpenAI's format."""

THINK_START = "<think>"
THINK_END = "</think>"


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's answer. A count is None where the model does not report it."""

    text: str
    reasoning: str = ""
    tool_calls: list[dict[str, Any]] = field(default_factory=list)
    """In OpenAI's format, so `arguments` is a JSON string."""
    prompt_tokens: int | None = None
    cached_tokens: int | None = None
    generated_tokens: int | None = None
    finish_reason: str | None = None
    """`stop`, `length` or `tool_calls`."""

    @property
    def message(self) -> dict[str, Any]:
        """The assistant's message, without the reasoning."""
        message: dict[str, Any] = {"role": "assistant", "content": self.text}
        if self.tool_calls:
            message["tool_calls"] = self.tool_calls
        return message


class Model(Protocol):
    """A chat model.

    It may also have these, which are used where they exist:

    - `tokenizer`: anything that `Ledger(tokenizer=...)` takes, or None.
    - `count_tokens(messages, tools=None)`: the whole prompt's length, or None if unknown.
    - `redact(text)`: the text without the model's API key, before it is stored.
    - `concurrency`: how many `generate` calls may run at once.
    - `generate_batch(prompts)`: one reply for each list of messages.
    - `settings`: the sampling settings, as JSON values.
    """

    @property
    def name(self) -> str: ...

    def generate(
        self,
        messages: Sequence[Message],
        *,
        tools: Tools | None = None,
        stop: Sequence[str] | None = None,
        on_text: Callable[[str], object] | None = None,
        stable: int | None = None,
    ) -> Reply:
        """Answer `messages`, or raise `ModelError`.

        `on_text` gets the reply's text as it arrives, without reasoning or tool calls.
        `stable` is how many leading messages the next prompt will repeat.
        """
        ...


def split_reasoning(text: str) -> tuple[str, str]:
    """Split a raw reply into (reasoning, text).

    The opening tag may be missing, because some templates put it in the prompt. The closing tag
    is missing when the model ran out of tokens while thinking.
    """
    opened = text.lstrip().startswith(THINK_START)
    reasoning, closed, answer = text.partition(THINK_END)
    if opened:
        return reasoning.lstrip().removeprefix(THINK_START).strip(), answer.lstrip()
    # A pair of tags in the middle of a reply is something that the reply talks about.
    if closed and THINK_START not in reasoning:
        return reasoning.strip(), answer.lstrip()
    return "", text
