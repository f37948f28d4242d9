"""Whether an answer is right. No language model judges it."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter

from .history import Question

# A decimal number is one word, and so is each character of a script without spaces.
_WORD = re.compile(r"\d+(?:\.\d+)?|[\u3040-\u9fff]|[^\W\d_\u3040-\u9fff]+")
_THOUSANDS_COMMA = re.compile(r"(?<=\d),(?=\d{3}\b)")
_ARTICLES = {"a", "an", "the"}
_LEAST_F1 = 0.5


def is_correct(answer: str, question: Question) -> bool:
    """True if it names a right answer before any rival, or, with no rivals, is close to one."""
    said = _words(answer)
    if question.rivals:
        return _first_mention(question.answers, said) < _first_mention(question.rivals, said)
    if _first_mention(question.answers, said) < len(said):
        return True
    # Repeating the question earns nothing.
    asked = set(_words(question.text))
    news = [word for word in said if word not in asked]
    return any(
        _f1(news, [word for word in _words(right) if word not in asked]) >= _LEAST_F1
        for right in question.answers
    )


def _words(text: str) -> list[str]:
    text = _THOUSANDS_COMMA.sub("", unicodedata.normalize("NFKC", text).casefold())
    words = _WORD.findall(text)
    return [word for word in words if word not in _ARTICLES] or words


def _first_mention(phrases: tuple[str, ...], said: list[str]) -> int:
    """The position of the first of the phrases in `said`, or the end."""
    wanted = [words for words in map(_words, phrases) if words]
    for start in range(len(said)):
        if any(said[start : start + len(words)] == words for words in wanted):
            return start
    return len(said)


def _f1(said: list[str], right: list[str]) -> float:
    shared = (Counter(said) & Counter(right)).total()
    return 2 * shared / (len(said) + len(right)) if shared else 0.0
