"""Rows that were multiplied or thinned out to change the ratio of classes."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from leakguard.model.events import Kind, Site, Step, Use
from leakguard.model.roles import Role
from leakguard.runtime import matching
from leakguard.runtime.calls import Call, Watching
from leakguard.runtime.cells import CELL_LIMIT, Array, is_frame, read, read_label, shape_of
from leakguard.runtime.estimators import attributes
from leakguard.runtime.rows import UNKNOWN, Rows, locate
from leakguard.runtime.sites import FitSite
from leakguard.runtime.tables import Table, equal_columns

if TYPE_CHECKING:
    from leakguard.runtime.memory import Memory

_MAX_CLASSES = 20
_MIN_CLASS = 20
_UNEVEN = 1.25  # how much more of one class than of another must be kept


class Resampling(NamedTuple):
    use: Use
    marked: Rows  # the rows that it made, or else those that it kept
    dropped: Rows | None = None

    def shaped(self, rows: Rows) -> bool:
        """Whether these rows come from its result rather than from what it was given."""
        if self.dropped is None:
            return rows.overlaps(self.marked)
        expected = rows.count_shared(self.marked) * len(self.dropped) / len(self.marked)
        return expected >= 5 and not rows.overlaps(self.dropped)


class Draw(NamedTuple):
    """A call of `resample` or `sample`. What it did to the classes shows once labels do."""

    name: str
    site: Site
    source: Table
    drawn: Rows
    size: int  # with repeats


def watch_sampler(memory: Memory, call: Call) -> Watching:
    source = memory.see(call.features, call.labels)
    yield
    sampler, cells = call.args[0], read(call.result[0])
    if not (source and cells):
        return
    size, ids = cells.bits.shape[1], None
    if (picked := attributes(sampler).get("sample_indices_")) is not None and len(picked) == size:
        ids = np.full(size, UNKNOWN)
        first = np.unique(picked, return_index=True)[1]
        ids[first] = source.ids[picked[first]]
    elif np.array_equal(cells.bits[:, : source.size], source.cells.bits):
        ids = np.append(source.ids, np.full(size - source.size, UNKNOWN))
    result = memory.store.see(cells, read_label(call.result[1]), ids)
    result.examined.update(("numbers", "label", "copies"))
    result.shape_lineage |= source.shape_lineage
    if not any(result.columns):
        result.add(range(len(result.columns)), source.lineage)
    made = result.ids[locate(result.ids, source.ids) == UNKNOWN]
    name = memory.roles.name(sampler)
    if len(made) and memory.roles.of(sampler) is not Role.UNDERSAMPLER:
        _multiplied(memory, name, call.site, source, result, made)
    else:
        _thinned(memory, name, call.site, source.ids, result)


def watch_draw(memory: Memory, call: Call) -> Watching:
    data = call.argument(0)
    data = attributes(data).get("obj", data) if "GroupBy" in type(data).__name__ else data
    cells = read(data) if is_frame(data) or getattr(data, "ndim", 0) == 2 else None
    yield
    several = call.name == "resample" and len(call.args) > 1
    drawn = read(call.result[0] if several else call.result)
    if not (cells and drawn) or drawn.bits.shape[1] < _MIN_CLASS // 2:
        return
    source = memory.store.see(cells, read_label(call.args[1]) if several else None)
    result = Table(drawn)
    here, there = result.places_in_common(source)
    found = matching.pair_up(matching.keys_of(result, here), matching.keys_of(source, there))
    if len(found := found[found != UNKNOWN]):
        rows = memory.store.part(source, found).rows
        memory.journal.draws.append(Draw(call.name, call.site, source, rows, result.size))


def straddles(memory: Memory, trained: Table, judged: Table) -> bool:
    """Whether a slice or a mask has put copies on both sides. If so, their step is told of it."""
    steps = [use.step for use in memory.uses(trained, []) if use.step.kind is Kind.OVERSAMPLING]
    if not (steps and trained.label and trained.cells.bits.shape[0] == judged.cells.bits.shape[0]):
        return False
    first = np.unique(trained.keys, return_index=True)[1]
    met = np.isin(trained.keys[first], judged.keys)
    copied = np.isin(trained.label.bits[0, first], _copied_classes(trained))
    if met[copied].sum() < 5 or met[copied].mean() < 5 * met[~copied].sum() / max(
        1, int((~copied).sum())
    ):
        return False
    for step in steps:
        assert isinstance(step.rows, Rows)
        step.rows = memory.store.numbering.rows(step.rows.ids(), judged.ids)
    return True


def recognise(memory: Memory, table: Table, call: Call, *, held_out: bool = False) -> None:
    """Find the resampling behind a labelled table that no sampler was seen to make."""
    assert table.label
    values, classes = np.unique(table.label.bits[0, :2000], return_counts=True)
    known = [found for journal in memory.journals() for found in journal.resamplings]
    if len(values) > _MAX_CLASSES or any(found.shaped(table.rows) for found in known):
        return
    draws = [
        draw
        for journal in memory.journals()
        for draw in reversed(journal.draws)
        if draw.drawn.overlaps(table.rows)
    ]
    repeating = next((draw for draw in draws if draw.size > len(draw.drawn)), None)
    shrinking = [draw for draw in draws if draw.size < draw.source.size]
    if shrinking and (draw := _uneven_draw(table, shrinking)):
        _thinned(memory, draw.name, draw.site, draw.source.ids, table)
    elif len(_copied_classes(table, evenly=bool(repeating) and not held_out)):
        name = repeating.name if repeating else "the oversampling"
        site = repeating.site if repeating else FitSite(call.site)
        _multiplied(memory, name, site, table, table, table.ids[_repeats(table)])
    elif not draws and classes.min() > 0.2 * classes.max():
        _thinned_by_hand(memory, table, call)


def _multiplied(
    memory: Memory, name: str, site: Site, source: Table, result: Table, made: Array
) -> None:
    numbering = memory.store.numbering
    rows = numbering.rows(source.ids, result.ids)
    use = Use(Step(Kind.OVERSAMPLING, name, site, rows), result.rows, site)
    memory.journal.resamplings.append(Resampling(use, numbering.rows(made)))
    # The new rows belong to whichever side of a split their originals are on.
    originals = Rows(np.setdiff1d(source.ids, made))
    for split in (split for journal in memory.journals() for split in journal.log.splits):
        if isinstance(split.train, Rows) and originals.within(split.train):
            split.train = numbering.rows(split.train.ids(), made)
        elif isinstance(split.test, Rows) and originals.within(split.test):
            split.test = numbering.rows(split.test.ids(), made)


def _thinned(memory: Memory, name: str, site: Site, source: Array, result: Table) -> None:
    numbering = memory.store.numbering
    dropped = source[locate(source, result.ids) == UNKNOWN]
    if len(dropped):
        step = Step(Kind.UNDERSAMPLING, name, site, numbering.rows(source, result.ids))
        use = Use(step, result.rows, site)
        memory.journal.resamplings.append(Resampling(use, result.rows, numbering.rows(dropped)))


def _repeats(table: Table) -> Array:
    repeated = np.ones(table.size, bool)
    repeated[np.unique(table.keys, return_index=True)[1]] = False
    return repeated


def _copied_classes(table: Table, *, evenly: bool = False) -> Array:
    """Classes whose rows repeat while another's do not, which chance would not bring about."""
    assert table.label
    ordered = np.sort(matching.glance(table.keys) if table.size > matching.GLANCE else table.keys)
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
    likely = np.flatnonzero((counts >= _MIN_CLASS) & (rates > max(0.15, 10 * least)))
    distinct = ~repeats
    copied: Array = values[
        [c for c in likely if _chance_of_equal(table, distinct & (classes == c)) * counts[c] < 0.03]
    ]
    return copied


