"""A chat message: as a caller gives it, as the transcript keeps it, and as a model is shown it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import InputError, InputTypeError
from ..quoting import defuse
from .marks import MEMORY_TOOLS

Chat = dict[str, Any]
"""A message in OpenAI's format."""
Given = str | Mapping[str, Any] | Iterable[str | Mapping[str, Any]]

NO_RESULT = "[No result was recorded. The call may or may not have run.]"

# A prompt has one system message, the harness's own.
_ROLES = {
    "user": "user", "system": "user", "developer": "user",
    "assistant": "assistant", "tool": "tool", "function": "tool",
}  # fmt: skip
_ENTRY_FIELDS = (
    "text", "kind", "step", "agent", "key", "supersedes", "source", "time", "pinned", "meta",
)  # fmt: skip
# Local servers are given placeholders such as "none", which are also words.
_SHORTEST_KEY = 16
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_NUL_ESCAPE = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")
_SURROGATE_ESCAPE = re.compile(r"\\u(?:0000|[dD][89a-fA-F])")


@dataclass(slots=True)
class Message:
    role: str
    text: str
    calls: list[Chat] = field(default_factory=list)
    call_id: str | None = None
    """The call that a tool message answers. Without one it is shown as the user's."""
    name: str | None = None
    media: list[Chat] = field(default_factory=list)
    """Content parts other than text. They pass through, and are not remembered."""
    entry: dict[str, Any] = field(default_factory=dict, compare=False)
    """The caller's `write` arguments for the message's entry."""

    # Set once it is written.
    step: int = field(default=0, compare=False)
    record: int = field(default=0, compare=False)
    entries: tuple[int, ...] = field(default=(), compare=False)
    offset: int = field(default=0, compare=False)
    """Where its text starts in its entry's, which for a result opens with the call."""
    closed: tuple[int, ...] = field(default=(), compare=False)
    """The entries that its marks revised, resolved or retracted."""
    internal: bool = field(default=False, compare=False)
    """A tool result that the harness made itself."""

    # Set once it is shown.
    limit: int | None = field(default=None, compare=False)
    """The tokens that it may take, if it is too long to be shown whole."""
    shown: tuple[Chat, int] | None = field(default=None, compare=False)

    def content(self) -> dict[str, Any]:
        """What the transcript keeps of it, until a purge."""
        fields = {name: getattr(self, name) for name in ("calls", "call_id", "name", "media")}
        return {"role": self.role, "text": self.text, **{k: v for k, v in fields.items() if v}}

    def chat(self, text: str, calls: Sequence[Chat]) -> Chat:
        """The message in OpenAI's format, with this text and these calls."""
        content = [{"type": "text", "text": text}, *self.media] if self.media else text
        if self.call_id:
            return {"role": "tool", "tool_call_id": self.call_id, "content": content}
        if self.role != "assistant":
            return {"role": "user", "content": content}
        return {"role": "assistant", "content": content} | ({"tool_calls": calls} if calls else {})


class Reader:
    """Checks a caller's messages, and takes out what no ledger should hold."""

    def __init__(self, model: Any) -> None:
        self._redact: Callable[[str], str] = getattr(model, "redact", str)
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()

    def clean(self, text: str) -> str:
        text = self._redact(text)
        if len(self._key) >= _SHORTEST_KEY:
            text = text.replace(self._key, "[key]")
        if text.isascii() and "\x00" not in text:
            return text
        return _UNSTORABLE.sub("\ufffd", text)

    def messages(self, given: Given, step: int) -> list[Message]:
        items = [given] if isinstance(given, str | Mapping) or _is_model(given) else given
        if isinstance(items, bytes) or not isinstance(items, Iterable):
            raise InputTypeError(f"messages must be a text or a list, not {type(given).__name__}")
        messages = []
        for position, item in enumerate(items):
            try:
                messages.append(self.message(item, "user", f"{step}_{position}"))
            except InputError as error:
                raise type(error)(f"message {position}: {error}") from None
        return messages

    def message(self, given: Any, default_role: str, place: str) -> Message:
        """`place` names the calls that have no id."""
        if isinstance(given, str):
            return Message(default_role, self.clean(given))
        if _is_model(given):
            given = given.model_dump(exclude_none=True)
        if not isinstance(given, Mapping):
            raise InputTypeError(f"a message is a text or a mapping, not {type(given).__name__}")
        named = given.get("role", default_role)
        if not isinstance(named, str) or named not in _ROLES:
            raise InputError(f"the role must be one of {', '.join(_ROLES)}, not {named!r:.40}")
        if not given.keys() & {"role", "content", "tool_calls"}:
            raise InputError("a message needs 'content' or 'tool_calls'")
        text, media = _split_content(given.get("content"))
        message = Message(_ROLES[named], self.clean(text), media=media)
        if name := given.get("name") or (named in ("system", "developer") and named):
            message.name = self.clean(str(name))
        if message.role == "tool" and given.get("tool_call_id"):
            message.call_id = self.clean(str(given["tool_call_id"]))
        if message.role == "assistant" and given.get("tool_calls"):
            message.calls = self._calls(given["tool_calls"], place)
        if entry := given.get("entry"):
            if not isinstance(entry, Mapping) or entry.keys() - _ENTRY_FIELDS:
                raise InputError(f"'entry' is a mapping that may hold {', '.join(_ENTRY_FIELDS)}")
            message.entry = dict(entry)
            if "text" in entry:
                message.entry["text"] = self.clean(str(entry["text"] or ""))
        return message

    def _calls(self, given: Any, place: str) -> list[Chat]:
        if not isinstance(given, list | tuple):
            raise InputTypeError(f"tool_calls must be a list, not {type(given).__name__}")
        calls: dict[str, Chat] = {}
        for position, call in enumerate(given):
            function = call.get("function") if isinstance(call, Mapping) else None
            if not isinstance(function, Mapping) or not isinstance(function.get("name"), str):
                raise InputError("a tool call is {'id': ..., 'function': {'name', 'arguments'}}")
            arguments = function.get("arguments") or "{}"
            if not isinstance(arguments, str):
                arguments = _json(arguments)
            id = self.clean(str(call.get("id") or ""))
            if not id or id in calls:
                id = f"call_{place}_{position}"
            function = {"name": self.clean(function["name"]), "arguments": self.clean(arguments)}
            calls[id] = {"id": id, "type": "function", "function": function}
        return list(calls.values())


