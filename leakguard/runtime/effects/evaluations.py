"""The scores on a tape, each with the fits and the rows behind it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from leakguard.model.events import Prediction, Step
from leakguard.runtime.effects import metrics
from leakguard.runtime.effects.columns import (
    NamedValues,
    Snapshot,
    Variable,
    covers,
    flat,
    positions_of,
)
from leakguard.runtime.effects.limits import RandomStates, Unmeasurable
from leakguard.runtime.effects.metrics import Measure, Response, squeezed
from leakguard.runtime.effects.tape import Playback, TapedFit, TapedFolds, TapedOutput, TapedScore
from leakguard.runtime.estimators import settings_of
from leakguard.runtime.fingerprints.hashing import Array


class ScoredRows(NamedTuple):
    ids: Array
    truth: Array
    output: Array

    def take(self, positions: Array) -> ScoredRows:
        return ScoredRows(self.ids[positions], self.truth[positions], self.output[positions])


@dataclass(eq=False)
class Trial:
    """One fit and the rows that judge it: a hold-out split, or one fold."""

    fit: TapedFit
    tables: tuple[Snapshot, ...]  # the training and the held-out table, or one that holds both
    labels: Variable
    train: Array
    test: Array
    random: RandomStates


@dataclass(eq=False)
class ReportedScore:
    entry: TapedScore
    measure: Measure
    response: Response
    trials: list[Trial]
    value: float  # the mean over the trials, unless they are pooled
    predictions: tuple[Prediction, ...]
    pooled: bool = False  # the metric is computed once, of all trials' rows
    given: list[ScoredRows] = field(default_factory=list)  # to a metric that the program called

    @cached_property
    def steps(self) -> list[Step]:
        """All that its models and their inputs learned from."""
        lineages = [event.lineage for event in self.entry.events]
        for prediction in self.predictions:
            lineages += [prediction.lineage, prediction.train.lineage]
        return list({use.step for lineage in lineages for use in lineage})

    @property
    def subject(self) -> object:
        """Equal for two metrics of the same models on the same rows."""
        return tuple((id(trial.fit), trial.test.tobytes()) for trial in self.trials)


class ScoreReader:
    def __init__(self, playback: Playback) -> None:
        self._playback = playback
        self.entries = playback.latest_first(TapedScore)
        self._outputs = playback.latest_first(TapedOutput)
        self._folds = playback.latest_first(TapedFolds)
        self._read: dict[TapedScore, list[ReportedScore]] = {}

    def with_other_folds(self, entry: TapedScore) -> list[ReportedScore]:
        """A loop that scores one kind of model on other rows each time is a cross-validation."""
        scores = self.read(entry)
        if len(scores[0].trials) > 1:
            return scores
        rounds: dict[bytes, ReportedScore] = {}
        for other in self.entries:
            if other.path == entry.path and other.serial <= entry.serial:
                score = self.read(other)[0]
                key = np.sort(score.trials[0].test).tobytes()
                if len(score.trials) == 1 and _recipe(score) == _recipe(scores[0]):
                    rounds.setdefault(key, score)
        folds = list(rounds.values())[::-1]
        if len({fold.trials[0].fit for fold in folds}) < max(len(folds), 2):
            return scores
        return [
            replace(
                scores[0],
                trials=[fold.trials[0] for fold in folds],
                value=float(np.mean([fold.value for fold in folds])),
                predictions=tuple(it for fold in folds for it in fold.predictions),
                given=[rows for fold in folds for rows in fold.given],
            )
        ]

    def read(self, entry: TapedScore) -> list[ReportedScore]:
        """One for each metric of the call."""
        if entry not in self._read:
            found = self._of_scorers(entry) if entry.source else [self._of_metric(entry)]
            self._read[entry] = list(found)
        return self._read[entry]

    def _of_scorers(self, entry: TapedScore) -> Iterator[ReportedScore]:
        source = entry.source
        assert source
        if isinstance(source, TapedFolds):
            trials = _folds_of(source)
        else:
            trials = [_trial_of(source, flat(entry.arguments[0]))]
        scorings = entry.scoring
        if isinstance(scorings, list | tuple | set):
            scorings = {name: name for name in scorings}
        if not isinstance(scorings, dict):
            scorings = {"score": scorings}
        elif not isinstance(entry.result, dict):  # a search reports the metric that it refits by
            raise Unmeasurable("the search has several metrics")
        classifier = self._playback.state.roles.is_classifier(source.fit.estimator)
        for name, scoring in scorings.items():
            result = entry.result
            value = float(np.mean(result[f"test_{name}"] if isinstance(result, dict) else result))
            measure, response = metrics.of_scoring(scoring, classifier)
            yield ReportedScore(
                entry, measure, response, trials, value, entry.events[0].predictions
            )

    def _of_metric(self, entry: TapedScore) -> ReportedScore:
        measure = metrics.of_function(entry.function, entry.options, entry.result)
        event = entry.events[0]
        sources = list(dict.fromkeys(self._source(it, entry) for it in event.predictions))
        ids = np.concatenate([_rows_of(source) for source in sources])
        if len(sources) > 1 and len(np.unique(ids)) < len(ids):
            raise Unmeasurable("the score is of a blend of several models")
        output = np.concatenate([np.asarray(source.output) for source in sources])
        method = sources[0].method or "predict"
        for swapped in (True,) if event.swapped else (False, True):
            truth, given = map(squeezed, entry.arguments[:: -1 if swapped else 1])
            for order in self._orders(ids, len(given)):
                ordered = output[positions_of(order, ids)]
                if response := metrics.response_behind(method, ordered, given):
                    measure = measure._replace(swapped=swapped)
                    labels = Variable(order, NamedValues(None, response.labels_behind(truth)))
                    return ReportedScore(
                        entry,
                        measure,
                        response,
                        [trial for source in sources for trial in _trials_of(source, labels)],
                        measure(truth, given),
                        event.predictions,
                        pooled=len(event.predictions) > 1,
                        given=[ScoredRows(order, truth, given)],
                    )
        raise Unmeasurable("the program changes the predictions in a way that was not understood")

    def _source(self, prediction: Prediction, score: TapedScore) -> TapedOutput | TapedFolds:
        for folds in self._folds:
            if folds.method and prediction.train in folds.trains:
                return folds
        for output in self._outputs:
            if (
                output.serial < score.serial
                and output.site == prediction.site
                and getattr(output.fit.record, "train", None) is prediction.train
                and prediction.rows.within(output.features.table.rows)
            ):
                return output
        raise Unmeasurable(f"{prediction.train.name} cannot be copied and fitted again")

    def _orders(self, ids: Array, size: int) -> Iterator[Array]:
        """Predictions are gathered fold after fold, or each into its row of the whole table."""
        if len(ids) == size:
            yield ids
            for table in self._playback.snapshots():
                if len(table.ids) == size and covers(table.ids, ids):
                    yield table.ids


def _recipe(score: ReportedScore) -> object:
    fit = score.trials[0].fit
    return fit.site, settings_of(fit.estimator), score.measure.name, score.response.methods


def _rows_of(source: TapedOutput | TapedFolds) -> Array:
    return (source.fit if isinstance(source, TapedFolds) else source).features.ids


def _trials_of(source: TapedOutput | TapedFolds, labels: Variable) -> list[Trial]:
    if isinstance(source, TapedFolds):
        return _folds_of(source)
    return [_trial_of(source, labels.at(source.features.ids).values)]


def _trial_of(source: TapedOutput, truth: Any) -> Trial:
    fit = source.fit
    train, test = fit.features.ids, source.features.ids
    column = NamedValues(None, np.concatenate([truth, flat(fit.labels)]))
    labels = Variable(np.concatenate([test, train]), column)
    return Trial(fit, (fit.features, source.features), labels, train, test, fit.random)


def _folds_of(source: TapedFolds) -> list[Trial]:
    fit, ids = source.fit, source.fit.features.ids
    labels = Variable(ids, NamedValues(None, flat(fit.labels)))
    return [
        Trial(fit, (fit.features,), labels, ids[fold.train], ids[fold.test], fold.random)
        for fold in source.folds
    ]
