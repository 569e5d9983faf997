"""The fingerprints, row numbers and lineage of one array or frame."""

from __future__ import annotations

import weakref
from collections.abc import Iterable
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from leakguard.model.events import Evidence, Prediction, Use
from leakguard.runtime.fingerprints.hashing import (
    Array,
    Fingerprints,
    column_keys,
    high_cardinality,
    row_keys,
    spread,
)
from leakguard.runtime.fingerprints.rows import UNKNOWN, RowBitset, locate

Lineage: TypeAlias = frozenset[Use | Prediction]
NOTHING: Lineage = frozenset()
_DIGEST_ROWS = 2048
_MIN_CHANGES = 8


class TrackedTable:
    ids: Array  # each row's number; no number comes twice
    rows: RowBitset

    def __init__(self, fingerprints: Fingerprints, label: Fingerprints | None = None) -> None:
        self.fingerprints = fingerprints
        self.size: int = fingerprints.bits.shape[1]
        self.label = label if label and label.bits.shape[1] == self.size else None
        # What each column has learned from.
        self.columns: list[Lineage] = [NOTHING] * len(fingerprints.bits)
        self.shape_lineage = NOTHING  # what chose these columns rather than others
        self.source: TrackedTable | None = None  # the same rows before any watched transform
        self.context: Any = None  # a pandas frame of its rows' time and entity columns
        self.held_classes = False  # it is a classifier's `predict`
        self.label_leak: tuple[list[int], str | None] | None = None  # among these columns
        self.giveaways: list[Evidence] = []  # among the same
        # The last result of `inferred_steps.compare`, after the training table that it is for.
        self.compared: tuple[weakref.ref[TrackedTable], set[Use], set[Use]] | None = None
        self.checks_done: set[str] = set()  # the checks that need not be repeated
        self.recent_subsets: list[RowBitset] = []  # the latest that were found in it by value

    @property
    def lineage(self) -> Lineage:
        return self.shape_lineage.union(*set(self.columns))

    def uses_of(self, columns: list[int] | None) -> frozenset[Use]:
        lineages = self.columns if columns is None else [self.columns[column] for column in columns]
        lineage = self.shape_lineage.union(*set(lineages))
        return frozenset(item for item in lineage if isinstance(item, Use))

    @property
    def predictions(self) -> frozenset[Prediction]:
        return frozenset(item for item in self.lineage if isinstance(item, Prediction))

    @cached_property
    def digests(self) -> list[int]:
        """A hash of each column over a sample of rows, as a quick test before comparing them."""
        digests: list[int] = digests_of(self.fingerprints.bits).tolist()
        return digests

    @cached_property
    def label_digest(self) -> int | None:
        """A hash of the label column, if it is irregular enough to identify these rows."""
        if self.label and is_irregular(self.label.bits[0]):
            return int(digests_of(self.label.bits)[0])
        return None

    @cached_property
    def distinctive(self) -> Array:
        return high_cardinality(self.fingerprints.bits, self.fingerprints.numeric)

    @cached_property
    def value_index(self) -> Array:
        """The values of the distinctive columns, sorted, with the column in the low 32 bits."""
        columns = np.flatnonzero(self.distinctive)
        index = self.fingerprints.bits[columns].astype(np.uint64)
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
        return row_keys(self.fingerprints.bits)

    def add(self, columns: Iterable[int], lineage: Iterable[Use | Prediction]) -> None:
        added = frozenset(lineage)
        joined: dict[Lineage, Lineage] = {}
        for column in columns:
            before = self.columns[column]
            if before not in joined:
                joined[before] = before | added
            self.columns[column] = joined[before]

    def equals(self, other: TrackedTable) -> bool:
        return self.digests == other.digests and np.array_equal(
            self.fingerprints.bits, other.fingerprints.bits
        )

    def aligned(self, other: TrackedTable) -> tuple[Array, Array]:
        """The positions, here and there, of the rows that both have."""
        there = locate(self.ids, other.ids)
        here = np.flatnonzero(there != UNKNOWN)
        return here, there[here]

    def same_columns(self, other: TrackedTable) -> dict[int, int]:
        """For each column, the other table's column that agrees with it on all shared rows."""
        here, there = self.aligned(other)
        return equal_columns(self.fingerprints.bits, here, other.fingerprints.bits, there)

    def has_layout_of(self, other: TrackedTable) -> bool:
        mine, theirs = self.fingerprints, other.fingerprints
        names = mine.names and theirs.names
        return mine.width == theirs.width and (
            not names or all(a == b for a, b in zip(*self._names_in_common(other), strict=True))
        )

    def places_in_common(self, other: TrackedTable) -> tuple[Array, Array]:
        """The followed columns, here and there, that stand at the same positions."""
        mine, theirs = self.fingerprints.positions, other.fingerprints.positions
        if len(mine) == len(theirs) == self.fingerprints.width == other.fingerprints.width:
            return mine, theirs
        _, here, there = np.intersect1d(mine, theirs, assume_unique=True, return_indices=True)
        return here, there

    def _names_in_common(self, other: TrackedTable) -> tuple[list[str], list[str]]:
        here, there = self.places_in_common(other)
        mine, theirs = self.fingerprints.names or (), other.fingerprints.names or ()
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
    # A constant column counts only if its value is not a round number.
    informative = (mine != mine[:, :1]).any(axis=1) | (mine[:, 0] & 0xFFF != 0)
    return {
        column: theirs[key]
        for column, key in enumerate(column_keys(mine).tolist())
        if key in theirs
        and informative[column]
        and (len(here) <= 256 or np.array_equal(bits[column, here], other[theirs[key], there]))
    }


def digests_of(bits: Array) -> Array:
    size = bits.shape[1]
    sample = bits if size <= _DIGEST_ROWS else bits.take(spread(size, _DIGEST_ROWS), axis=1)
    digests: Array = column_keys(sample) + np.uint64(size)
    return digests


def is_irregular(column: Array) -> bool:
    """False for sorted, constant, periodic and counter columns, which unrelated tables share."""
    head = column[: 4 * _DIGEST_ROWS]
    if np.count_nonzero(head[1:] != head[:-1]) < _MIN_CHANGES:
        return False
    steps = np.diff(head.view(np.float32))
    if (steps >= 0).all() and not (head & 0xFF).any():
        return False
    text = head.tobytes()
    return text.find(text[: 4 * (len(head) // 2)], 4) < 0
