"""One agent's steps in one run: write, manage, read. The caller holds the run's lock."""

from __future__ import annotations

import math
import os
from collections.abc import Sequence
from time import perf_counter

from msgspec import structs

from ..ledger import store_of
from ..ledger.recall import Recall
from ..messages import Message
from ..models import Reply
from ..plan.injection import inject
from ..plan.keeping import Keeper
from ..plan.prompt import in_place_of_window, shared_start, shown_whole
from ..plan.step import Plan, Setup, advance, lay_out, plan, without_notes
from ..plan.subgoals import Named, Subgoal, choose_subgoal
from ..plan.window import Layout
from ..runs import Item, Transcript, View
from ..runs.items import latest
from ..runs.pairing import open_calls, paired
from ..runs.state import State
from ..runs.steps import record_goal, record_step, record_system
from .core import Core
from .inbox import Inbox
from .marks import MEMORY_TOOLS, NOTE_TOOL, split_marks
from .notes import Notes
from .policies import choose_policy, off, planner, uses_vectors
from .reading import Reading
from .settings import Settings
from .turn import Draft, Turn
from .writing import Writer

# Above this share of the window, the model's own count of the prompt is worth its time.
_CLOSE_TO_FULL = 0.8
# A prompt that the model finds too long is laid out again with this much to spare.
_RETRY_SHARE = 0.97
# A part of an entry that is read on request takes at most this much of the free window.
_SLICE_SHARE = 1 / 4
# A search on request has this much of the window, even where steps recall nothing.
_SEARCH_SHARE = 1 / 16


