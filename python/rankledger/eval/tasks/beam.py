"""BEAM (Tavakoli et al.): long chats between a user and an assistant, one folder each."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..history import History, Question, Step
from .files import expecting, find_files, read_json, text_of, whole_number

# The generator of the set left its plan's position after each of the user's messages.
_PLAN_MARKER = re.compile(r"->->.*")
_ANSWER_FIELDS = ("answer", "ideal_answer", "ideal_summary", "expected_compliance")


def load_beam(path: str | Path) -> list[History]:
    chats = find_files(path, "chat.json")
    return [_history(chat) for chat in sorted(chats, key=lambda chat: (len(str(chat)), chat))]


def _history(chat: Path) -> History:
    with expecting("a BEAM chat", chat):
        steps = [
            Step(whole_number(message["id"]), _text(message))
            for batch in read_json(chat)
            for turn in batch["turns"]
            for message in turn
        ]
    probes = chat.parent / "probing_questions" / "probing_questions.json"
    with expecting("a BEAM question file", probes):
        questions = [
            _question(category, probe)
            for category, group in read_json(probes).items()
            for probe in group
            if probe.get("source_chat_ids")
        ]
    return History(
        f"beam-{chat.resolve().parent.name}",
        tuple(steps),
        tuple(questions),
        goal="Answer questions about this conversation.",
        window=8192,
    )


def _text(message: dict[str, Any]) -> str:
    return f"{message['role']}: {_PLAN_MARKER.sub('', text_of(message['content']))}".rstrip()


def _question(category: str, probe: dict[str, Any]) -> Question:
    return Question(
        text_of(probe["question"]),
        answers=tuple(text_of(probe[name]) for name in _ANSWER_FIELDS if probe.get(name)),
        evidence=tuple(sorted(_ids(probe["source_chat_ids"]))),
        category=category.replace("_", " "),
    )


def _ids(source: Any) -> set[int]:
    """The ids come as a list, as lists of lists, or as a mapping of lists."""
    if isinstance(source, dict):
        source = list(source.values())
    if isinstance(source, list):
        return {number for part in source for number in _ids(part)}
    return {whole_number(source)}
