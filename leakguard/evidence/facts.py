"""Time order, repeated entities and imbalance, as far as some rows of a table show them.

Each fact is `Evidence` if it holds, False if the rows show that it does not, and None if they
cannot tell. Evidence names columns and proportions, never a cell's value.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

from leakguard.evidence import names
from leakguard.evidence.sample import Extent, Sample
from leakguard.model.events import Basis, Evidence, Quality

Verdict: TypeAlias = Evidence | Literal[False] | None
Column: TypeAlias = "pd.Series[Any]"

MIN_TIMES = 3
MIN_REPEATING_ROWS = 0.1  # fewer are stray duplicates
RARE_OF_TWO = 0.3
MAX_CLASSES = 100
_GLANCE = 200  # distinct values that are enough to see what kind of thing a column holds

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d(?:\.\d+)?)?Z?)?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(
    r"\b(?:1[89]|2[01])\d\d(?:[-/.]\d|[- ]?[qwm]\d|\d{4}[t ]\d)"
    r"|\b\d\d?[-/.] ?\d\d?[-/.] ?\d\d|\b\d\d?[-/.]\d{4}\b"
    rf"|\d[-/. ]*{_MONTH}[-/., ]*\d|\b{_MONTH}[-/., ]+\d",
    re.IGNORECASE,
)


def time_order(sample: Sample, place: str, ignore: frozenset[str] = frozenset()) -> Verdict:
    def judge(name: str, values: Column) -> Verdict:
        distinct = values.drop_duplicates()
        if not _holds_times(name, distinct):
            return None
        count = distinct.nunique()
        if count < MIN_TIMES:
            return False if sample.extent is Extent.WHOLE else None
        amount = f"{count:,}" if sample.extent is Extent.WHOLE else f"at least {count:,}"
        iso = _are_iso_dates(distinct)
        kind = "ISO dates" if iso else "times"
        text = f"`{name}` holds {amount} different {kind} in {place}"
        quality = Quality.SORTS_IN_TIME if iso else _time_quality(distinct)
        return Evidence(Basis.DATA, text, name, quality=quality)

    return _any_column(sample, names.may_hold_times, ignore, judge)


def repeated_entities(sample: Sample, place: str, ignore: frozenset[str] = frozenset()) -> Verdict:
    def judge(name: str, values: Column) -> Verdict:
        counts = _counts(values)
        if not _holds_ids(name, counts.index):
            return None
        # The commonest value may be a placeholder that all unknown entities share.
        others = counts.to_numpy()[1:]
        if not len(others) or others[others > 1].sum() < MIN_REPEATING_ROWS * others.sum():
            return False if sample.extent is Extent.WHOLE else None
        text = f"`{name}` has {counts.mean():,.1f} rows a value in {sample.describe(place)}"
        complete = sample.extent is Extent.WHOLE and len(values) == len(sample.frame)
        quality = Quality.NO_GAPS if complete else Quality.UNKNOWN
        return Evidence(Basis.DATA, text, name, quality=quality)

    return _any_column(sample, names.is_entity_name, ignore, judge)


def imbalance(sample: Sample, place: str, column: str | None, *, only_two: bool = False) -> Verdict:
    """Whether the sample's first column, a label called `column` if anything, has a rare class.

    `only_two` is for a label that the program recodes, which can merge classes if there are more.
    """
    labels = _classes(sample.frame.iloc[:, 0])
    if labels is None or sample.extent is Extent.START:
        return None
    counts = _counts(labels)
    if len(counts) < 2 or (only_two and len(counts) > 2):
        return None
    shares = counts / counts.sum()
    rarest, limit = shares.iloc[-1], _rare_share(len(counts))
    if sample.extent is Extent.SPREAD and any(
        abs(shares[label] - limit) <= _margin(labels == label, sample.stretches)
        for label in (shares.index if rarest > limit else shares.index[-1:])
    ):
        return None
    if not _has_rare_class(counts):
        return False
    if len(counts) > 2 and counts.iloc[-1] == 1 and not _has_rare_class(counts[counts > 1]):
        return None  # a total or a repeated header, as likely as a class
    subject = f"`{column}`" if column else "the label"
    where = f" in {sample.describe(place)}" if place else ""
    if len(counts) > 2:
        share = f"the rarest of {len(counts)} classes is {_percent(rarest)} of {subject}{where}"
        answer = "the commonest"
    elif list(counts.index) == [0, 1]:
        share, answer = f"{_percent(rarest)} of {subject}{where} is positive", "no"
    else:
        share, answer = f"{_percent(rarest)} of {subject}{where} is the rarer class", "the other"
    text = f"{share}, so always answering {answer} scores {shares.iloc[0]:.3f}"
    return Evidence(Basis.DATA, text, column)


def _any_column(
    sample: Sample,
    is_candidate: Callable[[str], bool],
    ignore: frozenset[str],
    judge: Callable[[str, Column], Verdict],
) -> Verdict:
    """The first column's evidence; False only if there are candidates and each one says no."""
    verdicts = []
    for position, name in enumerate(map(str, sample.frame.columns)):
        if name not in ignore and is_candidate(name):
            try:
                verdict = judge(name, sample.frame.iloc[:, position].dropna())
            except TypeError:  # cells that hold lists or the like
                verdict = None
            if verdict:
                return verdict
            verdicts.append(verdict)
    return False if verdicts and None not in verdicts else None


