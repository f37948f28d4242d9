"""AMA-Bench: real agent runs. Its answers name steps, which serve as approximate evidence."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..history import History, Question, Step
from .files import expecting, find_files, read_json, text_of, whole_number

_STEP = re.compile(r"\bsteps?\s*(\d+)", re.IGNORECASE)
_SHORTEST_RUN = 20
_MOST_EVIDENCE = 4


def load_ama(path: str | Path, *, named_steps: bool = False) -> list[History]:
    """The runs with the questions that name no step or, with `named_steps`, those that do."""
    histories = []
    for file in find_files(path, "*.json"):
        with expecting("an AMA-Bench run", file):
            run = read_json(file)
            steps = tuple(_step(turn) for turn in run["trajectory"])
            questions = tuple(
                question for pair in run["qa_pairs"] if (question := _question(pair, named_steps))
            )
        if len(steps) >= _SHORTEST_RUN and questions:
            histories.append(History(file.stem, steps, questions, k=5))
    return histories


def _step(turn: dict[str, Any]) -> Step:
    text = f"{text_of(turn['action'])}\n{text_of(turn['observation'])}"
    return Step(whole_number(turn["turn_idx"]), text)


def _question(pair: dict[str, Any], named_steps: bool) -> Question | None:
    text, answer = text_of(pair["question"]), text_of(pair["answer"])
    if bool(_STEP.search(text)) != named_steps:
        return None
    evidence = sorted({int(number) for number in _STEP.findall(text if named_steps else answer)})
    if not 1 <= len(evidence) <= _MOST_EVIDENCE:
        return None
    return Question(text, (answer,), tuple(evidence), category=text_of(pair.get("type")))
