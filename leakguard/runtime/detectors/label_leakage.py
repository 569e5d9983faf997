"""Detect label leakage: a feature with an exact relation to the label."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from leakguard.evidence import relations
from leakguard.evidence.columns import MAX_COLUMNS
from leakguard.runtime.detectors.arithmetic import operand_pairs
from leakguard.runtime.detectors.inputs import giveaway_candidates, related_to_label
from leakguard.runtime.fingerprints.hashing import Array, Fingerprints, spread

_MIN_ROWS = 50
_MIN_ROWS_FOR_THRESHOLD = 150
_MIN_CLASS = 10
_MAX_CLASSES = 20
_SAMPLE = 2000
_SUMMED_ROWS, _SPARE_ROWS = 200, 40  # the fewest to fit a sum on; rows beyond one a column
_SEPARATING = 10  # standard deviations between the class means of a leaking column
_ORDINARY = 3  # the most that the next best column may have
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
# The relations that arise too where the label is made from the features.
_THRESHOLD = "is cut at a threshold to make the label"
_ONE_SIDED = "has one value for just one class of the label"
_FUNCTION = "is a function of the label"
_FORMULA = "the label is"


def find(fingerprints: Fingerprints, columns: list[int], label: Fingerprints) -> str | None:
    """How these columns reveal the label, as a clause for the message."""
    size = fingerprints.bits.shape[1]
    if size < _MIN_ROWS or not columns:
        return None
    if len(columns) < len(fingerprints.bits):
        fingerprints = fingerprints.pick(columns)
    sample = spread(size, _SAMPLE)
    few, few_labels = fingerprints.take(sample), label.take(sample)
    for column in _exact_suspects(few, few_labels):
        if how := _relation(few_labels)(fingerprints, column, label):
            return f"{fingerprints.name(column)} {how}"
    numbers = _relation(few_labels) is _reveals_number and label.numeric[0]
    if numbers:
        return _formula(few, few_labels) or _weighted_sum(few, few_labels)
    return _single_separating_column(few, few_labels)


def suggests_toy_label(message: str) -> bool:
    """Whether the relation that `find` put into this message is one that toy data has by design."""
    return any(clause in message for clause in (_THRESHOLD, _ONE_SIDED, _FUNCTION, _FORMULA))


def suspects(sample: Fingerprints, label: Fingerprints) -> list[int]:
    """The columns of a large table that must be among those that are followed."""
    return sorted({*_exact_suspects(sample, label), *giveaway_candidates(sample, label)})


def _exact_suspects(sample: Fingerprints, label: Fingerprints) -> list[int]:
    if (label.bits == label.bits[0, 0]).all():
        return []
    equal = np.flatnonzero((sample.bits == label.bits).all(axis=1)).tolist()
    columns, relation = sorted({*equal, *related_to_label(sample, label)}), _relation(label)
    return [column for column in columns if relation(sample, column, label)]


def _relation(label: Fingerprints) -> Callable[[Fingerprints, int, Fingerprints], str | None]:
    return _reveals_class if len(np.unique(label.bits[0])) <= _MAX_CLASSES else _reveals_number


def _reveals_class(fingerprints: Fingerprints, column: int, label: Fingerprints) -> str | None:
    bits, target = fingerprints.bits[column], label.bits[0]
    if np.array_equal(bits, target):
        return "is the label"
    order = np.argsort(bits.view(np.float32) if fingerprints.numeric[column] else bits)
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
                return _ONE_SIDED
    if not fingerprints.numeric[column] or np.count_nonzero(class_changes) + 1 != len(counts):
        return None
    values = bits.view(np.float32).astype(float)
    if label.numeric[0] and _is_label_with_noise(values, target.view(np.float32)):
        return "is the label with a little noise"
    enough = len(bits) >= _MIN_ROWS_FOR_THRESHOLD and not np.isnan(values).any()
    ranges = relations.class_ranges(values, target) if enough else None
    return _THRESHOLD if ranges and relations.is_thresholded(ranges) else None


def _is_label_with_noise(values: Array, target: Array) -> bool:
    errors = values - target
    return bool(np.abs(errors).max() < 0.5 and abs(errors.mean()) < 0.3 * errors.std())


def _reveals_number(fingerprints: Fingerprints, column: int, label: Fingerprints) -> str | None:
    if np.array_equal(fingerprints.bits[column], label.bits[0]):
        return "is the label"
    if not (fingerprints.numeric[column] and label.numeric[0]):
        return None
    values, target = fingerprints.numbers(column), label.numbers(0)
    if relations.is_monotone(np.diff(target)):
        return None  # a sorted label is monotone in any column with a trend
    fit = relations.monotony(values, target)
    exact = not fit.reversals and fit.resolution >= 0.9 and fit.scatter <= 0.01
    return _FUNCTION if exact else None


def _formula(fingerprints: Fingerprints, label: Fingerprints) -> str | None:
    columns = np.flatnonzero(fingerprints.numeric)[:MAX_COLUMNS]
    values, target = fingerprints.bits[columns].view(np.float32), label.numbers(0)
    tolerance = 1e-5 * (np.abs(target) + np.std(target))
    for symbol, operation in _OPERATIONS.items():
        for a, b in operand_pairs(operation, values, target, tolerance):
            result = operation(values[a].astype(float), values[b])
            if a != b and _close(result, target).mean() > 0.99:
                left, right = fingerprints.name(int(columns[a])), fingerprints.name(int(columns[b]))
                return f"{_FORMULA} {left} {symbol} {right}"
    return None


def _weighted_sum(fingerprints: Fingerprints, label: Fingerprints) -> str | None:
    """Only weights of two decimals count, so that `make_regression` data is not reported."""
    columns = np.flatnonzero(fingerprints.numeric)[:MAX_COLUMNS]
    target = label.numbers(0)[: max(_SUMMED_ROWS, len(columns) + _SPARE_ROWS)]
    values = fingerprints.bits[columns, : len(target)].view(np.float32).astype(float)
    usable = np.flatnonzero(values.std(axis=1) > 0)[: len(target) - _SPARE_ROWS]
    if not len(usable) or not np.isfinite(target.sum()):
        return None
    columns, values = columns[usable], values[usable]
    weights = _least_squares(values, target).round(2)
    sums = weights @ values
    offset = np.mean(target - sums).round(2)
    if np.count_nonzero(weights) < 2 or not _close(sums + offset, target).all():
        return None
    names = ", ".join(fingerprints.name(column) for column in columns[weights != 0][:4])
    return f"{_FORMULA} a weighted sum of {names}"


def _least_squares(columns: Array, target: Array) -> Array:
    """By the normal equations, which for hundreds of columns are ten times as fast as `lstsq`."""
    scales = columns.std(axis=1)
    standard = (columns - columns.mean(axis=1, keepdims=True)) / scales[:, None]
    products = standard @ standard.T + 1e-9 * np.eye(len(columns))  # columns may be collinear
    return np.asarray(np.linalg.solve(products, standard @ target) / scales)


def _single_separating_column(fingerprints: Fingerprints, label: Fingerprints) -> str | None:
    """One column sets two classes very far apart, while several others hardly tell them apart."""
    first = label.bits[0] == label.bits[0, 0]
    if len(np.unique(label.bits[0])) != 2 or min(first.sum(), (~first).sum()) < 2 * _MIN_CLASS:
        return None
    columns = np.flatnonzero(fingerprints.numeric)
    values = fingerprints.bits[columns].view(np.float32)
    one, other = values[:, first], values[:, ~first]
    noise = np.maximum(one.std(axis=1), other.std(axis=1))
    distance = np.nan_to_num(np.abs(one.mean(axis=1) - other.mean(axis=1)) / noise)
    if len(columns) < 3 or distance.max() < _SEPARATING or np.sort(distance)[-2] > _ORDINARY:
        return None
    if len(np.unique(values[distance.argmax()])) <= 2:
        return None  # a flag that is wrong at times was recorded, not computed: that is LG304
    return (
        f"{fingerprints.name(columns[distance.argmax()])} has one value for each class, plus noise"
    )


def _close(values: Array, target: Array) -> Array:
    return np.isclose(values, target, rtol=1e-5, atol=1e-5 * np.std(target))
