"""Reads the time that a sub-goal names: "on March 18", "since Monday", "the last failure"."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from .. import _core
from .dates import RELATIVE, Span, calendar_spans, in_years_before, relative_span
from .times import seconds_of

# A longer sub-goal is a pasted text, whose dates ask for nothing.
_LONGEST_QUESTION = 400
# With more terms than this, "the last" is about one detail of the question.
_MOST_TERMS_IN_ORDER = 5
_DAY = 86400.0
# The strength of a second reading: another year, or "last week" as the past seven days.
_LESS_LIKELY = 0.6
_YEARS_BACK = 4
# "Two weeks ago" is seldom meant to the day. These are seconds to either side.
_LEEWAY = {"minute": 300, "hour": 2400, "week": 2 * _DAY, "month": 10 * _DAY, "year": 120 * _DAY}
_LEEWAY_OF_A_FEW_DAYS = _DAY
_LONGEST_FADE = 7 * _DAY

_MONTH = (
    "(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b"
)
_DAY_NUMBER = r"\d\d?(?:st|nd|rd|th)?\b"
_YEAR = r"(?:19|20)\d\d\b"
_WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day,? "
_DATE = (
    rf"(?:{_WEEKDAY})?(?:{_MONTH}\.? (?:the )?{_DAY_NUMBER}|{_DAY_NUMBER} (?:of )?{_MONTH})"
    rf"(?:,? {_YEAR})?|{_MONTH},? {_YEAR}|{_YEAR}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]{_YEAR}"
)
# These are dates only after a preposition.
_WEAK_DATE = rf"{_MONTH}|{_YEAR}|(?<=on )\d\d?/\d\d?(?:/\d\d)?|(?<=the )\d\d?(?:st|nd|rd|th)(?! \w)"
_LINK = "on|in|during|from|between|and|to|through|since|after|before|until|as of|last"
_PHRASE = re.compile(
    r"(?<![\w/.\"`=-])"
    rf"(?:(?P<link>{_LINK}) )?"
    rf"(?:the )??(?:(?P<date>{_DATE})|(?P<relative>{RELATIVE})|(?(link)(?P<weak>{_WEAK_DATE})|$^))"
    r"(?![\w/\"`-]|\.\w)(?:['\u2019]s)?",
    re.IGNORECASE | re.ASCII,
)
_ORDER = re.compile(
    r"\b(?=very|la|newest|previous|most|first|earliest|oldest)"  # spares most places the rest
    r"(?:(?:^|(?<=\bthe )|(?<=\bour )|(?<=\bmy )|(?<=\byour )"
    r"|(?<=\bwe )|(?<=\bI )|(?<=\byou )|(?<=\bit ))"
    r"(?:very )?(?:(?P<latest>last|latest|newest|previous|most recent)|first|earliest|oldest)"
    r"(?: (?:time|thing))?(?= (?!names?\b|\d)\w)"
    r"|(?P<lately>most recently|last(?=\?)))",
    re.IGNORECASE | re.ASCII,
)


class _Period(NamedTuple):
    """As `Period` in csrc/rank/request.h."""

    begin: float
    end: float
    fade: float
    strength: float = 1.0


def read_time(subgoal: str, now: datetime) -> tuple[str, _core.When | None]:
    """The text to search for, and the time that the sub-goal names.

    "Yesterday" leaves the text, since in an entry it means another day. A date stays.
    """
    if len(subgoal) > _LONGEST_QUESTION:
        return subgoal, None
    periods: list[_Period] = []
    searched = topic = subgoal
    earlier_link = ""
    for found in _PHRASE.finditer(subgoal):
        link = (found["link"] or "").lower()
        if not (readings := list(_readings(found, link, now))):
            continue
        if (earlier_link, link) in (
            ("between", "and"),
            ("from", "to"),
            ("from", "through"),
            ("from", "until"),
        ):
            readings = _joined(periods, readings)
        elif link in ("since", "after", "before", "until", "as of"):
            readings = [_open_ended(readings[0], link)]
        periods += readings
        earlier_link = link
        topic = topic.replace(found[0], " ", 1)
        if _is_deictic(found):
            searched = searched.replace(found[0], "", 1)

    order = 0
    if (found_order := _ORDER.search(topic)) and not re.search(
        r"\bhow long\b", topic, re.IGNORECASE
    ):
        rest = topic.replace(found_order[0], "", 1)
        if len(_core.terms(rest)) <= _MOST_TERMS_IN_ORDER:
            order = 1 if found_order["latest"] or found_order["lately"] else -1
            topic, searched = rest, searched.replace(found_order[0], "", 1)
    if not (periods or order):
        return subgoal, None
    when = _core.When(periods, order, seconds_of(now), len(_core.terms(topic)))
    return (searched if searched.strip() else subgoal), when


def _is_deictic(found: re.Match[str]) -> bool:
    return bool(found["relative"]) and not re.fullmatch(_WEEKDAY, found["relative"].lower() + " ")


def _readings(found: re.Match[str], link: str, now: datetime) -> Iterator[_Period]:
    if found["relative"]:
        phrase = found["relative"].lower()
        yield from _relative_readings(f"last {phrase}" if link == "last" else phrase, now)
        return
    text = found["date"] or found["weak"]
    if found["weak"] and text[0].isdigit() and text[-1].isalpha():  # "on the 18th"
        month = now if int(text[:-2]) <= now.day else now.replace(day=1) - timedelta(days=1)
        text = f"{month.year}-{month.month}-{text[:-2]}"
    elif found["weak"] and (link in ("and", "to") and not text.istitle()):
        return  # "to 2000", "and may"
    for span in calendar_spans(re.sub(r"(?i)\bthe ", "", text), now):
        yield _period(span)
        if not re.search(_YEAR, text):
            for begin in in_years_before(span.begin, span.begin.year + 1)[: _YEARS_BACK + 2]:
                yield _period(Span(begin, begin + (span.end - span.begin)), _LESS_LIKELY)


def _relative_readings(phrase: str, now: datetime) -> Iterator[_Period]:
    if not (span := relative_span(phrase, now)):
        return
    words = phrase.split()
    if words[-1] == "ago":
        vague = _LEEWAY_OF_A_FEW_DAYS if {"couple", "few", "several"} & set(words) else 0
        leeway = _LEEWAY.get(words[-2].removesuffix("s"), 0) * (2 if vague else 1) or vague
        begin, end = seconds_of(span.begin) - leeway, seconds_of(span.end) + leeway
        yield _Period(begin, end, end - begin)
        return
    yield _period(span)
    if phrase in ("last week", "last month") and (rolling := relative_span(f"the {phrase}", now)):
        yield _Period(seconds_of(rolling.begin), seconds_of(now) - 2 * _DAY, 0, _LESS_LIKELY)


def _period(span: Span, strength: float = 1.0) -> _Period:
    begin, end = seconds_of(span.begin), seconds_of(span.end)
    return _Period(begin, end, min(end - begin, _LONGEST_FADE), strength)


def _joined(periods: list[_Period], readings: list[_Period]) -> list[_Period]:
    """From the last date read to this one."""
    last = readings[0]
    begins = [period.begin for period in periods if period.begin < last.end]
    return [last._replace(begin=max(begins))] if begins else readings


def _open_ended(period: _Period, link: str) -> _Period:
    if link in ("since", "after"):
        return _Period(period.begin if link == "since" else period.end, math.inf, 0)
    return _Period(-math.inf, period.begin if link == "before" else period.end, 0)