def _is_model(given: Any) -> bool:
    """The `openai` SDK returns pydantic models."""
    return hasattr(given, "model_dump")


def _split_content(content: Any) -> tuple[str, list[Chat]]:
    if content is None or isinstance(content, str):
        return content or "", []
    is_parts = isinstance(content, list) and all(
        isinstance(part, Mapping) and "type" in part for part in content
    )
    if not is_parts:
        return _json(content), []  # a tool's result, as the tool returned it
    texts = [str(part.get("text") or "") for part in content if part["type"] == "text"]
    media = [part for part in content if part["type"] != "text"]
    return "\n".join(texts), json.loads(_json(media))


def _json(value: Any) -> str:
    try:
        return json.dumps(value, ensure_ascii=False)
    except (TypeError, ValueError, RecursionError) as error:
        raise InputTypeError(f"content must be text or JSON values: {error}") from None


def is_memory_call(call: Chat) -> bool:
    return call["function"]["name"] in MEMORY_TOOLS


def plain_arguments(call: Chat) -> str:
    """The arguments on one line, with no escape that hides a word or a control token."""
    arguments: str = call["function"]["arguments"]
    try:
        text = json.dumps(json.loads(arguments), ensure_ascii=False)
    except (ValueError, RecursionError):
        return " ".join(arguments.split())
    return _UNSTORABLE.sub("\ufffd", _NUL_ESCAPE.sub(r"\1\\ufffd", text))


def defused_call(call: Chat) -> Chat:
    """A template parses the arguments, which would turn `\\u003c|im_end|>` into the token."""
    arguments = call["function"]["arguments"]
    plain = plain_arguments(call)
    if (safe := defuse(plain)) != plain or _SURROGATE_ESCAPE.search(arguments):
        arguments = safe
    function = {"name": defuse(call["function"]["name"]), "arguments": defuse(arguments)}
    return {**call, "function": function}


def open_calls(messages: Sequence[Message]) -> list[Chat]:
    """The calls of the last reply that have no result."""
    answered = set()
    for message in reversed(messages):
        if not message.call_id:
            return [call for call in message.calls if call["id"] not in answered]
        answered.add(message.call_id)
    return []


def paired(waiting: Sequence[Chat], messages: Iterable[Message], *, close: bool) -> list[Message]:
    """The messages with each call's result right after it, in the order of the calls.

    Servers refuse anything else. `waiting` are the open calls before them. With `close`, a call
    at the very end is also told that it has no result.
    """
    ordered: list[Message] = []
    results: dict[str, Message | None] = dict.fromkeys(call["id"] for call in waiting)
    others: list[Message] = []

    def flush(*, close: bool) -> None:
        for id, result in results.items():
            if result or close:
                ordered.append(result or Message("tool", NO_RESULT, call_id=id, internal=True))
        ordered.extend(others)
        others.clear()

    for message in messages:
        if message.role == "assistant":
            flush(close=True)
            ordered.append(message)
            results = dict.fromkeys(call["id"] for call in message.calls)
            continue
        if message.role == "tool":
            free = (id for id, result in results.items() if result is None)
            message.call_id = next((id for id in free if message.call_id in (id, None)), None)
        if message.call_id:
            results[message.call_id] = message
        else:
            others.append(message)
    flush(close=close or bool(others))
    return ordered
