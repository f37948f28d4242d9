"""Fits the lexicon that csrc/text/stance.cpp reads a text's stances with.

In stances.txt, asterisks mark the words that carry a stance. The sentence without them is a
counterexample, which puts the weight on those words and not on the topic.
"""

from __future__ import annotations

import json
import lzma
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_matrix
from scipy.special import expit

from .cases import Case, questions_about_remarks, stance_examples

_STATEMENTS = {"fact", "remark", "revision", "changes", "corrects", "settles", "hedges", "talks"}
_STATEMENTS |= {"plain", "logged"}
_QUESTIONS = {"asks", "asks about an event", "asks for a choice", "asks for the talk", "looks back"}
# In the order of `Stance`: the sorts of text that have each stance, and those that lack it.
STANCES = {
    "changes": ({"revision", "changes"}, _STATEMENTS - {"corrects", "settles"}),
    "corrects": ({"corrects"}, _STATEMENTS),
    "settles": ({"settles", "asks for a choice"}, _STATEMENTS - {"hedges", "talks"} | _QUESTIONS),
    "tentative": ({"hedges", "talks", "open question"}, _STATEMENTS),
    "talks": ({"talks", "asks for the talk"}, _STATEMENTS | _QUESTIONS),
    "states": ({"fact", "settles"}, {"remark", "plain", "hedges", "talks", "logged"}),
    "looks back": ({"looks back"}, _QUESTIONS | {"fact"}),
    "asks about an event": ({"asks about an event"}, {"asks", "asks for a choice"}),
}
# A word or two carry these, however long the sentence. So no phrase may count against them.
_CUED = ("corrects", "settles", "tentative", "talks", "looks back")
_ODDS_UNIT, _SUREST_ODDS, _WORDS_OF_PART = 8, 6, 20  # as in the core
_FEWEST_USES = 3  # by this many cases; a rarer word is more likely a topic than a stance
_MOST_PHRASES = 6000
_LONGEST_PHRASE = 23  # `Phrase::text`
_LOGGED_SENTENCES = 3000
_CONTEXTS = 8  # other sentences that each cue is put into
_WEIGHTS = {"logged": 0.15, "open question": 0.1, "asks about an event": 3.0}
_SQUARE_PENALTY = 0.7
_CUE_PENALTY, _CUE_SQUARE_PENALTY = 0.5, 0.03
_WORTH_OF_A_CUE = 3  # Few texts have one, and a missed one costs more than a false one.
_PAIR_PENALTY = 1.2  # A pair is more often an accident of the topic than a word is.
_WORD = re.compile(r"([^\W_]+)([,;:?]?)")
_SENTENCE_END = re.compile(r"(?<=[.!?:]) |\n")
_MARKED = re.compile(r"\*([^*]+)\*")


class Example(NamedTuple):
    text: str
    sort: str


def _shape(word: str, opens: bool) -> str:
    if any(map(str.isdigit, word)):
        return "<9>"
    if word[0].isupper() and not opens:
        return "<Name>"
    return next((f"<{end}>" for end in ("ed", "ing", "s") if word.endswith(end)), "<word>")


@cache
def _phrases_of(text: str, known: frozenset[str]) -> list[str]:
    """As `StanceReader` takes a short text apart: symbols, pairs of them, and each word's shape
    after the symbol before it."""
    symbols, shaped = [], []
    for sentence in _SENTENCE_END.split(text):
        for place, (word, mark) in enumerate(_WORD.findall(sentence)):
            if place == 0:
                symbols.append("^")
            shape = _shape(word, place == 0)
            if word.lower() in known:
                shaped.append(f"{symbols[-1]} {shape}")
            symbols.append(word.lower() if word.lower() in known else shape)
            symbols += mark.replace(";", ",")
    return [*symbols, *map(" ".join, pairwise([*symbols, "$"])), *shaped]


def _parts_of(text: str) -> list[str]:
    parts = [""]
    for sentence in _SENTENCE_END.split(text):
        if len(_WORD.findall(parts[-1])) >= _WORDS_OF_PART:
            parts.append("")
        parts[-1] += sentence + "\n"
    return parts


