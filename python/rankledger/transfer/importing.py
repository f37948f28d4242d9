"""Writes what files hold to a ledger: all of a file or none of it, and nothing twice."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..ledger import store_of
from ..ledger.vectors import Progress
from .exporting import Exported, is_exported, read_exported
from .finding import find_logs
from .formats import notes, plain_json
from .log_file import LogFile
from .pairing import Pairing
from .reading import format_of, histories, read_ahead, warnings_of
from .records import Record, digest, located
from .reimporting import Misreading, NotesFile, mark_as_read, to_read
from .restoring import restore

if TYPE_CHECKING:
    from ..ledger import BaseLedger

_RECORDS_PER_PROGRESS = 256


@dataclass(frozen=True, slots=True)
class ImportSummary:
    added: int
    skipped: int
    """Records that the ledger already had."""
    runs: tuple[str, ...]
    formats: tuple[str, ...] = ()
    """Those that the files were read as. Empty if no file had changed, or none could be read."""
    withdrawn: int = 0
    """Entries of an earlier import that the file no longer holds."""
    left_out: dict[str, int] = field(default_factory=dict, hash=False)
    """Counts of what is skipped on purpose, such as reasoning, by its kind."""
    warnings: tuple[str, ...] = ()


def import_file(
    ledger: BaseLedger,
    path: str | os.PathLike[str],
    *,
    run: str | None = None,
    format: str | None = None,
    progress: Progress | None = None,
) -> ImportSummary:
    logs = find_logs([path])
    return total([each for _, each in import_logs(ledger, logs, run, format, progress)])


def total(summaries: Sequence[ImportSummary]) -> ImportSummary:
    return ImportSummary(
        sum(each.added for each in summaries),
        sum(each.skipped for each in summaries),
        tuple(dict.fromkeys(run for each in summaries for run in each.runs)),
        tuple(dict.fromkeys(name for each in summaries for name in each.formats)),
        sum(each.withdrawn for each in summaries),
        dict(sum((Counter(each.left_out) for each in summaries), Counter[str]())),
        tuple(warning for each in summaries for warning in each.warnings),
    )


def import_logs(
    ledger: BaseLedger,
    logs: Sequence[LogFile],
    run: str | None = None,
    format: str | None = None,
    progress: Progress | None = None,
) -> Iterator[tuple[LogFile, ImportSummary]]:
    """Yields each file once it is committed. Progress is in bytes.

    The files that the user named share one commit. A file that was found in a folder has its own
    commit, is skipped if it has not changed, and costs only a warning if it cannot be read.
    """
    store = store_of(ledger)
    before = store.sequence()
    size, done = sum(log.size for log in logs), 0

    def import_one(log: LogFile) -> ImportSummary:
        nonlocal done
        start, done = done, done + log.size
        report = progress or (lambda *_: None)
        summary = ImportSummary(0, 0, ())
        # A copy, so that what it parses is freed after this file.
        if copy := to_read(ledger, log, run, format) if log.found else replace(log):
            writer = _Writer(ledger, copy, run)
            with located(log.name), store.transaction():
                summary = writer.write(
                    format, before, lambda share: report(start + int(share * log.size), size)
                )
                if log.found:
                    mark_as_read(ledger, copy, run, format)
        report(done, size)
        return summary

    for found, group in groupby(logs, key=lambda log: log.found):
        if not found:
            with store.transaction():
                summaries = [(log, import_one(log)) for log in group]
            yield from summaries
            continue
        for log in group:
            try:
                yield log, import_one(log)
            except InputError as error:
                yield log, ImportSummary(0, 0, (), warnings=(f"{error}; the file is skipped",))


def embedder_of(log: LogFile) -> dict[str, Any] | None:
    """The embedder that an export's vectors belong to."""
    with located(log.name):
        if log.found or format_of(log := replace(log)) is not plain_json:
            return None
        if '"status"' not in log.start:  # Each line of an export has one.
            return None
        lines = (line for line in log.records() if line.get("embedder") and is_exported(line))
        return next((read_exported(line, "").embedder for line in lines), None)


