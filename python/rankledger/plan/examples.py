"""The start of a recent call, for each tool of which a cut keeps no whole turn."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any

from ..ledger.planning import Voice
from ..messages import Call, Message
from .kept_history import ParsedHistory
from .kept_pages import parsed_arguments
from .kept_text import GAP
from .trail import CALLS_SEARCHED, failure

_MOST_EXAMPLES = 4
# In characters. A path or a command is shown whole, and of a text only the start.
_LONGEST_LINE = 160
_START_OF_TEXT = 80
_DEEPEST = 3


def examples(
    history: ParsedHistory, end: int, shown: Sequence[Message], characters: float
) -> dict[int, str]:
    """By its result's page, for the most used tools with no call in `shown` or from `end` on."""
    pages = range(len(history.pages) - 1, history.start - 1, -1)
    outputs = (at for at in pages if history.pages[at].page.voice is Voice.OUTPUT)
    uses: Counter[str] = Counter()
    latest: dict[str, tuple[int, Call]] = {}
    for at in islice(outputs, CALLS_SEARCHED):
        if call := history.call_of(at):
            uses[call.name] += 1
            # A call may have failed because of its form.
            if call.name not in latest and not failure(history.item_of(at).message):
                latest[call.name] = at, call
    tools = {call.name for message in shown for call in message.calls}
    found: dict[int, str] = {}
    for at, call in sorted(latest.values(), key=lambda pair: -uses[pair[1].name]):
        is_wanted = at < end and call.name not in tools and len(found) < _MOST_EXAMPLES
        if is_wanted and len(text := _written(call)) <= characters:
            found[at] = text
            characters -= len(text)
    return found


def _written(call: Call) -> str:
    arguments = parsed_arguments(call)
    if not isinstance(arguments, dict):
        return f"{call.name} {_start(call.arguments, _LONGEST_LINE)}"
    return f"{call.name} {json.dumps(_brief(arguments, _DEEPEST), ensure_ascii=False)}"


def _brief(value: Any, depth: int) -> Any:
    """Of a list, the first item is enough to show the form."""
    if isinstance(value, str):
        return _start(value, _START_OF_TEXT if "\n" in value else _LONGEST_LINE)
    if not (isinstance(value, dict | list) and value):
        return value
    if depth == 0:
        return GAP
    if isinstance(value, dict):
        return {name: _brief(each, depth - 1) for name, each in value.items()}
    first = _brief(value[0], depth - 1)
    return [first, GAP] if len(value) > 1 else [first]


def _start(text: str, characters: int) -> str:
    return text if len(text) <= characters else f"{text[:characters]}{GAP}"
