"""CORE: the task, the briefing, the pins and the open items, within a budget."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..entries import Entry
from ..ledger.rendering import entry_line
from ..ledger.tokens import Count, truncate
from ..runs import Note

_OPENING = "<core>"
_CLOSING = "</core>"
_MORE = "({} more not shown.)"
# The two tags and the line that counts what is left out.
FRAME_TOKENS = 28
# In characters. A shorter start of an entry says nothing.
_LEAST_LINE = 16
# An entry takes at most half of what is left for its section, unless that is less than this.
_USUAL_LINE = 96
# Each later section is left this much of the room.
_LATER_SHARE = 0.25


class Section(NamedTuple):
    title: str
    entries: Iterable[Entry]
    """Best first. Only as many are taken as are shown."""
    size: int


def core_note(
    opening: Sequence[Note], sections: Sequence[Section], budget: int, count: Count
) -> Note | None:
    """`opening` is text that has been fitted already. The sections share what it leaves."""
    room = budget - FRAME_TOKENS - sum(note.tokens + 1 for note in opening)
    lines = [note.text for note in opening if note.text]
    sections = [section for section in sections if section.size]
    ids: list[int] = []
    whole: list[int] = []
    for position, (title, entries, size) in enumerate(sections):
        share = int(room * (1 - _LATER_SHARE * (len(sections) - position - 1)))
        left = share - count(title) - 1
        shown: list[str] = []
        for entry in entries:
            most = left if size - len(shown) == 1 else max(left // 2, min(left, _USUAL_LINE))
            line, is_whole = _line(entry, most - 1, count)
            if not line:
                break
            shown.append(line)
            ids.append(entry.id)
            whole += [entry.id] * is_whole
            left -= count(line) + 1
        if shown:
            lines += [title, *shown]
            room -= share - left
    if more := sum(section.size for section in sections) - len(ids):
        lines.append(_MORE.format(more))
    text = "\n".join([_OPENING, *lines, _CLOSING])
    if not lines or (tokens := count(text)) > budget:
        return None
    spans = tuple(span for note in opening for span in note.spans)
    quoted = dict.fromkeys([*(id for note in opening for id in note.entries), *ids])
    return Note(text, tokens, spans, "core", tuple(quoted), tuple(whole))


def _line(entry: Entry, budget: int, count: Count) -> tuple[str, bool]:
    """The entry's line within the budget, and whether it is whole."""
    part = truncate(entry.text, budget, count)
    if part == entry.text and count(line := entry_line(entry)) <= budget:
        return line, True
    part = truncate(part, budget, lambda start: count(entry_line(entry, f"{start}...")))
    return entry_line(entry, f"{part}...") if len(part) >= _LEAST_LINE else "", False
