"""FactConsolidation (MemoryAgentBench): numbered facts, some of which later ones revise."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..history import History, Question, Step
from .files import expecting, find_files, read_json, text_of

_FACT = re.compile(r"^(\d+)\. (.+?)\s*$", re.MULTILINE)


def load_facts(path: str | Path) -> list[History]:
    """The single-hop rows."""
    histories = []
    for file in find_files(path, "Conflict_Resolution*.json"):
        with expecting("a FactConsolidation file", file):
            rows = [row for row in read_json(file) if "_sh_" in row["metadata"]["source"]]
            histories += [_history(row) for row in rows]
    return histories


def _history(row: dict[str, Any]) -> History:
    steps = tuple(Step(int(number), text) for number, text in _FACT.findall(row["context"]))
    facts = {step.number: step.text.lower() for step in steps}
    questions = tuple(
        _question(text_of(text), tuple(text_of(answer) for answer in answers), facts)
        for text, answers in zip(row["questions"], row["answers"], strict=True)
    )
    goal = "Answer from the facts. A later fact replaces an earlier one."
    return History(row["metadata"]["source"], steps, questions, goal, k=1, window=1024)


def _question(text: str, answers: tuple[str, ...], facts: dict[int, str]) -> Question:
    """The set has no evidence labels: take the fact with the answer that is most like `text`."""
    asked = _words(text)
    holders = {
        number: (len(asked & _words(fact)), fact.rpartition(answer)[0])
        for answer in map(str.lower, answers)
        for number, fact in facts.items()
        if answer in fact
    }
    if not holders:
        raise ValueError(f"no fact holds the answer to {text!r}")
    most = max(shared for shared, _ in holders.values())
    evidence = tuple(sorted(number for number, (shared, _) in holders.items() if shared == most))
    opening = holders[evidence[-1]][1]
    stale = tuple(
        number
        for number, fact in facts.items()
        if opening and number < evidence[-1] and number not in holders and fact.startswith(opening)
    )
    category = "revised" if stale else "unrevised"
    return Question(text, answers, evidence, stale, category=category, any_evidence=True)


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
