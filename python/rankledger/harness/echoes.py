"""Tells what a reply says itself from what it only repeats."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from ..entries import Hit
from ..ledger.rendering import PAST
from .marks import Mark, parse_line

_STOP = r"""[.!?]["')]?[ \t]"""
_SENTENCE = re.compile(rf"(?:[^.!?。！？\n]++|(?!{_STOP})[.!?])*+(?:{_STOP}|[。！？\n])?")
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
_SEPARATOR = "\0"
_MARKS = bytes(code for code in range(1, 128) if not chr(code).isalnum())
# More than the verb and the topic of any mark take.
_AROUND_A_MARK = 256


def _words(text: str) -> str:
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def _letters(text: str) -> bytes:
    """Its ASCII letters and digits, which texts with the same words have in the same order."""
    return text.encode("ascii", "ignore").translate(None, _MARKS)


class Echoes:
    """`recalled` is what the reply's prompt quoted, in RECALL, ARCHIVAL or CORE."""

    def __init__(self, recalled: Sequence[Hit]) -> None:
        self._hits = recalled
        self._folded = [hit.passage.casefold() for hit in recalled]
        self._all_letters = _letters(_SEPARATOR.join(self._folded))
        self._letters = tuple(self._all_letters.split(_SEPARATOR.encode()))
        self._words: dict[int, str] = {}
        self.sources: set[int] = set()
        """The entries that the reply was found to repeat."""

    def remove(self, reply: str) -> str:
        """The reply without the sentences that only repeat what was recalled."""
        if not self._hits:
            return reply

        def unless_recalled(line: re.Match[str]) -> str:
            if all(hit.entry.id != int(line[1]) for hit in self._hits):
                return line[0]
            self.sources.add(int(line[1]))
            return ""

        text = _ENTRY_LINE.sub(unless_recalled, reply) if "[#" in reply else reply
        own = [sentence for sentence in _SENTENCE.findall(text) if not self._repeats(sentence)]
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

    def _repeats(self, sentence: str) -> bool:
        words = _WORD.findall(sentence.casefold())
        # Whatever is repeated ends the sentence, which rules out most sentences at little cost.
        ending = _letters("".join(words[-_LEAST_WORDS:]))
        if not words or not (ending in self._all_letters or ending.endswith(self._letters)):
            return False
        places = [at for at, text in enumerate(self._folded) if words[-1] in text]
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
