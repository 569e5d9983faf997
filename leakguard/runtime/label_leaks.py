"""Whether the features give the label away, judged by exact relations only."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise, permutations, starmap

import numpy as np

from leakguard.runtime.cells import Array, Cells, spread

_MIN_ROWS = 50
_MIN_ROWS_FOR_A_CUT = 150
_MIN_CLASS = 10
_MAX_CLASSES = 20
_SAMPLE = 2000
_MAX_COLUMNS = 512
_MAX_PAIRED = 40
_WINDOWS = range(2, 61)
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def find(cells: Cells, columns: list[int], label: Cells) -> str | None:
    """How the label shows in these columns, as a clause."""
    size = cells.bits.shape[1]
    if size < _MIN_ROWS or not columns:
        return None
    cells = cells.pick(columns[:_MAX_COLUMNS]) if len(columns) < len(cells.bits) else cells
    sample = spread(size, _SAMPLE)
    few, few_labels = cells.take(sample), label.take(sample)
    for column in suspects(few, few_labels):
        if how := _relation(few_labels)(cells, column, label):
            return f"{cells.name(column)} {how}"
    numbers = _relation(few_labels) is _gives_number and label.numeric[0]
    if numbers:
        return _formula(few, few_labels) or _weighted_sum(few, few_labels)
    return _lone_giveaway(few, few_labels)


def suspects(sample: Cells, label: Cells) -> list[int]:
    if (label.bits == label.bits[0, 0]).all():
        return []
    columns, relation = range(min(len(sample.bits), _MAX_COLUMNS)), _relation(label)
    return [column for column in columns if relation(sample, column, label)]


def _relation(label: Cells) -> Callable[[Cells, int, Cells], str | None]:
    return _gives_class if len(np.unique(label.bits[0])) <= _MAX_CLASSES else _gives_number


def rolling_means(cells: Cells, label: Cells) -> list[int]:
    """Columns that are a mean or sum of the label over a window that ends with the row itself."""
    if cells.bits.shape[1] < 2 * _WINDOWS.stop or not label.numeric[0]:
        return []
    stretch = slice(_WINDOWS.stop, 2 * _WINDOWS.stop)
    target = label.bits[0, : stretch.stop].view(np.float32).astype(float)
    if len(np.unique(target)) <= 1 or np.count_nonzero(np.diff(target)) < 20:
        return []
    totals, ends = np.cumsum(target), np.arange(stretch.start, stretch.stop)
    sums = totals[ends] - totals[ends - np.array(_WINDOWS)[:, None]]
    expected = np.vstack([sums, sums / np.array(_WINDOWS)[:, None]])
    expected = expected[np.count_nonzero(np.diff(expected), axis=1) >= 20]
    values = cells.bits[:_MAX_PAIRED, stretch].view(np.float32)
    close = np.isclose(values[:, None], expected[None], rtol=1e-5, atol=1e-7)
    found: list[int] = np.flatnonzero((close.mean(axis=2) > 0.9).any(axis=1)).tolist()
    return found


def _gives_class(cells: Cells, column: int, label: Cells) -> str | None:
    bits, target = cells.bits[column], label.bits[0]
    if np.array_equal(bits, target):
        return "is the label"
    order = np.argsort(bits.view(np.float32) if cells.numeric[column] else bits)
    bits, target = bits[order], target[order]
    value_changes, class_changes = bits[1:] != bits[:-1], target[1:] != target[:-1]
    if (class_changes & ~value_changes).any():
        return None  # one value, two classes
    counts = np.unique(target, return_counts=True)[1]
    if counts.min() < _MIN_CLASS:
        return None
    if np.count_nonzero(value_changes) + 1 == len(counts):
        return "has one value for each class of the label"
    if len(counts) == 2:
        for value in np.unique(target):
            if len(np.unique(bits[target == value])) == 1:
                return "has one value for just one class of the label"
    if not cells.numeric[column] or np.count_nonzero(class_changes) + 1 != len(counts):
        return None
    values = bits.view(np.float32).astype(float)
    if label.numeric[0] and _is_label_with_noise(values, target.view(np.float32)):
        return "is the label with a little noise"
    places = np.flatnonzero(class_changes).tolist()
    parts = np.split(values, [place + 1 for place in places])
    if len(bits) >= _MIN_ROWS_FOR_A_CUT and all(starmap(_were_cut, pairwise(parts))):
        return "is cut at a threshold to make the label"
    return None


def _were_cut(below: Array, above: Array) -> bool:
    """Classes that merely lie apart thin out and leave a gap. A cut goes through the thick."""
    steps = np.append(np.diff(np.unique(below)[-20:]), np.diff(np.unique(above)[:20]))
    if len(steps) < 2:
        return False
    on_grid = len(np.unique(below)) < 0.8 * len(below)
    narrow = above[0] - below[-1] <= (1.5 if on_grid else 14) * np.median(steps)
    thick = (
        below[-1] - below.mean() < 1.9 * below.std() or above.mean() - above[0] < 1.9 * above.std()
    )
    return bool(narrow and thick)


def _is_label_with_noise(values: Array, target: Array) -> bool:
    errors = values - target
    return bool(np.abs(errors).max() < 0.5 and abs(errors.mean()) < 0.3 * errors.std())


def _gives_number(cells: Cells, column: int, label: Cells) -> str | None:
    if np.array_equal(cells.bits[column], label.bits[0]):
        return "is the label"
    if not (cells.numeric[column] and label.numeric[0]):
        return None
    values, target = cells.numbers(column), label.numbers(0)
    steps = np.diff(target)
    if (steps >= 0).all() or (steps <= 0).all():
        return None  # all that rises with time is in step
    order = np.lexsort((values, target))
    rises, level = np.diff(values[order]), np.diff(target[order]) == 0
    monotone = (rises >= 0).all() or (rises <= 0).all()
    if monotone and np.count_nonzero(rises) >= 0.9 * np.count_nonzero(~level):
        exact = np.count_nonzero(rises[level]) <= 0.01 * len(rises)
        return "is a function of the label" if exact else None
    return None


def _formula(cells: Cells, label: Cells) -> str | None:
    columns = np.flatnonzero(cells.numeric)[:_MAX_PAIRED]
    values = cells.bits[columns].view(np.float32).astype(float)
    target = label.numbers(0)
    probe = spread(len(target), 8)
    for symbol, operation in _OPERATIONS.items():
        results = operation(values[:, None, probe], values[None, :, probe])
        likely = np.asarray(_close(results, target[probe]).all(axis=2))
        for a, b in permutations(range(len(columns)), 2) if likely.any() else ():
            if likely[a, b] and _close(operation(values[a], values[b]), target).mean() > 0.99:
                left, right = cells.name(int(columns[a])), cells.name(int(columns[b]))
                return f"the label is {left} {symbol} {right}"
    return None


def _weighted_sum(cells: Cells, label: Cells) -> str | None:
    """With weights that a person typed. Those of `make_regression` are drawn at random."""
    columns = np.flatnonzero(cells.numeric)[:_MAX_PAIRED]
    values = cells.bits[columns, :200].view(np.float32).astype(float)
    values = np.vstack([values, np.ones(values.shape[1])]).T
    target = label.numbers(0)[:200]
    if len(target) < 3 * len(columns) or not np.isfinite(values.sum() + target.sum()):
        return None
    weights = np.linalg.lstsq(values, target, rcond=None)[0].round(2)
    if np.count_nonzero(weights[:-1]) < 2 or not _close(values @ weights, target).all():
        return None
    names = ", ".join(cells.name(column) for column in columns[weights[:-1] != 0][:4])
    return f"the label is a weighted sum of {names}"


def _lone_giveaway(cells: Cells, label: Cells) -> str | None:
    """One column sets two classes very far apart, while several others hardly tell them apart."""
    first = label.bits[0] == label.bits[0, 0]
    if len(np.unique(label.bits[0])) != 2 or min(first.sum(), (~first).sum()) < 2 * _MIN_CLASS:
        return None
    columns = np.flatnonzero(cells.numeric)[:_MAX_COLUMNS]
    values = cells.bits[columns].view(np.float32)
    one, other = values[:, first], values[:, ~first]
    noise = np.maximum(one.std(axis=1), other.std(axis=1))
    distance = np.nan_to_num(np.abs(one.mean(axis=1) - other.mean(axis=1)) / noise)
    if len(columns) < 3 or distance.max() < 10 or np.sort(distance)[-2] > 3:
        return None
    return f"{cells.name(columns[distance.argmax()])} has one value for each class, plus noise"


def _close(values: Array, target: Array) -> Array:
    return np.isclose(values, target, rtol=1e-5, atol=1e-5 * np.std(target))