def _counts(values: Column) -> Column:
    counts = values.value_counts()
    return counts[counts > 0]  # a categorical also lists the categories that no row has


def _mostly(tests: Iterable[object]) -> bool:
    outcomes = [bool(test) for test in tests]
    return bool(outcomes) and sum(outcomes) >= 0.6 * len(outcomes)


def _holds_times(name: str, distinct: Column) -> bool:
    if distinct.empty or distinct.dtype.kind in "bm":
        return False
    first = distinct.head(_GLANCE)
    if distinct.dtype.kind not in "iuf":
        return _mostly(_DATE.search(str(value)[:40]) for value in first)
    # A small number under "time" or "month" may be a duration or a season, and under "date" a day
    # of the month.
    return (names.says_date(name) and distinct.max() > 31) or _mostly(
        number >= 1e8 or 19000101 <= number <= 21001231 or _is_year_month(number)
        for number in first
    )


def _are_iso_dates(distinct: Column) -> bool:
    """Whether the values sort by time even as text."""
    spread = distinct.iloc[:: max(len(distinct) // (10 * _GLANCE), 1)]
    return all(_ISO_DATE.fullmatch(str(value)) for value in spread)


def _time_quality(distinct: Column) -> Quality:
    if distinct.dtype.kind in "iufM":
        return Quality.SORTS_IN_TIME
    texts = distinct.astype(str).iloc[:: max(len(distinct) // (10 * _GLANCE), 1)]
    with warnings.catch_warnings(action="ignore"):
        for dayfirst in (False, True):
            times = pd.to_datetime(texts, errors="coerce", dayfirst=dayfirst, utc=True)
            if times.notna().all():
                in_time = times.iloc[texts.argsort().to_numpy()].is_monotonic_increasing
                order = Quality.SORTS_IN_TIME if in_time else Quality.SORTS_AS_TEXT
                return order if dayfirst else order | Quality.PARSES
    return Quality.UNKNOWN


def _is_year_month(number: float) -> bool:
    return 190001 <= number <= 210012 and 1 <= number % 100 <= 12


def _holds_ids(name: str, distinct: pd.Index[Any]) -> bool:
    if distinct.empty or distinct.dtype.kind == "b" or _has_fractions(distinct):
        return False
    if names.says_id(name):
        return True
    # Under a bare "device" or "subject", a few words are categories and a few numbers their codes.
    numbered = _mostly(re.search(r"\d", str(value)) for value in distinct[:_GLANCE])
    return len(distinct) >= (8 if numbered else 30)


def _has_fractions(values: pd.Index[Any] | Column) -> bool:
    if values.dtype.kind != "f":
        return False
    numbers = values.to_numpy(dtype=float)
    return bool((numbers != np.floor(numbers)).any())


def _classes(values: Column) -> Column | None:
    """The labels with one spelling a class, or None if they are no classes."""
    values = values.dropna()
    try:
        distinct = values.drop_duplicates()
        if distinct.nunique() > MAX_CLASSES or _has_fractions(distinct):
            return None
    except TypeError:  # cells that hold lists or the like
        return None
    if values.dtype.kind in "biuf":
        return values
    spelling = {value: str(value).strip().casefold() or None for value in distinct}
    return values.astype(object).map(spelling).dropna()


def _rare_share(classes: int) -> float:
    return RARE_OF_TWO if classes == 2 else 0.5 / classes


def _has_rare_class(counts: Column) -> bool:
    if len(counts) < 2:
        return False
    rarest, limit = float(counts.min() / counts.sum()), _rare_share(len(counts))
    return rarest <= limit if len(counts) == 2 else rarest < limit


def _margin(is_class: Column, stretches: int) -> float:
    """How far a class's share of the sample may be from its share of the table.

    Neighbouring rows are alike in a sorted table, so each stretch counts as one observation.
    """
    if not 2 <= stretches <= len(is_class):
        return 1.0
    shares = [part.mean() for part in np.array_split(is_class.to_numpy(dtype=float), stretches)]
    return float(3 * np.std(shares) / np.sqrt(stretches) + 1 / stretches)


def _percent(share: float) -> str:
    return f"{share:.1%}" if share >= 0.001 else "under 0.1%"
