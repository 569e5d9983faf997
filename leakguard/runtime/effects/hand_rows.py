"""Undo a resampling that the program did by hand, with `sample` or by indexing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from leakguard.model.events import Kind, Step
from leakguard.runtime.effects.columns import (
    NamedValues,
    Snapshot,
    Variable,
    covers,
    digest,
    join,
    positions_of,
    uniform,
)
from leakguard.runtime.effects.frontier import Frontier
from leakguard.runtime.effects.stages import SamplerStage, TableLayout
from leakguard.runtime.effects.tape import Playback, TapedResampling, TapedTable
from leakguard.runtime.fingerprints.hashing import Array, read, row_keys
from leakguard.runtime.fingerprints.rows import UNKNOWN, RowBitset


class Rebalancer:
    """Multiplies or thins out each class by a fixed factor, at random."""

    def __init__(self, factors: dict[Any, float]) -> None:
        self.factors = factors

    def fit_resample(self, features: Any, labels: Any) -> tuple[Any, Any]:
        generator, picked = np.random.default_rng(0), []
        for label, factor in self.factors.items():
            rows = np.flatnonzero(labels == label)
            size = round(factor * len(rows))
            extra = generator.choice(rows, max(size - len(rows), 0))
            picked += [generator.permutation(rows)[:size], extra]
        self.sample_indices_ = np.sort(np.concatenate(picked))
        return features.iloc[self.sample_indices_], labels.iloc[self.sample_indices_]


def resampling(frontier: Frontier, steps: list[Step], playback: Playback) -> SamplerStage | None:
    samplers = [call.site for call in playback.latest_first(TapedResampling)]
    if any(variable.column.values.ndim > 1 for variable in frontier.variables):
        return None
    for step in steps:
        if step.kind in (Kind.OVERSAMPLING, Kind.UNDERSAMPLING) and step.site not in samplers:
            assert isinstance(step.rows, RowBitset)
            touched = step.rows.ids()
            reached = [part for part in frontier.parts if covers(touched, part)]
            if reached and (stage := _undone(frontier, step, reached, playback)):
                return stage
    return None


def step_back(
    frontier: Frontier,
    reached: list[Array],
    inputs: Sequence[Variable],
    outputs: Sequence[Variable | None],
    labels: Variable,
) -> None:
    """Move the frontier to before a resampling. A part that it did not reach stays as it is."""
    others = [part for part in frontier.parts if not any(part is it for it in reached)]
    for part in others:
        for before, after in zip(inputs, outputs, strict=True):
            if after:
                before.column = join([before.column, after.at(part)])
                before.ids = np.append(before.ids, part)
    column = join([labels.column, frontier.labels.column])
    frontier.labels = Variable(np.append(labels.ids, frontier.labels.ids), column)
    first = frontier.parts[0] is reached[0]
    frontier.parts = [labels.ids, *others] if first else [*others, labels.ids]
    frontier.variables = list(inputs)


def copies_of(columns: Sequence[NamedValues]) -> Array:
    """A number for each row, which equal rows share."""
    found = (read(it.values if it.values.ndim > 1 else pd.Series(it.values)) for it in columns)
    keys = row_keys(np.vstack([fingerprints.bits for fingerprints in found if fingerprints]))
    groups: Array = np.unique(keys, return_inverse=True)[1]
    return groups


def one_of_each(groups: Array, order: Array) -> Array:
    """The position of each group's member that is first in `order`."""
    ranked = np.argsort(order, kind="stable")
    return ranked[np.unique(groups[ranked], return_index=True)[1]]


def _undone(
    frontier: Frontier, step: Step, reached: list[Array], playback: Playback
) -> SamplerStage | None:
    ids, columns = _whole_result(frontier, step, reached, playback)
    result = Variable(ids, columns[-1])
    groups = copies_of(columns) if step.kind is Kind.OVERSAMPLING else np.arange(len(ids))
    originals = one_of_each(groups, ids)  # an original was numbered before its copies
    origins = ids[originals][groups]
    # Any fixed copy would favour one side of a slice, so a row goes where a random one went.
    delegates = ids[one_of_each(groups, uniform(ids))]
    given, pieces = ids[originals], [[column.take(originals)] for column in columns]
    for draw in playback.latest_first(TapedTable):
        if draw.drawn is not None and draw.site == step.site:
            dropped = np.setdiff1d(draw.features.ids, np.append(draw.drawn, given))
            if len(dropped) and np.isin(draw.drawn, ids).any():
                if not (lost := _dropped_columns(draw.features, dropped, ids, columns)):
                    return None
                given = np.append(given, dropped)
                pieces = [[*old, new] for old, new in zip(pieces, lost, strict=True)]
    if step.kind is Kind.UNDERSAMPLING and len(given) == len(ids):
        return None
    *inputs, labels = (Variable(given, join(piece)) for piece in pieces)
    delegates = np.append(delegates, np.full(len(given) - len(delegates), UNKNOWN))
    before, after = (pd.Series(it.column.values).value_counts() for it in (labels, result))
    sampler = Rebalancer((after / before).fillna(0).to_dict())
    outputs: list[Variable | None] = list(frontier.variables)
    step_back(frontier, reached, inputs, outputs, labels)
    layout = TableLayout(inputs, pd.DataFrame())
    return SamplerStage(
        sampler, layout, outputs, labels, result, delegates, [step], origins=origins
    )


def _whole_result(
    frontier: Frontier, step: Step, reached: list[Array], playback: Playback
) -> tuple[Array, list[NamedValues]]:
    """The resampled rows, those outside this evaluation included. The label is the last column."""
    ids = pd.unique(np.concatenate(reached))
    for table in playback.snapshots():
        if len(table.ids) > len(ids) and table.table.rows.within(step.rows):
            found = frontier.find(table.columns, table.ids, ids)
            if set(frontier.variables) <= set(found):
                labels = _column_like(table, ids, frontier.labels.at(ids))
                columns = [table.columns[found.index(it)] for it in frontier.variables]
                if labels and not _has_dropped_rows(table, step, playback):
                    return table.ids, [*columns, labels]
    return ids, [variable.at(ids) for variable in (*frontier.variables, frontier.labels)]


def _has_dropped_rows(table: Snapshot, step: Step, playback: Playback) -> bool:
    return any(
        np.isin(np.setdiff1d(draw.features.ids, draw.drawn), table.ids).any()
        for draw in playback.latest_first(TapedTable)
        if draw.drawn is not None and draw.site == step.site and step.kind is Kind.UNDERSAMPLING
    )


def _column_like(table: Snapshot, ids: Array, column: NamedValues) -> NamedValues | None:
    positions, wanted = positions_of(ids, table.ids), digest(column.values)
    equal = [it for it in table.columns if digest(it.values[positions]) == wanted]
    return max(equal, key=lambda it: it.name == column.name, default=None)


def _dropped_columns(
    source: Snapshot, dropped: Array, ids: Array, columns: list[NamedValues]
) -> list[NamedValues] | None:
    shared = np.flatnonzero(np.isin(ids, source.ids))
    found = [_column_like(source, ids[shared], column.take(shared)) for column in columns]
    labels = np.asarray(columns[-1].values[shared])
    if (labels == labels[0]).all():  # the draw was from one class
        found[-1] = NamedValues(None, np.repeat(labels[:1], len(source.ids)))
    positions = positions_of(dropped, source.ids)
    lost = [column.take(positions) for column in found if column]
    return lost if len(lost) == len(columns) else None
