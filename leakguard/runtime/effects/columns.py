"""Tables taken apart into columns, compared by value, and put together again."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leakguard.runtime.effects.limits import Unmeasurable
from leakguard.runtime.fingerprints.hashing import Array, is_frame, library_of, read
from leakguard.runtime.fingerprints.rows import UNKNOWN, locate
from leakguard.runtime.fingerprints.tables import TrackedTable


class NamedValues(NamedTuple):
    name: Any
    values: Any  # a sparse matrix, or a stack of images, counts as one column

    def take(self, positions: Array) -> NamedValues:
        return NamedValues(self.name, self.values[positions])


@dataclass(eq=False)
class Snapshot:
    """A copy of what the program passed to a call."""

    data: Any
    table: TrackedTable

    @property
    def ids(self) -> Array:
        return self.table.ids

    @cached_property
    def columns(self) -> list[NamedValues]:
        return columns_of(self.data)


@dataclass(eq=False)
class Variable:
    """One column at one point of the program, with the values that it had in the run."""

    ids: Array
    column: NamedValues

    def at(self, ids: Array) -> NamedValues:
        return self.column.take(positions_of(ids, self.ids))


def covers(among: Array, ids: Array) -> bool:
    return bool((locate(ids, among) != UNKNOWN).all())


def positions_of(ids: Array, among: Array) -> Array:
    positions = locate(ids, among)
    if (positions == UNKNOWN).any():
        raise Unmeasurable("the replay needs values that the program never computed for some rows")
    return positions


def columns_of(data: Any) -> list[NamedValues]:
    library = library_of(data)
    if library == "scipy":
        return [NamedValues(None, data.tocsr())]
    if library == "polars":
        return [NamedValues(it.name, it.to_numpy()) for it in (data if is_frame(data) else [data])]
    if library == "pandas":
        items = data.items() if is_frame(data) else [(data.name, data)]
        return [
            NamedValues(name, it.to_numpy() if isinstance(it.dtype, np.dtype) else it.array)
            for name, it in items
        ]
    array = np.asarray(data, dtype=object if isinstance(data[0], str) else None)
    return [NamedValues(None, it) for it in (array.T if array.ndim == 2 else [array])]


def assemble(columns: Sequence[NamedValues], like: Any, index: Any = None) -> Any:
    """The columns in the kind of container that `like` is."""
    library, values = library_of(like), [column.values for column in columns]
    if library == "scipy":
        from scipy import sparse

        blocks = [it if it.ndim == 2 else sparse.csr_matrix(it).T for it in values]
        return sparse.hstack(blocks).asformat(like.format)
    if is_frame(like):
        names = [f"x{at}" if it.name is None else it.name for at, it in enumerate(columns)]
        if library == "polars":
            return type(like)(dict(zip(names, values, strict=True)))
        frame = pd.DataFrame(dict(enumerate(values)), index=index)
        return frame.set_axis(names, axis=1)
    if library == "pandas":
        return pd.Series(values[0], index=index, name=columns[0].name)
    if np.ndim(like[0]) != 1:
        return np.array(values[0])
    array = np.column_stack(values)
    return array.astype(like.dtype) if getattr(like, "dtype", None) == np.float32 else array


def join(pieces: Sequence[NamedValues]) -> NamedValues:
    """One column's rows, one piece after another."""
    name, first = pieces[0]
    values = [piece.values for piece in pieces]
    if library_of(first) == "scipy":
        from scipy import sparse

        return NamedValues(name, sparse.vstack(values).tocsr())
    if isinstance(first, pd.Index):
        return NamedValues(name, first.append(values[1:]))
    if all(isinstance(it, np.ndarray) for it in values):
        return NamedValues(name, np.concatenate(values))
    return NamedValues(name, pd.concat(map(pd.Series, values)).array)


def digest(values: Any) -> int:
    """Equal for columns with the same values, whatever their type."""
    fingerprints = read(values if values.ndim > 1 else pd.Series(values, copy=False))
    return hash(fingerprints.bits.tobytes()) if fingerprints else 0


def is_constant(values: Any) -> bool:
    return bool(values.ndim == 1 and len(pd.unique(values)) < 2)


def flat(labels: Any) -> Array:
    column, *others = columns_of(labels)
    if others or column.values.ndim != 1:
        raise Unmeasurable("the label has several columns")
    return np.asarray(column.values)


def agree(one: Sequence[NamedValues], other: Sequence[NamedValues]) -> bool:
    """Whether two results are the same, but for rounding."""
    if len(one) != len(other):
        return False
    for (_, mine), (_, theirs) in zip(one, other, strict=True):
        if mine.shape != theirs.shape:
            return False
        if digest(mine) != digest(theirs):
            mine, theirs = (it.data if library_of(it) == "scipy" else it for it in (mine, theirs))
            numbers = mine.dtype.kind == "f" and theirs.dtype.kind in "fiu"
            if not (numbers and np.allclose(mine, theirs, 1e-4, 1e-6, equal_nan=True)):
                return False
    return True


def uniform(numbers: Array) -> Array:
    """A draw from [0, 1) for each number, which is the same in every fold."""
    draws: Array = pd.util.hash_array(np.asarray(numbers, np.int64) + 1) / 2.0**64
    return draws
