"""From the pieces that a model emits to a `Reply`, and to the text that is safe to stream."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .protocol import THINK_END, THINK_START, Reply, Tools, split_reasoning
from .tool_calls import FORMATS, CallFormat, extract_calls


class ReplyReader:
    """Reads one reply. Stop sequences count in its text alone, not in reasoning or tool calls.

    With `await_think_end`, nothing streams until it is clear where the reasoning ends.
    """

    def __init__(
        self,
        *,
        tools: Tools | None = None,
        stop: Sequence[str] | None = None,
        on_text: Callable[[str], object] | None = None,
        formats: Sequence[CallFormat] = FORMATS,
        await_think_end: bool = False,
    ) -> None:
        self.stopped = False
        """A stop sequence has appeared, so the caller should stop generating."""
        self.raw = ""
        self._tools = tools or ()
        self._stops = [stop] if isinstance(stop, str) else [text for text in stop or () if text]
        self._on_text = on_text
        self._formats = formats if tools else ()
        self._await_think_end = await_think_end
        self._reasoning = ""
        self._streamed = ""

    def add_reasoning(self, piece: str) -> None:
        """Take reasoning that a server has already set apart."""
        self._reasoning += piece

    def add(self, piece: str) -> None:
        self.raw += piece
        if not (self._on_text or self._stops):
            return
        if self._await_think_end and not self._reasoning and THINK_END not in self.raw:
            return
        text = self._cut_at_stop(self._split()[1])
        tags = [THINK_START, THINK_END, *self._call_starts(), *self._stops]
        self._stream(_without_partial_tag(_before(text, self._call_starts()), tags).strip())

    def finish(
        self, finish_reason: str | None, calls: Sequence[dict[str, Any]] = (), **counts: int | None
    ) -> Reply:
        """The whole reply. `calls` are those that a server has already parsed."""
        reasoning, answer = self._split()
        text, found = extract_calls(self._cut_at_stop(answer), self._tools, self._formats)
        if not answer and not calls and finish_reason == "stop" and THINK_END not in self.raw:
            # Qwen sometimes calls a tool without closing its think block.
            reasoning, found = extract_calls(reasoning, self._tools, self._formats)
        self._stream(text)
        tool_calls = [*calls, *found]
        if self.stopped:
            finish_reason = "stop"
        if tool_calls and finish_reason != "length":
            finish_reason = "tool_calls"
        return Reply(text, reasoning, tool_calls, finish_reason=finish_reason, **counts)

    def _split(self) -> tuple[str, str]:
        if self._reasoning:
            return self._reasoning.strip(), self.raw
        return split_reasoning(self.raw)

    def _call_starts(self) -> list[str]:
        return [call_format.start for call_format in self._formats]

    def _cut_at_stop(self, answer: str) -> str:
        text = _before(answer, self._call_starts())
        kept = _before(text, self._stops)
        self.stopped = len(kept) < len(text)
        return kept if self.stopped else answer

    def _stream(self, text: str) -> None:
        if self._on_text is None or self._streamed.startswith(text):
            return
        if text.startswith(self._streamed):
            self._on_text(text[len(self._streamed) :])
        else:
            # A closing tag has shown that what went out so far was reasoning.
            self._on_text("\n\n" + text)
        self._streamed = text


def _before(text: str, tags: Sequence[str]) -> str:
    return text[: min((at for tag in tags if (at := text.find(tag)) >= 0), default=None)]


def _without_partial_tag(text: str, tags: Sequence[str]) -> str:
    longest = max(map(len, tags))
    for start in range(max(len(text) - longest, 0), len(text)):
        if any(tag.startswith(text[start:]) for tag in tags):
            return text[:start]
    return text
