"""JSON that is no one tool's: chat messages, trajectories, entries and our own export."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from ...errors import InputError
from ...messages import Message, Role
from ..exporting import is_exported, read_exported
from ..history import Action, History, Item, Logged
from ..json_fields import as_text, first_of
from ..log_file import LogFile
from ..records import Record, located, read_entry, read_step_number, read_time
from .parts import CALLS, REASONING, RESULTS, content_text, messages_of, numbered, result_of

NAME = "json"

# The fields that hold a whole run. Where a file has several, the first of these is taken.
_HISTORIES = ("trajectory", "steps", "messages", "conversations", "history", "traj", "entries")
_SPEAKERS = {"human": "user", "gpt": "assistant", "ai": "assistant", "model": "assistant"}
_ROLES: dict[str, Role] = {"assistant": "assistant", "system": "system", "developer": "system"}
_BLOCKS = (*CALLS, *RESULTS, *REASONING)
_TEXT_FIELDS = ("text", "content", "value", "parts", "action", "observation")
# Fields that are read, or skipped on purpose. Prose in any other field counts as lost.
_KNOWN_FIELDS = frozenset(_TEXT_FIELDS).union(
    """role type message refusal tool_calls function_call arguments input output meta metadata extra
    changes reason key source name run agent thought thoughts thinking reasoning reasoning_content
    reasoning_details summary tools tool_call_id""".split()
)
# Beside real text, a short extra field is a label.
_SHORTEST_LOST_PROSE = 100

_Placed = tuple[str, Any]  # an item with its place in the file


def detect(log: LogFile) -> bool:
    return log.is_json


def read(log: LogFile) -> Iterator[History]:
    def values() -> Iterator[_Placed]:
        return ((f"line {line}", value) for line, value in log.values())

    for number, items in enumerate(_histories(log, values), start=1):
        yield History(numbered(log.run, number), _read_history(log, items))


def _histories(
    log: LogFile, items: Callable[[], Iterable[_Placed]]
) -> Iterator[Iterable[tuple[int, _Placed]]]:
    """Unwraps lists and envelopes down to the lists of steps, messages or entries."""
    count = lists = 0

    def loose() -> Iterator[_Placed]:
        nonlocal count, lists
        for where, item in items():
            count += 1
            if _children(item := _tidied(item))[1] is None:
                yield where, item
            else:
                lists += 1

    rest = enumerate(loose())
    if first := next((each for each in rest if each[1][1] is not None), None):
        yield chain([first], rest)
    elif not lists:
        yield []
    for where, item in items() if lists else ():
        label, children = _children(_tidied(item))
        if children == []:
            log.lose(f"its list {label!r} is empty, and the fields beside it are not read", item)
        if children is not None:
            inside = f"{where}, " if count > 1 or not where.startswith("line") else ""
            yield from _histories(log, partial(_placed, inside + label, children))


def _placed(label: str, children: list[Any]) -> Iterator[_Placed]:
    return ((f"{label}[{number}]", child) for number, child in enumerate(children))


def _tidied(item: Any) -> Any:
    if not isinstance(item, dict):
        return item
    return {name.strip().lower(): value for name, value in item.items()}


def _children(item: Any) -> tuple[str, list[Any] | None]:
    if isinstance(item, dict) and not item.keys() & {"text", "content", "action", "observation"}:
        held = [(name, item[name]) for name in _HISTORIES if isinstance(item.get(name), list)]
        return max(held, key=lambda pair: bool(pair[1]), default=("", None))
    return "item", item if isinstance(item, list) else None


def _read_history(log: LogFile, items: Iterable[tuple[int, _Placed]]) -> Iterator[Item]:
    is_chat, unknown = False, None
    for index, (where, item) in items:
        with located(where):
            read = list(_read_item(log, item, where, index))
        is_chat |= any(isinstance(each, Logged) for each in read)
        if isinstance(item, dict) and item:
            _count_what_is_lost(log, item, bool(read))
            if not read:
                unknown = unknown or (where, item)
                log.leave_out("housekeeping")
        yield from read
    # A chat log has bookkeeping lines between its messages. Elsewhere, such a line is a mistake.
    if unknown and not is_chat:
        raise InputError(
            f"{unknown[0]}: expected a field 'text', 'role', 'action', 'messages' or "
            f"'trajectory', but found only {', '.join(unknown[1]):.200}"
        )


def _read_item(log: LogFile, item: Any, where: str, index: int) -> Iterator[Item]:
    if isinstance(item, str):
        yield Record(where, str(index), {"text": item})
    elif not isinstance(item, dict):
        if item is not None:
            raise InputError(f"expected an object or a string, not {item!r:.60}")
    elif is_exported(item):
        yield read_exported(item, where)
    elif _is_message(_unwrapped(item)) and not {"text", "kind"} <= item.keys():
        step, time = read_step_number(item, index), read_time(item)
        for piece, message in enumerate(_messages(log, _unwrapped(item))):
            yield Logged(message, time, step=step, place=(index, piece), where=where)
    elif _is_step(item):
        yield read_action(item, where, index)
    elif "text" in item or "content" in item:
        yield read_entry(item, where, index)


def read_action(item: dict[str, Any], where: str, index: int) -> Action:
    action, observation = (content_text(first_of(item, name)) for name in ("action", "observation"))
    fields = {
        "text": "\n".join(filter(None, [action, observation])),
        "step": read_step_number(item, index),
        "time": read_time(item),
    }
    return Action(action, observation, Record(where, str(index), fields))


def _unwrapped(item: dict[str, Any]) -> dict[str, Any]:
    inner = item.get("message")
    return inner if isinstance(inner, dict) else item


def _is_message(item: dict[str, Any]) -> bool:
    return "role" in item or {"from", "value"} <= item.keys() or item.get("type") in _BLOCKS


def _is_step(item: dict[str, Any]) -> bool:
    if "text" in item or "action" in item:
        return "text" not in item
    # Beside a list, an observation is one field of some larger thing, which would be lost.
    others = [value for name, value in item.items() if name != "observation"]
    return "observation" in item and not any(isinstance(value, list) and value for value in others)


def _messages(log: LogFile, given: dict[str, Any]) -> Iterator[Message]:
    speaker = as_text(first_of(given, "role", "from")).strip().lower()
    speaker = _SPEAKERS.get(speaker, speaker)
    content = first_of(given, "content", "value", "text", "parts", "refusal")
    if speaker in ("tool", "function"):
        yield result_of(given, content)
        return
    if given.get("type") in _BLOCKS:
        content = [given]
        speaker = speaker or "assistant"
    role = _ROLES.get(speaker, "user")
    name = as_text(given.get("name")) or (None if speaker == role else speaker or "unknown")
    calls = given.get("tool_calls") or given.get("function_call")
    yield from messages_of(log, role, content, calls, name)


def _count_what_is_lost(log: LogFile, item: dict[str, Any], was_read: bool) -> None:
    fields = item | _unwrapped(item)
    unread = [name for name in fields if name not in _KNOWN_FIELDS]
    if isinstance(fields.get("message"), str):
        unread.append("message")
    if not unread:
        return
    taken = " ".join(content_text(fields[name]) for name in _TEXT_FIELDS if name in fields)
    has_words = was_read and (taken.count(" ") > 2 or "tool_calls" in fields)
    for name in unread:
        if not (isinstance(fields[name], str) and fields[name] in taken):
            cause = f"the field {name!r:.40} is not read"
            log.lose(cause, fields[name], _SHORTEST_LOST_PROSE if has_words else 0)
