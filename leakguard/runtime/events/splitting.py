"""Splits, folds and cross-validation. Fits in workers cannot be seen, but their folds can."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from leakguard.model.events import Guard, Kind, Prediction, Score, Split
from leakguard.model.roles import Role
from leakguard.runtime import sklearn_internals
from leakguard.runtime.detectors.time_and_entities import RowContext
from leakguard.runtime.estimators import attributes
from leakguard.runtime.events import choices, scoring, twins
from leakguard.runtime.events.inferred_steps import infer_steps
from leakguard.runtime.events.records import SweepCandidate
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.events.training import new_train, settings_with_columns
from leakguard.runtime.fingerprints.hashing import Array, read
from leakguard.runtime.fingerprints.rows import RowBitset
from leakguard.runtime.fingerprints.tables import TrackedTable
from leakguard.runtime.instrument.calls import Fold, WatchedCall, Watching

_CLAIMS = {
    Role.TIME_SPLITTER: Guard.TIME,
    Role.GROUP_SPLITTER: Guard.ENTITY,
    Role.GROUP_TIME_SPLITTER: Guard.TIME | Guard.ENTITY,
}
_MAX_FOLDS = 100  # of one call; leave-one-out has as many as there are rows


class ObservedSplit(NamedTuple):
    name: str
    train: RowBitset
    test: RowBitset
    guard: Guard
    context: RowContext | None


def watch_split(state: RuntimeState, call: WatchedCall) -> Watching:
    flat = [data for data in call.args[1:] if _is_flat(data)]
    labels = flat[0] if flat else call.kwargs.get("stratify")
    tables: list[TrackedTable] = []
    for data in call.args:
        if tables and (data is labels or len(tables) > 3):
            continue
        if table := state.see(data, labels, tables[0].ids if tables else None):
            state.place(table, data, call)
            infer_steps(state, table, call)
            tables.append(table)
    folds: list[Fold] = []
    call.on_fold.append(folds.append)
    yield
    if not tables:
        return
    if folds:
        train, test, claimed = folds[0].train, folds[0].test, Guard.NOTHING
    else:  # shuffle=False
        sizes = [getattr(part, "shape", None) or [len(part)] for part in call.result[:2]]
        train, test = np.arange(sizes[0][0]), sizes[0][0] + np.arange(sizes[1][0])
        claimed = Guard.TIME
    context = next(filter(None, (_context(state, table) for table in tables)), None)
    observed = _observed_split(state, call.name, tables[0], train, test, claimed, context)
    _log(state, call, tables[0], observed, folds=False)
    for table in tables:
        state.store.part(table, train)
        state.store.part(table, test)


def watch_folds(state: RuntimeState, call: WatchedCall) -> Watching:
    """The program's own loop over `splitter.split(X)`."""
    if not (table := state.see(call.features, call.labels)):
        return
    state.place(table, call.features, call)
    infer_steps(state, table, call)
    context = _context(state, table)
    single = attributes(call.args[0]).get("n_splits") == 1

    def note(fold: Fold) -> None:
        if observed := _observed_fold(state, table, fold, context):
            _log(state, call, table, observed, folds=not single)
            state.store.part(table, np.asarray(fold.train))
            state.store.part(table, np.asarray(fold.test))
            state.store.keep(table)

    call.on_fold.append(note)
    yield


def watch_cross_validation(state: RuntimeState, call: WatchedCall) -> Watching:
    estimator = call.argument(0, "estimator")
    if not (table := state.see(call.features, call.labels)):
        yield from scoring.watch_unfollowed(state, call)
        return
    state.place(table, call.features, call)
    infer_steps(state, table, call)
    splits = collect_folds(state, call, table)
    yield
    if call.name != "cross_val_predict":
        note_folds(state, call, estimator, table, splits, call.kwargs.get("scoring"))
        return
    predictions = _fold_predictions(state, call, estimator, table, splits)
    predicts = call.kwargs.get("method", "predict") == "predict"
    if fingerprints := read(call.result):
        settings = settings_with_columns(state, estimator, table)
        classes = predicts and state.roles.is_classifier(estimator)
        scoring.note_output(state, fingerprints, table, predictions, settings, classes=classes)


