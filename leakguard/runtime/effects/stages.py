"""The steps between raw columns and a model, in a form that can run again."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leakguard.model.events import Kind, Step, Trait
from leakguard.runtime.effects.columns import (
    NamedValues,
    Variable,
    agree,
    assemble,
    columns_of,
    covers,
    flat,
    join,
    positions_of,
    uniform,
)
from leakguard.runtime.effects.limits import Budget, RandomStates, Unmeasurable
from leakguard.runtime.effects.tape import FixedTransformer, TapedOutput
from leakguard.runtime.fingerprints.hashing import Array, library_of
from leakguard.runtime.fingerprints.rows import UNKNOWN, locate

_ENCODING_FOLDS = 5
_MAX_CLASSES = 20


@dataclass(frozen=True)
class Side:
    """The training or the held-out rows. What is not in `changed` is as it was in the run."""

    ids: Array
    labels: Array
    changed: dict[Variable, list[NamedValues]] = field(default_factory=dict)

    def get(self, variable: Variable) -> list[NamedValues]:
        return self.changed[variable] if variable in self.changed else [variable.at(self.ids)]

    def take(self, positions: Array) -> Side:
        changed = {key: [it.take(positions) for it in old] for key, old in self.changed.items()}
        return Side(self.ids[positions], self.labels[positions], changed)

    def joined(self, other: Side, variables: Sequence[Variable]) -> Side:
        changed = {
            it: list(map(join, zip(self.get(it), other.get(it), strict=True))) for it in variables
        }
        return Side(np.append(self.ids, other.ids), np.append(self.labels, other.labels), changed)


class TableLayout(NamedTuple):
    """How a call wants its table."""

    variables: list[Variable]
    like: Any
    row_labels: Variable | None = None

    def features(self, side: Side) -> Any:
        columns = [column for variable in self.variables for column in side.get(variable)]
        return assemble(columns, self.like, self._index(side))

    def labels(self, side: Side) -> Any:
        if library_of(self.like) == "pandas":
            return pd.Series(side.labels, index=self._index(side))
        return side.labels.copy()

    def is_changed(self, *sides: Side) -> bool:
        return any(variable in side.changed for side in sides for variable in self.variables)

    def _index(self, side: Side) -> Any:
        index = self.row_labels
        return index.at(side.ids).values if index and covers(index.ids, side.ids) else None


class StageRun(NamedTuple):
    """How one stage is to run in one replay."""

    mended: bool
    moved: bool  # the training rows are not those of the run
    train: Array  # the rows of each side after this stage, in the run
    test: Array
    budget: Budget


@dataclass(eq=False)
class TransformStage:
    estimator: Any
    inputs: TableLayout
    outputs: list[Variable | None]  # None for a column that the program does not use
    learned_from: Array
    steps: list[Step]
    random: RandomStates = field(default_factory=RandomStates.now)
    calls: tuple[TapedOutput, ...] = ()  # for each table, if the program's calls were seen
    verified: bool = False

    @property
    def fitted_twice(self) -> bool:
        learns = not isinstance(self.estimator, FixedTransformer)
        return learns and len({call.fit for call in self.calls}) > 1

    def run(self, train: Side, test: Side, how: StageRun) -> tuple[Side, Side]:
        saw_test = bool(np.isin(how.test, self.learned_from).any())
        used = [variable for variable in self.outputs if variable]
        known = all(covers(used[0].ids, side.ids) for side in (train, test))
        stale = self.inputs.is_changed(train, test) or (how.moved and not saw_test)
        if known and not (how.mended or stale):
            return train, test
        how.budget.require(self.calls[0].fit.seconds if self.calls else 0)
        self._verify(train)
        if how.mended:
            fitted, on_train = self._fit(train, at_once=True)
            if self._encodes_in_sample():
                on_train = self._out_of_fold(train)
            on_test = self._apply(fitted, test)
        elif saw_test:
            on_both = self._fit(train.joined(test, self.inputs.variables))[1]
            positions = np.split(np.arange(len(train.ids) + len(test.ids)), [len(train.ids)])
            on_train, on_test = ([it.take(part) for it in on_both] for part in positions)
        else:
            fitted, on_train = self._fit(train)
            on_test = self._fit(test)[1] if self.fitted_twice else self._apply(fitted, test)
        return self._store(train, on_train), self._store(test, on_test)

    def _verify(self, train: Side) -> None:
        """A copy of the step must do to the recorded input what the program's own did."""
        for call in () if self.verified else self.calls:
            fit, name = call.fit, type(self.estimator).__name__
            if fit.labels is not None:
                here = locate(train.ids, fit.features.ids)
                shared = here != UNKNOWN
                if not np.array_equal(flat(fit.labels)[here[shared]], train.labels[shared]):
                    raise Unmeasurable(f"{name} is fitted on other labels than the model is")
            fit.random.restore()
            data, estimator = copy.deepcopy(fit.features.data), copy.deepcopy(fit.estimator)
            arguments = (data,) if fit.labels is None else (data, fit.labels)
            if call.method == "fit_transform":
                output = estimator.fit_transform(*arguments)
            else:
                estimator.fit(*arguments)
                output = estimator.transform(copy.deepcopy(call.features.data))
            if not agree(columns_of(output), columns_of(call.output)):
                raise Unmeasurable(f"{name} gives other values when it is fitted again")
            if not self.fitted_twice:
                break
        self.verified = True

    def _fit(self, side: Side, *, at_once: bool = False) -> tuple[Any, list[NamedValues]]:
        estimator, arguments = copy.deepcopy(self.estimator), [self.inputs.features(side)]
        if not self.calls or self.calls[0].fit.labels is not None:
            arguments.append(self.inputs.labels(side))
        self.random.restore()
        # Only an encoder's `fit_transform` differs from its `fit` and `transform`.
        if self.calls and self._encodes() and (at_once or self.calls[0].method != "transform"):
            return estimator, columns_of(estimator.fit_transform(*arguments))
        estimator.fit(*arguments)
        return estimator, self._apply(estimator, side)

    def _apply(self, fitted: Any, side: Side) -> list[NamedValues]:
        return columns_of(fitted.transform(self.inputs.features(side)))

    def _encodes(self) -> list[Step]:
        return [step for step in self.steps if step.kind is Kind.TARGET_ENCODING]

    def _encodes_in_sample(self) -> bool:
        from sklearn.preprocessing import TargetEncoder

        parameters: Any = getattr(self.estimator, "get_params", dict)().values()
        if any(isinstance(it, TargetEncoder) for it in (self.estimator, *parameters)):
            return False
        return any(Trait.CROSS_FITTED not in step.traits for step in self._encodes())

    def _out_of_fold(self, train: Side) -> list[NamedValues]:
        order = np.random.default_rng(0).permutation(len(train.ids))
        classes, codes = np.unique(train.labels, return_inverse=True)
        if len(classes) <= _MAX_CLASSES:
            order = order[np.argsort(codes[order], kind="stable")]
        folds = [order[start::_ENCODING_FOLDS] for start in range(_ENCODING_FOLDS)]
        pieces = [
            self._apply(self._fit(train.take(np.setdiff1d(order, fold)))[0], train.take(fold))
            for fold in folds
        ]
        back = np.argsort(np.concatenate(folds))
        return [join(column).take(back) for column in zip(*pieces, strict=True)]

    def _store(self, side: Side, columns: list[NamedValues]) -> Side:
        selects = any(step.kind is Kind.SELECTION for step in self.steps)
        return replace(side, changed=side.changed | _spread(self.outputs, columns, selects))


