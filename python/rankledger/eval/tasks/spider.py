"""Spider 2.0-lite (XLang): its SQLite problems, from the publisher's `spider2-lite` folder."""

from __future__ import annotations

import csv
import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...errors import InputError, StorageError
from ..sql.matching import Gold, column_of
from .files import expecting, find_files, read_json_lines, read_text, text_of, whole_number

# The other problems need BigQuery or Snowflake.
_SQLITE_PREFIX = "local"


@dataclass(frozen=True, slots=True)
class Problem:
    name: str
    question: str
    knowledge: str
    """The document that the question relies on, if it has one."""
    database: Path
    golds: tuple[Gold, ...]
    k: int = 8
    window: int = 8192


def load_spider(path: str | Path) -> list[Problem]:
    listing = find_files(path, "spider2-lite.jsonl")[0]
    root = listing.resolve().parent
    gold_folder = root / "evaluation_suite" / "gold"
    rules = {}
    for place, line in read_json_lines(gold_folder / "spider2lite_eval.jsonl"):
        with expecting("a Spider grading rule", place):
            rules[line["instance_id"]] = line
    problems = []
    for place, line in read_json_lines(listing):
        with expecting("a Spider problem", place):
            name = text_of(line["instance_id"])
            if not name.startswith(_SQLITE_PREFIX):
                continue
            if name not in rules:
                raise InputError(f"{place}: spider2lite_eval.jsonl has no rule for {name}")
            document = line.get("external_knowledge")
            problems.append(
                Problem(
                    name,
                    text_of(line["question"]),
                    read_text(root / "resource" / "documents" / document) if document else "",
                    root / "resource" / "databases" / "spider2-localdb" / f"{line['db']}.sqlite",
                    _golds(gold_folder / "exec_result", name, rules[name]),
                )
            )
    return problems


def require_database(problem: Problem) -> None:
    if not problem.database.is_file():
        raise StorageError(
            f"{problem.database} does not exist: Spider's SQLite databases are a separate download"
        )


def _golds(folder: Path, name: str, rule: dict[str, Any]) -> tuple[Gold, ...]:
    pattern = re.compile(rf"{re.escape(name)}(_[a-z])?")
    files = sorted(file for file in folder.glob("*.csv") if pattern.fullmatch(file.stem))
    if not files:
        raise InputError(f"{folder} holds no gold result for {name}")
    wanted = rule.get("condition_cols") or []
    each = wanted if wanted and isinstance(wanted[0], list) else [wanted] * len(files)
    if len(each) == 1:
        each = each * len(files)
    if len(each) != len(files):
        raise InputError(f"{name} has {len(files)} gold files but {len(each)} condition_cols lists")
    return tuple(
        _gold(file, numbers, bool(rule.get("ignore_order")))
        for file, numbers in zip(files, each, strict=True)
    )


def _gold(file: Path, numbers: list[Any], ignore_order: bool) -> Gold:
    with expecting("a gold result", file):
        try:
            header, *rows = filter(None, csv.reader(io.StringIO(read_text(file))))
        except csv.Error as error:
            raise ValueError(error) from None
        if len(header) == 1 and re.search("[;\t]", header[0]):
            raise ValueError("its fields must be separated by commas")
        if ragged := [row for row in rows if len(row) != len(header)]:
            raise ValueError(f"the header has {len(header)} columns and a row {len(ragged[0])}")
        wanted = map(whole_number, numbers) if numbers else range(len(header))
        return Gold(tuple(column_of(row[at] for row in rows) for at in wanted), ignore_order)
