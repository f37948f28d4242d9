"""Tables and progress bars. Stored text is shown as text, never as markup or escape codes."""

from __future__ import annotations

import json
import math
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console, JustifyMethod
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from ..quoting import printable

console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)

_SECONDS_BEFORE_BAR = 0.5


def say(text: str) -> None:
    """Prints a line as it is, unwrapped."""
    print(printable(text), flush=True)


def warn(text: str) -> None:
    print(f"rankledger: {printable(text)}", file=sys.stderr)


def print_json(value: object, *, indent: int | None = None) -> None:
    # printable writes JSON's own escapes, so the value is unchanged.
    print(printable(json.dumps(value, ensure_ascii=False, indent=indent)))


def excerpt(text: str, length: int = 200, *, about: str = "") -> str:
    """The text on one line. Of a long one, the stretch with the most words of `about`."""
    flat = " ".join(text[: 20 * length].split())
    wanted = set(re.findall(r"\w{4,}", about.lower()))
    starts = [0, *(space.end() for space in re.finditer(" ", flat[: max(0, len(flat) - length)]))]

    def words_found(start: int) -> int:
        # The last quarter does not count, so that a word found has some text after it.
        return sum(word in flat[start : start + length * 3 // 4].lower() for word in wanted)

    start = max([*starts, max(0, len(flat) - length)], key=words_found)
    return "..." * (start > 0) + flat[start : start + length] + "..." * (start + length < len(flat))


def counted(number: int, one: str = "entry", many: str = "entries") -> str:
    return f"{number:,} {one if number == 1 else many}"


def print_table(
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    title: str | None = None,
    drop_empty: bool = False,
) -> None:
    """Columns of numbers align right. `None` is an empty cell."""
    rows = list(rows)
    if drop_empty:
        kept = [n for n in range(len(columns)) if any(row[n] is not None for row in rows)]
        columns, rows = [columns[n] for n in kept], [[row[n] for n in kept] for row in rows]
    table = Table(title=title, box=box.SIMPLE_HEAD, show_edge=False, title_justify="left")
    table.pad_edge, table.collapse_padding = False, True
    for index, column in enumerate(columns):
        numeric = all(isinstance(row[index], int | float | None) for row in rows)
        justify: JustifyMethod = "right" if numeric else "left"
        table.add_column(_cell(column), justify=justify, overflow="fold", no_wrap=numeric)
    for row in rows:
        table.add_row(*map(_cell, row))
    console.print(table)


def print_fields(fields: Mapping[str, object]) -> None:
    """One name and value a line, leaving out those that are `None`."""
    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        if value is not None:
            say(f"{name:<{width}}  {value}")


def _cell(value: object) -> Text:
    if isinstance(value, Text):
        return value
    if isinstance(value, float):
        return Text(f"{value:.2f}")
    return Text("" if value is None else printable(str(value)))


@contextmanager
def progress_bar(
    description: str, *, at_once: bool = False
) -> Iterator[Callable[[int, int], None]]:
    """Gives a `progress(done, total)` callback. The bar shows on a terminal, once work drags on."""
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=errors,
        speed_estimate_period=math.inf,  # or steps that take minutes would show no time left
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(description, total=None)
    started = time.monotonic()

    def progress(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if errors.is_terminal and (at_once or time.monotonic() - started > _SECONDS_BEFORE_BAR):
            bar.start()

    try:
        yield progress
    finally:
        if bar.live.is_started:
            bar.stop()
