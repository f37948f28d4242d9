"""Tables and progress bars. Stored text is shown as text, never as markup or escape codes."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from ..quoting import printable

console = Console(markup=False, emoji=False, highlight=False)
errors = Console(markup=False, emoji=False, highlight=False, stderr=True)

_SECONDS_BEFORE_BAR = 0.5


def say(text: str) -> None:
    """Prints a line as it is, unwrapped."""
    console.print(printable(text), soft_wrap=True)


def counted(number: int, one: str = "entry", many: str = "entries") -> str:
    return f"{number:,} {one if number == 1 else many}"


def print_table(
    columns: Sequence[str], rows: Iterable[Sequence[object]], *, title: str | None = None
) -> None:
    """Columns of numbers align right. `None` is an empty cell."""
    rows = list(rows)
    table = Table(title=title, box=box.SIMPLE_HEAD, show_edge=False, title_justify="left")
    for index, column in enumerate(columns):
        numeric = all(isinstance(row[index], int | float | None) for row in rows)
        table.add_column(_cell(column), justify="right" if numeric else "left", overflow="fold")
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
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Gives a `progress(done, total)` callback. The bar shows on a terminal, once work drags on."""
    bar = Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=errors,
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(description, total=None)
    started = time.monotonic()

    def progress(done: int, total: int) -> None:
        bar.update(task, completed=done, total=total)
        if errors.is_terminal and time.monotonic() - started > _SECONDS_BEFORE_BAR:
            bar.start()

    try:
        yield progress
    finally:
        if bar.live.is_started:
            bar.stop()