class Stepper:
    def __init__(self, settings: Settings, run: str, agent: str | None) -> None:
        self._settings = settings
        self._store = store_of(settings.ledger)
        self._meter = meter = settings.meter
        self._outputs = settings.outputs()
        self.policy_name, policy = choose_policy(settings.policy)
        self._embeds = uses_vectors(policy)
        keeper = Keeper(meter, settings.system, self._takes_notes) if policy is planner else None
        self._setup = Setup(settings.frame, meter, keeper)
        self.transcript = Transcript(settings.ledger, run, agent, archival=settings.archival)
        reach = self.transcript.reach
        self.inbox = Inbox(self.transcript)
        self.notes = Notes(reach, agent)
        self.reading = Reading(self.transcript, policy, meter, settings.k)
        self._core = (
            None if policy is off else Core(reach, meter, settings.goal, whole=bool(keeper))
        )

    def refresh(self) -> None:
        if self.transcript.refresh():
            self.notes.forget_topics()
            if self._core:
                self._core.forget()

    # The step

    def prepare(
        self,
        given: list[Message],
        window: int,
        subgoal: str | None,
        evidence: tuple[int, ...],
        history: Sequence[Message] | None,
        hold: bool,
    ) -> Turn:
        start, transcript, target = perf_counter(), self.transcript, window
        # Write
        new, subgoal = self.inbox.receive(given, subgoal, hold=hold)
        named, goal = self._named(new), self._settings.goal
        aim = choose_subgoal(subgoal, named, new, transcript.view, goal, MEMORY_TOOLS)
        while True:
            # Manage
            layout = self._manage(new, target, aim)
            instead = self._in_place_of_window(layout, history)
            managed = perf_counter()
            # Read
            shown = shown_whole((instead or layout).view, self._meter)
            recalled, why = self.reading.for_step(instead or layout, shown, aim, evidence)
            planned = plan(self._setup, layout, recalled, instead)
            if (tokens := self._size(planned, window)) <= window:
                break
            target = int(_RETRY_SHARE * min(target, planned.prompt.tokens) * window / tokens)
        draft = Draft(
            name=os.urandom(6).hex(),
            version=transcript.version,
            purges=transcript.purges,
            plan=planned,
            written_ahead=[item.entries for item in planned.layout.new],
            subgoal=aim,
            named=named.text if named else None,
            times=(start, managed, perf_counter()),
        )
        return self._turn(draft, tokens, why, shown, (instead or planned.layout).view)

    def commit(
        self, turn: Turn, draft: Draft, reply: Message, answer: Reply, window: int
    ) -> list[int]:
        """Inside the caller's transaction. Returns the entries that the step wrote."""
        start, transcript, settings = perf_counter(), self.transcript, self._settings
        layout, sequence = draft.plan.layout, self._store.sequence()
        prefix = shared_start(
            transcript.view, layout, draft.plan.prompt, transcript.state.usage.counted, self._meter
        )
        writer = Writer(transcript, self.notes, marks=settings.marks)
        for item, entries in zip(layout.new, draft.written_ahead, strict=True):
            item.entries = entries  # A commit that failed may have left others.
            writer.add(item, self.reading.served)
        sources, last = {*draft.subgoal.sources, *writer.entries}, writer.count
        writer.add_reply(
            reply,
            turn.step,
            recalled=turn.recall.hits + (self._core.hits(layout.view.core) if self._core else []),
            seen=layout.view,
            read=(lambda id, at: self.read(id, at, window)) if settings.answers_tools else None,
        )
        state, view = advance(
            self._setup,
            transcript.state,
            draft.plan,
            writer.items[len(layout.new) :],
            works_on_request=draft.subgoal.is_new and bool(answer.tool_calls),
            reported=answer.prompt_tokens,
        )
        self._finish(writer, state, view, draft.named, draft.name)
        fields = _record_of(turn, draft, answer, start)
        fields.update(policy=self.policy_name, window=window, written=writer.entries)
        fields.update(prefix_tokens=prefix, state=transcript.version, last=last)
        record_step(transcript.reach, turn.subgoal, sources, turn.recall, fields)

        self.reading.served.clear()
        if self._core and not writer.changes_core:
            self._core.carry_over(sequence, transcript.state.sequence)
        if transcript.purges != draft.purges:
            transcript.distrust()
        return writer.entries

    # Beside the steps

    def load(self, messages: Sequence[Message]) -> list[int]:
        transcript, view = self.transcript, self.transcript.view
        if held := transcript.held():
            transcript.abandon(held)
        writer = Writer(transcript, self.notes, marks=self._settings.marks)
        last = transcript.state.step
        step = last + 1
        for item in paired(open_calls(view.window), map(Item, messages), close=False):
            if type(given := (item.message.entry or {}).get("step")) is int:
                step = given
            item.step, last = step, max(last, step)
            if item.message.role == "assistant":
                writer.add_reply(self._settings.inputs.past_reply(item.message), step)
                step += 1
            else:
                writer.add(item)
        view = structs.replace(view, window=(*view.window, *writer.items))
        self._finish(writer, structs.replace(transcript.state, step=last), view)
        return writer.entries

    def clear_window(self) -> None:
        transcript, view, state = self.transcript, self.transcript.view, self.transcript.state
        writer = Writer(transcript, self.notes, marks=False)
        for result in paired(open_calls(view.window), (), close=True):
            result.step = state.step
            writer.add(result)
        evicted = [*view.window, *writer.items]
        after = max([state.after, *(item.record for item in evicted)])
        state = structs.replace(state, after=after, usage=state.usage._replace(credit=0))
        self._finish(writer, state, View(latest([*view.past, *evicted]), was_cut=bool(after)))

    def recall(self, query: str, window: int) -> Recall:
        layout = self._fit([], window, recalls=True)
        budget = max(layout.room.recall, int(window * _SEARCH_SHARE))
        recalled = self.reading.search(query, shown_whole(layout.view, self._meter), budget)
        found, block = inject(recalled, View(), budget, self._meter)
        self.reading.served.update(block.entries if block else ())
        return found

    def read(self, id: int, offset: int, window: int) -> str:
        budget = int(self._settings.frame.free(window) * _SLICE_SHARE)
        return self.reading.slice(id, offset, budget)

    def embed_in_background(self) -> None:
        if self._embeds:
            self._store.vectors.embed_in_background(query=self.transcript.subgoal)

    # Their parts

    def _takes_notes(self, reply: Message) -> bool:
        marks = split_marks(reply.text)[1] if self._settings.marks else ()
        has_marks = any(mark.verb != "next" for mark in marks)
        return has_marks or any(call.name == NOTE_TOOL for call in reply.calls)

    def _named(self, new: Sequence[Item]) -> Named | None:
        state, text = self.transcript.state, self.transcript.subgoal
        named = Named(text, state.subgoal_from, state.subgoal_step >= state.step) if text else None
        return named if named and named.holds(new) else None

    def _manage(self, new: Sequence[Item], window: int, aim: Subgoal) -> Layout:
        """What the window no longer shows is stored at once, and may join CORE."""
        layout = self._fit(new, window, recalls=self.reading.may_recall(aim))
        if layout.hides_input():
            self.inbox.write_ahead(layout.new)
        return self._core.after_cut(layout) if self._core and layout.was_full else layout

    def _fit(self, new: Sequence[Item], window: int, *, recalls: bool) -> Layout:
        usage, view, core = self.transcript.state.usage, self.transcript.view, self._core
        room = self._settings.frame.room(window, self._settings.budget if core else 0, usage)
        view = view if self._setup.keeper else without_notes(view)
        view = (
            core.current(view, room.core) if core else structs.replace(view, core=None, core_key=0)
        )
        return lay_out(self._setup, view, usage, new, room, recalls=recalls)

    def _in_place_of_window(
        self, layout: Layout, history: Sequence[Message] | None
    ) -> Layout | None:
        """A caller's own history may still hold what was purged."""
        if history is None or self.transcript.lost_a_message():
            return None
        return in_place_of_window(layout, history, self._meter)

    def _size(self, planned: Plan, window: int) -> int:
        """The prompt's tokens, as best known."""
        room, prompt = planned.layout.room, planned.prompt
        tokens = math.floor((prompt.tokens - room.credit * planned.shows_window) * room.scale)
        if self._meter.estimates or tokens > _CLOSE_TO_FULL * window:
            exact = self._settings.exact(prompt.messages, self._outputs)
            return exact + self._settings.frame.reserved if exact else tokens
        return tokens

    def _turn(self, draft: Draft, tokens: int, why: str, shown: frozenset[int], view: View) -> Turn:
        transcript, planned = self.transcript, draft.plan
        return Turn(
            run=transcript.run,
            agent=transcript.agent,
            step=transcript.state.step + 1,
            subgoal=draft.subgoal.text,
            prompt=planned.prompt.messages,
            tools=list(self._settings.tools) or None,
            tokens=tokens,
            cut=bool(planned.layout.evicted),
            counted=planned.prompt.tokens,
            as_given=not planned.block and self._is_as_given(view),
            recall=planned.recall,
            why=why,
            core=list(view.core.entries) if view.core else [],
            shown=shown,
            _draft=draft,
            _outputs=self._outputs,
        )

    def _is_as_given(self, view: View) -> bool:
        if self._settings.marks or self._settings.frame.system or view.was_cut or view.core:
            return False
        altered = any(item.limit or item.notes or item.internal for item in view.window)
        if self._meter.defuses:
            altered = altered or any(item.shown[0] is not item.message for item in view.window)
        return not (altered or self.transcript.lost_a_message())

    def _finish(
        self, writer: Writer, state: State, view: View, subgoal: str | None = None, turn: str = ""
    ) -> None:
        transcript, settings = self.transcript, self._settings
        if not transcript.saved:
            ledger, run, agent = transcript.ledger, transcript.run, transcript.agent
            record_system(ledger, run, agent, settings.system, settings.tool_names)
            if agent is None:
                record_goal(ledger, run, settings.goal)
        writer.finish(state, view, subgoal, turn or state.turn)


def _record_of(turn: Turn, draft: Draft, answer: Reply, committing: float) -> dict[str, object]:
    start, managed, ready = draft.times
    block = draft.plan.block
    return {
        "step": turn.step,
        "agent": turn.agent,
        "why": turn.why,
        "core": turn.core,
        "evicted": len(draft.plan.layout.evicted),
        "prompt_tokens": answer.prompt_tokens or turn.tokens,
        "cached_tokens": answer.cached_tokens,
        "generated_tokens": answer.generated_tokens,
        "sections": draft.plan.prompt.sections,
        "block_place": block.place if block else None,
        "seconds": {
            "manage": round(managed - start, 6),
            "read": round(ready - managed, 6),
            "generate": round(committing - ready, 6),
            "write": round(perf_counter() - committing, 6),
        },
    }
