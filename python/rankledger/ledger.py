"""Storage and recall, as users see them."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any, Self

from . import _core
from .embed import Embedder
from .entries import Entry, Hit, Kind, Notice, Recall, Status
from .errors import InputTypeError
from .journal import Journal
from .records import make_record, make_records
from .tokens import token_counter
from .vectors import EmbedderChoice, Progress, Vectors, choose_embedder, describe

if TYPE_CHECKING:
    from .transfer import ImportSummary

_Path = str | os.PathLike[str]
# Later writes need numbers that an export can still carry.
_FURTHEST_SKIP = 2**52

_core.set_result_types(Entry, Hit, Notice)


class Ledger:
    """One scope of a ledger file. Threads may share it, and processes may share the file.

    `embedder` is a model name, a folder or an object; None takes the file's own, or the default.
    `tokenizer` counts `budget`. With `durable`, every write is flushed to the disk before it
    returns, so that it survives a power cut as well as a crash.
    """

    def __init__(
        self,
        path: _Path,
        *,
        scope: str = "default",
        embedder: EmbedderChoice = None,
        tokenizer: Any = None,
        durable: bool = False,
    ) -> None:
        self.path = _file_name(path)
        self.scope = scope
        self._count = token_counter(tokenizer)
        if not os.path.exists(self.path):
            embedder = choose_embedder(embedder)
            describe(embedder)  # A bad embedder must not leave a new file behind.
        self._engine = _core.Engine(os.fsencode(self.path), scope, durable)
        try:
            self._vectors = Vectors(self._engine, self.path, embedder)
        except BaseException:
            self._engine.close()
            raise
        self._journal = Journal(self._engine)

    def close(self) -> None:
        self._engine.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Ledger({self.path!r}, scope={self.scope!r})"

    @property
    def embedder(self) -> Embedder:
        return self._vectors.embedder

    # Write

    def write(
        self,
        text: str,
        *,
        kind: Kind = "observation",
        step: int | None = None,
        run: str | None = None,
        agent: str | None = None,
        key: str | None = None,
        supersedes: int | Iterable[int] = (),
        source: str | None = None,
        time: float | datetime | str | None = None,
        pinned: bool = False,
        meta: Mapping[str, Any] | None = None,
        vector: Any = None,
    ) -> Entry:
        """Commits one entry. It replaces `supersedes` and the scope's last entry with its `key`.

        No model runs: without `vector`, the next recall that could return it embeds it.
        """
        return self._engine.write(
            make_record(
                text, kind, step, run, agent, key, supersedes, source, time, pinned, meta, vector
            )
        )

    def write_many(
        self, records: Iterable[str | Mapping[str, Any]], *, vectors: Any = None
    ) -> list[int]:
        """Commits all the records or none. Each is a text or a mapping of `write`'s arguments."""
        return [id for id, _ in self._engine.write_many(make_records(records), vectors, None)]

    # Read

    def recall(
        self,
        subgoal: str,
        *,
        k: int = 8,
        budget: int | None = None,
        kinds: Kind | Iterable[Kind] | None = None,
        run: str | None = None,
        source: str | None = None,
        before_step: int | None = None,
        as_of: int | None = None,
        vector: Any = None,
        exact: bool = False,
    ) -> Recall:
        """The `k` active entries that best serve the sub-goal, among those that pass the filters.

        `budget` limits `Recall.text`, in tokens. `exact` scores every entry in full.
        """
        within = None
        if not (kinds is run is source is None and before_step is as_of is None):
            within = _core.Filter(kinds, run, source, before_step, as_of, None, ())
        return self._rank(subgoal, "", vector, k, budget, within, exact)

    def _rank(
        self,
        subgoal: str,
        context: str,
        vector: Any,
        k: int,
        budget: int | None,
        within: _core.Filter | None,
        exact: bool,
    ) -> Recall:
        if vector is None and self._engine.needs_vector(subgoal):
            vector = self._vectors.of_query(subgoal)
        recall = self._engine.recall
        while (found := recall(subgoal, context, vector, k, budget, within, exact)) is None:
            self._vectors.embed_pending(
                within or _core.Filter(None, None, None, None, None, None, ())
            )
        return Recall(*found, subgoal, budget, self._count)

    def get(self, id: int) -> Entry:
        return self._engine.get(id)

    def entries(
        self,
        *,
        run: str | None = None,
        kinds: Kind | Iterable[Kind] | None = None,
        status: Status | None = None,
        pinned: bool | None = None,
    ) -> list[Entry]:
        """The scope's entries in the order of writing; with no filter, whatever their status."""
        return self._engine.entries(run, kinds, status, pinned)

    def history(self, id: int) -> list[Entry]:
        """The chain of revisions that the entry belongs to, oldest first."""
        return self._engine.history(id)

    def runs(self) -> list[str]:
        """The scope's runs, in the order of their first entries."""
        return self._engine.runs()

    def __len__(self) -> int:
        return self._engine.count()

    def __bool__(self) -> bool:
        return True  # An empty ledger is still a ledger.

    # Manage

    def retract(self, id: int, reason: str) -> None:
        """Withdraws a claim. A recall that it bears on shows it as a notice, with the reason."""
        self._engine.retract(id, reason)

    def retract_source(self, source: str, reason: str) -> list[int]:
        """Retracts every entry from a source, and returns their ids."""
        return self._engine.retract_source(source, reason)

    def resolve(self, id: int) -> None:
        """Closes a question or a commitment."""
        self._engine.resolve(id)

    def pin(self, id: int) -> None:
        self._engine.set_pinned(id, True)

    def unpin(self, id: int) -> None:
        self._engine.set_pinned(id, False)

    def purge(self, id: int) -> None:
        """Erases an entry from the file, with its message and all that was derived from it.

        While another reader keeps the old text alive this raises `BusyError`: repeat the call.
        """
        self._engine.purge(id)

    def purge_run(self, run: str) -> int:
        """Purges a run's entries, transcript and step records. Returns the number of entries."""
        return self._engine.purge_run(run)

    def purge_scope(self) -> int:
        """Purges all of this scope. Returns the number of entries."""
        return self._engine.purge_scope()

    # The file

    def embed_pending(self, progress: Progress | None = None) -> int:
        """Embeds now what a later recall would have to, and returns the number of entries."""
        return self._vectors.embed_pending(None, progress)

    def reembed(self, embedder: EmbedderChoice, progress: Progress | None = None) -> None:
        """Moves the whole file to another embedder. Vectors given to `write` are replaced too.

        Other scopes, and this one if the call is cut short, are embedded at their next recall.
        """
        self._vectors.replace(embedder)
        self.embed_pending(progress)

    def info(self) -> dict[str, Any]:
        """The file's format and embedder, this scope's counts, and the SIMD kernel in use."""
        embedder = json.loads(self._engine.embedder() or "{}")
        return {
            "path": self.path,
            "scope": self.scope,
            "embedder": embedder["name"],
            "dim": embedder["dim"],
            "kernel": _core.kernel(),
            **self._engine.info(),
        }

    def check(self) -> list[str]:
        """Verifies the whole file, rebuilds its indexes, and returns the damage that it found."""
        return self._engine.check()

    def backup(self, path: _Path) -> None:
        """Copies the whole file, as it stands, to a new one. Others may go on writing."""
        self._engine.backup(os.fsencode(_file_name(path)))

    def import_file(
        self, path: _Path, *, run: str | None = None, progress: Progress | None = None
    ) -> ImportSummary:
        """Adds a trace, notes or an export, all or nothing. What is already there is skipped."""
        from .transfer import import_file

        return import_file(self, path, run=run, progress=progress)

    def export(self) -> Iterator[dict[str, Any]]:
        """Each entry as a JSON object that `import_file` reads back whole."""
        from .transfer import export

        return export(self)

    # For the harness, import and export

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        """Makes the calls inside one commit. Other threads and writers wait for it."""
        depth = self._engine.depth()
        try:
            self._engine.begin()
            yield
            self._engine.commit()
        except BaseException:
            # By depth, since Ctrl-C may come on either side of the begin or the commit.
            self._engine.rollback_to(depth)
            raise

    def _search(
        self,
        subgoal: str,
        *,
        k: int = 8,
        budget: int | None = None,
        kinds: Kind | Iterable[Kind] | None = None,
        run: str | None = None,
        source: str | None = None,
        vector: Any = None,
        context: str = "",
        exclude: Iterable[int] = (),
        not_run: str | None = None,
    ) -> Recall:
        """A recall that also weighs the terms of `context`, lightly, and can leave entries out."""
        within = _core.Filter(kinds, run, source, None, None, not_run, exclude)
        return self._rank(subgoal, context, vector, k, budget, within, False)

    def _query_vector(self, text: str) -> Any:
        return self._vectors.of_query(text)

    def _passage_vectors(self, id: int) -> tuple[list[tuple[int, int]], Any]:
        """An entry's passages as byte ranges of its UTF-8 text, and a unit vector for each."""
        while (stored := self._engine.vectors(id)) is None:
            self.embed_pending()
        return stored[0], stored[1]

    def _given_vector(self, id: int) -> Any:
        """The vector that `write` was given, at unit length, or None."""
        stored = self._engine.vectors(id)
        return stored[1][0] if stored and stored[2] else None

    def _ids(
        self,
        *,
        run: str | None = None,
        kinds: Kind | Iterable[Kind] | None = None,
        after: int = 0,
        last: int | None = None,
    ) -> list[int]:
        """The ids of active entries above `after`, oldest first; `last` keeps only the newest."""
        return self._engine.ids(run, kinds, after, -1 if last is None else last)

    def _sequence(self) -> int:
        """A number that grows with every write, change of status and pin."""
        return self._engine.sequence()

    def _purges(self) -> int:
        return self._engine.last_purge()

    def _write_new(
        self, records: Iterable[str | Mapping[str, Any]], origins: Sequence[bytes]
    ) -> list[tuple[int, bool]]:
        """Writes the records whose origin the scope lacks. Returns each id, and if it is new."""
        return self._engine.write_many(make_records(records), None, origins)

    def _skip_to(self, number: int) -> None:
        self._engine.skip_to(min(number, _FURTHEST_SKIP))

    def _end(self, id: int, status: Status, reason: str | None = None) -> None:
        """Sets a status with none of the rules of `retract` and `resolve`."""
        self._engine.end(id, status, reason)

    def _changes(self) -> list[tuple[int, int, str, str | None]]:
        """(number, entry, status, reason) in order. A supersession has its successor's number."""
        return self._engine.changes()


def _file_name(path: _Path) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputTypeError(f"path must be a string or a path, not {type(path).__name__}")
    return os.path.expanduser(path)
