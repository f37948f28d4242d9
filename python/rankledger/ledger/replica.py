"""A scope as a replica of a shared log. csrc/store/replica.h has the rules.

Two syncs of one file may run at once. So each call names the cursor that it starts from, and does
nothing if the file's cursor has moved.
"""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

from .. import _core
from ..entries import Entry
from ..errors import BusyError
from .records import Record, make_record

IDENTITY_BYTES = 16
# The file is held while a batch is read or taken, and a step may have to wait for that.
BATCH_EVENTS = 1000
BATCH_BYTES = 1 << 20

# About as long as a local purge waits for a reader.
_TRIES_TO_ERASE = 10
_SECONDS_BETWEEN_TRIES = 0.4
_STILL_IN_THE_WAL = (
    "a purge has arrived, but another connection keeps the old text in the ledger's -wal file "
    "until it has finished reading"
)

_TRAVELLING = ("text", "kind", "step", "run", "agent", "key", "source", "time", "pinned", "meta")


class Cursor(NamedTuple):
    """A row of the log. Its token is random, so a log that has the row has all before it."""

    position: int = 0
    token: int = 0


class Event(NamedTuple):
    """A write or a change, in terms that hold on every machine."""

    identity: bytes
    action: str
    """`written`, `pinned`, `unpinned`, `purged` or a status."""
    entries: bytes
    """The identities of the entries that it replaces, erases or changes, end to end."""
    time: float | None
    content: dict[str, Any] | None
    """All that a user wrote: an entry's fields, or a reason. A purge erases it."""


class Outbox(NamedTuple):
    numbers: list[int]
    """What the log lacks."""
    through: int
    """The last number that was considered."""


class Replica:
    def __init__(self, engine: _core.Engine) -> None:
        self._engine = engine
        self._has_traces = False
        self._erased_purge = 0

    def cursor(self) -> Cursor:
        return Cursor(*self._engine.cursor())

    def start_over(self, cursor: Cursor) -> None:
        """Forgets what the log holds, so that all is compared again."""
        self._engine.start_over(cursor)

    def receive(self, cursor: Cursor, events: list[Event], end: Cursor) -> int | None:
        """Takes the rows up to `end`, in one commit. Returns how many were new to the file."""
        taken = self._engine.receive(cursor, [_checked(*event) for event in events], end)
        self._has_traces |= any(event.action == "purged" for event in events)
        return taken

    def erase_traces(self) -> None:
        """Clears the WAL of what was purged. Between tries, others may use the file.

        A sync that was killed may have left traces too. That is unsure, so it gets only one try.
        """
        for tries_left in reversed(range(_TRIES_TO_ERASE)):
            is_sure, self._has_traces = self._has_traces, False
            last_purge = self._engine.last_purge()
            if not is_sure and last_purge == self._erased_purge:
                return
            try:
                self._engine.empty_wal()
                self._erased_purge = last_purge
            except BusyError:
                if not is_sure:
                    return
                self._has_traces = True
                if not tries_left:
                    raise BusyError(_STILL_IN_THE_WAL) from None
                time.sleep(_SECONDS_BETWEEN_TRIES)

    def is_pushed(self) -> bool:
        """True if nothing has happened in the file since its last push."""
        return self._engine.is_pushed()

    def outbox(self, cursor: Cursor) -> Outbox | None:
        """For a cursor at the log's end. It first settles the keys that were revised apart."""
        found = self._engine.outbox(cursor)
        return None if found is None else Outbox(*found)

    def events(self, outbox: Outbox) -> Iterator[list[Event]]:
        done = 0
        while numbers := outbox.numbers[done : done + BATCH_EVENTS]:
            batch = self._engine.events(numbers, BATCH_BYTES)
            done += len(batch)
            yield [_event(*row) for row in batch]

    def acknowledge(self, cursor: Cursor, outbox: Outbox, end: Cursor) -> None:
        """Notes that the outbox is in the log, after `cursor` and up to `end`."""
        self._engine.acknowledge(cursor, outbox.through, end)


def _event(
    identity: bytes,
    action: str,
    entries: bytes,
    entry: Entry | None,
    origin: bytes | None,
    reason: str | None,
    time: float | None,
) -> Event:
    if entry is None:
        return Event(
            identity, action, entries, time, None if reason is None else {"reason": reason}
        )
    content = {name: value for name in _TRAVELLING if (value := getattr(entry, name)) is not None}
    content["machine"] = entry.machine
    if origin is not None:
        content["origin"] = origin.hex()
    return Event(identity, action, entries, time, content)


def _checked(
    identity: bytes, action: str, entries: bytes, time: float | None, content: dict[str, Any] | None
) -> tuple[Any, ...]:
    record: Record | None = None
    fields = dict(content or ())
    machine, origin = fields.pop("machine", None), fields.pop("origin", None)
    reason = fields.pop("reason", None)
    if action == "written" and content is not None:
        record = make_record(**fields)
    return (
        identity,
        action,
        entries,
        record,
        machine,
        origin and bytes.fromhex(origin),
        reason,
        time,
    )
