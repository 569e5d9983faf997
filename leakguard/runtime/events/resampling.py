"""Oversampling and undersampling, by a sampler or by hand."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from leakguard.model.events import Kind, Site, Step, Use
from leakguard.model.roles import Role
from leakguard.runtime.estimators import attributes
from leakguard.runtime.events.records import Resampling, RowSample
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.fingerprints import matching
from leakguard.runtime.fingerprints.hashing import (
    CELL_LIMIT,
    Array,
    is_frame,
    read,
    read_label,
    shape_of,
)
from leakguard.runtime.fingerprints.rows import UNKNOWN, RowBitset, locate
from leakguard.runtime.fingerprints.tables import TrackedTable, equal_columns
from leakguard.runtime.instrument.calls import WatchedCall, Watching
from leakguard.runtime.sites import FitSite

_MAX_CLASSES = 20
_MIN_CLASS = 20
_UNEVEN = 1.25  # how much more of one class than of another must be kept
_MIN_COPY_RATE = 0.15  # the share of repeated rows in an oversampled class
_MAX_CHANCE_RATE = 0.03  # and the most that chance may explain
_MAX_KEPT_SHARE = 0.6  # of a class that was undersampled by hand


def watch_sampler(state: RuntimeState, call: WatchedCall) -> Watching:
    source = state.see(call.features, call.labels)
    yield
    sampler, fingerprints = call.args[0], read(call.result[0])
    if not (source and fingerprints):
        return
    size, ids = fingerprints.bits.shape[1], None
    if (picked := attributes(sampler).get("sample_indices_")) is not None and len(picked) == size:
        ids = np.full(size, UNKNOWN)
        first = np.unique(picked, return_index=True)[1]
        ids[first] = source.ids[picked[first]]
    elif np.array_equal(fingerprints.bits[:, : source.size], source.fingerprints.bits):
        ids = np.append(source.ids, np.full(size - source.size, UNKNOWN))
    result = state.store.see(fingerprints, read_label(call.result[1]), ids)
    result.checks_done.update(("numbers", "label", "copies"))
    result.shape_lineage |= source.shape_lineage
    if not any(result.columns):
        result.add(range(len(result.columns)), source.lineage)
    made = result.ids[locate(result.ids, source.ids) == UNKNOWN]
    name = state.roles.name(sampler)
    if len(made) and state.roles.of(sampler) is not Role.UNDERSAMPLER:
        _oversampled(state, name, call.site, source, result, made)
    else:
        _undersampled(state, name, call.site, source.ids, result)


def watch_draw(state: RuntimeState, call: WatchedCall) -> Watching:
    data = call.argument(0)
    data = attributes(data).get("obj", data) if "GroupBy" in type(data).__name__ else data
    fingerprints = read(data) if is_frame(data) or getattr(data, "ndim", 0) == 2 else None
    yield
    several = call.name == "resample" and len(call.args) > 1
    drawn = read(call.result[0] if several else call.result)
    if not (fingerprints and drawn) or drawn.bits.shape[1] < _MIN_CLASS // 2:
        return
    source = state.store.see(fingerprints, read_label(call.args[1]) if several else None)
    result = TrackedTable(drawn)
    here, there = result.places_in_common(source)
    found = matching.pair_up(matching.keys_of(result, here), matching.keys_of(source, there))
    if len(found := found[found != UNKNOWN]):
        rows = state.store.part(source, found).rows
        state.recording.draws.append(RowSample(call.name, call.site, source, rows, result.size))


def has_copies_on_both_sides(
    state: RuntimeState, trained: TrackedTable, judged: TrackedTable
) -> bool:
    """Whether a slice or mask put copies on both sides. If so, extends the step to both."""
    steps = [use.step for use in state.uses(trained, []) if use.step.kind is Kind.OVERSAMPLING]
    if not (
        steps
        and trained.label
        and trained.fingerprints.bits.shape[0] == judged.fingerprints.bits.shape[0]
    ):
        return False
    first = np.unique(trained.keys, return_index=True)[1]
    met = np.isin(trained.keys[first], judged.keys)
    copied = np.isin(trained.label.bits[0, first], _copied_classes(trained))
    if met[copied].sum() < 5 or met[copied].mean() < 5 * met[~copied].sum() / max(
        1, int((~copied).sum())
    ):
        return False
    for step in steps:
        assert isinstance(step.rows, RowBitset)
        step.rows = state.store.numbering.rows(step.rows.ids(), judged.ids)
    return True


def recognise(
    state: RuntimeState, table: TrackedTable, call: WatchedCall, *, held_out: bool = False
) -> None:
    """Find the resampling behind a labelled table that no sampler was seen to make."""
    assert table.label
    values, classes = np.unique(table.label.bits[0, :2000], return_counts=True)
    known = [found for recording in state.recordings() for found in recording.resamplings]
    if len(values) > _MAX_CLASSES or any(found.shaped(table.rows) for found in known):
        return
    draws = [
        draw
        for recording in state.recordings()
        for draw in reversed(recording.draws)
        if draw.drawn.overlaps(table.rows)
    ]
    repeating = next((draw for draw in draws if draw.size > len(draw.drawn)), None)
    shrinking = [draw for draw in draws if draw.size < draw.source.size]
    if shrinking and (draw := _uneven_draw(table, shrinking)):
        _undersampled(state, draw.name, draw.site, draw.source.ids, table)
    elif len(_copied_classes(table, evenly=bool(repeating) and not held_out)):
        name = repeating.name if repeating else "the oversampling"
        site = repeating.site if repeating else FitSite(call.site)
        _oversampled(state, name, site, table, table, table.ids[_repeats(table)])
    elif not draws and classes.min() > 0.2 * classes.max():
        _undersampled_by_hand(state, table, call)


def _oversampled(
    state: RuntimeState,
    name: str,
    site: Site,
    source: TrackedTable,
    result: TrackedTable,
    made: Array,
) -> None:
    numbering = state.store.numbering
    rows = numbering.rows(source.ids, result.ids)
    use = Use(Step(Kind.OVERSAMPLING, name, site, rows), result.rows, site)
    state.recording.resamplings.append(Resampling(use, numbering.rows(made)))
    # The new rows belong to whichever side of a split their originals are on.
    originals = RowBitset(np.setdiff1d(source.ids, made))
    for split in (split for recording in state.recordings() for split in recording.log.splits):
        if isinstance(split.train, RowBitset) and originals.within(split.train):
            split.train = numbering.rows(split.train.ids(), made)
        elif isinstance(split.test, RowBitset) and originals.within(split.test):
            split.test = numbering.rows(split.test.ids(), made)


def _undersampled(
    state: RuntimeState, name: str, site: Site, source: Array, result: TrackedTable
) -> None:
    numbering = state.store.numbering
    dropped = source[locate(source, result.ids) == UNKNOWN]
    if len(dropped):
        step = Step(Kind.UNDERSAMPLING, name, site, numbering.rows(source, result.ids))
        use = Use(step, result.rows, site)
        state.recording.resamplings.append(Resampling(use, result.rows, numbering.rows(dropped)))


def _repeats(table: TrackedTable) -> Array:
    repeated = np.ones(table.size, bool)
    repeated[np.unique(table.keys, return_index=True)[1]] = False
    return repeated


def _copied_classes(table: TrackedTable, *, evenly: bool = False) -> Array:
    """Classes whose rows repeat while another's do not, which chance would not bring about."""
    assert table.label
    ordered = np.sort(
        matching.subsample(table.keys) if table.size > matching.SUBSAMPLE_ABOVE else table.keys
    )
    doubles = ordered[1:][ordered[1:] == ordered[:-1]]
    # A class that is one row over and over, such as all zeros, was not copied.
    if len(doubles) < 0.02 * len(ordered) or len(np.unique(doubles)) < 5:
        return np.arange(0)
    values, classes, counts = np.unique(
        table.label.bits[0], return_inverse=True, return_counts=True
    )
    repeats = _repeats(table)
    rates = np.bincount(classes, repeats) / counts
    least = 0 if evenly else rates[counts >= _MIN_CLASS].min(initial=1)
    likely = np.flatnonzero((counts >= _MIN_CLASS) & (rates > max(_MIN_COPY_RATE, 10 * least)))
    distinct = ~repeats
    copied: Array = values[
        [
            c
            for c in likely
            if _chance_of_equal(table, distinct & (classes == c)) * counts[c] < _MAX_CHANCE_RATE
        ]
    ]
    return copied


