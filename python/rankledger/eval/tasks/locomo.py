"""LoCoMo (Maharana et al.): long conversations between two people, with evidence labels."""

from __future__ import annotations

import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ..history import UNDATED, History, Question, Step
from .files import expecting, find_files, read_json, text_of, whole_number

_CATEGORIES = {1: "multi-hop", 2: "temporal", 3: "open-domain", 4: "single-hop"}
_ADVERSARIAL = 5


def load_locomo(path: str | Path) -> list[History]:
    histories = []
    for file in find_files(path, "locomo*.json"):
        with expecting("a LoCoMo file", file):
            histories += [_history(sample) for sample in read_json(file)]
    return histories


def _history(sample: dict[str, Any]) -> History:
    conversation = sample["conversation"]
    sessions = sorted(
        (int(match[1]), turns)
        for name, turns in conversation.items()
        if (match := re.fullmatch(r"session_(\d+)", name))
    )
    turns = [turn for _, session in sessions for turn in session]
    times = [
        _time(conversation.get(f"session_{number}_date_time"))
        for number, session in sessions
        for _ in session
    ]
    step_of = {turn["dia_id"]: number for number, turn in enumerate(turns)}
    questions = [
        Question(
            text_of(pair["question"]),
            answers=(text_of(pair["answer"]),),
            evidence=tuple(sorted({step_of[name] for name in pair["evidence"]})),
            category=_CATEGORIES.get(whole_number(pair["category"]), ""),
        )
        for pair in sample["qa"]
        if whole_number(pair["category"]) != _ADVERSARIAL
        and pair["evidence"]
        and all(name in step_of for name in pair["evidence"])
    ]
    return History(
        text_of(sample["sample_id"]),
        tuple(Step(number, _text(turn), time=times[number]) for number, turn in enumerate(turns)),
        tuple(questions),
        goal="Answer questions about this conversation.",
    )


def _time(text: str | None) -> float:
    if not text:
        return UNDATED
    return datetime.strptime(text, "%I:%M %p on %d %B, %Y").replace(tzinfo=UTC).timestamp()


def _text(turn: dict[str, Any]) -> str:
    caption = text_of(turn.get("blip_caption"))
    return f"{turn['speaker']}: {text_of(turn['text'])} {caption}".rstrip()