@dataclass(eq=False)
class SamplerStage:
    sampler: Any
    inputs: TableLayout
    outputs: list[Variable | None]
    labels: Variable  # of the rows that it was given
    result: Variable  # the labels of the rows that it returned
    delegates: Array  # for each given row, the returned row whose side it takes; or UNKNOWN
    steps: list[Step]
    random: RandomStates = field(default_factory=RandomStates.now)
    origins: Array | None = None  # for each returned row, the given row that it is a copy of

    def reaches(self, ids: Array) -> bool:
        return covers(self.result.ids, ids)

    def before(self, train: Array, test: Array, offset: float) -> tuple[Array, Array]:
        """Each side's rows before the resampling. Dropped rows are dealt out at random."""
        dealt = (uniform(self.labels.ids) - offset) % 1
        sides, start = [], 0.0
        for ids in (test, train):
            if self.reaches(ids):
                share = len(ids) / len(self.result.ids)
                drawn = (self.delegates == UNKNOWN) & (dealt >= start) & (dealt < start + share)
                ids = self.labels.ids[np.isin(self.delegates, ids) | drawn]
                start += share
            sides.append(ids)
        return sides[1], sides[0]

    def run(self, train: Side, test: Side, how: StageRun) -> tuple[Side, Side]:
        on_train, on_test = self.reaches(how.train), self.reaches(how.test)
        if on_test and not how.mended:
            if how.moved:
                raise Unmeasurable("the rows were resampled before the split, which comes first")
            whole = self._as_in_the_run(
                train.joined(test, self._changed(train)) if on_train else test
            )
            test = whole.take(positions_of(how.test, whole.ids))
            if on_train:
                return whole.take(positions_of(how.train, whole.ids)), test
            return self._passed_on(train), test
        if not on_train:
            train = self._passed_on(train)
        elif how.mended or how.moved or self.inputs.is_changed(train):
            whole_input = len(train.ids) == len(self.labels.ids) and not (how.moved or how.mended)
            if whole_input and len(how.train) == len(self.result.ids):
                train = self._as_in_the_run(train).take(positions_of(how.train, self.result.ids))
            else:
                train = self._resampled(train)
        else:
            train = Side(how.train, self.result.at(how.train).values)
        return train, self._passed_on(test, force=on_test)

    def _changed(self, side: Side) -> list[Variable]:
        return [variable for variable in self.inputs.variables if variable in side.changed]

    def _passed_on(self, side: Side, *, force: bool = False) -> Side:
        pairs = zip(self.inputs.variables, self.outputs, strict=True)
        changed = {
            after: side.get(before)
            for before, after in pairs
            if after and (force or before in side.changed or not covers(after.ids, side.ids))
        }
        return replace(side, changed=changed)

    def _as_in_the_run(self, side: Side) -> Side:
        """The same draws, from values that an earlier mend may have changed."""
        labels = self.result.column.values
        if not self.inputs.is_changed(side):
            return Side(self.result.ids, labels)
        if self.origins is not None:
            copies = self._passed_on(side.take(positions_of(self.origins, side.ids)))
            return replace(copies, ids=self.result.ids)
        made = self._resampled(side.take(positions_of(self.labels.ids, side.ids)))
        if not np.array_equal(made.labels, labels):
            raise Unmeasurable("the resampling makes other rows once the step before it is mended")
        return replace(made, ids=self.result.ids)

    def _resampled(self, side: Side) -> Side:
        sampler = copy.deepcopy(self.sampler)
        self.random.restore()
        made, labels = sampler.fit_resample(self.inputs.features(side), self.inputs.labels(side))
        picked = getattr(sampler, "sample_indices_", ())
        ids = side.ids[picked] if len(picked) == len(labels) else np.full(len(labels), UNKNOWN)
        columns, changed = iter(columns_of(made)), {}
        for before, after in zip(self.inputs.variables, self.outputs, strict=True):
            block = [next(columns) for _ in side.get(before)]
            if after:
                changed[after] = [
                    NamedValues(after.column.name, it.values) if len(block) == 1 else it
                    for it in block
                ]
        return Side(ids, flat(labels), changed)


def _spread(
    outputs: list[Variable | None], columns: list[NamedValues], selects: bool
) -> dict[Variable, list[NamedValues]]:
    """A refit may give another number of columns, which is fine if the program takes them all."""
    used = [variable for variable in outputs if variable]
    if len(columns) == len(outputs):
        return {
            variable: [
                column
                if selects and column.name is not None
                else NamedValues(variable.column.name, column.values)
            ]
            for variable, column in zip(outputs, columns, strict=True)
            if variable
        }
    if len(used) < len(outputs):
        raise Unmeasurable("a step gives other columns when it is fitted on the training rows")
    return {variable: [] for variable in used} | {used[0]: columns}