def _chance_of_equal(table: TrackedTable, rows: Array) -> float:
    """The probability that two of these rows are equal, if their columns are independent."""
    columns = table.fingerprints.bits[:64, np.flatnonzero(rows)[:1000]]
    size = columns.shape[1]
    counts = (np.unique(column, return_counts=True)[1] for column in columns)
    return float(np.prod([count @ (count - 1) / max(size * (size - 1), 1) for count in counts]))


def _uneven_draw(table: TrackedTable, draws: list[RowSample]) -> RowSample | None:
    """The draw that kept much less of one class than the table has of another."""
    assert table.label
    labels = table.label.bits[0]
    kept: dict[int, tuple[float, RowSample | None]] = dict.fromkeys(
        np.unique(labels).tolist(), (1, None)
    )
    for draw in draws:
        here, there = table.aligned(draw.source)
        share = len(here) / len(draw.drawn)
        if share > 1:
            continue  # the table has rows that this draw left out
        column = equal_columns(table.label.bits, here, draw.source.fingerprints.bits, there).get(0)
        present, counts = np.unique(labels[here], return_counts=True)
        if len(present) == 1 < len(kept) and (column is None):
            kept[int(present[0])] = draw.size / draw.source.size, draw
        elif column is not None:
            for value, count in zip(present.tolist(), counts, strict=True):
                total = np.count_nonzero(draw.source.fingerprints.bits[column] == value)
                # A fair draw is uneven by chance, within what the margin allows.
                fair = draw.size / draw.source.size
                uneven = abs(count / share - fair * total) > 4 * (fair * total) ** 0.5
                kept[value] = (count / share / total if uneven else fair), draw
    least, most = (pick(kept.values(), key=lambda entry: entry[0]) for pick in (min, max))
    return least[1] if most[0] > _UNEVEN * least[0] else None


