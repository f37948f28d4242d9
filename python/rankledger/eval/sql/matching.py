"""Execution match, by the rules of the benchmark."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

Value = float | str

_TOLERANCE = 0.01


@dataclass(frozen=True, slots=True)
class Gold:
    """One accepted result: the columns that an answer must have, under any name."""

    columns: tuple[tuple[Value, ...], ...]
    ignore_order: bool

    def matches(self, rows: Sequence[Sequence[object]]) -> bool:
        answer = [column_of(cells) for cells in zip(*rows, strict=True)] or [()]
        return all(any(self._same(gold, given) for given in answer) for gold in self.columns)

    def _same(self, gold: Sequence[Value], given: Sequence[Value]) -> bool:
        if self.ignore_order:
            gold, given = sorted(gold, key=_order), sorted(given, key=_order)
        return len(gold) == len(given) and all(map(_close, gold, given))


def column_of(cells: Iterable[object]) -> tuple[Value, ...]:
    """A gold file is CSV and has no types, so text that reads as a number is one on both sides."""
    return tuple(map(_value, cells))


def _value(cell: object) -> Value:
    text = "" if cell is None else str(cell)
    try:
        number = float(text or 0)
    except ValueError:
        return text
    return number if math.isfinite(number) else text


def _order(value: Value) -> tuple[bool, Value]:
    return isinstance(value, str), value


def _close(gold: Value, given: Value) -> bool:
    if isinstance(gold, str) or isinstance(given, str):
        return gold == given
    return math.isclose(gold, given, abs_tol=_TOLERANCE)
