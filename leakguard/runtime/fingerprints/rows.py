"""Sets of rows. Each row has a number, which it keeps through transforms, splits and copies."""

from __future__ import annotations

from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from leakguard.model.events import DataSource
from leakguard.runtime.fingerprints.hashing import Array

UNKNOWN = -1


class RowBitset:
    """A bit for each row from the lowest number up, so a fold of a million rows takes 125 kB."""

    __slots__ = ("__weakref__", "_bits", "_hash", "_low")

    def __init__(self, ids: Array) -> None:
        self.assign(ids)
        self._hash = len(self)  # stays the same when rows are renumbered

    def assign(self, ids: Array) -> None:
        self._low = self._bits = 0
        if len(ids):
            self._low = int(ids.min())
            present = np.zeros(int(ids.max()) - self._low + 1, bool)
            present[ids - self._low if self._low else ids] = True
            self._bits = int.from_bytes(np.packbits(present, bitorder="little"), "little")

    def ids(self) -> Array:
        packed = self._bits.to_bytes((self._bits.bit_length() + 7) // 8, "little")
        present = np.unpackbits(np.frombuffer(packed, np.uint8), bitorder="little")
        return np.flatnonzero(present) + self._low

    def overlaps(self, other: Any) -> bool:
        return bool(self._shared(other))

    def within(self, other: Any) -> bool:
        assert isinstance(other, RowBitset)
        return self._low >= other._low and self._shared(other) == self._bits

    def count_shared(self, other: RowBitset) -> int:
        return self._shared(other).bit_count()

    def origins(self) -> list[DataSource]:
        return []  # a run first meets rows when they are already in memory

    def _shared(self, other: RowBitset) -> int:
        if self._low >= other._low:
            return self._bits & (other._bits >> (self._low - other._low))
        return other._bits & (self._bits >> (other._low - self._low))

    def __len__(self) -> int:
        return self._bits.bit_count()

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, RowBitset) and self._low == other._low and self._bits == other._bits
        )

    def __hash__(self) -> int:
        return self._hash


class RowNumbering:
    """Hands out row numbers, and corrects them when two tables prove to hold the same rows."""

    def __init__(self) -> None:
        self._next = 0
        self._sets: WeakValueDictionary[int, RowBitset] = WeakValueDictionary()

    def fresh(self, count: int) -> Array:
        self._next += count
        return np.arange(self._next - count, self._next)

    def rows(self, *parts: Array) -> RowBitset:
        rows = RowBitset(parts[0] if len(parts) == 1 else np.concatenate(parts))
        self._sets[id(rows)] = rows
        return rows

    def renumber(self, old: Array, new: Array) -> None:
        affected = RowBitset(old)
        for rows in list(self._sets.values()):
            if rows.overlaps(affected):
                rows.assign(translated(rows.ids(), old, new))


def locate(wanted: Array, among: Array) -> Array:
    """The position of each wanted row number among others, or UNKNOWN."""
    low, high = int(among.min()), int(among.max())
    positions = np.full(high - low + 2, UNKNOWN)
    positions[among - low] = np.arange(len(among))
    found: Array = positions[np.where((wanted < low) | (wanted > high), -1, wanted - low)]
    return found


def translated(ids: Array, old: Array, new: Array) -> Array:
    positions = locate(ids, old)
    return np.where(positions == UNKNOWN, ids, new[positions])
