"""Detect a column that is the rolling statistic of the label, or of another column."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from leakguard.evidence.columns import MAX_COLUMNS
from leakguard.runtime.fingerprints.hashing import Array, Fingerprints

_MAX_WINDOW = 60
_STRETCH = 60  # the rows that are compared
_MIN_CHANGES = 20  # among them
_PROBES = 3  # rows on which every window is tried
# The share of rows that must agree. Others may lie at the edge of a group with windows of its own.
_MIN_AGREEING = 0.6
_MIN_AGREEING_DISCRETE = 0.9  # sums of a few values often equal those of the window before
_ORDER_STATISTICS = (np.median, np.min, np.max)


def of_label(features: Fingerprints, label: Fingerprints) -> list[int]:
    """Columns that are a window over the label, the row's own included."""
    return sorted(set(_windows(features, label, [0], _around))) if label.numeric[0] else []


def centred(features: Fingerprints) -> list[int]:
    """Columns that are a window over another column, with as many later rows as earlier ones."""
    sources = np.flatnonzero(features.numeric[:MAX_COLUMNS]).tolist()
    return sorted(set(_windows(features, features, sources, _middle)))


def _middle(width: int) -> set[int]:
    return {width // 2, (width - 1) // 2} - {0} if width > 2 else set()


def _around(width: int) -> set[int]:
    """Trailing, centred and leading windows, and centred ones for a label of the next row."""
    return {0, width - 1, *_middle(width), *(ahead - 1 for ahead in _middle(width))}


@cache
def _shapes(longest: int, aheads: Callable[[int], set[int]]) -> Array:
    """Each window's width, and how many later rows it has."""
    return np.array([(w, ahead) for w in range(2, longest + 1) for ahead in aheads(w)]).T


def _windows(
    features: Fingerprints,
    series: Fingerprints,
    sources: Iterable[int],
    aheads: Callable[[int], set[int]],
) -> Iterator[int]:
    longest = min(_MAX_WINDOW, (features.bits.shape[1] - _STRETCH) // 2)
    if longest < 3:
        return
    widths, ahead = _shapes(longest, aheads)
    rows = longest + np.arange(_STRETCH)
    values = features.bits[:MAX_COLUMNS, rows].view(np.float32).astype(float)
    values[~features.numeric[:MAX_COLUMNS]] = 0  # the hashes of text are no numbers
    stretch = series.bits[list(sources), : _STRETCH + 2 * longest].view(np.float32).astype(float)
    # Any window over a straight line or a short cycle is some other window too.
    stretch = stretch[np.count_nonzero(np.diff(stretch, 2).round(3), axis=1) >= _MIN_CHANGES]
    yield from _order_statistics(values, stretch, rows, _shapes(longest, aheads))
    varies = np.count_nonzero(np.diff(values), axis=1) >= _MIN_CHANGES
    totals = np.cumsum(np.pad(np.nan_to_num(stretch), ((0, 0), (1, 0))), axis=1)
    probes = np.arange(_PROBES) * _STRETCH // _PROBES
    ends = rows[probes] + ahead[:, None] + 1
    sums = totals[:, ends] - totals[:, ends - widths[:, None]]
    for divisors in (np.ones(len(widths)), widths):
        expected = (sums / divisors[:, None]).reshape(-1, _PROBES)
        order = np.argsort(expected[:, 0])
        margin = 1e-5 * np.abs(values[:, 0]) + 1e-7
        bounds = np.searchsorted(expected[order, 0], values[:, 0] + [-margin, margin]).T
        for column in np.flatnonzero((bounds[:, 0] < bounds[:, 1]) & varies).tolist():
            near = order[bounds[column, 0] : bounds[column, 1]]
            for at in near[_close(expected[near], values[column, probes]).all(axis=1)].tolist():
                source, shape = divmod(at, len(widths))
                last = rows + ahead[shape] + 1
                window = totals[source, last] - totals[source, last - widths[shape]]
                agrees = _close(window / divisors[shape], values[column])
                itself = _close(stretch[source, rows], values[column])
                discrete = len(np.unique(stretch[source, rows])) < 0.9 * _STRETCH
                needed = _MIN_AGREEING_DISCRETE if discrete else _MIN_AGREEING
                if agrees.mean() > needed > itself.mean():
                    yield column
                    break


def _order_statistics(values: Array, series: Array, rows: Array, shapes: Array) -> Iterator[int]:
    """A median or an extreme has only values of its source, and often keeps one for a few rows."""
    series = series[(np.diff(np.sort(series)) != 0).mean(axis=1) > 0.9]
    changes = np.count_nonzero(np.diff(values), axis=1)
    columns = np.flatnonzero((changes >= _MIN_CHANGES / 2) & (changes < 0.95 * _STRETCH))
    columns = columns[np.isin(values[columns], series).all(axis=1)]
    for column in columns.tolist():
        sources = [it for it in series if np.isin(values[column], it).all()]
        # A window over earlier rows alone, the usual kind, has only values that came before.
        sources = [
            it for it in sources if (np.argmax(it == values[column, :, None], 1) >= rows).any()
        ]
        # A sorted column is its own centred median.
        sources = [it for it in sources if not np.array_equal(it[rows], values[column])]
        for source, (width, ahead) in product(sources[:2], shapes.T.tolist()):
            spans = sliding_window_view(source, width)[rows + ahead + 1 - width]
            # The window before agrees in most rows, so here every row must.
            if (spans == values[column, :, None]).any(axis=1).all() and any(
                np.array_equal(pick(spans, axis=1), values[column]) for pick in _ORDER_STATISTICS
            ):
                yield column
                break


def _close(values: Array, wanted: Array) -> Array:
    return np.asarray(np.abs(values - wanted) <= 1e-5 * np.abs(wanted) + 1e-7)
