"""What is remembered of one array or frame."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from leakguard.model.events import Prediction, Use
from leakguard.runtime.cells import Array, Cells, column_keys, richness, row_keys, spread
from leakguard.runtime.rows import UNKNOWN, Rows, locate

Lineage: TypeAlias = frozenset[Use | Prediction]
NOTHING: Lineage = frozenset()
_DIGEST_ROWS = 2048
_MIN_CHANGES = 8


class Table:
    ids: Array  # each row's number; no number comes twice
    rows: Rows

    def __init__(self, cells: Cells, label: Cells | None = None) -> None:
        self.cells = cells
        self.size: int = cells.bits.shape[1]
        self.label = label if label and label.bits.shape[1] == self.size else None
        self.columns: list[Lineage] = [NOTHING] * len(cells.bits)  # what each has learned from
        self.shape_lineage = NOTHING  # what chose these columns rather than others
        self.source: Table | None = None  # the same rows before any watched transform
        self.context: Any = None  # a pandas frame of its rows' time and entity columns
        self.held_classes = False  # it is a classifier's `predict`
        self.label_leak: tuple[list[int], str | None] | None = None  # among these columns
        # The training table that it was last judged with, and the statistics of both and of itself.
        self.compared: tuple[weakref.ref[Table], set[Use], set[Use]] | None = None
        self.examined: set[str] = set()  # the checks that need not be repeated
        self.takers: list[Rows] = []  # the latest subsets that were found in it by value

    @property
    def lineage(self) -> Lineage:
        return self.shape_lineage.union(*set(self.columns))

    def uses_of(self, columns: list[int] | None) -> frozenset[Use]:
        pasts = self.columns if columns is None else [self.columns[column] for column in columns]
        lineage = self.shape_lineage.union(*set(pasts))
        return frozenset(item for item in lineage if isinstance(item, Use))

    @property
    def predictions(self) -> frozenset[Prediction]:
        return frozenset(item for item in self.lineage if isinstance(item, Prediction))

    @cached_property
    def digests(self) -> list[int]:
        """A hash of each column, from so many rows that equal hashes are worth a closer look."""
        digests: list[int] = digests_of(self.cells.bits).tolist()
        return digests

    @cached_property
    def label_digest(self) -> int | None:
        """Set if the label's sequence is peculiar enough to tell these rows from others."""
        if self.label and is_irregular(self.label.bits[0]):
            return int(digests_of(self.label.bits)[0])
        return None

    @cached_property
    def rich(self) -> Array:
        return richness(self.cells.bits, self.cells.numeric)

    @cached_property
    def value_index(self) -> Array:
        """The values of the rich columns, sorted, each with its column in the low half."""
        columns = np.flatnonzero(self.rich)
        index = self.cells.bits[columns].astype(np.uint64)
        index <<= np.uint64(32)
        index |= columns.astype(np.uint64)[:, None]
        index = index.ravel()
        index.sort()
        return index

    @cached_property
    def lagged(self) -> bool:
        """Whether columns repeat each other's values, so that a value does not name a row."""
        index = self.value_index[: 1 << 20]
        before, after = index[:-1], index[1:]
        repeats = np.count_nonzero((before != after) & ((before ^ after) < 1 << 32))
        return bool(repeats > 0.25 * len(index) or repeats > 0.7 * self.size > 0.1 * len(index))

    @cached_property
    def keys(self) -> Array:
        return row_keys(self.cells.bits)

    def add(self, columns: Iterable[int], lineage: Iterable[Use | Prediction]) -> None:
        added = frozenset(lineage)
        joined: dict[Lineage, Lineage] = {}
        for column in columns:
            before = self.columns[column]
            if before not in joined:
                joined[before] = before | added
            self.columns[column] = joined[before]

    def equals(self, other: Table) -> bool:
        return self.digests == other.digests and np.array_equal(self.cells.bits, other.cells.bits)

    def aligned(self, other: Table) -> tuple[Array, Array]:
        """The positions, here and there, of the rows that both have."""
        there = locate(self.ids, other.ids)
        here = np.flatnonzero(there != UNKNOWN)
        return here, there[here]

    def same_columns(self, other: Table) -> dict[int, int]:
        """For each column, the other table's column that agrees with it on all shared rows."""
        here, there = self.aligned(other)
        return equal_columns(self.cells.bits, here, other.cells.bits, there)

    def has_layout_of(self, other: Table) -> bool:
        mine, theirs = self.cells, other.cells
        names = mine.names and theirs.names
        return mine.width == theirs.width and (
            not names or all(a == b for a, b in zip(*self._names_in_common(other), strict=True))
        )

    def places_in_common(self, other: Table) -> tuple[Array, Array]:
        """The followed columns, here and there, that stand at the same positions."""
        mine, theirs = self.cells.positions, other.cells.positions
        if len(mine) == len(theirs) == self.cells.width == other.cells.width:
            return mine, theirs
        _, here, there = np.intersect1d(mine, theirs, assume_unique=True, return_indices=True)
        return here, there

    def _names_in_common(self, other: Table) -> tuple[list[str], list[str]]:
        here, there = self.places_in_common(other)
        mine, theirs = self.cells.names or (), other.cells.names or ()
        return [mine[column] for column in here], [theirs[column] for column in there]


def equal_columns(bits: Array, here: Array, other: Array, there: Array) -> dict[int, int]:
    """Pairs of columns that are equal at the given rows, and not merely constant."""
    if not len(here):
        return {}
    probe = spread(len(here), 256)
    mine = bits.take(here[probe], axis=1)
    theirs = {
        key: column
        for column, key in enumerate(column_keys(other.take(there[probe], axis=1)).tolist())
    }
    # One value says nothing unless it is a particular one.
    telling = (mine != mine[:, :1]).any(axis=1) | (mine[:, 0] & 0xFFF != 0)
    return {
        column: theirs[key]
        for column, key in enumerate(column_keys(mine).tolist())
        if key in theirs
        and telling[column]
        and (len(here) <= 256 or np.array_equal(bits[column, here], other[theirs[key], there]))
    }


def digests_of(bits: Array) -> Array:
    size = bits.shape[1]
    sample = bits if size <= _DIGEST_ROWS else bits.take(spread(size, _DIGEST_ROWS), axis=1)
    digests: Array = column_keys(sample) + np.uint64(size)
    return digests


def is_irregular(column: Array) -> bool:
    """Not sorted, constant, periodic or a counter: other rows could well have such a column."""
    head = column[: 4 * _DIGEST_ROWS]
    if np.count_nonzero(head[1:] != head[:-1]) < _MIN_CHANGES:
        return False
    steps = np.diff(head.view(np.float32))
    if (steps >= 0).all() and not (head & 0xFF).any():
        return False
    text = head.tobytes()
    return text.find(text[: 4 * (len(head) // 2)], 4) < 0
