"""Tells a file's format and reads it. A file whose text would mostly be lost is refused."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeVar

from ..errors import InputError
from ..messages import Call, Message, Text, returned
from .formats import FORMATS, Format, plain_json
from .history import Action, History, Item, Logged
from .log_file import LogFile, require_text
from .records import located

_MOST_LISTED = 5  # causes or lines, in the warnings about one file
_READ_AHEAD = 64
_T = TypeVar("_T")


class Conversation(NamedTuple):
    name: str
    messages: list[Message]
    """The main agent's, on the branch that was kept. Each call has an id of its own."""


def conversations_in(log: LogFile, format: str | None = None) -> Iterator[Conversation]:
    """For replay. Notes and entries hold no conversation."""
    with located(log.name):
        # A copy, so that what it parses is freed after this file.
        for history in histories(replace(log), format):
            if messages := _conversation(history.items):
                yield Conversation(history.run, messages)


def format_of(log: LogFile, name: str | None = None) -> Format:
    if name is None:
        log.measure()
        log.format = log.format or next(n for n, each in FORMATS.items() if _detects(each, log))
        return FORMATS[log.format]
    if name not in FORMATS:
        raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {name!r:.40}")
    return FORMATS[name]


def _detects(format: Format, log: LogFile) -> bool:
    try:
        return format.detect(log)
    except InputError:
        return False  # The reader of plain JSON will say what is wrong, and where.


def histories(log: LogFile, format_name: str | None = None) -> Iterator[History]:
    """Raises at the end if most of the text was lost, or all of it where the format is named."""
    format, tally = format_of(log, format_name), log.tally
    for run, items in format.read(log):
        counted = read_ahead(_counted(log, items))
        yield History(run, counted)
        deque(counted, maxlen=0)
    if not tally.taken and format_name and not _detects(format, log):
        raise InputError(f"it does not look like {format.NAME}, but like {format_of(log).NAME}")
    # A log that has just begun may well be mostly its one half-written line.
    broken = sorted(tally.broken_lines.values())[: -1 if tally.taken else None]
    if sum(broken) > log.measure() / 2 and (format is plain_json or len(broken) > 1):
        raise InputError(f"most of it is not valid JSON, from line {min(tally.broken_lines)} on")
    if tally.lost.total() > tally.taken and not (format_name and tally.taken):
        raise InputError(
            f"as {format.NAME}, most of its text would be lost: {tally.lost.most_common(1)[0][0]}"
            + f" (--format {format.NAME} takes the rest)" * bool(tally.taken)
        )


def read_ahead(items: Iterator[_T]) -> Iterator[_T]:
    """The same items. A stage that handles several in a row finds its code in the CPU's cache."""
    while some := list(islice(items, _READ_AHEAD)):
        yield from some


def warnings_of(log: LogFile) -> list[str]:
    warnings = [
        f"{log.name}: {characters:,} characters were not imported: {cause}"
        for cause, characters in log.tally.lost.most_common(_MOST_LISTED)
    ]
    if lines := sorted(log.tally.broken_lines):
        named = ", ".join(map(str, lines[:_MOST_LISTED]))
        more = f" and {len(lines) - _MOST_LISTED:,} more" * (len(lines) > _MOST_LISTED)
        subject = f"lines {named}{more} are" if len(lines) > 1 else f"line {named} is"
        warnings.append(f"{log.name}: {subject} half-written or not JSON, and skipped")
    return warnings


def decode(data: bytes) -> str:
    text = data.decode("utf-8-sig", "surrogateescape")
    require_text(text)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _counted(log: LogFile, items: Iterable[Item]) -> Iterator[Item]:
    for item in items:
        if isinstance(item, Logged):
            calls = item.message.calls
            log.tally.taken += len(item.message.text) + sum(len(call.arguments) for call in calls)
        else:
            record = item.record if isinstance(item, Action) else item
            log.tally.taken += len(record.fields["text"])
        yield item


def _conversation(items: Iterable[Item]) -> list[Message]:
    """As a model was given them: a reply in one piece, and each result tied to its call."""
    messages: list[Message] = []
    waiting: dict[str, deque[str]] = {}
    for number, message in enumerate(_main_messages(items)):
        if result := message.result:
            ids = waiting.get(result.call_id or "") or waiting.get("")
            tied = (
                replace(message, parts=(replace(result, call_id=ids.popleft()),)) if ids else None
            )
            messages.append(tied or Message("user", (Text(f"Observation:\n{result.text}"),)))
            continue
        parts = list(message.parts)
        for place, part in enumerate(parts):
            if isinstance(part, Call):
                parts[place] = call = replace(part, id=f"call_{number}_{place}")
                waiting.setdefault(part.id, deque()).append(call.id)
        if message.role == "assistant" and messages and messages[-1].role == "assistant":
            parts[:0] = messages.pop().parts
        messages.append(replace(message, parts=tuple(parts)))
    return messages


def _main_messages(items: Iterable[Item]) -> Iterator[Message]:
    for item in items:
        if isinstance(item, Action):
            yield Message("assistant", (Call("", "act", item.action, custom=True),))
            yield returned("", item.observation)
        elif isinstance(item, Logged) and item.message.parts and not (item.agent or item.abandoned):
            yield item.message
