"""A column as plain numbers, which is all that the searches for giveaways and duplicates need."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[Any]

MAX_COLUMNS = 512  # that are examined closely


class CodedColumn(NamedTuple):
    name: str | None
    values: Vector  # floats, NaN where missing
    ordered: bool  # False if the values only stand for categories
    position: int = 0  # what a column with no name is called by

    def take(self, rows: Vector) -> CodedColumn:
        return self._replace(values=self.values[rows])

    def codes(self) -> Vector:
        """Each value's rank among the distinct ones. Missing is a value, and the last."""
        return np.unique(self.values, return_inverse=True)[1]


def coded(name: str, series: Any) -> CodedColumn:
    """A column of a pandas frame."""
    if series.dtype.kind in "biuf":
        return CodedColumn(name, series.to_numpy(dtype=float, na_value=np.nan), True)
    try:
        codes = series.factorize()[0]
    except TypeError:  # cells that hold lists or the like
        codes = series.astype(str).factorize()[0]
    return CodedColumn(name, np.where(codes < 0, np.nan, codes), False)


def scattered(count: int, most: int) -> Vector:
    """Up to `most` positions in rising order: at random, yet the same every run."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))
