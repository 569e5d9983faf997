"""Points and lengths of time, as sums of unknowns and a known number of days.

A lone time is text, like a path, so that it passes through f-strings and into queries: a known
date in ISO form, and anything else as a placeholder that spells its sum.
"""

from __future__ import annotations

import json
import re
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

from leakguard.config.durations import DAYS_IN
from leakguard.interpreter.domain.symbols import is_known

# The kinds of unknown.
COLUMN = "column"  # each row's value of a column
LAST = "last"  # the greatest value of a column in each group
NEWEST = "newest"  # its greatest value in the whole table
MOMENT = "moment"  # one point in time
LENGTH = "length"  # a length of time, which is taken to be positive

Term = tuple[str, str]  # a kind and a name
_CALENDAR: Term = MOMENT, ""
_EPOCH = datetime(1970, 1, 1)
_PREFIX = "\0time "
_DATE = re.compile(r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?)(?:[ T-](\d\d?)(?:[:-](\d\d?).*)?)?)?")


class Time(NamedTuple):
    days: float = 0.0
    months: float = 0.0  # kept apart from the days until they are added to a known date
    terms: tuple[tuple[Term, float], ...] = ()  # each unknown with its factor, in order

    @staticmethod
    def unknown(kind: str, name: str) -> Time:
        return Time(terms=(((kind, name), 1.0),))

    def plus(self, other: Time, factor: float = 1.0) -> Time:
        terms = dict(self.terms)
        for term, own in other.terms:
            terms[term] = terms.get(term, 0.0) + own * factor
        return Time(
            self.days + other.days * factor + 0.0,
            self.months + other.months * factor + 0.0,
            tuple(sorted(pair for pair in terms.items() if pair[1])),
        )

    def minus(self, other: Time) -> Time:
        return self.plus(other, -1.0)

    def scaled(self, factor: float) -> Time:
        return Time().plus(self, factor)

    def factors(self, kind: str) -> dict[str, float]:
        return {name: factor for (own, name), factor in self.terms if own == kind}

    def solved_for(self, kind: str, name: str) -> Time:
        """The value of one unknown at which this sum is zero."""
        factor = self.factors(kind)[name]
        return self.plus(Time.unknown(kind, name), -factor).scaled(-1 / factor)

    @property
    def is_length(self) -> bool:
        return not sum(factor for (kind, _), factor in self.terms if kind != LENGTH)

    @property
    def varies_by_row(self) -> bool:
        return any(kind in (COLUMN, LAST) for (kind, _), _ in self.terms)

    @property
    def in_days(self) -> float | None:
        return None if self.terms else self.days + self.months * DAYS_IN["month"]

    def exceeds(self, other: Time, slack: float = 0.0) -> bool | None:
        """Whether it is more than `slack` days after `other`; None if they cannot be compared."""
        difference = self.minus(other)
        days = Time(difference.days, difference.months).in_days or 0.0
        lengths = difference.factors(LENGTH).values()
        if len(lengths) < len(difference.terms):
            return None
        if not lengths:
            return days > slack
        if all(factor > 0 for factor in lengths) and days >= -slack:
            return True
        return False if all(factor < 0 for factor in lengths) and days <= slack else None

    def text(self) -> str:
        if self.terms == ((_CALENDAR, 1.0),) and (date := _date(self)):
            return date.isoformat(" ", "minutes").removesuffix(" 00:00")
        if not (self.days or self.months) and len(self.terms) == 1:
            (kind, name), factor = self.terms[0]
            if kind == MOMENT and factor == 1:
                return name
        return f"{_PREFIX}{json.dumps(self)}\0"


def _date(time: Time) -> datetime | None:
    try:
        start = _EPOCH + timedelta(time.days)
        year, month = divmod(start.year * 12 + start.month - 1 + round(time.months), 12)
        return datetime(year, month + 1, 1) + (start - datetime(start.year, start.month, 1))
    except (ValueError, OverflowError):
        return None


def spells_time(text: str) -> bool:
    """Whether the text is the placeholder of a computed time."""
    return text.startswith(_PREFIX) and text.find("\0", 1) == len(text) - 1


@lru_cache(maxsize=1024)
def time_in(text: str) -> Time | None:
    """The time that a text stands for. Unknown text may stand for any."""
    try:
        if spells_time(text):
            days, months, terms = json.loads(text[len(_PREFIX) : -1])
            return Time(days, months, tuple(((kind, name), each) for (kind, name), each in terms))
        if not is_known(text):
            return Time.unknown(MOMENT, text)
        if date := _DATE.fullmatch(text):
            year, month, day, hour, minute = (int(part or 0) for part in date.groups())
            since = datetime(year, month, day or 1, hour, minute) - _EPOCH
            return Time(since / timedelta(1), terms=((_CALENDAR, 1.0),))
    except ValueError:  # no such date, or a placeholder that the program has rewritten
        pass
    return None


def length(amount: float | str, unit: str) -> Time:
    """So many of a unit of `DAYS_IN`. An amount that is text is unknown."""
    if isinstance(amount, str):
        return Time.unknown(LENGTH, amount).scaled(DAYS_IN[unit])
    months = {"month": 1, "quarter": 3, "year": 12}.get(unit)
    return Time(months=float(amount * months)) if months else Time(amount * DAYS_IN[unit])


def is_later(one: object, other: object, slack: float) -> bool | None:
    """`exceeds`, for two bounds of cuts."""
    times = [time_in(bound) if isinstance(bound, str) else None for bound in (one, other)]
    return times[0].exceeds(times[1], slack) if times[0] and times[1] else None
