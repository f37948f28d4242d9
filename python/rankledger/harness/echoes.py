"""Tells what a reply says itself from what it only repeats."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from ..entries import Hit
from ..ledger.rendering import PAST
from ..ledger.words import may_echo
from .marks import Mark, parse_line

_SENTENCE_END = re.compile(r"(?<=[.!?][ \t])|(?<=[.!?][\"')][ \t])|(?<=[。！？\n])")
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|\w+(?:[.,]\d+)*|[-+<>=]+(?= ?\d)")
_ENTRY_LINE = re.compile(
    rf'^[-* ]{{0,4}}\[#(\d{{1,18}}) (?=.*\] (?:{PAST} )?").*"[ \t]{{0,4}}$\n?', re.MULTILINE
)
_FRAME_LINE = re.compile(
    r"^(?:</?(?:recall|core)>|(?:RECALL|ARCHIVAL|CORE)\b.*:)$\n?", re.MULTILINE
)
# Words that introduce a quotation and add nothing to it.
_LEAD_IN = frozenset(
    """a according again already and as at before earlier from i in is it ledger me memory mentioned
    my noted notes ok our per previously recall recalled record records remember reminder right said
    says so step sure that the to told was we yes you""".split()
)
# In words: "As I already noted in my memory at step".
_LONGEST_LEAD_IN = 9
# Fewer words than this can match by chance.
_LEAST_WORDS = 4
_ENOUGH_WORDS = re.compile(rf"(?:\W*+\w\S*+\s){{{_LEAST_WORDS}}}")
# More than the verb and the topic of any mark take.
_AROUND_A_MARK = 256


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "


class Echoes:
    """`recalled` is what the reply's prompt quoted, in RECALL, ARCHIVAL or CORE."""

    def __init__(self, recalled: Sequence[Hit]) -> None:
        self._hits = recalled
        self._words: dict[int, str] = {}
        self.sources: set[int] = set()
        """The entries that the reply was found to repeat."""

    def remove(self, reply: str) -> str:
        """The reply without the sentences that only repeat what was recalled."""
        passages = [hit.passage.encode("utf-8", "replace") for hit in self._hits]
        if not (passages and ("[#" in reply or may_echo(reply.encode(), passages, _LEAST_WORDS))):
            return reply

        def unless_recalled(line: re.Match[str]) -> str:
            if all(hit.entry.id != int(line[1]) for hit in self._hits):
                return line[0]
            self.sources.add(int(line[1]))
            return ""

        text = _ENTRY_LINE.sub(unless_recalled, reply)
        own = [sentence for sentence in _SENTENCE_END.split(text) if not self._repeats(sentence)]
        if not self.sources:
            return reply
        rest = _FRAME_LINE.sub("", "".join(own)).strip()
        return "" if _LEAD_IN.issuperset(_words(rest).split()) else rest

    def restates(self, mark: Mark) -> bool:
        """True for a mark with no topic that would only copy a recalled entry."""
        for hit in self._hits:
            same = mark.verb in (hit.entry.kind, "finding") and mark.text == hit.passage
            if same and not mark.topic:
                self.sources.add(hit.entry.id)
                return True
        return False

    @cached_property
    def _folded(self) -> list[str]:
        return [hit.passage.casefold() for hit in self._hits]

    def _repeats(self, sentence: str) -> bool:
        words = _WORD.findall(sentence.casefold())
        # Whatever is repeated ends the sentence, which rules out most passages at little cost.
        ending = words[-_LEAST_WORDS:]
        places = [at for at, text in enumerate(self._folded) if words and words[-1] in text]
        places = [at for at in places if _may_end_in(ending, self._folded[at])]
        for start in range(min(len(words), _LONGEST_LEAD_IN + 1) if places else 0):
            rest = f" {' '.join(words[start:])} "
            for at in places:
                if at not in self._words:
                    self._words[at] = _words(self._folded[at])
                known = self._words[at]
                if rest == known or (len(words) - start >= _LEAST_WORDS and rest in known):
                    self.sources.add(self._hits[at].entry.id)
                    return True
            if words[start] not in _LEAD_IN:
                break
        return False


def _may_end_in(ending: list[str], passage: str) -> bool:
    """Whether a sentence's last words are in the passage, or could be all of a very short one."""
    return all(map(passage.__contains__, ending)) or not _ENOUGH_WORDS.match(passage)


def is_copied(mark: Mark, quoted: Iterable[str]) -> bool:
    """True if a tool's output or a recalled entry spells out the mark, which must not forge it."""
    return any(
        _holds(line, mark)
        for text in quoted
        if mark.text in text
        for line in text.splitlines()
        if mark.text in line
    )


def _holds(line: str, mark: Mark) -> bool:
    """Anywhere in the line, since a model may copy a part of one."""
    lowered = line.lower()
    at = lowered.find(mark.verb)
    while at >= 0:
        found = parse_line(line[at : at + len(mark.text) + _AROUND_A_MARK])
        if found and found[:2] == mark[:2] and found.text.startswith(mark.text):
            return True
        at = lowered.find(mark.verb, at + 1)
    return False