def logged_sentences(data: Path) -> list[str]:
    """What agents and their users say in real runs. Hardly any of it takes a stance."""
    found = set()
    for path in sorted((data / "runs").glob("*.jsonl.xz")):
        with lzma.open(path) as lines:
            for message in (m for line in lines for m in json.loads(line)["messages"]):
                if message["role"] != "tool" and isinstance(text := message.get("content"), str):
                    found.update(re.split(r"(?<=[.!?]) |\n", text[:600]))
    prose = sorted(text for text in found if re.fullmatch(r"[A-Z][\w ,'`-]{20,200}[.:]", text))
    return random.Random(0).sample(prose, min(len(prose), _LOGGED_SENTENCES))


def _of_cases(cases: Sequence[Case], chance: random.Random) -> Iterator[Example]:
    events = questions_about_remarks()
    for case in cases:
        yield Example(case.fact, "fact")
        yield from (Example(text, "revision") for text in case.revisions)
        yield from (Example(text, "remark") for text in case.remarks if not case.has_twin)
        yield Example(case.question.rstrip(chance.choice("? ")), "asks")
        if case.question.endswith("?"):
            yield Example(case.question, "open question")
        for question in filter(None, map(events.get, case.remarks)):
            yield Example(question.rstrip(chance.choice("? ")), "asks about an event")


def _of_marked(cases: Sequence[Case], chance: random.Random) -> Iterator[Example]:
    def anywhere(cue: str, sort: str) -> str:
        case = chance.choice(cases)
        words = (case.question.rstrip("?") if sort in _QUESTIONS else case.fact).split()
        words.insert(chance.randrange(len(words)), cue)
        return " ".join(words)

    for sort, texts in stance_examples().items():
        for text in texts:
            yield Example(text.replace("*", ""), sort)
            if marked := _MARKED.findall(text):
                yield Example(" ".join(_MARKED.sub("", text).split()), f"not {sort}")
                cue = " ".join(marked).lower()
                for _ in range(1 if sort == "changes" else _CONTEXTS):
                    yield Example(anywhere(cue, sort), sort)
                if " " in cue and sort != "changes":
                    yield from (
                        Example(anywhere(part, sort), f"not {sort}") for part in cue.split()
                    )


def _vocabulary(cases: Sequence[Case]) -> frozenset[str]:
    def words(texts: Iterable[str]) -> set[str]:
        return {word.lower() for text in texts for word, _ in _WORD.findall(text)}

    written = [text for texts in stance_examples().values() for text in texts]
    groups = [[c.fact, c.question, *c.revisions, *c.remarks] for c in cases]
    uses = Counter(word for group in groups + [[text] for text in written] for word in words(group))
    known = {word for word, count in uses.items() if count >= _FEWEST_USES}
    known |= words(marked for text in written for marked in _MARKED.findall(text))
    return frozenset(word for word in known if word.isalpha() and word.isascii())


def _cues_of(stance: str) -> re.Pattern[str]:
    texts = [text for sort in STANCES[stance][0] for text in stance_examples().get(sort, ())]
    cues = {re.escape(cue.lower()) for text in texts for cue in _MARKED.findall(text)}
    return re.compile(rf"\b(?:{'|'.join(sorted(cues))})\b")


def _has_unlabelled_cue(example: Example, cues: re.Pattern[str]) -> bool:
    """A fact may open with "We decided". It is no counterexample, for want of a label."""
    is_labelled = example.sort in stance_examples()
    return not is_labelled and cues.search(example.text.lower()) is not None