def collect_folds(
    state: RuntimeState, call: WatchedCall, table: TrackedTable
) -> list[ObservedSplit]:
    """A list that fills as the call draws its folds."""
    splits: list[ObservedSplit] = []
    context = _context(state, table)

    def note(fold: Fold) -> None:
        if len(splits) < _MAX_FOLDS and (observed := _observed_fold(state, table, fold, context)):
            splits.append(observed)

    call.on_fold.append(note)
    return splits


def note_folds(
    state: RuntimeState,
    call: WatchedCall,
    estimator: object,
    table: TrackedTable,
    splits: list[ObservedSplit],
    scorers: Any,
    *,
    internal: bool = False,
) -> None:
    predictions = _fold_predictions(state, call, estimator, table, splits)
    labels = scoring.labels_of(state, table.label)
    candidate = SweepCandidate(settings_with_columns(state, estimator, table))
    result = call.result.get("test_score") if isinstance(call.result, dict) else call.result
    value = float(np.mean(result)) if isinstance(result, np.ndarray) else None
    state.recording.scorings += len(predictions)
    for name, metric in state.roles.metrics(estimator, scorers):
        score = Score(name, call.site, metric, predictions, labels, internal=internal)
        score.from_classes = sklearn_internals.scores_classes(
            attributes(estimator).get("scoring", scorers)
        )
        state.recording.log.scores.append(score)
        if not internal:
            choices.note_score(state, call, score, table.rows, candidate, value)


def _fold_predictions(
    state: RuntimeState,
    call: WatchedCall,
    estimator: object,
    table: TrackedTable,
    splits: list[ObservedSplit],
) -> tuple[Prediction, ...]:
    log, predictions = state.recording.log, []
    taken = state.roles.columns_taken(estimator, table.fingerprints)
    for observed in splits:
        _log(state, call, table, observed, folds=True)
        train = new_train(state, call, estimator, table, observed.train)
        if not state.roles.is_model(estimator):
            train.label_leak = train.inputs = None
        log.trains.append(train)
        predictions.append(Prediction(call.site, train, observed.test, state.uses(table, taken)))
    twins.within_table(state, predictions, table, taken)
    log.predictions += predictions
    state.recording.fits += len(splits)
    return tuple(predictions)


def _context(state: RuntimeState, table: TrackedTable) -> RowContext | None:
    # Copies of a row would pass for visits of one entity.
    copied = any(use.step.kind is Kind.OVERSAMPLING for use in state.uses(table))
    return None if copied else state.contexts.of(table)


def _observed_fold(
    state: RuntimeState, table: TrackedTable, fold: Fold, context: RowContext | None
) -> ObservedSplit | None:
    everything = np.arange(table.size) if np.asarray(fold.train).dtype.kind != "i" else None
    train, test = (
        np.asarray(side) if everything is None else everything[side]
        for side in (fold.train, fold.test)
    )
    if not (len(train) and len(test)) or max(train.max(), test.max()) >= table.size:
        return None
    role = state.roles.of(fold.splitter)
    name = sklearn_internals.splitter_name(fold.splitter)
    claimed = _CLAIMS.get(role, Guard.NOTHING) if role else Guard.NOTHING
    return _observed_split(state, name, table, train, test, claimed, context)


def _observed_split(
    state: RuntimeState,
    name: str,
    table: TrackedTable,
    train: Array,
    test: Array,
    claimed: Guard,
    context: RowContext | None,
) -> ObservedSplit:
    rows = state.store.numbering.rows
    guard = context.guard(train, test, claimed) if context else claimed
    return ObservedSplit(name, rows(table.ids[train]), rows(table.ids[test]), guard, context)


def _log(
    state: RuntimeState,
    call: WatchedCall,
    table: TrackedTable,
    observed: ObservedSplit,
    *,
    folds: bool,
) -> None:
    facts = observed.context.facts if observed.context else None
    lineage = state.uses(table)
    if call.name == "split":  # only the number of rows matters to it, not their values
        lineage = frozenset()
    split = Split(
        observed.name,
        call.site,
        observed.train,
        observed.test,
        folds,
        observed.guard,
        facts,
        lineage,
    )
    state.recording.log.splits.append(split)


def _is_flat(data: Any) -> bool:
    if isinstance(data, list):
        return bool(data) and np.isscalar(data[0])
    return tuple(getattr(data, "shape", (0, 0)))[1:] in ((), (1,))
