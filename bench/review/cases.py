"""The model-labelled texts in this folder.

A line of a file in cases/ is `fact | question | revision ~ revision | remark ~ remark`. A remark
comes later and revises nothing. The cases under one `#` heading do not contradict each other.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

_FOLDER = Path(__file__).parent
HELD_OUT = ("held-out", "held-out-oblique")
"""No fit reads these files. In the second, half of the revisions have no word of change."""
_EVENTS = "events"


class Case(NamedTuple):
    fact: str
    question: str
    revisions: list[str]
    remarks: list[str]
    has_twin: bool
    """Its remarks do tell of a change, but to something else."""


def sections(path: Path) -> Iterator[tuple[str, list[str]]]:
    """Each `#` heading of a file, with the lines under it."""
    for section in ("\n" + path.read_text(encoding="utf-8")).split("\n# ")[1:]:
        heading, *lines = filter(None, section.splitlines())
        yield heading, lines


def topics_in(name: str) -> dict[str, list[Case]]:
    def case(line: str, heading: str) -> Case:
        fact, question, revisions, remarks = line.split(" | ")
        return Case(fact, question, revisions.split(" ~ "), remarks.split(" ~ "), "twin" in heading)

    found = sections(_FOLDER / "cases" / f"{name}.txt")
    return {heading: [case(line, heading) for line in lines] for heading, lines in found}


def fitted_topics() -> dict[str, list[Case]]:
    names = sorted({path.stem for path in (_FOLDER / "cases").iterdir()} - {*HELD_OUT, _EVENTS})
    return {heading: cases for name in names for heading, cases in topics_in(name).items()}


@cache
def stance_examples() -> dict[str, list[str]]:
    return dict(sections(_FOLDER / "stances.txt"))


@cache
def questions_about_remarks() -> dict[str, str]:
    """For some remarks, a question that the remark answers and its fact does not."""
    ((_, lines),) = sections(_FOLDER / "cases" / f"{_EVENTS}.txt")
    return dict(line.split(" | ") for line in lines)
