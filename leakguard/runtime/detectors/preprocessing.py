"""Detect preprocessing that no hook saw, from the values that it left.

Each test asks whether a column is exactly what a statistic of these same rows would produce.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from leakguard.libraries import runtime_hooks
from leakguard.model.events import Kind, Trait
from leakguard.runtime.fingerprints.hashing import Array, Fingerprints, is_round, spread

RANGE = "the range"
MIN_ROWS = 20
_SAMPLE = 4096
_MAX_COLUMNS = 128  # of those that a quick test does not clear
_PARTIAL = (
    f"Statistics made by hand were looked for in only {_MAX_COLUMNS} columns of a wider table."
)
_CLOSE = 1e-6  # the tolerance for equality after rounding to float32
_CATEGORICAL_REPEATS = 0.25  # a column with a larger share of repeated values is categorical
_MAX_CLIPPED = 0.3  # the largest share of repeated values that clipping explains
_MAX_FILLED = 0.6  # and that filling with group means explains
_MIN_AGREEING = 0.4  # the share of groups that must imply the same smoothing weight
_MIN_SHRUNK = 10  # groups that share their shrinkage with another
_CLIP_QUANTILES = (0.001, 0.005, 0.01, 0.02, 0.025, 0.05, 0.1)


class Detection(NamedTuple):
    column: int
    what: str  # "the z-score", to be followed by "of" and the column's name
    kind: Kind = Kind.STATISTIC
    traits: Trait = Trait.NONE


class _ColumnSummary:
    """A sample rules out most columns, so everything else is computed on demand."""

    def __init__(self, bits: Array) -> None:
        floats = bits.view(np.float32)
        self.total = floats.sum(dtype=np.float64)
        self.complete = bool(np.isfinite(self.total))
        if not self.complete:
            floats = floats[np.isfinite(floats)]
            self.total = floats.sum(dtype=np.float64)
        self.floats, self.size = floats, len(floats)
        self.sample = (floats[spread(self.size, _SAMPLE)] if self.size else floats).astype(float)
        self.whole_numbers = bool((self.sample == np.rint(self.sample)).all())
        repeats = len(self.sample) - len(np.unique(self.sample))
        self.repeats = repeats if repeats > 3 or self.size < _SAMPLE else 0  # float32 collisions

    @cached_property
    def values(self) -> Array:
        return self.floats.astype(float)

    @cached_property
    def groups(self) -> tuple[Array, Array]:
        return np.unique(self.values, return_counts=True)

    @cached_property
    def membership(self) -> Array:
        return np.searchsorted(self.groups[0], self.values)

    @property
    def categorical(self) -> bool:
        return (
            self.complete
            and self.repeats > _CATEGORICAL_REPEATS * len(self.sample)
            and len(self.groups[0]) > 1
        )


def statistics(
    fingerprints: Fingerprints, columns: list[int], notes: dict[str, None], *, by_rank: bool
) -> Iterator[Detection]:
    """`by_rank` adds tests that a value from a similar set of rows would pass by chance."""
    for position in _worth_examining(fingerprints, columns, _may_be_statistic, notes):
        column = _ColumnSummary(fingerprints.bits[position])
        if column.size < MIN_ROWS:
            continue
        scaled = None if column.whole_numbers else _scaling(column)
        # The mean of a centred column is 0, which says nothing more about its fills.
        for what in (scaled, _fill(column, by_rank), by_rank and _clipping(column)):
            if what and not (scaled and what != scaled):
                yield Detection(position, what)
        if column.categorical and (what := _per_category(fingerprints, position, column)):
            yield Detection(position, what, traits=Trait.GROUPED)
        elif column.repeats and not scaled and _filled_by_group(fingerprints, column):
            yield Detection(position, "the fill with group means")


def label_means(
    fingerprints: Fingerprints, columns: list[int], label: Fingerprints, notes: dict[str, None]
) -> Iterator[Detection]:
    """Columns whose every value is the mean label, smoothed or not, of the rows that have it."""
    if fingerprints.bits.shape[1] < MIN_ROWS:
        return
    targets = None
    for position in _worth_examining(fingerprints, columns, _may_be_means, notes):
        column = _ColumnSummary(fingerprints.bits[position])
        if column.whole_numbers or not column.categorical:
            continue
        targets = _targets(label) if targets is None else targets
        for target in targets:
            traits = Trait.GROUPED
            if _are_means(column, target):
                traits |= Trait.UNSMOOTHED
            elif not (_are_smoothed_means(column, target) or _shrink_alike(column, target)):
                continue
            yield Detection(position, "the label mean", Kind.TARGET_ENCODING, traits)
            break


def _worth_examining(
    fingerprints: Fingerprints,
    columns: list[int],
    screen: Callable[[Array], Array],
    notes: dict[str, None],
) -> list[int]:
    numeric = [column for column in columns if fingerprints.numeric[column]]
    if len(numeric) > _MAX_COLUMNS:
        likely = screen(fingerprints.bits[numeric].view(np.float32))
        numeric = [numeric[at] for at in np.flatnonzero(likely)]
    if len(numeric) > _MAX_COLUMNS:
        notes[_PARTIAL] = None
    return numeric[:_MAX_COLUMNS]


def _may_be_statistic(values: Array) -> Array:
    """Which columns are centred, span 0 to 1, or repeat a value as a fill or a count does."""
    sample, repeated, whole = _sorted_sample(values)
    known = np.count_nonzero(values == values, axis=1)
    low, high = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    mean = np.nansum(values, axis=1, dtype=float) / known
    near = np.maximum(1e-3 / known**0.5, _CLOSE) * np.maximum(1, np.maximum(high, -low))
    below, up_to = (np.count_nonzero(side, axis=1) for side in (values < 0, values <= 0))
    on_median = (low < 0) & (2 * below <= known) & (known <= 2 * up_to)
    scaled = (np.abs(mean) < near) | ((low == 0) & (high == 1)) | on_median
    # One pair of equal values may be chance, unless it is at the mean.
    repeats = np.count_nonzero(repeated, axis=1)
    at_mean = repeated & (np.abs(sample[:, 1:] - mean[:, None].astype(np.float32)) < near[:, None])
    filled = (repeats > 1) | at_mean.any(axis=1)
    return np.asarray(np.where(whole, (low > 0) & (repeats > 1), scaled | filled))


def _may_be_means(values: Array) -> Array:
    sample, repeated, whole = _sorted_sample(values)
    return np.asarray(~whole & (repeated.sum(axis=1) > _CATEGORICAL_REPEATS * sample.shape[1]))


def _sorted_sample(values: Array) -> tuple[Array, Array, Array]:
    """With which of its values equal the one before, and which columns hold whole numbers."""
    size = values.shape[1]
    sample = np.sort(values if size <= _SAMPLE else values.take(spread(size, _SAMPLE), axis=1))
    return sample, sample[:, 1:] == sample[:, :-1], ~(sample > np.floor(sample)).any(axis=1)


def _targets(label: Fingerprints) -> list[Array]:
    classes = np.unique(label.bits[0])
    numbers = [label.numbers(0)] if label.numeric[0] else []
    if len(classes) > 10 or (len(classes) == 2 and numbers and set(numbers[0][:99]) <= {0, 1}):
        return numbers
    return numbers + [(label.bits[0] == value).astype(float) for value in classes]


def _scaling(column: _ColumnSummary) -> str | None:
    floats, size = column.floats, column.size
    mean = column.total / size
    # An independent sample comes this close to both figures about once in a million times.
    near = max(1e-3 / size**0.5, _CLOSE)
    if abs(mean) < near * max(1, np.abs(column.sample).max()):
        deviation = column.values.std()
        deviations = (deviation, deviation * (size / (size - 1)) ** 0.5)
        if abs(mean) < near and any(abs(value - 1) < near for value in deviations):
            return "the z-score"
        if abs(mean) < deviation * _CLOSE / size**0.5 and _fine_grained(column):
            # A symmetric design has a mean of 0 without being centred.
            skewed = abs(np.mean((column.values / deviation) ** 3)) > 1e-3
            return "the mean" if skewed and not _comes_prepared(column) else None
    if column.sample.min() >= 0:
        if floats.min() == 0 and floats.max() == 1 and _fine_grained(column):
            distinct, counts = column.groups
            steps = np.diff(distinct)
            ends = counts[[0, -1]]
            if min(ends) == 1 and sum(ends) <= size / 20 and steps.max() > 3 * np.median(steps):
                return RANGE
    elif np.count_nonzero(floats < 0) <= size / 2 <= np.count_nonzero(floats <= 0):
        low, middle, high = np.percentile(column.values, [25, 50, 75])
        if abs(middle) < _CLOSE and abs(high - low - 1) < _CLOSE and _fine_grained(column):
            return "the median and spread"
    return None


def _comes_prepared(column: _ColumnSummary) -> bool:
    """A library's own data set may be centred, which is none of the program's doing."""
    values = np.sort(column.values)
    alike = (known for known in _prepared_columns() if len(known) == len(values))
    return any(np.allclose(known, values, rtol=0, atol=1e-4 * known.std()) for known in alike)


@cache
def _prepared_columns() -> list[Array]:
    return [
        np.sort(column)
        for module, actions in runtime_hooks().items()
        for loader in actions.get("prepared", "").split()
        if find_spec(module.partition(".")[0])
        for column in getattr(import_module(module), loader)().data.T
    ]


def _fine_grained(column: _ColumnSummary) -> bool:
    """Many values, and not ones that were written with a few decimals."""
    return len(column.sample) - column.repeats >= 10 and not is_round(column.sample).all()


def _fill(column: _ColumnSummary, by_rank: bool) -> str | None:
    if not column.repeats or column.whole_numbers:
        return None
    distinct, counts = column.groups
    if len(distinct) < 5:
        return None
    mean = column.values.mean()
    nearest = np.abs(distinct - mean).argmin()
    fill, count = distinct[nearest], counts[nearest]
    scale = abs(mean) + column.values.std()
    unusual = count > 4 * np.median(counts) or not is_round(fill)
    if count > 1 and abs(fill - mean) < 0.2 * _CLOSE * scale and unusual and fill:
        symmetric = np.allclose(distinct - fill, fill - distinct[::-1], atol=_CLOSE * scale)
        encoded = column.categorical and np.count_nonzero(~is_round(distinct)) > 1
        if not (symmetric or encoded):
            return "the mean fill"
    spike = counts.argmax()
    fill, count = distinct[spike], counts[spike]
    others = column.values[column.values != fill]
    if count < 4 or len(distinct) < 0.9 * len(others):
        return None
    if len(others) % 2 == 0 and np.count_nonzero(others < fill) * 2 == len(others):
        between = abs(np.median(others) - fill) < 0.2 * _CLOSE * abs(fill)
        if between or (by_rank and not is_round(fill)):
            return "the median fill"
    return None


def _clipping(column: _ColumnSummary) -> str | None:
    if not column.repeats or column.repeats > _MAX_CLIPPED * len(column.sample):
        return None
    distinct, counts = column.groups
    if len(distinct) < 10 or counts[1:-1].max() > 2:
        return None
    for quantile in _CLIP_QUANTILES:
        expected = int(quantile * (column.size - 1)) + 1
        ends = [end for end in (0, -1) if counts[end] == expected > 2]
        if any(not is_round(distinct[end]) for end in ends):
            return "the clipping quantile"
    return None


def _per_category(fingerprints: Fingerprints, position: int, column: _ColumnSummary) -> str | None:
    distinct, counts = column.groups
    if len(distinct) >= 3 and distinct[0] > 0:
        # Categories of one size share a value, so a count may be a multiple of it.
        sizes = distinct if column.whole_numbers else distinct * column.size
        if np.abs(sizes - np.rint(sizes)).max() < 1e-6 * sizes.max():
            sizes = np.rint(sizes)
            if not (counts % sizes).any() and np.log10(sizes).sum() > 5:
                return "the category count"
    if column.whole_numbers or counts.mean() < 10 or len(distinct) < 3:
        return None
    smallest = np.flatnonzero(column.membership == counts.argmin())
    means = fingerprints.bits[:, smallest].view(np.float32).mean(axis=1, dtype=float)
    likely = np.isclose(means, distinct[counts.argmin()], rtol=_CLOSE * 2, atol=_CLOSE)
    for other in np.flatnonzero(fingerprints.numeric & likely).tolist():
        values = fingerprints.numbers(other)
        if not np.allclose(values[:99], column.values[:99]) and _are_means(column, values):
            return "the group mean"
    return None


def _filled_by_group(fingerprints: Fingerprints, column: _ColumnSummary) -> bool:
    if (
        not column.complete
        or column.whole_numbers
        or column.repeats > _MAX_FILLED * len(column.sample)
    ):
        return False
    distinct, counts = column.groups
    filled = ((counts > 1) & ~is_round(distinct))[column.membership]
    if len(np.unique(column.values[filled])) < 2 or filled.mean() > 0.7:
        return False
    # The column that names the groups has one value beside each of the two commonest fills.
    commonest = np.argsort(np.where(is_round(distinct), 0, counts))[-2:]
    one, two = (fingerprints.bits[:, column.membership == at] for at in commonest)
    constant = (one == one[:, :1]).all(axis=1) & (two == two[:, :1]).all(axis=1)
    for other in fingerprints.bits[constant & (one[:, 0] != two[:, 0])]:
        if len(np.unique(other[:200])) <= 50:
            groups = np.unique(other, return_inverse=True)[1]
            means = np.bincount(groups, column.values) / np.bincount(groups)
            at_mean = np.isclose(means[groups], column.values, _CLOSE, 0)
            # A group whose rows are all equal is at its mean without any fill.
            telling = np.intersect1d(groups[filled & at_mean], groups[~at_mean])
            if at_mean[filled].mean() > 0.9 and len(telling) >= 2:
                return True
    return False


def _are_means(column: _ColumnSummary, target: Array) -> bool:
    distinct, counts = column.groups
    means = np.bincount(column.membership, target) / counts
    informative = np.count_nonzero((counts > 1) & (distinct % 1 != 0)) >= 2
    varies = not np.allclose(target[:999], column.values[:999])
    return bool(
        informative and varies and np.allclose(means, distinct, rtol=_CLOSE * 2, atol=_CLOSE)
    )


def _unlike_groups(column: _ColumnSummary, target: Array) -> tuple[Array, Array, Array]:
    """The value, size and label sum of one group for each size and sum.

    Groups that share both seem smoothed alike whenever their values are close, as in TF-IDF.
    """
    distinct, counts = column.groups
    sums = np.bincount(column.membership, target)
    first = np.unique([counts, sums], axis=1, return_index=True)[1]
    return distinct[first], counts[first], sums[first]


def _are_smoothed_means(column: _ColumnSummary, target: Array) -> bool:
    """Solves `value = (sum + m * prior) / (count + m)` for m in each group: do most agree?"""
    distinct, counts, sums = _unlike_groups(column, target)
    weights = (sums - counts * distinct) / (distinct - target.mean())
    weights = np.sort(weights[np.isfinite(weights) & (weights > 0.01)])
    if len(weights) < 4:
        return False
    agreeing = np.searchsorted(weights, weights * 1.001) - np.arange(len(weights))
    return bool(agreeing.max() >= max(4, _MIN_AGREEING * len(distinct)))


def _shrink_alike(column: _ColumnSummary, target: Array) -> bool:
    """Whatever the smoothing, categories of one size keep one share of their distance to the prior.

    That holds too where small categories with equal labels have merged into one value.
    """
    distinct, counts, sums = _unlike_groups(column, target)
    means = sums / counts
    telling = ~is_round(distinct)
    for prior in (target.mean(), 0.5):  # the latter is Laplace's
        kept = (distinct - prior) / (means - prior)
        kept = np.sort(kept[(kept > 0) & (kept <= 1) & telling])
        tied = np.diff(kept) < 20 * _CLOSE * kept[1:]
        alike = np.count_nonzero(np.append(tied, False) | np.append(False, tied))
        if alike >= max(_MIN_SHRUNK, np.count_nonzero(telling) / 2) and not tied.all():
            return True
    return False
