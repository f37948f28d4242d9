"""The user's own runs and questions, as JSON Lines: a line is a step or a question."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast, get_args

from ...entries import Kind
from ...errors import InputError
from ..history import History, Question, Step
from .files import expecting, find_files, read_json_lines, text_of, whole_number

T = TypeVar("T")


def load_own(path: str | Path) -> list[History]:
    """One file, or all the `.jsonl` files of a folder taken together."""
    steps: dict[str, list[Step]] = defaultdict(list)
    asked: list[tuple[str, str, Question]] = []
    for file in find_files(path, "*.jsonl"):
        for place, line in read_json_lines(file):
            with expecting("a step or a question", place):
                if not isinstance(line, dict):
                    raise ValueError("a line is one JSON object")
                run = text_of(line.get("run"))
                if line.get("question") is not None:
                    asked.append((place, run, _question(line)))
                else:
                    steps[run].append(_step(line, steps[run]))

    # An empty step takes its number, so that the later ones keep theirs, but it is no entry.
    steps = {run: [step for step in found if step.text.strip()] for run, found in steps.items()}
    numbers = {run: {step.number for step in found} for run, found in steps.items() if found}
    questions: dict[str, list[Question]] = defaultdict(list)
    for place, run, question in asked:
        if not run and len(numbers) == 1:
            (run,) = numbers
        if run not in numbers:
            known = ", ".join(map(repr, numbers)) or "none"
            raise InputError(f"{place}: the run {run!r} has no steps (runs with steps: {known})")
        if missing := set(question.evidence + question.stale) - numbers[run]:
            raise InputError(f"{place}: the run has no step {min(missing)} with text")
        questions[run].append(question)
    return [
        History(run or Path(path).stem, tuple(steps[run]), tuple(found), k=8)
        for run, found in questions.items()
    ]


def _step(line: dict[str, Any], earlier: list[Step]) -> Step:
    text = text_of(line["text"])
    kind = text_of(line.get("kind")).strip().lower() or "observation"
    if kind not in get_args(Kind):
        raise ValueError(f"the kind {kind!r} is none of {', '.join(get_args(Kind))}")
    last = earlier[-1].number if earlier else 0
    number = last + 1 if line.get("step") is None else whole_number(line["step"])
    if earlier and number < last:
        raise ValueError(f"step {number} comes after step {last}: give each run its own 'run'")
    return Step(number, text, cast(Kind, kind), text_of(line.get("key")) or None)


def _question(line: dict[str, Any]) -> Question:
    question = Question(
        text_of(line["question"]),
        answers=_one_or_many(line.get("answer", line.get("answers")), text_of),
        evidence=_one_or_many(line.get("evidence"), whole_number),
        stale=_one_or_many(line.get("stale"), whole_number),
        rivals=_one_or_many(line.get("rivals"), text_of),
        category=text_of(line.get("category")),
        labelled=line.get("evidence") is not None,
    )
    if not question.text.strip():
        raise ValueError("the question is empty")
    if not question.answers and not question.labelled:
        raise ValueError("a question needs an 'answer', 'evidence' or both")
    return question


def _one_or_many(value: object, convert: Callable[[object], T]) -> tuple[T, ...]:
    items = value if isinstance(value, list) else [value]
    return tuple(convert(item) for item in items if item not in (None, ""))
