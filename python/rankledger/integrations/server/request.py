"""A chat request: what the server reads of it, and when two messages are the same."""

from __future__ import annotations

import json
from contextlib import suppress
from hashlib import blake2b
from itertools import takewhile
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, ValidationError

from ...errors import InputError
from ...models import split_reasoning

Json = dict[str, Any]


class _Part(BaseModel):
    type: str
    text: str = ""


class _Function(BaseModel):
    name: str
    arguments: str | Json | None = None


class _Call(BaseModel):
    id: str | None = None
    function: _Function


class _Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: str | list[_Part] | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


class _Body(BaseModel):
    """Only checks the fields that the server reads. The upstream judges the rest."""

    messages: list[_Message] = Field(min_length=1)
    tools: list[Json] | None = None
    user: str | None = None
    stream: bool | None = None
    stream_options: Json | None = None
    response_format: Json | None = None


class Step(NamedTuple):
    messages: list[Json]
    """The input, then the assistant's reply."""
    key: str
    """Names the history up to here."""


class ChatRequest:
    def __init__(self, raw: bytes) -> None:
        try:
            self.body: Json = json.loads(raw)
            _Body.model_validate(self.body)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"])) or "the body"
            raise InputError(f"{place}: {fault['msg']}") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"the body is not JSON: {error}") from None

        messages: list[Json] = self.body["messages"]
        opening = list(takewhile(lambda m: m["role"] in ("system", "developer"), messages))
        self.instructions = "\n\n".join(_text(message) for message in opening)
        self.instructions_key = _digest(self.instructions)
        self.tools: list[Json] | None = self.body.get("tools")
        self.steps: list[Step] = []
        self.input: list[Json] = []
        """What follows the finished steps."""
        self.key = _digest(self.body.get("user") or "")
        """Names the user and the whole history, but not the instructions."""

        history = messages[len(opening) :]
        if not history:
            # Some agents open with a system message alone. It is then what the model answers.
            history, self.instructions = opening, ""
        for number, message in enumerate(history, 1):
            message.pop("entry", None)  # The harness would take it as arguments for `write`.
            self.key = self.key_after(message)
            self.input.append(message)
            if message["role"] == "assistant" and number < len(history):
                self.steps.append(Step(self.input, self.key))
                self.input = []

    def key_after(self, message: Json) -> str:
        return _digest([self.key, _essence(message)])

    @property
    def wants_usage(self) -> bool:
        return bool((self.body.get("stream_options") or {}).get("include_usage"))

    @property
    def allows_marks(self) -> bool:
        """A JSON reply has no room for them, and log probabilities would spell them out."""
        reply_format = (self.body.get("response_format") or {}).get("type", "text")
        return reply_format == "text" and not self.body.get("logprobs")

    def upstream_body(self, prompt: list[Json]) -> Json:
        body = {**self.body, "messages": prompt}
        if body.get("stream"):
            # The reported usage corrects the token estimate.
            body["stream_options"] = {**(body.get("stream_options") or {}), "include_usage": True}
        return body


def _text(message: Json) -> str:
    content = message.get("content") or ""
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text", "") for part in content if part["type"] == "text")


def _essence(message: Json) -> list[Any]:
    """Ignores what clients change as they send a message back.

    They drop reasoning, trim white space, wrap text in parts, rename calls and reformat arguments.
    """
    text = _text(message)
    if message["role"] == "assistant":
        text = split_reasoning(text)[1]
    content = message.get("content")
    media = [p for p in content if p["type"] != "text"] if isinstance(content, list) else []
    calls = [
        (call["function"]["name"], _parsed(call["function"].get("arguments") or {}))
        for call in message.get("tool_calls") or ()
    ]
    speaker = message.get("name") if message["role"] == "user" else None
    return [message["role"], speaker, text.strip(), media, calls]


def _digest(value: Any) -> str:
    return blake2b(json.dumps(value, sort_keys=True).encode(), digest_size=16).hexdigest()


def _parsed(arguments: Any) -> Any:
    with suppress(TypeError, ValueError, RecursionError):
        return json.loads(arguments)
    return arguments
