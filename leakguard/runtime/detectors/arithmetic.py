"""Follow a step's output through arithmetic by hand, such as a logarithm, a ratio or rounding.

A column counts only if the step's input would not have given it too: the logarithm of a raw column
rises with its scaled copy, and owes nothing to the scaler.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from leakguard.evidence.relations import is_monotone
from leakguard.runtime.fingerprints.hashing import Array, spread
from leakguard.runtime.fingerprints.store import TableStore
from leakguard.runtime.fingerprints.tables import Lineage, TrackedTable

_MIN_ROWS = 40
_SAMPLE = 512
_PROBES = 4  # rows on which every formula is tried
_MAX_DERIVED = 24  # columns of one table that are explained
_MAX_OPERANDS = 128
_MAX_PAIRS = 24
_MAX_OUTPUTS = 3
_MIN_VALUES = 3
_MIN_MONOTONE_VALUES = 8  # a column with fewer distinct values may follow another by chance
_MIN_UNCLIPPED = 0.5
_PARTIAL = (
    f"Arithmetic on a transformer's output was followed only from {_MAX_OPERANDS} of its columns "
    f"to {_MAX_DERIVED} new ones."
)
_BINARY: tuple[Callable[..., Any], ...] = (
    np.add,
    np.subtract,
    np.multiply,
    np.divide,
    lambda a, b: a / (b + 1),
)
_UNARY: tuple[Callable[..., Any], ...] = (
    *(np.abs, np.square, np.sqrt, np.exp, np.log, np.log1p, np.tanh, np.rint),
    *(partial(np.round, decimals=digits) for digits in range(1, 5)),
)


def follow(store: TableStore, table: TrackedTable, notes: dict[str, None]) -> None:
    """Give the table's plain columns the lineage of the outputs that they were computed from."""
    plain = [c for c in np.flatnonzero(table.fingerprints.numeric).tolist() if not table.columns[c]]
    if table.size < _MIN_ROWS or table.source or not plain:
        return
    outputs = (known for known in store.recent() if known.source and any(known.columns))
    found: dict[int, tuple[bool, Lineage]] = {}
    for output in list(islice(outputs, _MAX_OUTPUTS)):
        for here, there in _alignments(store, table, output):
            new = _new_columns(table, plain, here, output, there)
            origins = list(_origins(table, new[:_MAX_DERIVED], here, output, there))
            wide = len(new) > _MAX_DERIVED or np.sum(output.fingerprints.numeric) > _MAX_OPERANDS
            if new and wide and table.rows.overlaps(output.rows):
                notes[_PARTIAL] = None
            for column, exact, lineage in origins:
                # Each step of a chain may fit. Take the closest fit, and then the fewest steps.
                best = found.get(column)
                if not best or (exact, -len(lineage)) > (best[0], -len(best[1])):
                    found[column] = exact, lineage
            if origins:
                if not table.rows.overlaps(output.rows):
                    store.merge(table.ids, output.ids[there])
                break
    for column, (_, lineage) in found.items():
        table.add([column], lineage)


def _alignments(
    store: TableStore, table: TrackedTable, output: TrackedTable
) -> Iterator[tuple[Array, Array]]:
    """Positions here and there. Rows that nothing identifies may be the output's first or last."""
    if table.rows.overlaps(output.rows):
        if table.rows.within(output.rows):
            yield table.aligned(output)
    elif table.size <= output.size and not any(
        known.rows.overlaps(table.rows) for known in store.recent() if known is not table
    ):
        here = np.arange(table.size)
        for start in {0, output.size - table.size}:
            yield here, here + start


def _new_columns(
    table: TrackedTable, columns: list[int], here: Array, output: TrackedTable, there: Array
) -> list[int]:
    """Those that the step was not given, and that vary enough to show where they come from."""
    assert output.source
    sample = spread(len(here), _SAMPLE)
    raw = {it.tobytes() for it in output.source.fingerprints.bits.take(there[sample], axis=1)}
    bits = table.fingerprints.bits.take(here[sample], axis=1)[columns]
    varied = np.count_nonzero(np.diff(np.sort(bits)), axis=1) + 1 >= _MIN_VALUES
    return [columns[at] for at in np.flatnonzero(varied) if bits[at].tobytes() not in raw]


def _origins(
    table: TrackedTable, columns: list[int], here: Array, output: TrackedTable, there: Array
) -> Iterator[tuple[int, bool, Lineage]]:
    """Each column that comes from the output, whether by a known formula, and its lineage."""
    assert output.source
    sample = spread(len(here), _SAMPLE)
    values = _numbers(table, here[sample], columns)
    before = _numbers(output.source, there[sample], slice(None))
    numeric = np.flatnonzero(output.fingerprints.numeric)[:_MAX_OPERANDS]
    after = _numbers(output, there[sample], numeric)
    for column, derived in zip(columns, values, strict=True):
        operands = _formula(derived, after)
        if exact := bool(operands):
            innocent = bool(_formula(derived, before[: 4 * _MAX_OPERANDS]))
        else:
            operands = _monotone(derived, after)
            innocent = bool(operands and _monotone(derived, before))
        if operands and not innocent:
            yield column, exact, frozenset().union(*(output.columns[c] for c in numeric[operands]))