class _Writer:
    """Writes one file, inside the caller's transaction."""

    def __init__(self, ledger: BaseLedger, log: LogFile, run: str | None) -> None:
        self._ledger, self._store = ledger, store_of(ledger)
        self._log, self._run = log, run
        self._added = self._skipped = self._withdrawn = 0
        self._runs: dict[str, None] = {}
        self._ids: dict[int, int] = {}  # from the file's own to the ledger's

    def write(
        self, format_name: str | None, before: int, report: Callable[[float], object]
    ) -> ImportSummary:
        """`before` is the ledger's sequence when the import began."""
        ledger, log = self._ledger, self._log
        format = format_of(log, format_name)
        misread = Misreading(ledger, log, format, self._run, before)
        notes_file = NotesFile(ledger, log, self._run or log.run) if format is notes else None
        exported, undone, holding = [], [], set()
        records = (
            record
            for history in histories(log, format_name)
            for record in Pairing(log, history, self._run).records()
        )
        for count, record in enumerate(read_ahead(records), start=1):
            if isinstance(record, Exported):
                exported.append(record)
            elif not record.holds:
                undone.append(record)
            elif misread.had_right(record):
                self._count(record.fields, new=False)
            else:
                with located(record.where):
                    id = self._write(record)
                holding.add(id)
                if notes_file:
                    notes_file.holds(id)
            if count % _RECORDS_PER_PROGRESS == 0:
                report(log.share_read)
        for record in undone:
            self._take_back(record, holding)
        for count, new in enumerate(restore(ledger, exported), start=1):
            self._count(exported[count - 1].fields, new=new)
            if count % _RECORDS_PER_PROGRESS == 0:
                report(count / len(exported))
        for id in [*misread.wrong_entries(), *(notes_file.removed() if notes_file else ())]:
            self._withdraw(id)
        return ImportSummary(
            self._added,
            self._skipped,
            tuple(self._runs),
            (format.NAME,),
            self._withdrawn,
            dict(log.tally.left_out),
            tuple(warnings_of(log)),
        )

    def _write(self, record: Record) -> int:
        origin, id = self._find(record.origin)
        self._count(fields := record.fields, new=id is None)
        if id is None:
            if "supersedes" in fields and (self._ids or record.id is not None):
                fields["supersedes"] = [self._ledger_id(each) for each in fields["supersedes"]]
            elif record.unanswered and (call := self._find(record.unanswered)[1]):
                fields["supersedes"] = [call] if self._ledger.get(call).status == "active" else []
            [(id, _)] = self._store.write_new([fields], [origin])
        if record.id is not None:
            self._ids[record.id] = id
        return id

    def _find(self, origin: bytes) -> tuple[bytes, int | None]:
        """What was withdrawn and has come back is a new entry, with an origin of its own."""
        while (id := self._store.find_origins([origin])[0]) and self._was_withdrawn(id):
            origin = digest(origin.hex(), id)
        return origin, id

    def _was_withdrawn(self, id: int) -> bool:
        return self._ledger.get(id).status == "superseded" and self._ledger.history(id)[-1].id == id

    def _take_back(self, record: Record, holding: set[int]) -> None:
        """What the log has elsewhere too stays, as does another run's entry, which a fork kept."""
        for origin in filter(None, [record.origin, record.unanswered]):
            id = self._find(origin)[1]
            if id and id not in holding and self._ledger.get(id).run == record.fields["run"]:
                self._withdraw(id)

    def _withdraw(self, id: int) -> None:
        if self._ledger.get(id).status == "active":
            self._store.end(id, "superseded")
            self._withdrawn += 1

    def _count(self, fields: dict[str, Any], *, new: bool) -> None:
        self._added += new
        self._skipped += not new
        if fields.get("run"):
            self._runs[fields["run"]] = None

    def _ledger_id(self, id: int) -> int:
        if id not in self._ids:
            raise InputError(f"it supersedes {id}, but no earlier record of the file has that id")
        return self._ids[id]
