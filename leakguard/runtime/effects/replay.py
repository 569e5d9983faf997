"""Fit copies of a score's models again, with some of the faults mended."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from leakguard.model.events import Kind, Step
from leakguard.runtime.detectors.time_and_entities import RowContext
from leakguard.runtime.effects.chain import Chain, trace
from leakguard.runtime.effects.columns import (
    NamedValues,
    Variable,
    agree,
    columns_of,
    covers,
    positions_of,
    uniform,
)
from leakguard.runtime.effects.evaluations import ReportedScore, ScoredRows, Trial
from leakguard.runtime.effects.hand_rows import copies_of, one_of_each
from leakguard.runtime.effects.limits import Budget, Unmeasurable
from leakguard.runtime.effects.metrics import Response
from leakguard.runtime.effects.stages import SamplerStage, Side, StageRun
from leakguard.runtime.effects.tape import Playback, TapedFit
from leakguard.runtime.fingerprints.hashing import Array, shape_of
from leakguard.runtime.fingerprints.rows import UNKNOWN

_VALIDATION_SHARE = 1 / 3
_FOLDS = 5  # for a model that has no held-out rows at all


@dataclass
class Mends:
    """What a replay does otherwise than the program did."""

    steps: set[Step] = field(default_factory=set)  # they learn from the training rows alone
    blanked: set[Variable] = field(default_factory=set)
    split_by: Literal["times", "entities"] | None = None
    drop_copies: bool = False
    drop_overlap: bool = False
    search: TapedFit | None = None  # it takes the model's place
    stop_on_half: bool = False
    validate: bool = False  # a part of the training rows is scored instead of the held-out rows


class FittedModel(NamedTuple):
    model: Any
    features: Any
    test: Side


class Replayer:
    def __init__(self, playback: Playback, budget: Budget) -> None:
        self.playback, self.budget = playback, budget
        self._chains: dict[object, Chain] = {}

    def chain(self, score: ReportedScore, trial: Trial) -> Chain:
        key = trial.fit, trial.tables
        if key not in self._chains:
            self.budget.require()
            self._chains[key] = trace(trial, score.steps, self.playback)
        return self._chains[key]

    def fit(self, score: ReportedScore, mends: Mends) -> list[list[FittedModel]]:
        """For each trial, the models that between them predict its held-out rows."""
        fitted, offset = [], 0.0
        for number, trial in enumerate(score.trials):
            chain = self.chain(score, trial)
            sides = [(trial.train, trial.test)]
            for stage in chain.stages[::-1]:
                rows = sides[0]
                if isinstance(stage, SamplerStage):
                    rows = stage.before(*rows, offset)
                sides.insert(0, rows)
            models: list[FittedModel] = []
            for rows in self._splits(score, number, chain, sides[0], mends, offset):
                train, test = self._through(chain, rows, sides, mends)
                models += self._models(trial, chain, train, test, mends)
            fitted.append(models)
            offset += len(trial.test) / len(np.union1d(trial.train, trial.test))
        return fitted

    def context(self, trial: Trial, ids: Array, name: str) -> Variable | None:
        """Each row's time or entity, as a number."""
        contexts = self.playback.state.contexts
        groups = [[table] for table in self.playback.snapshots()] + [list(trial.tables)]
        for tables in groups:
            among = np.concatenate([table.ids for table in tables])
            if covers(among, ids):
                found: RowContext | None = contexts.of(*(table.table for table in tables))
                if (values := getattr(found, name, None)) is not None:
                    return Variable(among, NamedValues(None, values))
        return None

    def _splits(
        self,
        score: ReportedScore,
        number: int,
        chain: Chain,
        sides: tuple[Array, Array],
        mends: Mends,
        offset: float,
    ) -> Iterator[tuple[Array, Array]]:
        train, test = sides
        ids = np.union1d(train, test)
        if mends.drop_copies or any(step.kind is Kind.OVERSAMPLING for step in mends.steps):
            # Copies on two sides may have been given one number, and that row takes one side.
            both = np.intersect1d(train, test)
            to_test = np.random.default_rng(0).random(len(both)) < 0.5
            train, test = (
                train[~np.isin(train, both[to_test])],
                test[~np.isin(test, both[~to_test])],
            )
        if mends.split_by:
            if not (context := self.context(score.trials[number], ids, mends.split_by)):
                raise Unmeasurable(f"the {mends.split_by} of the rows were not found again")
            values, share = context.at(ids).values, len(test) / len(ids)
            if mends.split_by == "entities":
                held_out = _by_entity(values, offset, share)
                train, test = ids[~held_out], ids[held_out]
            else:
                earlier, later = _by_time(values, share, number, len(score.trials))
                order = np.argsort(values, kind="stable")
                train, test = ids[order][earlier[order]], ids[order][later[order]]
        if mends.drop_copies:
            columns = [it.at(ids) for it in (*chain.inputs.variables, chain.raw.labels)]
            kept = ids[one_of_each(copies_of(columns), uniform(ids))]
            train, test = train[np.isin(train, kept)], test[np.isin(test, kept)]
        if mends.validate:
            aside = uniform(train) < _VALIDATION_SHARE
            yield train[~aside], train[aside]
        elif not mends.drop_overlap:
            yield train, test
        elif not covers(test, train):
            yield train[~np.isin(train, test)], test
        elif not covers(train, test):
            yield train, test[~np.isin(test, train)]
        else:
            folds = np.argsort(np.argsort(uniform(ids))) % _FOLDS
            yield from ((ids[folds != fold], ids[folds == fold]) for fold in range(_FOLDS))

    def _through(
        self,
        chain: Chain,
        rows: tuple[Array, Array],
        sides: list[tuple[Array, Array]],
        mends: Mends,
    ) -> tuple[Side, Side]:
        if not all(map(len, rows)):
            raise Unmeasurable("one side of the mended split would have no rows")
        train, test = (Side(ids, np.asarray(chain.raw.labels.at(ids).values)) for ids in rows)
        # A constant tells a model nothing, and keeps the places of the other columns.
        for variable in mends.blanked.intersection(chain.raw.variables):
            usual = np.flatnonzero(pd.notna(variable.column.values))[:1]
            for side in (train, test):
                side.changed[variable] = [variable.column.take(np.repeat(usual, len(side.ids)))]
        moved = not np.array_equal(train.ids, sides[0][0])
        for stage, after in zip(chain.stages, sides[1:], strict=True):
            mended = not mends.steps.isdisjoint(stage.steps)
            train, test = stage.run(train, test, StageRun(mended, moved, *after, self.budget))
            moved = not np.array_equal(train.ids, after[0])
        return train, test

    def _models(
        self, trial: Trial, chain: Chain, train: Side, test: Side, mends: Mends
    ) -> Iterator[FittedModel]:
        fit, layout = mends.search or trial.fit, chain.inputs
        pairs = [(test, test)]
        if mends.stop_on_half:
            first, second = (test.take(half) for half in halves(test.labels, 0))
            pairs = [(first, second), (second, first)]
        for watched, scored in pairs:
            self.budget.require(fit.seconds)
            options = _FitArguments(trial, chain, train, watched)
            given = {name: options.adapted(value) for name, value in fit.options.items()}
            if mends.stop_on_half and not options.watches_test:
                raise Unmeasurable("the rows that stop the training were not found in its call")
            model, features = copy.deepcopy(fit.estimator), layout.features(train)
            trial.random.restore()
            model.fit(features, layout.labels(train), **given)
            yield FittedModel(model, layout.features(scored), scored)


