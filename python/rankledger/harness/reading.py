"""Read: what comes back from the ledger, for a step or for a model's own tools."""

from __future__ import annotations

from collections.abc import Iterable

from ..entries import Entry, Hit
from ..errors import InputError, InputTypeError
from ..ledger.recall import Recall
from ..ledger.rendering import entry_line
from ..ledger.tokens import truncate
from ..plan.counting import Meter
from ..plan.injection import Recalled
from ..plan.subgoals import Subgoal
from ..plan.window import Layout
from ..runs import Transcript
from .memory import Choice, JsonDump, Memory, Policy
from .policies import off, planner

# In characters. However tight the window, reading on must get somewhere.
_LEAST_SLICE = 16


class Reading:
    def __init__(self, transcript: Transcript, policy: Policy, meter: Meter, k: int) -> None:
        self._transcript = transcript
        self._reach = transcript.reach
        self._policy = policy
        self._meter = meter
        self._k = k
        self.served: set[int] = set()
        """The entries that `recall` and `read` have quoted since the last commit."""

    def may_recall(self, subgoal: Subgoal) -> bool:
        """The planner has kept what a tool's result calls for, so it recalls only when asked."""
        if self._policy is planner:
            return subgoal.is_new or subgoal.origin == "caller"
        return self._policy is not off

    def for_step(
        self, layout: Layout, shown: frozenset[int], subgoal: Subgoal, evidence: tuple[int, ...]
    ) -> tuple[Recalled, str]:
        """What to inject, and why. While the run fits its window, only a relevant past counts."""
        if self._policy is off:
            return Recalled(subgoal.text), "memory is off"
        if not self.may_recall(subgoal):
            return Recalled(subgoal.text), "the input asks for nothing new"
        if not (layout.room.recall and subgoal.text):
            return Recalled(subgoal.text), "there is no room for recall, or no sub-goal"
        memory = self._memory(shown, subgoal, evidence, layout.room.recall)
        if layout.view.was_cut or evidence or memory.evicted():
            why = "steps were evicted"
        elif memory.ids(last=1) and memory.needed():
            why = "an earlier run is relevant"
        else:
            return Recalled(subgoal.text), "nothing was evicted and no earlier run is relevant"
        recalled = self._recalled(subgoal.text, self._policy(memory))
        chose = recalled.hits or recalled.notices
        return recalled, why if chose else f"{why}, but the policy chose nothing"

    def search(self, query: str, shown: frozenset[int], budget: int) -> Recalled:
        return self._recalled(query, self._memory(shown, Subgoal(query), (), budget).search())

    def slice(self, id: int, offset: int, budget: int) -> str:
        entry = self._reach.get(id)
        size = len(entry.text)
        if type(offset) is not int or not 0 <= offset < size:
            raise InputError(f"offset must be from 0 to {size - 1}, not {offset!r}")
        rest = entry.text[offset:]
        part = truncate(rest, budget, lambda part: self._meter.count(entry_line(entry, part)))
        part = part or rest[:_LEAST_SLICE]
        end = offset + len(part)
        more = f" Read on at offset {end}." if end < size else ""
        self.served.add(id)
        return f"{entry_line(entry, part)}\n[Characters {offset} to {end} of {size}.{more}]"

    def _recalled(self, subgoal: str, choice: Choice) -> Recalled:
        is_own = self._reach.is_own
        if isinstance(choice, Recall):
            entries = [hit.entry for hit in choice.hits] + [n.entry for n in choice.notices]
            own = {entry.id for entry in entries if is_own(entry)}
            found = choice.hits, choice.notices, own, choice.relevance
            return Recalled(subgoal, *found, is_ranked=True, marks_past=self._policy is planner)
        items = () if choice is None else choice if isinstance(choice, Iterable) else [choice]
        hits = list(map(_as_hit, items))
        own = {hit.entry.id for hit in hits if is_own(hit.entry)}
        return Recalled(subgoal, hits, (), own, as_json=isinstance(choice, JsonDump))

    def _memory(
        self, shown: frozenset[int], subgoal: Subgoal, evidence: tuple[int, ...], budget: int
    ) -> Memory:
        reach, step = self._reach, self._transcript.state.step + 1
        return Memory(
            ledger=reach.ledger,
            run=reach.run,
            step=step,
            subgoal=subgoal.text,
            input=subgoal.input,
            k=self._k,
            budget=budget,
            evidence=evidence,
            hidden=shown,
            archival=reach.archival,
            insists=subgoal.origin == "caller",
            now=subgoal.now,
            _reach=reach,
        )


def _as_hit(item: object) -> Hit:
    if not isinstance(item, Entry | Hit):
        raise InputTypeError(
            f"a policy returns a Recall, entries, hits or None, not {type(item).__name__}"
        )
    return item if isinstance(item, Hit) else Hit(item, 0.0, item.text)
