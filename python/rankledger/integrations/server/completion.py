"""Reads the upstream's answer, whole or in chunks, and takes the marks out of the client's copy."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, NamedTuple

from ...harness import MarkFilter
from ...models import Reply, split_reasoning
from ...models.tool_calls import add_call_piece, openai_call
from .request import Json


class Answer(NamedTuple):
    reply: Reply
    """As the model wrote it."""
    seen: Json
    """The message that the client got, and will send back."""


class _Choice:
    def __init__(self) -> None:
        self.filter = MarkFilter()
        self.written: list[str] = []
        self.shown: list[str] = []
        self.calls: list[dict[str, str]] = []
        self.finish_reason: str | None = None


class Completion:
    def __init__(self, *, marks: bool) -> None:
        self._marks = marks
        self._choices: defaultdict[int, _Choice] = defaultdict(_Choice)
        self._usage: Json = {}
        self._latest: Json = {}

    @property
    def finished(self) -> bool:
        return bool(self._choices) and all(c.finish_reason for c in self._choices.values())

    def read(self, chunk: Json) -> None:
        """Takes a chunk or a whole completion, and rewrites its text in place."""
        self._latest = chunk
        self._usage = chunk.get("usage") or self._usage
        for item in chunk.get("choices") or ():
            choice = self._choices[item.get("index") or 0]
            name = "message" if "message" in item else "delta"
            part = item[name] = item.get(name) or {}
            for piece in part.get("tool_calls") or ():
                add_call_piece(choice.calls, piece)
            ended = item.get("finish_reason") or ("stop" if name == "message" else None)
            choice.finish_reason = ended or choice.finish_reason

            written = shown = part.get("content") or ""
            if self._marks:
                shown = choice.filter.feed(written) + (choice.filter.finish() if ended else "")
            if shown != written:
                part["content"] = shown
            choice.written.append(written)
            choice.shown.append(shown)

    def last_chunk(self) -> Json | None:
        """Ends the choices that a stream left without a reason, if there are any."""
        endings = [
            {"index": index, "delta": {}, "finish_reason": "stop"}
            for index, choice in self._choices.items()
            if not choice.finish_reason
        ]
        chunk = {**self._latest, "choices": endings}
        self.read(chunk)
        return chunk if endings else None

    def answers(self) -> list[Answer]:
        return [self._answer(self._choices[index]) for index in sorted(self._choices)]

    def _answer(self, choice: _Choice) -> Answer:
        calls = [openai_call(call["name"], call["arguments"], call["id"]) for call in choice.calls]
        reasoning, text = split_reasoning("".join(choice.written))
        details: dict[str, Any] = self._usage.get("prompt_tokens_details") or {}
        reply = Reply(
            text,
            reasoning,
            calls,
            prompt_tokens=self._usage.get("prompt_tokens"),
            cached_tokens=details.get("cached_tokens"),
            generated_tokens=self._usage.get("completion_tokens"),
            finish_reason=choice.finish_reason,
        )
        return Answer(reply, Reply("".join(choice.shown), tool_calls=calls).message)
