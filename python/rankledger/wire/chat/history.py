"""The messages of Chat Completions. A well-formed message is written back as it was read."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ...errors import InputError, InputTypeError
from ...messages import Call, Fields, Message, Opaque, Part, Reasoning, Result, Role, Text
from ..media import medium_of
from ..values import Json, as_json, each, without

WIRE = "chat"

_ROLES: dict[str, Role] = {
    "user": "user", "system": "system", "developer": "system",
    "assistant": "assistant", "tool": "tool", "function": "tool",
}  # fmt: skip
REASONING_FIELDS = ("reasoning_content", "reasoning")


def read_history(items: Sequence[Any], first: int = 0) -> list[Message]:
    return each("messages", items, _read_sent, first)


def write_prompt(body: Json, prompt: Sequence[Message]) -> Json:
    return {**body, "messages": [write_message(message) for message in prompt]}


def _read_sent(given: Json) -> Message:
    """A client is held to the protocol, where a Python caller may pass any value as content."""
    if given.get("role") != "tool" and not isinstance(given.get("content"), str | list | None):
        raise InputTypeError(f"content must be a string or a list, not {given['content']!r:.40}")
    return read_message(given)


def read_message(given: Any, default_role: Role = "user") -> Message:
    """A call with no id gets an empty one. `given` must not be changed afterwards."""
    if not isinstance(given, Mapping):
        raise InputTypeError(f"a message is a text or a mapping, not {type(given).__name__}")
    if not given.keys() & {"role", "content", "tool_calls"}:
        raise InputError("a message needs 'content' or 'tool_calls'")
    extra = dict(given)
    named = extra.pop("role", default_role)
    if not isinstance(named, str) or named not in _ROLES:
        raise InputError(f"the role must be one of {', '.join(_ROLES)}, not {named!r:.40}")
    role = _ROLES[named]
    if role != named:
        extra["role"] = named
    name = str(extra.pop("name")) if extra.get("name") else None
    content = () if extra.get("content") in (None, []) else _read_content(extra.pop("content"))
    parts: tuple[Part, ...] = content
    if role == "tool":
        call_id = str(extra.pop("tool_call_id")) if extra.get("tool_call_id") else None
        parts = (Result(call_id, content),)
    elif role == "assistant":
        calls = _read_calls(extra.pop("tool_calls")) if extra.get("tool_calls") else ()
        parts = (*_take_reasoning(extra), *content, *calls)
    return Message(role, parts, name, WIRE, extra or None)


def write_message(message: Message) -> dict[str, Any]:
    if len(message.parts) == 1 and not (message.name or message.extra):
        only = message.parts[0]
        if type(only) is Text and only.extra is None:  # as most are
            return {"role": message.role, "content": only.text}
    message = adopted(message)
    own = message.wire == WIRE
    written: dict[str, Any] = {"role": message.role, **((own and message.extra) or {})}
    result = message.result
    if result and result.call_id:
        written["tool_call_id"] = result.call_id
    content = [p for p in (result or message).parts if isinstance(p, Text | Opaque)]
    if content or not own:
        written["content"] = _write_content(content, own=own)
    if message.name:
        written["name"] = message.name
    for part in message.parts:
        if isinstance(part, Reasoning) and part.text:
            field = ((own and part.extra) or {}).get("field", REASONING_FIELDS[0])
            written[field] = part.text if own else written.get(field, "") + part.text
    if calls := message.calls:
        written["tool_calls"] = [write_call(call, own=own) for call in calls]
    return written


def adopted(message: Message) -> Message:
    """Another protocol's message, with only what this one can carry."""
    if message.wire in (WIRE, None):
        return message
    parts = (_adopted(part, message.role) for part in message.parts)
    return Message(message.role, tuple(filter(None, parts)), message.name, entry=message.entry)


def write_call(call: Call, *, own: bool = True) -> dict[str, Any]:
    kind, field = ("custom", "input") if call.custom else ("function", "arguments")
    extra = (own and call.extra) or {}
    inner = {**extra.get(kind, {}), "name": call.name, field: call.arguments}
    # In Responses, `id` names the item that holds a call.
    return {"id": call.id, "type": kind, **without(extra, "id"), kind: inner}


def _read_content(content: Any) -> tuple[Text | Opaque, ...]:
    if isinstance(content, str):
        return (Text(content),)
    if isinstance(content, list) and all(isinstance(p, Mapping) and "type" in p for p in content):
        return tuple(map(_read_part, content))
    return (Text(as_json(content)),)  # a tool's result, as the tool returned it


def _read_part(part: Fields) -> Text | Opaque:
    if part["type"] == "text" and isinstance(part.get("text"), str):
        return Text(part["text"], without(part, "type", "text"))
    return Opaque(part)


def _write_content(parts: list[Text | Opaque], *, own: bool) -> str | list[Fields]:
    texts = [p.text for p in parts if isinstance(p, Text) and (p.extra is None or not own)]
    if len(texts) == len(parts):
        return "\n".join(texts)
    return [
        part.value
        if isinstance(part, Opaque)
        else {"type": "text", "text": part.text, **((own and part.extra) or {})}
        for part in parts
    ]


def _adopted(part: Part, role: Role) -> Part | None:
    match part:
        case Text() | Reasoning():
            return type(part)(part.text)
        case Call():
            return replace(part, extra=None)
        case Result():
            inner = (_adopted(inner, role) for inner in part.parts)
            kept = tuple(inner for inner in inner if isinstance(inner, Text | Opaque))
            return Result(part.call_id, kept, part.is_error)
    if medium := medium_of(part.value):
        if medium.is_picture:
            return Opaque({"type": "image_url", "image_url": {"url": medium.url}})
        file = {"filename": medium.filename, "file_data": medium.url}
        return Opaque({"type": "file", "file": file})
    # A model that was shown its own search as JSON would go on to write such JSON.
    return None if role == "assistant" else Text(as_json(without(part.value, "cache_control")))


def _take_reasoning(extra: dict[str, Any]) -> list[Reasoning]:
    """Some servers send the same reasoning under both names. The second stays in `extra`."""
    for field in REASONING_FIELDS:
        if extra.get(field) and isinstance(extra[field], str):
            return [Reasoning(extra.pop(field), {"field": field})]
    return []


def _read_calls(given: Any) -> tuple[Call, ...]:
    if not isinstance(given, list | tuple):
        raise InputTypeError(f"tool_calls must be a list, not {type(given).__name__}")
    return tuple(map(_read_call, given))


def _read_call(call: Any) -> Call:
    custom = isinstance(call, Mapping) and call.get("type") == "custom"
    kind, field = ("custom", "input") if custom else ("function", "arguments")
    inner = call.get(kind) if isinstance(call, Mapping) else None
    if not isinstance(inner, Mapping) or not isinstance(inner.get("name"), str):
        raise InputError("a tool call is {'id': ..., 'function': {'name', 'arguments'}}")
    arguments = inner.get(field)
    if not isinstance(arguments, str):
        arguments = as_json(arguments or {})
    extra = without(call, "id", "type", kind)
    if rest := without(inner, "name", field):
        extra[kind] = rest
    return Call(str(call.get("id") or ""), inner["name"], arguments, custom, extra or None)
