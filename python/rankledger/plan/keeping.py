"""What survives a cut: the lines that the next steps are likely to use, and the agent's bearings.

A cut writes up to four notes. The lasting one holds what stays useful for long, and is left as
it is through several cuts, so that the model's cache of it holds. So may the one that holds some
of the agent's own turns. The fresh one holds what the next few steps need, and the trail. The last
is the agent's to-do list.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from ..ledger.planning import Excerpt, Survey, load_model
from ..messages import Message
from ..quoting import defuse
from ..runs import Item, Note, Span, View
from . import kept_text
from .counting import Meter
from .cut import Cut
from .examples import examples
from .kept_history import ParsedHistory
from .trail import todo_list, trail
from .turns import Turns

MOST_NOTES = 4

# A model gains most from the first few of its own turns, so they have the same room in any window.
_TURN_TOKENS = 1500
_MOST_FOR_TURNS = 0.65
# The lasting note's share of the window, and the most of what a cut has left to fill. In fewer
# than the least tokens it would only displace what the next step needs.
_LASTING_SHARE = 0.42
_MOST_LASTING = 0.7
_LEAST_LASTING = 1500
# A note is written again once it is worth less than this of a new one, or crowds the fresh one out.
_STILL_GOOD = 0.6
_CROWDING = 0.8
# How many expected uses the prefill of a whole window is worth. More makes cuts deeper and rarer.
_PREFILL_PRICE = 0.22
# Whatever the forecast says, a cut leaves room for most of a step, and so much of the window.
_LEAST_STEPS = 0.8
_LEAST_FREE = 0.1
# Of the room that the lasting note leaves, the fresh one may have at least the rest.
_MOST_SPARE = 0.8
# The most that examples of calls may take, for each token of the window: about a tenth of it.
_EXAMPLE_CHARACTERS = 0.25
# The notice below a shortened output.
_NOTICE_TOKENS = 40

# Why lines were kept: to be copied, and for their names.
_LASTING_WHY = ("likely to be copied later", "holds names that stay in use")
_FRESH_WHY = ("likely to be copied soon", "holds names likely to be used soon")
_SHORT_WHY = "part of a long output"
_TODO_WHY = "the to-do list"


class Keeper:
    """It holds only caches: each call's result depends on its arguments alone.

    `opening` is the system message. `past` is the run's latest items, the window's included.
    """

    def __init__(self, meter: Meter, opening: str, takes_notes: Callable[[Message], bool]) -> None:
        self._takes_notes = takes_notes
        self._meter, self._count, self._readable = meter, meter.count, meter.readable
        self._history = ParsedHistory(opening)
        self._surveyed: tuple[Sequence[Item], Survey] | None = None

    def cut(self, past: tuple[Item, ...], view: View, room: int) -> tuple[Note, ...]:
        """The notes that take the place of `view.kept`. They have `room` tokens in all."""
        cut = Cut(self._survey(past), self._history, view, self._count, self._readable)
        window = room + sum(item.tokens for item in view.window)
        for_turns = min(_TURN_TOKENS, room * _MOST_FOR_TURNS)
        lasting = _still_good(view.kept, cut, room - for_turns)
        legend = [kept_text.legend(readable=self._readable)]
        head = cut.hold(lasting) if lasting else []

        turns = self._turns(past, view, for_turns, is_cached=bool(lasting))
        as_turns = {span.number for span in turns.spans} if turns else set()
        cut.show_whole(as_turns)
        room -= turns.tokens if turns else 0
        todo = self._todo(past, view, as_turns, room)
        room -= todo.tokens if todo else 0

        tokens = min(window * _LASTING_SHARE, room * _MOST_LASTING)
        if not lasting and tokens >= _LEAST_LASTING:
            lasting = cut.note(legend, cut.choose(tokens, lasting=True), [], _LASTING_WHY, room)
        room -= lasting.tokens if lasting else 0

        # A cut comes every free / growth steps and costs about a window of prefill, so one more
        # token kept adds growth / free ** 2 windows to the prefill of each step.
        growth = cut.growth(window)
        thrift = _PREFILL_PRICE * growth
        spare = min(max(_LEAST_STEPS * growth, _LEAST_FREE * window), _MOST_SPARE * room)
        shown = turns.messages if turns else ()
        calls = examples(self._history, cut.end, shown, window * _EXAMPLE_CHARACTERS)
        steps = trail(self._history, cut.end, calls)
        tokens = room - spare - sum(self._count(line.text) for line in steps)
        excerpts = cut.choose(tokens, thrift=thrift, spare=spare)
        head = legend if excerpts and not lasting else head
        fresh = cut.note(head, excerpts, steps, _FRESH_WHY, room)
        # With nothing cached before them, the turns go nearest to the reply that follows them.
        notes = (lasting, turns, fresh, todo) if lasting else (fresh, todo, turns)
        return tuple(note for note in notes if note)

    def shorten(self, past: tuple[Item, ...], number: int, tokens: int) -> Note:
        """What is shown in place of an output that is too long."""
        survey, history = self._survey(past), self._history
        page = history.pages_of(number).start
        item = history.item_of(page)
        entry = item.entries[0] if item.entries and self._readable else None
        excerpts = [Excerpt(*found) for found in survey.shorten(page, tokens - _NOTICE_TOKENS)]
        text = kept_text.shortened(excerpts, item.message.text, entry)
        if (counted := self._count(text)) > tokens:  # The core only estimates tokens.
            fewer = (tokens - _NOTICE_TOKENS) * tokens / counted - _NOTICE_TOKENS
            excerpts = [Excerpt(*found) for found in self._survey(past).shorten(page, fewer)]
            text = kept_text.shortened(excerpts, item.message.text, entry)
            counted = self._count(text)
        spans = (history.span(e.page, e.start, e.end, e.worth, _SHORT_WHY) for e in excerpts)
        return Note(text, counted, tuple(spans))

    def _survey(self, past: tuple[Item, ...]) -> Survey:
        """One forecast serves all of a step's decisions."""
        if not (self._surveyed and self._surveyed[0] is past):
            self._surveyed, history = None, self._history
            history.follow(past)
            survey = Survey(history.core, history.start, len(history.pages), load_model())
            self._surveyed = past, survey
        return self._surveyed[1].copy()

    def _turns(
        self, past: Sequence[Item], view: View, tokens: float, *, is_cached: bool
    ) -> Note | None:
        """The last cut's may stay if the model's cache reaches up to them."""
        turns = Turns(past, view.window[0].number, self._takes_notes)
        new = turns.best(tokens, self._meter)
        old = next((note for note in view.kept if note.messages and note.tokens <= tokens), None)
        if is_cached and old and new and turns.worth(old) >= _STILL_GOOD * turns.worth(new):
            return old
        return new

    def _todo(self, past: Sequence[Item], view: View, as_turns: set[int], room: int) -> Note | None:
        for item in reversed(past):
            if item.message.role == "assistant" and (tasks := todo_list(item.message)):
                if item.number >= view.window[0].number or item.number in as_turns:
                    return None
                text = defuse(f"[Your to-do list, as of step {item.step}]\n{tasks}")
                span = Span(item.number, 0, 0, 1.0, _TODO_WHY)
                note = Note(text, self._count(text), (span,))
                return note if note.tokens < room / 2 else None
        return next((note for note in view.kept if _is_for(note, (_TODO_WHY,))), None)


def _still_good(kept: Sequence[Note], cut: Cut, room: float) -> Note | None:
    """The lasting note of the cut before, if it may stay."""
    if not (kept and _is_for(kept[0], _LASTING_WHY) and kept[0].tokens <= room * _CROWDING):
        return None
    return kept[0] if cut.worth(kept[0]) >= _STILL_GOOD * cut.best(kept[0].tokens) else None


def _is_for(note: Note, whys: tuple[str, ...]) -> bool:
    return bool(note.spans) and note.spans[0].why in whys
