"""From a sub-goal to a `Recall`."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .. import _core
from ..entries import REVISED_BY, Entry, Hit, Kind, Notice, name_features
from .recall import Recall
from .times import Time, bounds_of, present
from .tokens import Count
from .vectors import Vectors

FEATURES = _core.FEATURES

_core.set_result_types(Entry, Hit, Notice)
name_features(FEATURES)


class Searcher:
    def __init__(self, engine: _core.Engine, vectors: Vectors, count: Count) -> None:
        self._engine = engine
        self._vectors = vectors
        self._count = count

    def search(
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
        owner: str | None = None,
        asker: str | None = None,
        inherited: Mapping[str, int] | None = None,
        now: Time | None = None,
        since: Time | None = None,
        until: Time | None = None,
        wait: bool = True,
    ) -> Recall:
        """A recall that also weighs the terms of `context`, lightly, and can leave entries out.

        `asker` is the run that asks, by default `run`: only its steps can be asked for by number.
        `inherited` has the runs that it was forked from, each with the last id that it sees.
        `owner` hides the runs of every other owner. Unless it may `wait`, entries with no vector
        yet are ranked by their terms, and embedded in the background.
        """
        bounds = bounds_of(since, until, now)
        ancestors = tuple(inherited.items()) if inherited else ()
        within = _core.Filter(
            kinds, run, source, None, None, owner, exclude, *bounds, asker, ancestors
        )
        return self.rank(subgoal, context, vector, k, budget, within, now, False, wait)

    def revisers_of(self, entry: Entry, source: str | None, owner: str | None) -> list[int]:
        """The entries that likely revise it. It is found by its words, so no embedder runs."""
        within = _core.Filter(None, None, source, None, None, owner)
        no_vector = [0.0] * self._engine.dim()
        found = self._engine.recall(entry.text, "", no_vector, 3, None, within, None, False, False)
        hit = next((hit for hit in found[0] if hit.entry.id == entry.id), None) if found else None
        return [id for relation, id in hit.notes if relation == REVISED_BY] if hit else []

    def rank(
        self,
        subgoal: str,
        context: str,
        vector: Any,
        k: int,
        budget: int | None,
        within: _core.Filter | None,
        now: Time | None,
        exact: bool,
        wait: bool = True,
    ) -> Recall:
        when = None
        if _core.may_name_time(subgoal):
            from .time_phrases import read_time  # A recall that names no time starts sooner.

            subgoal, when = read_time(subgoal, present(now))
        elif now is not None:
            present(now)  # A bad value is an error whatever the sub-goal.
        if vector is not None:
            self._vectors.admit([vector])
        recall, full = self._engine.recall, True
        while not (found := recall(subgoal, context, vector, k, budget, within, when, exact, full)):
            if vector is None:
                vector = self._vectors.of_query(subgoal)
            elif wait:
                self._vectors.embed_pending(within or _core.Filter())
            else:
                self._vectors.embed_in_background()
                full = False
        return Recall(*found, subgoal, budget, self._count)
