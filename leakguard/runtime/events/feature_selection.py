"""Detect feature selection by hand: a table has exactly the top columns of a known ranking."""

from __future__ import annotations

from math import comb
from typing import Any

import numpy as np

from leakguard.model.events import Kind, Step, Trait, Use
from leakguard.runtime.events.records import ColumnRanking
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.fingerprints import matching
from leakguard.runtime.fingerprints.hashing import CELL_LIMIT, Array, read, shape_of
from leakguard.runtime.fingerprints.rows import UNKNOWN
from leakguard.runtime.fingerprints.tables import TrackedTable, equal_columns
from leakguard.runtime.instrument.calls import WatchedCall, Watching
from leakguard.runtime.sites import FitSite
from leakguard.runtime.source.questions import has_literal_list, reads_attribute

COEFFICIENTS = "the size of the coefficients"
_MIN_WAYS = 20  # with fewer possible subsets, a match may be a coincidence
_MIN_WAYS_UNSEEN = 10_000


def watch_ranking(state: RuntimeState, call: WatchedCall) -> Watching:
    traits, name = Trait.NONE, call.name
    samples: list[TrackedTable] = []
    if call.name == "feature_importances_":
        fitted = state.fitted(call.args[0])
        source = fitted.table() if fitted else None
        traits, name = Trait.IMPURITY, "the feature importance"
    else:
        data = call.argument(0, "X")
        labels = None if call.name == "corr" else call.argument(1, "y", "other")
        source = state.see(data, labels) if getattr(data, "ndim", 2) == 2 else None
        if call.module == "scipy.stats":  # a test that compares the classes' rows
            others = (data for data in call.args[1:] if getattr(data, "ndim", 0) == 2)
            samples = [table for data in others if (table := state.see(data))]
    yield
    if not source:
        return
    result: Any = call.result[0] if isinstance(call.result, tuple) else call.result
    if call.name == "corr":
        names = list(source.fingerprints.names or ())
        if len(set(names)) < len(names) or len(names) > 2000:
            return
        result = result.rename(index=str, columns=str).reindex(index=names, columns=names)
    elif np.shape(result) == (source.fingerprints.width,):
        result = np.asarray(result)[source.fingerprints.positions]
    else:
        return
    rows = state.store.numbering.rows(source.ids, *(sample.ids for sample in samples))
    step = Step(Kind.SELECTION, name, call.site, rows, traits)
    scores = np.nan_to_num(np.abs(np.asarray(result, dtype=float)))
    state.recording.selections.append(ColumnRanking(step, source, scores))


def watch_permutation(state: RuntimeState, call: WatchedCall) -> Watching:
    """The columns are ranked on the scored rows, and then taken from the model's training table."""
    fitted, scored = (
        state.fitted(call.argument(0, "estimator")),
        state.see(call.features, call.labels),
    )
    yield
    source = (fitted and fitted.table()) or scored
    if scored and source and source.has_layout_of(scored):
        step = Step(Kind.SELECTION, call.name, call.site, scored.rows, Trait.BY_SCORE)
        for found in [call.result] if "importances_mean" in call.result else call.result.values():
            scores = found.importances_mean[source.fingerprints.positions]
            state.recording.selections.append(ColumnRanking(step, source, scores))


def recognise(state: RuntimeState, table: TrackedTable, call: WatchedCall) -> None:
    """Find the scores by which a labelled table's columns were picked from a wider one."""
    if table.source or table.shape_lineage:
        return
    found = [entry for recording in state.recordings() for entry in reversed(recording.selections)]
    if any(Trait.BY_SCORE in entry.step.traits for entry in found):
        # Rankings tend to agree, so any other that the program has looked at comes first.
        looked = reads_attribute(call.caller.path, "coef_")
        found = [entry for entry in found if looked or entry.step.name != COEFFICIENTS]
        found.sort(key=lambda entry: Trait.BY_SCORE in entry.step.traits)
    for step, source, scores in found:
        picks = (
            table.fingerprints.width != source.fingerprints.width
            or table.fingerprints.names != source.fingerprints.names
        )
        if picks and table.rows.overlaps(source.rows) and _picked_by(table, source, scores, call):
            table.shape_lineage = frozenset({Use(step, table.rows, call.site)})
            return
    if _picked_by_correlation(table, call):
        site = FitSite(call.site)
        step = Step(Kind.SELECTION, "the correlation with the label", site, table.rows)
        table.shape_lineage = frozenset({Use(step, table.rows, site)})


def _picked_by(table: TrackedTable, source: TrackedTable, scores: Array, call: WatchedCall) -> bool:
    assert table.label
    here, there = table.aligned(source)
    picked = np.zeros(len(source.columns), bool)
    picked[
        list(equal_columns(table.fingerprints.bits, here, source.fingerprints.bits, there).values())
    ] = True
    names = table.fingerprints.names
    if not picked.any() or (names and has_literal_list(call.caller.path, names)):
        return False
    if scores.dtype == bool:
        return bool(np.array_equal(picked, scores) and not picked.all())
    candidates = np.asarray(scores.any(axis=0)) if scores.ndim == 2 else np.ones(len(picked), bool)
    label = equal_columns(table.label.bits, here, source.fingerprints.bits, there).get(0)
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


def _picked_by_correlation(table: TrackedTable, call: WatchedCall) -> bool:
    """The program holds a wider table, and these are its best columns by a narrow margin."""
    assert table.label
    for value in call.caller.global_values() if table.label.numeric[0] else ():
        shape = shape_of(value)
        if len(shape) != 2 or shape[0] != table.size:
            continue
        if not 1.5 * table.fingerprints.width < shape[1] <= CELL_LIMIT / table.size:
            continue
        if not (fingerprints := read(value)):
            continue
        wide = TrackedTable(fingerprints)
        rows = matching.in_same_order(table, wide)
        if rows is None or (rows == UNKNOWN).any():
            continue
        picked = np.isin(wide.digests, table.digests)
        numbers = fingerprints.bits.view(np.float32).astype(float)
        numbers -= numbers.mean(axis=1, keepdims=True)
        scores = np.abs(numbers @ table.label.numbers(0)) / np.linalg.norm(numbers, axis=1)
        candidates = fingerprints.numeric & (fingerprints.bits != table.label.bits).any(axis=1)
        scores, picked = np.nan_to_num(scores[candidates]), picked[candidates]
        if _are_top(scores, picked, _MIN_WAYS_UNSEEN):
            return bool(scores[~picked].max() > 0.8 * scores[picked].min())
    return False
