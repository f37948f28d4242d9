"""Dates as people type them. Each stands for a span: "March 18" is a whole day."""

from __future__ import annotations

import calendar
import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from dateutil import parser
from dateutil.relativedelta import relativedelta

_COUNTS = {"a": 1, "an": 1, "a couple of": 2, "a couple": 2, "a few": 3, "few": 3, "several": 4}
_COUNTS |= {"couple of": 2} | {
    word: count
    for count, word in enumerate(
        "one two three four five six seven eight nine ten eleven twelve".split(), start=1
    )
}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HOURS = {"morning": (0, 12), "afternoon": (12, 18), "evening": (17, 24), "night": (18, 30)}

_COUNT = rf"\d{{1,3}}|{'|'.join(sorted(_COUNTS, key=len, reverse=True))}"
_UNIT = "minute|hour|day|week|month|year"
RELATIVE = (
    r"(?:the )?day before yesterday|(?:yesterday|this) (?:morning|afternoon|evening)"
    r"|yesterday|today|tonight|last night"
    rf"|(?:{_COUNT}) (?:{_UNIT})s? ago"
    rf"|(?:the )?(?:last|past) (?:{_COUNT}) (?:{_UNIT})s|the (?:last|past) (?:{_UNIT})(?! of\b)"
    r"|(?:this past|this|(?<!the )last|past) (?:weekend|week|month|year)(?! of\b)"
    rf"|(?:this past |last )?(?:{'|'.join(_WEEKDAYS)})"
)
"""The phrases that count from the present, as a pattern."""

_RELATIVE = re.compile(RELATIVE)
_COUNTED = re.compile(rf"\b(?:({_COUNT}) )?({_UNIT})s?\b")
_YEAR_FIRST = re.compile(r"\d{4}")
_ONE_NUMBER_AND_A_YEAR = re.compile(r"\D*(?:\d\d?(?:\D+|$))?(?:\d{4})?")
_ZONE_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT)(?=[+-]\d)", re.IGNORECASE)
_LEAP_YEARS = (2000, 2004)  # as defaults, so that February 29 needs no year


class Span(NamedTuple):
    """From `begin` up to, but without, `end`."""

    begin: datetime
    end: datetime


def relative_span(phrase: str, now: datetime) -> Span | None:
    """The span of "yesterday" or "two weeks ago", or None for any other kind of phrase."""
    phrase = " ".join(phrase.lower().split())
    if not _RELATIVE.fullmatch(phrase):
        return None
    *first, last = phrase.replace("tonight", "this evening").split()
    day = _start_of("day", now)
    if last in _HOURS:
        day -= timedelta(days=first != ["this"])
        return Span(*(day + timedelta(hours=hours) for hours in _HOURS[last]))
    if last in _WEEKDAYS:
        back = (day.weekday() - _WEEKDAYS.index(last)) % 7
        return _whole("day", day - timedelta(days=back or (7 if first else 0)))
    if last == "weekend":
        back = (day.weekday() - calendar.SATURDAY) % 7
        saturday = day - timedelta(days=back + 7 * (back < 2 and first != ["this"]))
        return Span(saturday, saturday + timedelta(days=2))
    if last in ("today", "yesterday"):
        return _whole("day", day - timedelta(days=(last == "yesterday") + bool(first)))
    return _counted_span(phrase, now)


def _counted_span(phrase: str, now: datetime) -> Span | None:
    if not (found := _COUNTED.search(phrase)):
        return None
    count, unit = found.groups()
    if count is None and phrase in (f"this {unit}", f"last {unit}"):
        return _whole(unit, now - _length(unit, phrase.startswith("last")))
    then = now - _length(unit, _COUNTS.get(count) or int(count or 1))
    if not phrase.endswith("ago"):
        return Span(then, now + timedelta.resolution)
    return _whole("minute" if unit in ("minute", "hour") else "day", then)


def calendar_spans(text: str, now: datetime) -> list[Span]:
    """Each way to read a date such as "18 March", "2026-03" or "3/4/2026 14:00". It may be none.

    With no year, it is the latest such date that has begun.
    """
    text = _ZONE_BEFORE_OFFSET.sub("", text)  # dateutil reads UTC+2 as two hours behind
    has_one_order = _YEAR_FIRST.match(text) or _ONE_NUMBER_AND_A_YEAR.fullmatch(text)
    orders = (False,) if has_one_order else (False, True)
    spans = (_calendar_span(text, now, day_first) for day_first in orders)
    return list(dict.fromkeys(span for span in spans if span))


def _calendar_span(text: str, now: datetime, day_first: bool) -> Span | None:
    # What the text leaves out differs between the two.
    defaults = (
        datetime(_LEAP_YEARS[0], 1, 1),
        datetime.combine(date(_LEAP_YEARS[1], 12, 31), time.max),
    )
    try:
        low, high = (
            parser.parse(text, default=default, dayfirst=day_first, tzinfos=_offset_of)
            for default in defaults
        )
        has_year, has_month, has_day = (
            getattr(low, field) == getattr(high, field) for field in ("year", "month", "day")
        )
        has_hour = low.hour == high.hour
        if not (has_year or has_month or has_hour):
            return None  # a bare number
        zone = low.tzinfo or now.tzinfo
        if has_hour and not (has_year or has_month or has_day):
            low = datetime.combine(now, low.time())
        low = low.replace(tzinfo=zone)
        if not has_year and has_month:
            low = next(then for then in in_years_before(low, now.year) if then <= now)
        elif not has_year and has_day:
            return None
        if has_hour:
            return Span(low, low + timedelta(seconds=1 if low.second == high.second else 60))
        return _whole("day" if has_day else "month" if has_month else "year", low)
    except (ValueError, ArithmeticError, StopIteration):
        return None


def in_years_before(moment: datetime, year: int) -> list[datetime]:
    """The same date in `year` and the years before it, as far as two leap years can lie apart."""
    is_leap_day = (moment.month, moment.day) == (2, 29)
    years = range(year, max(year - 9, 0), -1)
    return [moment.replace(year=y) for y in years if calendar.isleap(y) or not is_leap_day]


def _offset_of(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(f"{name} names several time zones")
    return offset


def _length(unit: str, count: int) -> relativedelta:
    return relativedelta(**{f"{unit}s": int(count)})


def _whole(unit: str, moment: datetime) -> Span:
    begin = _start_of(unit, moment)
    return Span(begin, begin + _length(unit, 1))


def _start_of(unit: str, moment: datetime) -> datetime:
    if unit == "minute":
        return moment.replace(second=0, microsecond=0)
    day = moment.replace(hour=0, minute=0, second=0, microsecond=0, fold=0)
    if unit == "week":
        return day - timedelta(days=day.weekday())
    if unit == "day":
        return day
    return day.replace(day=1, month=1 if unit == "year" else day.month)
