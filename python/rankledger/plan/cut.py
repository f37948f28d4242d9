"""One cut's notes in the making. What the prompt shows already is not chosen again."""

from __future__ import annotations

from collections.abc import Iterable

from ..ledger.planning import Excerpt, Survey, typical_tokens
from ..ledger.tokens import Count
from ..quoting import defuse
from ..runs import Note, Span, View
from . import kept_text
from .counting import PER_MESSAGE
from .kept_history import ParsedHistory
from .trail import TrailLine

_WHOLE = 2**32 - 1
_TRAIL = "[The last steps before those below]"
# The pace of a run is judged by its latest pages, at about so many characters a token.
_PAGES_OF_PACE = 160
_CHARACTERS_A_TOKEN = 2.7
# The core's estimate of tokens is corrected by a sample of the run. A tiny one has little say.
_SAMPLE_ITEMS, _SAMPLE_CHARACTERS, _PRIOR_TOKENS = 8, 1000, 50
# A note that is too long is cut this much further than it seems to need, so that one try does.
_UNDERSHOOT = 0.98


class Cut:
    def __init__(
        self, survey: Survey, history: ParsedHistory, view: View, count: Count, readable: bool
    ) -> None:
        self._survey, self._history = survey, history
        self._count, self._readable = count, readable
        self._staleness = kept_text.Staleness(history)
        self.end = history.pages_of(view.window[0].number).start
        """The first page that the window shows."""
        for page in self._staleness.replaced:
            survey.rule_out(page)
        in_core = [i for i in view.requests if view.core and i.message.text in view.core.text]
        whole = [*in_core, *(item for item in view.window if not item.limit)]
        self.show_whole(item.number for item in whole)
        spans = (span for item in view.window for note in item.notes for span in note.spans)
        survey.show(self._parts(spans), False)
        self._scale = _scale(view, count)

    def show_whole(self, numbers: Iterable[int]) -> None:
        """The prompt has these items elsewhere."""
        pages = (at for number in numbers for at in self._history.pages_of(number))
        self._survey.show([(at, 0, _WHOLE) for at in pages], False)

    def worth(self, note: Note) -> float:
        """The uses that a note is expected to serve in the long run."""
        return self._survey.copy().show(self._parts(note.spans), True)

    def best(self, tokens: float) -> float:
        """The worth of a new note of that size."""
        found = self._survey.copy().choose(self.end, tokens / self._scale, True, 0, 0)
        return sum(Excerpt(*excerpt).worth for excerpt in found)

    def hold(self, note: Note) -> list[str]:
        """The note stays as it is. Returns what a later note has to say about it."""
        parts = self._parts(note.spans)
        self._survey.show(parts, False)
        return self._staleness.warning(page for page, _, _ in parts)

    def choose(
        self, tokens: float, *, lasting: bool = False, thrift: float = 0, spare: float = 0
    ) -> list[Excerpt]:
        """`thrift` and `spare` are as in csrc/plan/choice.h."""
        scale = self._scale
        found = self._survey.choose(
            self.end, tokens / scale, lasting, thrift / scale, spare / scale
        )
        return [Excerpt(*excerpt) for excerpt in found]

    def growth(self, window: int) -> float:
        """About how many tokens a step adds."""
        history = self._history
        pages = range(history.start, len(history.pages))[-_PAGES_OF_PACE:]
        sizes = (len(history.pages[at].page.text) / _CHARACTERS_A_TOKEN for at in pages)
        tokens = sum(min(size, window / 2) + PER_MESSAGE for size in sizes)
        return tokens / max(history.turn_of(pages[-1]) - history.turn_of(pages[0]), 1)

    def note(
        self,
        head: list[str],
        excerpts: list[Excerpt],
        trail: list[TrailLine],
        why: tuple[str, str],
        room: int,
    ) -> Note | None:
        """What does not fit is left out: the least worthy lines, then the trail's oldest."""
        history = self._history
        while excerpts or trail:
            lines = kept_text.sections(history, excerpts, self._staleness, readable=self._readable)
            lines += [_TRAIL, *(line.text for line in trail)] if trail else []
            text = defuse("\n".join([*head, *lines]))
            if (tokens := self._count(text)) <= room:
                spans = [
                    history.span(e.page, e.start, e.end, e.worth, why[e.for_names])
                    for e in excerpts
                ]
                spans += [history.span(line.page, 0, 0, 1.0, line.why) for line in trail]
                return Note(text, tokens, tuple(spans))
            trail = trail if excerpts else trail[1:]
            excerpts = _densest(excerpts, _UNDERSHOOT * room / tokens)
        return None

    def _parts(self, spans: Iterable[Span]) -> list[tuple[int, int, int]]:
        return [part for span in spans if (part := self._history.locate(span))]


def _scale(view: View, count: Count) -> float:
    """The counted tokens for each one that the core estimates, best told from the last notes."""
    latest = (*view.past[-_SAMPLE_ITEMS:], *view.window)[-_SAMPLE_ITEMS:]
    notes = [note for note in view.kept if not note.messages]
    texts = [note.text for note in notes] or [i.message.text[:_SAMPLE_CHARACTERS] for i in latest]
    counted = sum(note.tokens for note in notes) or sum(map(count, texts))
    typical = sum(typical_tokens(text.encode(errors="replace")) for text in texts)
    return (counted + _PRIOR_TOKENS) / (typical + _PRIOR_TOKENS)


def _densest(excerpts: list[Excerpt], share: float) -> list[Excerpt]:
    """Those worth most for their length, up to this share of the characters, in their order."""
    left = share * sum(len(excerpt.text) + 1 for excerpt in excerpts)
    kept = []
    for excerpt in sorted(excerpts, key=lambda excerpt: -excerpt.worth / (len(excerpt.text) + 1)):
        if len(excerpt.text) < left - 1:
            left -= len(excerpt.text) + 1
            kept.append(excerpt)
    return sorted(kept)
