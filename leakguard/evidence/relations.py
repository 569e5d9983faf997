"""Whether a column and the label are functions of each other, for LG301 and LG304 alike."""

from __future__ import annotations

from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from leakguard.evidence.columns import Vector

_BOUNDARY_VALUES = 20  # the values on each side of a threshold that give the usual spacing
_DISCRETE_SHARE = 0.8  # a column with a smaller share of distinct values is discrete
_MAX_GAP = 14  # at a threshold, in multiples of the usual spacing
_MAX_GAP_DISCRETE = 1.5
_TAIL = 1.9  # standard deviations from a class's mean, beyond which its values are sparse


class Monotony(NamedTuple):
    """How closely a column rises or falls with a numeric label."""

    sign: int
    reversals: float  # the share of neighbouring rows that go the other way
    scatter: float  # the share of them that have one label and two values
    distinct: int  # values of the column
    resolution: float  # the same, for each value of the label


def monotony(values: Vector, label: Vector) -> Monotony:
    """Rounding, on either side, makes ties but never turns the order round."""
    level = np.diff(np.sort(label)) == 0
    distinct = len(np.unique(values))
    resolution = distinct / (1 + int(np.count_nonzero(~level)))

    def towards(sign: int) -> Monotony:
        steps = np.diff(sign * values[np.lexsort((sign * values, label))])
        reversals, scatter = np.mean(~(steps >= 0)), np.mean(level & (steps != 0))
        return Monotony(sign, float(reversals), float(scatter), distinct, resolution)

    return min(towards(1), towards(-1), key=lambda it: it.reversals)


def is_monotone(steps: Vector, exceptions: float = 0) -> Vector:
    """Along the last axis of these differences."""
    against = np.minimum(np.mean(steps < 0, axis=-1), np.mean(steps > 0, axis=-1))
    return np.asarray(against <= exceptions)


def class_ranges(values: Vector, classes: Vector) -> list[Vector] | None:
    """Each class's values in order, the lowest class first. None if two ranges overlap."""
    parts = [np.sort(values[(classes == it) & ~np.isnan(values)]) for it in np.unique(classes)]
    if not all(map(len, parts)):
        return None
    parts.sort(key=np.median)
    return None if any(below[-1] > above[0] for below, above in pairwise(parts)) else parts


def is_thresholded(ranges: list[Vector]) -> bool:
    """A thresholded label has many values close to each boundary. Separate classes leave a gap."""
    return all(starmap(_meet_closely, pairwise(ranges)))


def _meet_closely(below: Vector, above: Vector) -> bool:
    steps = np.append(
        np.diff(np.unique(below)[-_BOUNDARY_VALUES:]), np.diff(np.unique(above)[:_BOUNDARY_VALUES])
    )
    if len(steps) < 2:
        return False
    repeats = len(np.unique(below)) < _DISCRETE_SHARE * len(below)
    on_grid = repeats and np.median(steps) < _MAX_GAP_DISCRETE * steps.min()
    narrow = above[0] - below[-1] <= (_MAX_GAP_DISCRETE if on_grid else _MAX_GAP) * np.median(steps)
    dense = (
        below[-1] - below.mean() < _TAIL * below.std()
        or above.mean() - above[0] < _TAIL * above.std()
    )
    return bool(narrow and dense)