def _numbers(table: TrackedTable, rows: Array, columns: Array | list[int] | slice) -> Array:
    return table.fingerprints.bits.take(rows, axis=1)[columns].view(np.float32).astype(float)


def operand_pairs(
    operation: Callable[..., Any], columns: Array, wanted: Array, tolerance: Array
) -> list[tuple[int, int]]:
    """The pairs of columns that give `wanted` in a few rows. All pairs are tried in one row."""
    row = np.nan_to_num(np.abs(wanted)).argmax()  # a zero would come from too many
    values = columns[:, row].astype(float)
    a, b = np.nonzero(np.abs(operation(values[:, None], values) - wanted[row]) <= tolerance[row])
    for row in spread(len(wanted), _PROBES if len(a) < _MAX_PAIRS else 8 * _PROBES):
        if not len(a):
            break
        values = columns[:, row].astype(float)
        close = np.abs(operation(values[a], values[b]) - wanted[row]) <= tolerance[row]
        a, b = a[close], b[close]
    return list(zip(a[:_MAX_PAIRS].tolist(), b[:_MAX_PAIRS].tolist(), strict=True))


def _formula(derived: Array, columns: Array) -> list[int]:
    """The one or two columns of which `derived` is a common function."""
    probes = spread(len(derived), _PROBES)
    few, wanted = columns[:, probes], derived[probes]
    for binary in _BINARY:
        for a, b in operand_pairs(binary, columns, derived, _tolerance(derived)):
            if _agree(binary(columns[a], columns[b]), derived).mean() > 0.998:
                return [a, b]
    for unary in _UNARY:
        for a in np.flatnonzero(_agree(unary(few), wanted).all(axis=1)).tolist():
            if _agree(unary(columns[a]), derived).mean() > 0.998:
                return [a]
    likely = np.flatnonzero(_rescaled(derived, columns, probes))
    return list(likely[_rescaled(derived, columns[likely], np.arange(len(derived)))][:1])


def _rescaled(derived: Array, columns: Array, rows: Array) -> Array:
    """Which columns give `derived` in these rows by a straight line, or by clipping."""
    top, bottom = derived.argmax(), derived.argmin()
    slopes = (derived[top] - derived[bottom]) / (columns[:, top] - columns[:, bottom])
    offsets = derived[top] - slopes * columns[:, top]
    few, wanted = columns[:, rows], derived[rows]
    # Any straight line fits a scaler's input too, so only coefficients that were typed count.
    linear = _agree(few * slopes.round(2)[:, None] + offsets.round(2)[:, None], wanted)
    low, high, largest = derived.min(), derived.max(), np.abs(derived).argmax()
    scaled = _agree(few * (derived[largest] / columns[:, largest, None]), wanted)
    clipped = _agree(few.clip(low, high), wanted)
    clipped &= np.mean((derived > low) & (derived < high)) > _MIN_UNCLIPPED
    return np.asarray(np.all([linear, scaled, clipped], axis=2).any(axis=0))


def _monotone(derived: Array, columns: Array) -> list[int]:
    """A column that `derived` rises or falls with, without equalling it."""
    order = np.argsort(derived)
    starts = np.flatnonzero(np.append(True, np.diff(derived[order]) != 0))
    if len(starts) < _MIN_MONOTONE_VALUES:
        return []
    # Sorted columns all rise together, and one that mostly equals the output has a fill of its own.
    if len(set(np.sign(np.diff(derived))) - {0}) < 2 or np.isnan(derived).any():
        return []
    few = np.diff(columns[:, order[starts[spread(len(starts), _MIN_MONOTONE_VALUES)]]])
    likely = np.flatnonzero(is_monotone(few))
    columns = columns[likely]
    ordered = columns[:, order]
    lows, highs = (pick.reduceat(ordered, starts, axis=1) for pick in (np.minimum, np.maximum))
    follows = (highs[:, :-1] <= lows[:, 1:]).all(axis=1) | (lows[:, :-1] >= highs[:, 1:]).all(
        axis=1
    )
    varied = np.mean(lows[:, 1:] != lows[:, :-1], axis=1) > 0.9
    return list(likely[follows & varied & ((columns == derived).mean(axis=1) < 0.5)][:1])


def _agree(values: Array, wanted: Array) -> Array:
    """Equal within the precision of a fingerprint."""
    return np.asarray(np.abs(values - wanted) <= _tolerance(wanted))


def _tolerance(wanted: Array) -> Array:
    return np.asarray(1e-5 * (np.abs(wanted) + np.abs(wanted).mean()))