def _chance_of_equal(table: Table, rows: Array) -> float:
    """That two of these rows are equal, were their columns independent."""
    columns = table.cells.bits[:64, np.flatnonzero(rows)[:1000]]
    size = columns.shape[1]
    counts = (np.unique(column, return_counts=True)[1] for column in columns)
    return float(np.prod([count @ (count - 1) / max(size * (size - 1), 1) for count in counts]))


def _uneven_draw(table: Table, draws: list[Draw]) -> Draw | None:
    """The draw that kept much less of one class than the table has of another."""
    assert table.label
    labels = table.label.bits[0]
    kept: dict[int, tuple[float, Draw | None]] = dict.fromkeys(
        np.unique(labels).tolist(), (1, None)
    )
    for draw in draws:
        here, there = table.aligned(draw.source)
        share = len(here) / len(draw.drawn)
        if share > 1:
            continue  # the table has rows that this draw left out
        column = equal_columns(table.label.bits, here, draw.source.cells.bits, there).get(0)
        present, counts = np.unique(labels[here], return_counts=True)
        if len(present) == 1 < len(kept) and (column is None):
            kept[int(present[0])] = draw.size / draw.source.size, draw
        elif column is not None:
            for value, count in zip(present.tolist(), counts, strict=True):
                total = np.count_nonzero(draw.source.cells.bits[column] == value)
                # A fair draw is uneven by chance, within what the margin allows.
                fair = draw.size / draw.source.size
                uneven = abs(count / share - fair * total) > 4 * (fair * total) ** 0.5
                kept[value] = (count / share / total if uneven else fair), draw
    least, most = (pick(kept.values(), key=lambda entry: entry[0]) for pick in (min, max))
    return least[1] if most[0] > _UNEVEN * least[0] else None


def _thinned_by_hand(memory: Memory, table: Table, call: Call) -> None:
    """A larger table that the program still holds has all of one class, and more of another."""
    assert table.label
    if any(
        known.size > table.size and table.rows.within(known.rows) for known in memory.store.recent()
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
        if shares.max() == 1 and shares.min() < 0.6 and counts.min() >= _MIN_CLASS:
            ids = np.full(whole.size, UNKNOWN)
            ids[found] = table.ids
            memory.store.number(whole, ids)
            _thinned(memory, "the undersampling", FitSite(call.site), whole.ids, table)
            return


def _larger_tables(table: Table, call: Call) -> Iterator[tuple[Table, Array]]:
    """Each with the columns that might be its label."""
    values: list[Any] = [
        value
        for value in call.caller.global_values()
        if (shape := shape_of(value))
        and 1.2 * table.size < shape[0] <= np.prod(shape) <= CELL_LIMIT
    ]
    for value in [value for value in values if len(value.shape) == 2][:4]:
        if cells := read(value):
            others = (read(v) for v in values if v.shape == (len(value),))
            whole = Table(cells)
            whole.ids = np.arange(whole.size)
            yield whole, np.vstack([cells.bits, *(other.bits for other in others if other)])
