"""Turn what the program computed by hand, a column or a choice of columns, into a stage."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leakguard.model.events import Kind, Step
from leakguard.runtime.detectors import preprocessing
from leakguard.runtime.effects.columns import (
    NamedValues,
    Snapshot,
    Variable,
    assemble,
    columns_of,
    covers,
    digest,
    flat,
    join,
    positions_of,
)
from leakguard.runtime.effects.frontier import Frontier, layout_of
from leakguard.runtime.effects.limits import RandomStates
from leakguard.runtime.effects.stages import TableLayout, TransformStage
from leakguard.runtime.effects.tape import Playback, TapedFit, TapedOutput, TapedRanking
from leakguard.runtime.fingerprints.hashing import Array, read, read_label
from leakguard.runtime.sites import FitSite

_Rank = Callable[[Any, Any], Any]
# Each gives the centre and the spread. Scaling a scaled column again is scaling the raw one.
_SCALINGS: dict[str, Callable[[Array], tuple[Any, Any]]] = {
    "the z-score": lambda values: (np.nanmean(values), np.nanstd(values)),
    "the mean": lambda values: (np.nanmean(values), 1),
    preprocessing.RANGE: lambda values: (np.nanmin(values), np.nanmax(values) - np.nanmin(values)),
    "the median and spread": lambda values: (
        np.nanmedian(values),
        np.diff(np.nanpercentile(values, [25, 75]))[0],
    ),
}
_FILLS: dict[str, Callable[[Array], Any]] = {
    "the mean fill": np.nanmean,
    "the median fill": np.nanmedian,
}
_LABEL_MEAN, _COUNT = "the label mean", "the category count"
_LARGE_GROUP = 50  # rows; taking two such groups for one changes little


class Rescaler:
    def __init__(self, what: str) -> None:
        self.what = what

    def fit(self, column: Any, labels: Any) -> None:
        self.centre, self.spread = _SCALINGS[self.what](column.to_numpy(float))

    def transform(self, column: Any) -> Any:
        return (column - self.centre) / (self.spread or 1)


class Refiller:
    def __init__(self, what: str) -> None:
        self.what = what

    def fit(self, column: Any, labels: Any) -> None:
        self.value = _FILLS[self.what](column.to_numpy(float))

    def transform(self, column: Any) -> Any:
        return column.fillna(self.value)


class CategoryEncoder:
    """The smoothed mean label of each category or, without a `weight`, its share of the rows."""

    def __init__(self, weight: float | None, scale: float = 1) -> None:
        self.weight, self.scale = weight, scale

    def fit(self, keys: Any, labels: Any) -> None:
        if self.weight is None:
            self.table, self.default = keys.value_counts(normalize=True) * self.scale, 0.0
            return
        groups = pd.Series(np.asarray(labels, float)).groupby(keys.to_numpy())
        self.default = float(np.mean(labels))
        self.table = (groups.sum() + self.weight * self.default) / (groups.size() + self.weight)

    def transform(self, keys: Any) -> Any:
        return keys.map(self.table).astype(float).fillna(self.default)


class TopColumns:
    """Keeps the `count` columns that rank highest, or those that a selector marks."""

    def __init__(self, rank: _Rank, count: int | None) -> None:
        self.rank, self.count = rank, count

    def fit(self, features: Any, labels: Any) -> None:
        result = self.rank(features, labels)
        scores = np.asarray(result[0] if isinstance(result, tuple) else result, float).ravel()
        order = np.argsort(-np.nan_to_num(np.abs(scores)), kind="stable")
        self.kept = np.sort(order[: self.count or np.count_nonzero(scores)])

    def transform(self, features: Any) -> Any:
        columns = columns_of(features)
        return assemble([columns[at] for at in self.kept], features)


class _Candidates(NamedTuple):
    """A table that columns may have been picked from, and how they would have been ranked."""

    table: Snapshot
    rank: _Rank
    random: RandomStates
    labels: Any = None
    counted: bool = True


def selection(frontier: Frontier, steps: list[Step], playback: Playback) -> TransformStage | None:
    for step in steps:
        for candidates in _rankings(step, playback) if step.kind is Kind.SELECTION else ():
            if stage := _selection(frontier, step, candidates):
                return stage
    return None


def _rankings(step: Step, playback: Playback) -> Iterator[_Candidates]:
    for ranking in playback.latest_first(TapedRanking):
        if ranking.site == step.site or isinstance(step.site, FitSite):
            rank = ranking.rank or _correlation(ranking.name)
            yield _Candidates(ranking.features, rank, ranking.random)
    transforming = {it.fit for it in playback.latest_first(TapedOutput) if "transform" in it.method}
    for fit in playback.latest_first(TapedFit):
        if fit.site == step.site and fit not in transforming:
            yield _Candidates(
                fit.features, _by_fit(fit), fit.random, fit.labels, fit.support is None
            )


def _correlation(method: Any) -> _Rank:
    def rank(features: Any, labels: Any) -> Any:
        table = pd.DataFrame(np.asarray(features, float))
        return table.corrwith(pd.Series(np.asarray(labels, float)), method=method)

    return rank


def _by_fit(fit: TapedFit) -> _Rank:
    def rank(features: Any, labels: Any) -> Any:
        fitted = copy.deepcopy(fit.estimator).fit(features, labels)
        return fitted.coef_ if fit.support is None else fitted.get_support()

    return rank


def _selection(frontier: Frontier, step: Step, candidates: _Candidates) -> TransformStage | None:
    table, ids = candidates.table, frontier.ids
    if not covers(table.ids, ids):
        return None
    # A matrix of correlations is taken of a table that holds the label.
    positions, wanted = positions_of(ids, table.ids), digest(frontier.labels.at(ids).values)
    is_label = [digest(column.values[positions]) == wanted for column in table.columns]
    labels = _labels_of(table, is_label, candidates.labels, frontier)
    columns = [it for it, label in zip(table.columns, is_label, strict=True) if not label]
    outputs = frontier.find(columns, table.ids, ids)
    picked = [at for at, variable in enumerate(outputs) if variable]
    if labels is None or not 0 < len(picked) < len(columns):
        return None
    selector = TopColumns(candidates.rank, len(picked) if candidates.counted else None)
    source = Snapshot(assemble(columns, table.data), table.table)
    candidates.random.restore()
    selector.fit(source.data, labels)
    if selector.kept.tolist() != picked:
        return None
    inputs = layout_of([source], [ids])
    frontier.replace(outputs, inputs.variables)
    kept = [outputs[at] for at in picked]
    return TransformStage(selector, inputs, kept, table.ids, [step], candidates.random)


def _labels_of(table: Snapshot, is_label: list[bool], given: Any, frontier: Frontier) -> Any:
    if given is not None:
        return flat(given)
    if any(is_label):
        return np.asarray(table.columns[is_label.index(True)].values)
    if covers(frontier.labels.ids, table.ids):
        return frontier.labels.at(table.ids).values
    return table.table.label.numbers(0) if table.table.label else None


class _Sighting(NamedTuple):
    """A detector's verdict on one variable, over the rows that the statistic was taken of."""

    what: str
    variable: Variable
    ids: Array
    values: Array
    labels: Array | None


