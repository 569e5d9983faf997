"""Columns that were chosen by their scores. A column does not show that; the set of them does."""

from __future__ import annotations

from math import comb
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from leakguard.model.events import Kind, Step, Trait, Use
from leakguard.runtime import matching
from leakguard.runtime.calls import Call, Watching
from leakguard.runtime.cells import CELL_LIMIT, Array, read, shape_of
from leakguard.runtime.rows import UNKNOWN
from leakguard.runtime.sites import FitSite, spells_out
from leakguard.runtime.tables import Table, equal_columns

if TYPE_CHECKING:
    from leakguard.runtime.memory import Memory

_MIN_WAYS = 20  # in fewer ways to pick as many columns, a person may well pick the same
_MIN_WAYS_UNSEEN = 10_000


class Selection(NamedTuple):
    step: Step
    source: Table
    scores: Array  # for each column; a selector's mask; or a matrix of correlations


def watch_ranking(memory: Memory, call: Call) -> Watching:
    traits, name = Trait.NONE, call.name
    if call.name == "feature_importances_":
        fitted = memory.fitted(call.args[0])
        source = fitted.table() if fitted else None
        traits, name = Trait.IMPURITY, "the feature importance"
    else:
        data = call.argument(0, "X")
        labels = None if call.name == "corr" else call.argument(1, "y", "other")
        source = memory.see(data, labels) if getattr(data, "ndim", 2) == 2 else None
    yield
    if not source:
        return
    result: Any = call.result[0] if isinstance(call.result, tuple) else call.result
    if call.name == "corr":
        names = list(source.cells.names or ())
        if len(set(names)) < len(names) or len(names) > 2000:
            return
        result = result.rename(index=str, columns=str).reindex(index=names, columns=names)
    elif np.shape(result) == (source.cells.width,):
        result = np.asarray(result)[source.cells.positions]
    else:
        return
    step = Step(Kind.SELECTION, name, call.site, source.rows, traits)
    scores = np.nan_to_num(np.abs(np.asarray(result, dtype=float)))
    memory.journal.selections.append(Selection(step, source, scores))


def recognise(memory: Memory, table: Table, call: Call) -> None:
    """Find the scores by which a labelled table's columns were picked from a wider one."""
    if table.source or table.shape_lineage:
        return
    found = [entry for journal in memory.journals() for entry in reversed(journal.selections)]
    for step, source, scores in found:
        picks = table.cells.width != source.cells.width or table.cells.names != source.cells.names
        if picks and table.rows.overlaps(source.rows) and _picked_by(table, source, scores, call):
            table.shape_lineage = frozenset({Use(step, table.rows, call.site)})
            return
    if _picked_by_correlation(table, call):
        site = FitSite(call.site)
        step = Step(Kind.SELECTION, "the correlation with the label", site, table.rows)
        table.shape_lineage = frozenset({Use(step, table.rows, site)})


def _picked_by(table: Table, source: Table, scores: Array, call: Call) -> bool:
    assert table.label
    here, there = table.aligned(source)
    picked = np.zeros(len(source.columns), bool)
    picked[list(equal_columns(table.cells.bits, here, source.cells.bits, there).values())] = True
    names = table.cells.names
    if not picked.any() or (names and spells_out(call.caller.path, names)):
        return False
    if scores.dtype == bool:
        return bool(np.array_equal(picked, scores) and not picked.all())
    candidates = np.asarray(scores.any(axis=0)) if scores.ndim == 2 else np.ones(len(picked), bool)
    label = equal_columns(table.label.bits, here, source.cells.bits, there).get(0)
    if label is not None:
        candidates[label] = False
    if scores.ndim == 2:
        if label is None:
            return False
        scores = scores[label]
    return _are_top(scores[candidates], picked[candidates], _MIN_WAYS)


def _are_top(scores: Array, picked: Array, ways: int) -> bool:
    count = int(np.count_nonzero(picked))
    if comb(len(picked), min(count, len(picked) - count, 8)) < ways:
        return False
    return bool(scores[picked].min() > scores[~picked].max())


def _picked_by_correlation(table: Table, call: Call) -> bool:
    """The program holds a wider table, and these are its best columns by a narrow margin."""
    assert table.label
    for value in call.caller.global_values() if table.label.numeric[0] else ():
        shape = shape_of(value)
        if len(shape) != 2 or shape[0] != table.size:
            continue
        if not 1.5 * table.cells.width < shape[1] <= CELL_LIMIT / table.size:
            continue
        if not (cells := read(value)):
            continue
        wide = Table(cells)
        rows = matching.in_same_order(table, wide)
        if rows is None or (rows == UNKNOWN).any():
            continue
        picked = np.isin(wide.digests, table.digests)
        numbers = cells.bits.view(np.float32).astype(float)
        numbers -= numbers.mean(axis=1, keepdims=True)
        scores = np.abs(numbers @ table.label.numbers(0)) / np.linalg.norm(numbers, axis=1)
        candidates = cells.numeric & (cells.bits != table.label.bits).any(axis=1)
        scores, picked = np.nan_to_num(scores[candidates]), picked[candidates]
        if _are_top(scores, picked, _MIN_WAYS_UNSEEN):
            return bool(scores[~picked].max() > 0.8 * scores[picked].min())
    return False
