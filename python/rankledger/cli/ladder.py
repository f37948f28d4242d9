"""A ladder of policies as tables for a terminal."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

from rich.text import Text

from ..eval.history import Failure
from .terminal import counted, print_table, say

_Row = Mapping[str, Any]
Column = tuple[str, Callable[[_Row], object]]


def share(name: str) -> Callable[[_Row], object]:
    return lambda row: None if row[name] is None else f"{row[name]:.0%}"


def number(name: str, digits: int = 0) -> Callable[[_Row], object]:
    return lambda row: None if row[name] is None else f"{row[name]:,.{digits}f}"


def _interval(row: _Row) -> str:
    return "{:.0%} to {:.0%}".format(*row["interval"])


def _versus(baseline: str) -> Callable[[_Row], object]:
    def points(row: _Row) -> str | None:
        paired = row[f"versus_{baseline}"]
        if paired is None or row["policy"] == baseline:
            return None
        margin = "" if paired["margin"] is None else f" ± {100 * paired['margin']:.1f}"
        return f"{100 * paired['difference']:+.1f}{margin}"

    return points


def _failures(name: str) -> Column:
    return name, lambda row: row["failures"].get(name, 0)


_RETRIEVAL: list[Column] = [
    ("evidence recall", share("evidence_recall")),
    ("MRR", number("mrr", 2)),
    ("stale first", share("stale_first")),
    ("irrelevant", share("irrelevant")),
    ("injected tokens", number("injected_tokens")),
    ("latency ms", number("latency_ms", 1)),
]
_SUCCESS: list[Column] = [
    ("success", share("success")),
    ("95% interval", _interval),
    ("points over off", _versus("off")),
    ("points over vector", _versus("vector")),
    ("gap closed", share("gap_closed")),
]
_COSTS: list[Column] = [
    ("total tokens", number("total_tokens")),
    ("tokens per correct", number("tokens_per_correct")),
    ("memory adherence", share("adherence")),
    ("retrieval failures", number("retrieval_failures")),
    ("utilization failures", number("utilization_failures")),
]


def print_ladder(ladder: _Row) -> None:
    rows = ladder["policies"]
    questions = counted(rows[0]["n"], "question", "questions")
    say(
        f"{ladder['task']}, {ladder['model'] or 'no model'}: {questions}, "
        f"window {ladder['window']}, k {ladder['k']}, budget {ladder['budget']}"
    )
    print_policies(rows, _RETRIEVAL)
    if len(rows) > 1 and not any(row["injected_tokens"] for row in rows):
        say("\nNo policy recalled anything. Recall begins once a run outgrows --window.")
    if "success" in rows[0]:
        print_policies(rows, _SUCCESS)
        print_policies(rows, _COSTS)
        if any(row["failures"] for row in rows):
            print_policies(rows, [_failures(name) for name in get_args(Failure)])


def print_policies(rows: Sequence[_Row], columns: Sequence[Column]) -> None:
    """Leaves out the columns that apply to no policy."""
    columns = [(name, of) for name, of in columns if any(of(row) is not None for row in rows)]
    headings: list[Any] = [
        Text("\n".join(name.rsplit(" ", 1)), justify="right") for name, _ in columns
    ]
    cells = [[row["policy"], *(_right(of(row)) for _, of in columns)] for row in rows]
    say("")
    print_table(["policy", *headings], cells)


def _right(value: object) -> Text:
    return Text("" if value is None else str(value), justify="right")