def _undersampled_by_hand(state: RuntimeState, table: TrackedTable, call: WatchedCall) -> None:
    """A larger table that the program still holds has all of one class, and more of another."""
    assert table.label
    if any(
        known.size > table.size and table.rows.within(known.rows) for known in state.store.recent()
    ):
        return
    for whole, labels in _larger_tables(table, call):
        found = matching.by_value(table.source or table, whole)
        if found is None or (found == UNKNOWN).any():
            continue
        column = equal_columns(table.label.bits, np.arange(table.size), labels, found).get(0)
        if column is None:
            continue
        values, counts = np.unique(table.label.bits[0], return_counts=True)
        shares = counts / [np.count_nonzero(labels[column] == value) for value in values]
        if shares.max() == 1 and shares.min() < _MAX_KEPT_SHARE and counts.min() >= _MIN_CLASS:
            ids = np.full(whole.size, UNKNOWN)
            ids[found] = table.ids
            state.store.number(whole, ids)
            _undersampled(state, "the undersampling", FitSite(call.site), whole.ids, table)
            return


def _larger_tables(table: TrackedTable, call: WatchedCall) -> Iterator[tuple[TrackedTable, Array]]:
    """The larger tables in the program's globals, each with its candidate label columns."""
    values: list[Any] = [
        value
        for value in call.caller.global_values()
        if (shape := shape_of(value))
        and 1.2 * table.size < shape[0] <= np.prod(shape) <= CELL_LIMIT
    ]
    for value in [value for value in values if len(value.shape) == 2][:4]:
        if fingerprints := read(value):
            others = (read(v) for v in values if v.shape == (len(value),))
            whole = TrackedTable(fingerprints)
            whole.ids = np.arange(whole.size)
            yield whole, np.vstack([fingerprints.bits, *(other.bits for other in others if other)])
