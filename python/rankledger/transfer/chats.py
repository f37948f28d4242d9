"""Chat messages as records: one for each message, and one for each tool call with its result."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..models.protocol import split_reasoning
from .records import Record, as_text, first_of, read_step_number, read_time

AWAITING_RESULT = {"awaiting_result": True}

_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant"}
_CALLS = ("tool_use", "server_tool_use", "function_call")
_RESULTS = ("tool_result", "function_call_output")
_REASONING = ("thinking", "redacted_thinking", "reasoning")
_MEDIA = ("image", "audio", "video", "file", "document")


class _Call(NamedTuple):
    id: str
    tool: str
    arguments: str


class _Result(NamedTuple):
    id: str
    tool: str
    text: str


def is_message(item: dict[str, Any]) -> bool:
    message = _unwrap(item)
    kind = message.get("type")
    has_speaker = "role" in message or {"from", "value"} <= message.keys()
    return has_speaker or kind in (*_CALLS, *_RESULTS, *_REASONING)


def _unwrap(item: dict[str, Any]) -> dict[str, Any]:
    """Coding agents log each message inside an envelope."""
    inner = item.get("message")
    return inner if isinstance(inner, dict) else item


class Chat:
    """Reads one conversation. A call's record is completed in place when its result arrives."""

    def __init__(self) -> None:
        self.started = False
        self._waiting: dict[str, deque[Record]] = {}

    def read(self, item: dict[str, Any], where: str, index: int) -> Iterator[Record]:
        self.started = True
        step, time = read_step_number(item, index), read_time(item)
        for number, piece in enumerate(_pieces(_unwrap(item))):
            record = Record(where, f"{index}.{number}", {"step": step, "time": time})
            if isinstance(piece, _Call):
                # On one line, by which ranking knows a call that was run again.
                arguments = " ".join(line.strip() for line in piece.arguments.split("\n"))
                text = f"{piece.tool}: {arguments}"
                source = f"tool:{piece.tool}"
                record.fields |= {"text": text, "source": source, "meta": AWAITING_RESULT}
                self._waiting.setdefault(piece.id, deque()).append(record)
            elif isinstance(piece, _Result):
                if self._answer(piece):
                    continue
                record.fields |= {"text": piece.text, "source": f"tool:{piece.tool}"}
            else:
                record.fields |= {"text": piece, "source": _speaker(_unwrap(item))}
            yield record

    def _answer(self, result: _Result) -> bool:
        # Calls that have no id are answered in order.
        calls = self._waiting.get(result.id) or self._waiting.get("")
        if not calls:
            return False
        fields = calls.popleft().fields
        fields["text"] += f"\n{result.text}"
        del fields["meta"]
        return True


def _role(message: dict[str, Any]) -> str:
    role = as_text(first_of(message, "role", "from")).strip().lower()
    return _ROLES.get(role, role)


def _speaker(message: dict[str, Any]) -> str | None:
    return as_text(message.get("name")) or _role(message) or None


def _pieces(message: dict[str, Any]) -> Iterator[str | _Call | _Result]:
    role = _role(message)
    content = first_of(message, "content", "value", "text", "parts")
    if role in ("tool", "function"):
        yield _result(message, content)
        return
    if message.get("type") in (*_CALLS, *_RESULTS, *_REASONING):
        content = [message]
    parts = [part for part in _listed(content) if isinstance(part, dict)]

    for part in parts:
        if part.get("type") in _RESULTS:
            yield _result(part, first_of(part, "content", "output"))
    text = content_text(content) or as_text(message.get("refusal"))
    yield split_reasoning(text)[1] if role == "assistant" else text
    calls = [part for part in parts if part.get("type") in _CALLS]
    for call in calls + _listed(message.get("tool_calls") or message.get("function_call")):
        yield _call(call if isinstance(call, dict) else {"arguments": call})


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _call(call: dict[str, Any]) -> _Call:
    function = call["function"] if isinstance(call.get("function"), dict) else call
    return _Call(
        as_text(first_of(call, "call_id", "id")),
        as_text(function.get("name")) or "unnamed",
        as_text(first_of(function, "arguments", "input", "args")),
    )


def _result(holder: dict[str, Any], content: Any) -> _Result:
    return _Result(
        as_text(first_of(holder, "tool_call_id", "tool_use_id", "call_id")),
        as_text(holder.get("name")) or "unnamed",
        content_text(content),
    )


def content_text(content: Any) -> str:
    """The text of a string or of content parts. Other JSON, a tool's rows say, stays as JSON."""
    return "\n".join(filter(None, map(_part_text, _listed(content))))


def _part_text(part: Any) -> str:
    if not isinstance(part, dict):
        return as_text(part)
    kind = as_text(part.get("type"))
    if kind in (*_CALLS, *_RESULTS, *_REASONING):
        return ""
    if "text" in part and (kind.endswith("text") or len(part) == 1):
        return as_text(part["text"])
    medium = kind.removeprefix("input_").removesuffix("_url")
    if medium in _MEDIA and part.keys() & {kind, "source", "data", "image_url", "file_data"}:
        return f"[{medium}]"
    return as_text(part)