class _FitArguments:
    """A fit's other arguments, such as weights and `eval_set`, for the rows of a replay."""

    def __init__(self, trial: Trial, chain: Chain, train: Side, test: Side) -> None:
        self._trial, self._layout, self._train, self._test = trial, chain.inputs, train, test
        self.watches_test = False

    def adapted(self, value: Any) -> Any:
        if isinstance(value, list | tuple) and not (value and np.isscalar(value[0])):
            return type(value)(map(self.adapted, value))
        shape = shape_of(value) or getattr(value, "shape", ())
        if not shape:
            return copy.deepcopy(value)
        trial, layout, columns = self._trial, self._layout, columns_of(value)
        for ids, side in (trial.test, self._test), (trial.train, self._train):
            if shape[0] == len(ids) and agree(columns, [trial.labels.at(ids)]):
                return layout.labels(side)
            if shape[0] == len(ids) and agree(columns, [it.at(ids) for it in layout.variables]):
                self.watches_test |= side is self._test
                return layout.features(side)
        given = trial.fit.features.ids
        if shape == (len(given),):
            return np.asarray(value)[positions_of(self._train.ids, given)]
        if len(shape) > 1 and layout.is_changed(self._train):
            raise Unmeasurable("the fit is also given validation rows, which were not followed")
        return copy.deepcopy(value)


def scored(
    fitted: list[list[FittedModel]], response: Response, *, pooled: bool
) -> list[ScoredRows]:
    """The groups of rows, over which the metric is averaged."""
    groups = [[it for models in fitted for it in models]] if pooled else fitted
    return [
        ScoredRows(
            np.concatenate([it.test.ids for it in models]),
            response.truth_of(np.concatenate([it.test.labels for it in models])),
            np.concatenate([response.of(it.model, copy.deepcopy(it.features)) for it in models]),
        )
        for models in groups
    ]


def halves(labels: Array, seed: int) -> tuple[Array, Array]:
    """The positions of two random halves, which share each class evenly."""
    order = np.random.default_rng(seed).permutation(len(labels))
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < len(labels) / 4:
        order = order[np.argsort(codes[order], kind="stable")]
    return order[::2], order[1::2]


def _by_entity(entities: Array, offset: float, share: float) -> Array:
    """Entities stand in a random order, and each fold takes the next stretch of their rows."""
    named = np.where(entities == UNKNOWN, -1 - np.arange(len(entities)), entities)
    _, members, sizes = np.unique(uniform(named), return_inverse=True, return_counts=True)
    middles = (np.cumsum(sizes) - sizes / 2) / len(entities)
    held_out: Array = (middles[members] - offset) % 1 < share
    return held_out


def _by_time(times: Array, share: float, fold: int, folds: int) -> tuple[Array, Array]:
    """The latest rows are held out. Folds move forward as those of `TimeSeriesSplit` do."""
    ordered = np.append(np.sort(times[np.isfinite(times)]), np.inf)
    cuts = (1 - share, 1) if folds == 1 else ((fold + 1) / (folds + 1), (fold + 2) / (folds + 1))
    start, end = (ordered[round(cut * (len(ordered) - 1))] for cut in cuts)
    return times < start, (times >= start) & (times < end)
