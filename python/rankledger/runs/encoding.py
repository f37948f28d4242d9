"""Messages and notes as the journal's JSON. Version 1 is the released one, and is only read."""

from __future__ import annotations

import json
from typing import Any

from ..errors import FormatError
from ..ledger.journal import JournalRecord
from ..messages import Call, Message, Opaque, Part, Reasoning, Result, Text
from .items import Item, Note, Span

VERSION = 2
Json = dict[str, Any]


def version_of(record: JournalRecord) -> int:
    """It refuses a record that a later release wrote."""
    if record.version > VERSION:
        raise FormatError(f"the run has a record of version {record.version}: upgrade rankledger")
    return record.version


def encode_message(message: Message, *, with_entry: bool = False) -> Json:
    encoded = {"role": message.role, "parts": [_encode_part(part) for part in message.parts]}
    optional = {"name": message.name, "wire": message.wire, "extra": message.extra}
    if with_entry and message.entry:
        optional["entry"] = json.loads(json.dumps(message.entry, default=str))
    elif message.entry and message.role == "user" and "text" in message.entry:
        optional["entry"] = {"text": message.entry["text"]}  # It says what the user asked.
    return encoded | {name: value for name, value in optional.items() if value is not None}


def decode_message(content: Json, version: int) -> Message:
    if version == 1:
        return _released_message(content)
    return Message(**{**content, "parts": tuple(map(_decode_part, content["parts"]))})


def item_fields(item: Item) -> Json:
    fields = {"step": item.step, "number": item.number, "entries": item.entries}
    optional = {"closed": item.closed, "offset": item.offset, "internal": item.internal}
    return fields | {name: value for name, value in optional.items() if value}


def decode_item(record: JournalRecord) -> Item | None:
    """None for a message that was purged."""
    if record.content is None:
        return None
    fields = record.fields
    return Item(
        decode_message(record.content, version_of(record)),
        number=fields.get("number", record.id),
        step=fields["step"],
        internal=fields.get("internal", False),
        record=record.id,
        entries=tuple(fields["entries"]),
        offset=fields.get("offset", 0),
        closed=tuple(fields.get("closed", ())),
        links=list(record.entries),
    )


def note_fields(note: Note) -> Json:
    names = ("tokens", "spans", "place", "entries", "whole")
    return {name: getattr(note, name) for name in names}


def note_content(note: Note) -> str | list[Json]:
    return list(map(encode_message, note.messages)) or note.text


def decode_note(record: JournalRecord) -> Note | None:
    if record.content is None:
        return None
    fields = record.fields
    spans = tuple(Span(*span) for span in fields["spans"])
    quoted = tuple(fields["entries"]), tuple(fields["whole"])
    text, turns = (record.content, []) if isinstance(record.content, str) else ("", record.content)
    messages = tuple(decode_message(each, version_of(record)) for each in turns)
    return Note(text, fields["tokens"], spans, fields["place"], *quoted, messages, record.id)


def _encode_part(part: Part) -> Any:
    match part:
        case Text(text, extra):
            return text if extra is None else ["text", text, extra]
        case Call(id, name, arguments, custom, extra):
            return ["call", id, name, arguments, custom, extra]
        case Result(call_id, parts, is_error, extra):
            return ["result", call_id, [_encode_part(inner) for inner in parts], is_error, extra]
        case Reasoning(text, extra):
            return ["reasoning", text, extra]
        case Opaque(value):
            return ["opaque", value]


def _decode_part(encoded: Any) -> Any:
    if isinstance(encoded, str):
        return Text(encoded)
    kind, *fields = encoded
    if kind == "result":
        return Result(fields[0], tuple(map(_decode_part, fields[1])), *fields[2:])
    return {"text": Text, "call": Call, "reasoning": Reasoning, "opaque": Opaque}[kind](*fields)


def _released_message(content: Json) -> Message:
    said: tuple[Text | Opaque, ...] = (
        Text(content["text"]),
        *map(Opaque, content.get("media", ())),
    )
    calls = [
        Call(call["id"], call["function"]["name"], call["function"]["arguments"])
        for call in content.get("calls", ())
    ]
    is_result = content["role"] == "tool"
    parts: list[Part] = [Result(content.get("call_id"), said)] if is_result else [*said, *calls]
    name, entry = content.get("name"), content.get("entry")
    return Message(content["role"], tuple(parts), name, "chat", entry=entry)