class Lexicon:
    """A logistic regression for each stance, on the phrases that count most."""

    def __init__(self, cases: Sequence[Case], logged: Sequence[str]) -> None:
        chance = random.Random(0)
        examples = [*_of_cases(cases, chance), *_of_marked(cases, chance)]
        examples += [Example(text, "logged") for text in logged]
        self._known = _vocabulary(cases)
        uses = Counter(p for example in examples for p in {*_phrases_of(example.text, self._known)})
        phrases = {p for p, count in uses.items() if count > 1 and len(p) <= _LONGEST_PHRASE}
        self._columns = {p: column for column, p in enumerate(sorted(phrases | self._known))}
        counts = self._counts([example.text for example in examples])
        fitted = np.stack([self._fit(stance, counts, examples) for stance in STANCES], axis=1)
        self._bias, weights = fitted[-1], fitted[:-1]

        strength = dict(zip(self._columns, np.linalg.norm(weights, axis=1), strict=True))
        strongest = sorted(strength, key=lambda phrase: (" " in phrase, -strength[phrase]))
        kept = sorted(strongest[:_MOST_PHRASES])
        self._weights = weights[[self._columns[phrase] for phrase in kept]]
        self._columns = {phrase: column for column, phrase in enumerate(kept)}

    def odds(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """A row of log odds for each text, as the review's models get them."""
        parts = [_parts_of(text) for text in texts]
        odds = self._counts([part for some in parts for part in some]) @ self._weights + self._bias
        starts = np.cumsum([0, *map(len, parts[:-1])])
        return np.asarray(np.maximum.reduceat(odds, starts).clip(-_SUREST_ODDS, _SUREST_ODDS))

    def source(self) -> str:
        """The contents of csrc/text/stance_lexicon.inc. The empty phrase holds the biases."""
        rows = np.rint(np.vstack([self._bias, self._weights]) * _ODDS_UNIT).clip(-127, 127)
        lines = [
            f'{{"{phrase}", {{{",".join(str(int(weight)) for weight in row)}}}}},'
            for phrase, row in zip(["", *self._columns], rows, strict=True)
        ]
        heading = f"// Written by bench/revisions.py. Weights for: {', '.join(STANCES)}."
        return "\n".join([heading, *lines, ""])

    def _fit(self, stance: str, counts: csr_matrix, examples: list[Example]) -> NDArray[np.float64]:
        """A weight for each phrase, and then the bias."""
        having, lacking = STANCES[stance]
        lacking = lacking | {f"not {sort}" for sort in having}
        used = np.array([example.sort in having | lacking for example in examples])
        if stance in _CUED:
            cues = _cues_of(stance)
            used &= [e.sort in having or not _has_unlabelled_cue(e, cues) for e in examples]
        counts = counts[used]
        has = np.array([example.sort in having for example in examples])[used]
        worth = np.array([_WEIGHTS.get(example.sort, 1.0) for example in examples])[used]
        if stance in _CUED:
            worth[has] *= _WORTH_OF_A_CUE
            linear, square, least = _CUE_PENALTY, _CUE_SQUARE_PENALTY, 0.0
        else:
            is_pair = np.array([" " in phrase for phrase in self._columns])
            linear, square, least = 0, np.where(is_pair, _PAIR_PENALTY, _SQUARE_PENALTY), -np.inf

        def loss(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            weights = values[:-1]
            odds = counts @ weights + values[-1]
            errors = worth * (expit(odds) - has)
            penalty = weights @ (linear + square * weights / 2)
            slopes = np.append(counts.T @ errors + linear + square * weights, errors.sum())
            return worth @ (np.logaddexp(0, odds) - has * odds) + penalty, slopes

        bounds = Bounds(np.append(np.full(counts.shape[1], least), -np.inf), np.inf)
        start = np.zeros(counts.shape[1] + 1)
        return np.asarray(minimize(loss, start, jac=True, bounds=bounds, tol=1e-4).x)

    def _counts(self, texts: Sequence[str]) -> csr_matrix:
        found = [
            (row, self._columns[phrase])
            for row, text in enumerate(texts)
            for phrase in _phrases_of(text, self._known)
            if phrase in self._columns
        ]
        shape = (len(texts), len(self._columns))
        return csr_matrix((np.ones(len(found)), tuple(zip(*found, strict=True))), shape=shape)