def recomputed(frontier: Frontier, steps: list[Step], playback: Playback) -> list[TransformStage]:
    """A stage for each raw column that a detector recognises, if all of its kind can have one."""
    inferred = [step for step in steps if isinstance(step.site, FitSite)]
    found: dict[str, dict[Variable, TransformStage | None]] = {}
    for sighting in _sightings(frontier, playback) if inferred else ():
        own = [it for it in inferred if it.name.startswith(_openings(sighting.what))]
        if own and not any(sighting.variable in stages for stages in found.values()):
            stage = _stage(sighting, own, frontier, playback)
            found.setdefault(sighting.what, {})[sighting.variable] = stage
    complete = [list(stages.values()) for stages in found.values() if all(stages.values())]
    stages = [stage for group in complete for stage in group if stage]
    for stage in stages:
        frontier.replace(stage.outputs, stage.inputs.variables)
    return stages


def _openings(what: str) -> tuple[str, str]:
    return f"{what} of ", f"{what} in "


def _sightings(frontier: Frontier, playback: Playback) -> Iterator[_Sighting]:
    """A statistic may be of a larger table, of both sides together, or of the training side."""
    ids = frontier.ids
    variables = [it for it in frontier.variables if it.column.values.ndim == 1]
    variables = [it for it in variables if covers(it.ids, ids)]
    for rows in (ids, *frontier.parts[:-1]):
        columns = {variable: variable.at(rows) for variable in variables}
        yield from _detected(columns, rows, frontier.labels.at(rows).values)
    for table in playback.snapshots():
        if len(table.ids) > len(ids):
            pairs = zip(frontier.find(table.columns, table.ids, ids), table.columns, strict=True)
            columns = {it: column for it, column in pairs if it and it in variables}
            labels = table.table.label.numbers(0) if table.table.label else None
            yield from _detected(columns, table.ids, labels)


def _detected(columns: dict[Variable, NamedValues], ids: Array, labels: Any) -> Iterator[_Sighting]:
    label = read_label(labels)
    for variable, column in columns.items():
        if not (fingerprints := read(pd.Series(column.values))):
            continue
        means = preprocessing.label_means(fingerprints, [0], label, {}) if label else ()
        for found in (*means, *preprocessing.statistics(fingerprints, [0], {}, by_rank=True)):
            yield _Sighting(found.what, variable, ids, np.asarray(column.values, float), labels)


