"""Any container of rows as columns of 32-bit fingerprints.

A number is its float32 bits, which survives a change of container or dtype and can still be read
as a number. Anything else is a hash. The caller's data is only ever read.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

CELL_LIMIT = 4_000_000  # of a larger table only some columns are followed
SPARSE_COLUMNS = 128  # a narrower sparse matrix is read as if it were dense
_MIN_COLUMNS = 3
_SAMPLE_ROWS = 128  # rows that are enough to see what kind of values a column has
_CHUNK = 1 << 16
# A distinctive column has priority 1, or 2 if it looks scaled. These come before it.
_PRIORITY_FILLED = 3
_PRIORITY_LABEL_LEAK = 4
_PRIORITY_ROW_KEY = 5  # one column must tell the rows apart
NAN_BITS = np.float32("nan").view(np.uint32)


class Fingerprints(NamedTuple):
    bits: Array  # uint32, one row for each followed column
    numeric: Array  # whether each of them is float32 rather than a hash
    positions: Array  # where each stands in the container
    width: int
    names: tuple[str, ...] | None = None

    def name(self, column: int) -> str:
        return f"`{self.names[column]}`" if self.names else f"column {self.positions[column]}"

    def numbers(self, column: int) -> Array:
        return np.asarray(self.bits[column].view(np.float32), float)

    def take(self, rows: Array) -> Fingerprints:
        return self._replace(bits=self.bits.take(rows, axis=1))

    def stacked(self, other: Fingerprints) -> Fingerprints:
        """These rows, and then those of a table with the same columns."""
        return self._replace(bits=np.hstack([self.bits, other.bits]))

    def pick(self, columns: Array | Sequence[int]) -> Fingerprints:
        names = self.names and tuple(self.names[column] for column in columns)
        return Fingerprints(
            self.bits[columns], self.numeric[columns], self.positions[columns], self.width, names
        )


ColumnPicker: TypeAlias = Callable[
    [Fingerprints, Array], list[int]
]  # given a sample, and which rows it is


def library_of(data: object) -> str:
    cls: Any = type(data)
    return _library(cls)


@lru_cache(maxsize=256)
def _library(cls: type) -> str:
    bases = (str(base.__module__).partition(".")[0] for base in cls.__mro__)
    return next((name for name in bases if name in ("pandas", "polars", "scipy", "numpy")), "")


def is_frame(data: object) -> bool:
    return len(shape_of(data)) == 2 and hasattr(type(data), "columns")


def is_wide_sparse(data: Any) -> bool:
    return (
        library_of(data) == "scipy" and hasattr(data, "tocsr") and data.shape[-1] > SPARSE_COLUMNS
    )


def shape_of(value: Any) -> tuple[int, ...]:
    """Empty for anything but a dense array, a frame or a series."""
    dense = library_of(value) in ("numpy", "pandas", "polars") and hasattr(type(value), "__array__")
    return tuple(getattr(value, "shape", ())) if dense else ()


def read(
    data: Any, limit: int | None = None, suspect: ColumnPicker | None = None
) -> Fingerprints | None:
    """None for what is empty, or cannot be read without using it up.

    Past `limit` cells only some columns are read, those that `suspect` picks among them.
    """
    library = library_of(data)
    if library == "scipy" and hasattr(data, "tocsr"):
        if data.ndim != 2 or not data.shape[0]:
            return None
        if is_wide_sparse(data):
            return _sparse(data)
        return _table(data.tocsr(), None, limit or CELL_LIMIT, suspect)
    if is_frame(data):
        return _table(data, tuple(map(str, data.columns)), limit or CELL_LIMIT, suspect)
    if library in ("pandas", "polars"):
        if not (hasattr(type(data), "to_numpy") and len(data) and len(data.shape) == 1):
            return None
        bits, numeric = _column(data)
        names = (data.name,) if data.name and isinstance(data.name, str) else None
        return Fingerprints(bits[None], np.array([numeric]), np.arange(1), 1, names)
    if isinstance(data, list | tuple) and data:
        data = _from_list(data)
    if not isinstance(data, np.ndarray) or not data.ndim or not data.size:
        return None
    return _table(np.asarray(data).reshape(len(data), -1), None, limit or CELL_LIMIT, suspect)


def read_label(data: Any) -> Fingerprints | None:
    fingerprints = read(data)
    return fingerprints if fingerprints and fingerprints.width == 1 else None


def spread(count: int, most: int) -> Array:
    """Up to `most` evenly spaced positions."""
    return np.arange(min(count, most)) * count // min(count, most)


def high_cardinality(bits: Array, numeric: Array) -> Array:
    """Which columns have so many distinct values that an equal value identifies a row."""
    sample = np.sort(bits[:, spread(bits.shape[1], _SAMPLE_ROWS)], axis=1)
    distinct = 1 + np.count_nonzero(sample[:, 1:] != sample[:, :-1], axis=1)
    numbers = sample.view(np.float32)
    fractional = (np.abs(numbers - np.rint(numbers)) > 0).any(axis=1)
    distinctive: Array = (2 * distinct >= sample.shape[1]) & (fractional | ~numeric)
    return distinctive


def row_keys(bits: Array) -> Array:
    """One 64-bit hash for each row."""
    weights = _weights(np.arange(len(bits)))
    if len(bits) > bits.shape[1]:
        return column_keys(bits.T)
    keys = np.zeros(bits.shape[1], np.uint64)
    for start in range(0, len(keys), _CHUNK):
        for column, weight in zip(bits[:, start : start + _CHUNK], weights, strict=True):
            keys[start : start + _CHUNK] += _folded(column) * weight
    return keys


def column_keys(bits: Array) -> Array:
    """One 64-bit hash for each column, which depends on the order of its rows."""
    keys = np.zeros(len(bits), np.uint64)
    for start in range(0, bits.shape[1], _CHUNK):
        part = bits[:, start : start + _CHUNK]
        keys += _folded(part) @ _weights(np.arange(start, start + part.shape[1]))
    return keys


def column_sums(bits: Array) -> Array:
    """One hash for each column that adds up when rows are joined, in any order."""
    return np.array([_weights(column).sum() for column in bits], np.uint64)


def _folded(bits: Array) -> Array:
    """Mix high bits into low ones: round numbers differ only in bits that a product overflows."""
    folded: Array = bits ^ (bits >> 15)
    return folded


def _weights(numbers: Array) -> Array:
    """An odd pseudo-random multiplier for each number, after SplitMix64."""
    mixed = (numbers.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    weights: Array = (mixed ^ (mixed >> np.uint64(27))) | np.uint64(1)
    return weights


def _from_list(items: Sequence[Any]) -> Array | None:
    first = items[0]
    if isinstance(first, int | float | np.number):
        return np.array(items, dtype=None if None not in items else object)
    if isinstance(first, list | tuple | np.ndarray):
        widths = {len(item) if isinstance(item, type(first)) else 0 for item in items}
        if len(widths) == 1 and all(np.isscalar(cell) for cell in first):
            return np.array(items, dtype=first.dtype if isinstance(first, np.ndarray) else object)
    if isinstance(first, str | bytes | dict | list | tuple):
        return np.fromiter(items, dtype=object, count=len(items))
    return None


def _table(
    data: Any, names: tuple[str, ...] | None, limit: int, suspect: ColumnPicker | None
) -> Fingerprints | None:
    rows, width = data.shape
    if not rows or not width:
        return None
    positions = np.arange(width)
    room = max(limit // rows, _MIN_COLUMNS)
    if width > room:
        some = spread(rows, 4 * _SAMPLE_ROWS)
        part = data.iloc[some] if library_of(data) == "pandas" else data[some]
        sample = Fingerprints(*_columns(part, positions), positions, width)
        priority = _priority(sample)
        priority[suspect(sample, some) if suspect else []] = _PRIORITY_LABEL_LEAK
        positions = np.sort(np.argsort(-priority, kind="stable")[:room])
    bits, numeric = _columns(data, positions)
    return Fingerprints(
        bits, numeric, positions, width, names and tuple(names[p] for p in positions)
    )


def _priority(sample: Fingerprints) -> Array:
    """Which columns of a large table to follow first."""
    distinctive = high_cardinality(sample.bits, sample.numeric)
    numbers = np.sort(sample.bits.view(np.float32), axis=1)
    repeated = (numbers[:, 1:] == numbers[:, :-1]) & ~is_round(numbers[:, 1:])
    filled = sample.numeric & (np.count_nonzero(repeated, axis=1) > 2)
    standard = (np.abs(numbers.mean(axis=1)) < 0.3) & (np.abs(numbers.std(axis=1) - 1) < 0.3)
    scaled = distinctive & (standard | ((numbers[:, 0] >= 0) & (numbers[:, -1] <= 1)))
    priority: Array = np.maximum(_PRIORITY_FILLED * filled, distinctive.astype(int) + scaled)
    priority[distinctive.argmax()] = _PRIORITY_ROW_KEY
    return priority


def is_round(values: Array) -> Array:
    """Which values could have been written with three decimals."""
    scaled = values.astype(float) * 1000
    close: Array = np.abs(scaled - np.rint(scaled)) <= np.abs(scaled) * 1e-7
    return close


def _columns(data: Any, positions: Array) -> tuple[Array, Array]:
    library = library_of(data)
    whole = len(positions) == data.shape[1]
    if library == "scipy":
        dense = (data if whole else data[:, positions]).toarray()
        return _numbers(dense.real.T), np.ones(len(positions), bool)
    if library == "pandas":
        data = data if whole else data.iloc[:, positions]
        if all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in data.dtypes):
            return _numbers(data.to_numpy(np.float32).T), np.ones(len(positions), bool)
        columns = (column for _, column in data.items())
    elif library == "polars":
        columns = (data.to_series(int(position)) for position in positions)
    elif data.dtype.kind in "biuf":
        bits = np.empty((len(positions), len(data)), np.uint32)
        step = max(_CHUNK // len(positions), 16)  # transposing is quick while it fits the cache
        for start in range(0, len(data), step):
            part = data[start : start + step]
            bits[:, start : start + step] = _numbers((part if whole else part[:, positions]).T)
        return bits, np.ones(len(positions), bool)
    else:
        columns = (data[:, position] for position in positions)
    done = [_column(column) for column in columns]
    return np.stack([bits for bits, _ in done]), np.array([numeric for _, numeric in done])


def _column(column: Any) -> tuple[Array, bool]:
    if library_of(column) == "pandas" and column.dtype.kind == "O" and column.dtype != object:
        codes, values = column.factorize()  # avoids a Python object for every cell
        bits, numeric = _column(np.fromiter([*values, None], object))
        return bits[codes], numeric
    values = column if isinstance(column, np.ndarray) else column.to_numpy()
    if values.dtype.kind in "biuf":
        return _numbers(values), True
    if values.dtype.kind in "mM":
        ticks = values.astype(f"{values.dtype.kind}8[us]").view(np.int64)
        return (_weights(ticks) >> np.uint64(32)).astype(np.uint32), False
    items = values.tolist()
    if all(isinstance(cell, int | float | np.floating | np.integer | None) for cell in items):
        return _numbers(np.array(items, dtype=np.float64)), True
    return np.fromiter(map(_hash, items), np.int64, len(items)).astype(np.uint32), False


def _hash(cell: object) -> int:
    if isinstance(cell, str):
        return hash(cell)
    missing = cell is None or (isinstance(cell, float) and cell != cell)
    return int(NAN_BITS) if missing else hash(repr(cell))


def _numbers(values: Array) -> Array:
    floats = np.array(values, dtype=np.float32, order="C")
    floats += 0  # -0.0 becomes 0.0
    bits = floats.view(np.uint32)
    bits[np.isnan(floats)] = NAN_BITS
    return bits


def _sparse(matrix: Any) -> Fingerprints:
    """Each row's hash, in two halves."""
    matrix = matrix.tocsr()
    terms = _folded(_numbers(matrix.data.real)) * _weights(matrix.indices)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms, out=terms)])
    keys = np.diff(totals[matrix.indptr])
    bits = np.ascontiguousarray(keys.view(np.uint32).reshape(-1, 2).T)
    return Fingerprints(bits, np.zeros(2, bool), np.arange(2), 2)
