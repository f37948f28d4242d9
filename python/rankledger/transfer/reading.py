"""Reads a whole file into records, whatever its format, before anything is written."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO

from ..errors import InputError, StorageError
from .chats import Chat, content_text, is_message
from .exporting import Exported, is_exported, read_exported
from .json_values import json_values
from .notes import read_notes
from .records import Record, first_of, located, read_entry, read_step_number, read_time

MAX_FILE_BYTES = 4 << 30

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_MARKDOWN_SUFFIXES = (".md", ".markdown")
_LOOKS_LIKE_JSON = re.compile(r'[\s\[]*+\{\s*+"')
_SURROGATE = re.compile("[\ud800-\udfff]")
# The fields that hold a whole run. Where a file has several, the first of these is taken.
_HISTORIES = ("trajectory", "steps", "messages", "conversations", "history", "traj", "entries")

_Items = list[tuple[str, Any]]  # each with its place in the file


@dataclass
class Contents:
    name: str
    records: list[Record] = field(default_factory=list)
    exported: list[Exported] = field(default_factory=list)

    @property
    def embedder(self) -> dict[str, Any] | None:
        """The embedder that an export's vectors belong to."""
        return next((line.embedder for line in self.exported if line.embedder), None)


def read_file(path: str | os.PathLike[str], *, run: str | None = None) -> Contents:
    """`-` is standard input. `run` replaces the runs that the file or its name would give."""
    name = "stdin" if path == "-" else os.path.expanduser(path)
    try:
        with open(sys.stdin.fileno() if path == "-" else name, "rb", closefd=path != "-") as file:
            data = _read_within_limit(file, name)
    except OSError as error:
        raise StorageError(f"cannot read {name}: {error.strerror}") from None
    return read_bytes(data, name, run)


def _read_within_limit(file: BinaryIO, name: str) -> bytearray:
    size, data = os.fstat(file.fileno()).st_size, bytearray()
    # A pipe has no size, and may have no end.
    while max(size, len(data)) <= MAX_FILE_BYTES:
        if not (chunk := file.read(1 << 20)):
            return data
        data += chunk
    raise InputError(f"{name} is larger than {MAX_FILE_BYTES >> 30} GiB: split it")


def read_bytes(data: bytes | bytearray, name: str, run: str | None = None) -> Contents:
    contents = Contents(name)
    default_run = run or os.fsencode(Path(name).stem).decode(errors="replace")
    suffix = Path(name).suffix.lower()
    with located(name):
        text = decode(data)
        markdown = suffix in _MARKDOWN_SUFFIXES
        if suffix in _JSON_SUFFIXES or (not markdown and _LOOKS_LIKE_JSON.match(text)):
            values = [(f"line {line}", value) for line, value in json_values(text)]
            for number, items in enumerate(_histories(values), start=1):
                # The first has no number, so that it keeps its name when the file gains a second.
                _read_history(items, default_run + f"/{number}" * (number > 1), contents, run)
        else:
            _add(read_notes(text, markdown=markdown), default_run, contents, run)
    return contents


def decode(data: bytes | bytearray) -> str:
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: this is not UTF-8 text: save it as UTF-8") from None
    if (nul := text.find("\0")) >= 0:
        line = text.count("\n", 0, nul) + 1
        raise InputError(f"line {line}: a NUL byte, so this is not UTF-8 text: save it as UTF-8")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _histories(items: _Items) -> Iterator[_Items]:
    """Unwraps lists and envelopes down to the lists of steps, messages or entries."""
    loose: _Items = []
    inner: list[_Items] = []
    for where, item in items:
        if isinstance(item, dict):
            item = _tidy_names(item)
        label, children = _children(item)
        if children is None:
            loose.append((where, item))
        else:
            inside = f"{where}, " if len(items) > 1 or not where.startswith("line") else ""
            inner.append([(f"{inside}{label}[{n}]", child) for n, child in enumerate(children)])
    if not inner or any(item is not None for _, item in loose):
        yield loose
    for history in inner:
        yield from _histories(history)


def _tidy_names(item: dict[str, Any]) -> dict[str, Any]:
    return {name.strip().lower(): value for name, value in item.items()}


def _children(item: Any) -> tuple[str, list[Any] | None]:
    if isinstance(item, dict) and not item.keys() & {"text", "content", "action", "observation"}:
        held = [(name, item[name]) for name in _HISTORIES if isinstance(item.get(name), list)]
        return max(held, key=lambda pair: bool(pair[1]), default=("", None))
    return "item", item if isinstance(item, list) else None


def _read_history(items: _Items, default_run: str, contents: Contents, run: str | None) -> None:
    chat = Chat()
    records: list[Record] = []
    unknown: _Items = []
    for index, (where, item) in enumerate(items):
        with located(where):
            if isinstance(item, str):
                records.append(Record(where, str(index), {"text": item}))
            elif not isinstance(item, dict):
                if item is not None:
                    raise InputError(f"expected an object or a string, not {item!r:.60}")
            elif is_exported(item):
                contents.exported.append(read_exported(item, where, run))
            elif is_message(item) and not {"text", "kind"} <= item.keys():
                records.extend(chat.read(item, where, index))
            elif _is_step(item):
                records.append(_read_step(item, where, index))
            elif "text" in item or "content" in item:
                records.append(read_entry(item, where, index))
            elif item:
                unknown.append((where, item))
    # A chat log has bookkeeping lines between its messages. Elsewhere, such a line is a mistake.
    if unknown and not chat.started:
        where, item = unknown[0]
        raise InputError(
            f"{where}: expected a field 'text', 'role', 'action', 'messages' or 'trajectory', "
            f"but found only {', '.join(item):.200}"
        )
    _add(records, default_run, contents, run)


def _is_step(item: dict[str, Any]) -> bool:
    if "text" in item or "action" in item:
        return "text" not in item
    # Beside a list, an observation is one field of some larger thing, which would be lost.
    others = [value for name, value in item.items() if name != "observation"]
    return "observation" in item and not any(isinstance(value, list) and value for value in others)


def _read_step(item: dict[str, Any], where: str, index: int) -> Record:
    parts = [content_text(first_of(item, name)) for name in ("action", "observation")]
    fields = {"text": "\n".join(filter(None, parts)), "step": read_step_number(item, index)}
    return Record(where, str(index), fields | {"time": read_time(item)})


def _add(records: Iterable[Record], default_run: str, contents: Contents, run: str | None) -> None:
    for record in records:
        if record.fields["text"].strip():
            # A logger that cuts a string short can leave half of an emoji, which is not text.
            record.fields["text"] = _SURROGATE.sub("\ufffd", record.fields["text"])
            if run or "run" not in record.fields:
                record.fields["run"] = default_run
            contents.records.append(record)