def _stage(
    sighting: _Sighting, steps: list[Step], frontier: Frontier, playback: Playback
) -> TransformStage | None:
    what, variable = sighting.what, sighting.variable
    source = Variable(variable.ids, variable.column)
    estimator: Any
    if what in _SCALINGS:
        if not covers(sighting.ids, frontier.ids):
            return None  # the held-out rows have a scale of their own, which is lost
        estimator = Rescaler(what)
    elif what in _FILLS:
        distinct, counts = np.unique(sighting.values, return_counts=True)
        repeated = distinct[counts > 1]
        fill = repeated[np.nanargmin(np.abs(repeated - _FILLS[what](sighting.values)))]
        values = np.asarray(variable.column.values, float)
        source.column = NamedValues(variable.column.name, np.where(values == fill, np.nan, values))
        estimator = Refiller(what)
    elif what in (_LABEL_MEAN, _COUNT) and (found := _categories(sighting, frontier, playback)):
        source, estimator = found
    else:
        return None
    layout = TableLayout([source], pd.Series(dtype=float))
    return TransformStage(estimator, layout, [variable], sighting.ids, steps)


def _categories(
    sighting: _Sighting, frontier: Frontier, playback: Playback
) -> tuple[Variable, CategoryEncoder] | None:
    """The column that the statistic was grouped by. Equal values need not be one category."""
    variable = sighting.variable
    parts = [sighting.ids] if covers(sighting.ids, frontier.ids) else frontier.parts
    known = Variable(
        np.append(variable.ids, sighting.ids),
        join([variable.column, NamedValues(None, sighting.values)]),
    )
    first, *others = (_keys_for(known.at(part).values, part, playback) for part in parts)
    ids = np.concatenate(parts)
    keys = [
        Variable(ids, join([column, *(other[name] for other in others)]))
        for name, column in first.items()
        if all(name in other for other in others)
    ]
    if sighting.what == _LABEL_MEAN and _values_tell_categories(sighting):
        keys.append(known)
    for key in keys:
        series = pd.Series(key.at(sighting.ids).values)
        if (encoder := _encoder(sighting, series)) is not None:
            encoder.fit(series, sighting.labels)
            if np.allclose(encoder.transform(series), sighting.values, 1e-4, 1e-6):
                return key, encoder
    return None


def _encoder(sighting: _Sighting, keys: Any) -> CategoryEncoder | None:
    groups = keys.to_numpy()
    sizes = pd.Series(sighting.values).groupby(groups).transform("size").to_numpy()
    if sighting.what == _COUNT:
        return CategoryEncoder(None, float(np.nanmedian(sighting.values / sizes)) * len(sizes))
    if sighting.labels is None or sighting.labels.dtype.kind not in "fiub":
        return None
    labels = pd.Series(sighting.labels, dtype=float)
    sums = labels.groupby(groups).transform("sum").to_numpy()
    weight = np.nanmedian((sums - sizes * sighting.values) / (sighting.values - labels.mean()))
    return CategoryEncoder(max(round(float(weight), 3), 0))


def _values_tell_categories(sighting: _Sighting) -> bool:
    if sighting.labels is not None and len(np.unique(sighting.labels)) > len(sighting.ids) / 2:
        return True
    # Small categories of one class share the lowest and the highest value.
    counts = np.unique(sighting.values, return_counts=True)[1]
    extreme = np.isin(sighting.values, (0, 1)).mean()
    return bool(counts.mean() >= _LARGE_GROUP and extreme < 0.01)


def _keys_for(values: Any, ids: Array, playback: Playback) -> dict[object, NamedValues]:
    """The columns, of any table that holds these rows, that decide the values."""
    keys: dict[object, NamedValues] = {}
    encoded, distinct = pd.Series(values), len(pd.unique(values))
    for column in _columns_beside(ids, playback):
        name = column.name, column.values.dtype.kind
        if name not in keys and column.values.ndim == 1 and digest(column.values) != digest(values):
            codes, found = pd.factorize(column.values)
            if distinct <= len(found) + 1 < len(ids) and encoded.groupby(codes).nunique().max() < 2:
                keys[name] = column
    return keys


def _columns_beside(ids: Array, playback: Playback) -> Iterator[NamedValues]:
    seen: set[tuple[int, bytes]] = set()
    for table in playback.snapshots():
        if not covers(table.ids, ids):
            continue
        positions = positions_of(ids, table.ids)
        yield from (column.take(positions) for column in table.columns)
        for frame in playback.frames:
            rows = positions if len(frame) == len(table.ids) else None
            if isinstance(table.data, pd.DataFrame) and frame.index.is_unique:
                labelled = frame.index.get_indexer(table.data.index[positions])
                rows = labelled if labelled.min() >= 0 else rows
            if rows is not None and (id(frame), rows.tobytes()) not in seen:
                seen.add((id(frame), rows.tobytes()))
                yield from (column.take(rows) for column in columns_of(frame))
