"""Predictions, and the scores that they reach."""

from __future__ import annotations

import weakref
from typing import Any

import numpy as np

from leakguard.model.events import Gap, Guard, Metric, Prediction, Score, Split
from leakguard.model.symmetry import order_matters
from leakguard.rules.messages import UNSEEN_SPLITTER
from leakguard.runtime.detectors.class_balance import ClassCounts
from leakguard.runtime.estimators import metric_of
from leakguard.runtime.events import choices, outputs, resampling, twins
from leakguard.runtime.events.inferred_steps import compare
from leakguard.runtime.events.records import FitRecord, ModelOutput, SweepCandidate
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.events.training import settle
from leakguard.runtime.fingerprints import matching
from leakguard.runtime.fingerprints.hashing import Fingerprints, read, read_label
from leakguard.runtime.fingerprints.tables import TrackedTable
from leakguard.runtime.instrument.calls import WatchedCall, Watching
from leakguard.runtime.source.questions import measures_a_class_by_hand


def labels_of(state: RuntimeState, label: Fingerprints | None) -> ClassCounts | None:
    return ClassCounts(label, state.settings.data) if label else None


def note_prediction(
    state: RuntimeState,
    call: WatchedCall,
    fitted: FitRecord,
    table: TrackedTable,
    output: Any,
    *,
    classes: bool,
) -> None:
    prediction = _predicted(state, call, fitted, table)
    if fingerprints := read(output):
        note_output(state, fingerprints, table, (prediction,), fitted, classes=classes)


def note_output(
    state: RuntimeState,
    fingerprints: Fingerprints,
    asked: TrackedTable,
    predictions: tuple[Prediction, ...],
    model: FitRecord | str,
    *,
    classes: bool,
) -> None:
    """`model` is only the settings, for the many models of a cross-validation."""
    if fingerprints.bits.shape[1] != asked.size:
        return
    table = state.store.derive(fingerprints, asked.ids)
    table.add(range(len(table.columns)), predictions)
    table.held_classes = classes
    state.store.keep(table)
    fitted = None if isinstance(model, str) else model
    model_output = ModelOutput(table, predictions, _candidate(model), fitted, weakref.ref(asked))
    state.recording.outputs.append(model_output)


def watch_score(state: RuntimeState, call: WatchedCall) -> Watching:
    """An estimator's own `score`. A guard also passes the scorers that call its `predict`."""
    estimator = call.args[0]
    fitted = state.fitted(estimator)
    if fitted is None:
        call.see_through = True  # its members may be known, and its metric is
        return
    if not fitted.train:
        return
    if not (table := state.see(call.features, call.labels)):
        yield from watch_unfollowed(state, call)
        return
    state.place(table, call.features, call)
    yield
    prediction = _predicted(state, call, fitted, table)
    _scored(state, call, fitted, table, prediction)
    state.recording.scorings += 1
    for name, metric in state.roles.metrics(estimator, call.scorers):
        score = _log(state, call, name, metric, (prediction,), table.label, fitted)
        choices.note_score(state, call, score, table.rows, _candidate(fitted), call.result)


def watch_unfollowed(state: RuntimeState, call: WatchedCall) -> Watching:
    yield
    gaps = state.recording.log.gaps
    if all(gap.site != call.site for gap in gaps):
        gaps.append(
            Gap(call.site, f"the rows that `{call.name}` scores cannot be seen", evaluates=True)
        )


def watch_metric(state: RuntimeState, call: WatchedCall) -> Watching:
    yield
    truth = call.argument(0, "y_true")
    output = call.argument(1, "y_pred", "y_score", "y_proba", "y_prob", "pred_decision")
    traced, swapped = outputs.trace(state, output), False
    other = None if traced else outputs.trace(state, truth)
    if other and not _are_its_labels(truth, other.outputs[0]):
        traced, swapped, truth, output = other, True, output, truth
    behind = traced.outputs if traced else []
    label = read_label(truth)
    predictions = tuple(found for model_output in behind for found in model_output.predictions)
    first = behind[0] if behind else None
    if not first:
        predictions = outputs.assembled(state, output, label)
    for model_output in behind:
        if model_output.fitted and (asked := model_output.asked()):
            asked.label = asked.label or (
                label if label and label.bits.shape[1] == asked.size else None
            )
            _scored(state, call, model_output.fitted, asked, model_output.predictions[0])
    state.recording.scorings += bool(predictions)
    metric = metric_of(call.module, call.name)
    score = _log(state, call, call.name, metric, predictions, label, first and first.fitted)
    score.internal = not predictions and _is_constant(output)  # a baseline has no model to trace
    score.thresholded = traced is not None and traced.candidate.cut is not None
    score.swapped = swapped and order_matters(call.name, call.kwargs.get)
    # Probabilities that are all 0 or 1 look like classes, and they are if the model is never wrong.
    perfect = score.thresholded and np.array_equal(truth, output)
    predicted_classes = len(behind) == 1 and behind[0].table.held_classes
    score.from_classes = predicted_classes or (
        score.thresholded and not (outputs.is_float(output) and perfect)
    )
    if traced and first:
        candidate = traced.candidate
        if call.name in ("roc_curve", "precision_recall_curve") and (scores := read(output)):
            values = scores.bits[0].view(np.float32)
            choices.note_curve(state, call, score, first.table.rows, candidate, values)
        else:
            choices.note_score(state, call, score, first.table.rows, candidate, call.result)


def _are_its_labels(values: Any, model_output: ModelOutput) -> bool:
    """The true labels equal a perfect model's output, and must not be taken for it."""
    asked, label = model_output.asked(), read_label(values)
    return bool(asked and asked.label and label and np.array_equal(asked.label.bits, label.bits))


def _candidate(model: FitRecord | str) -> SweepCandidate:
    if isinstance(model, str):
        return SweepCandidate(model)
    return SweepCandidate(model.settings, None, model.train, model.first)


def _log(
    state: RuntimeState,
    call: WatchedCall,
    name: str,
    metric: Metric,
    predictions: tuple[Prediction, ...],
    label: Fingerprints | None,
    fitted: FitRecord | None,
) -> Score:
    labels = None if metric is Metric.REGRESSION else labels_of(state, label)
    if labels and fitted and fitted.labels:
        labels.pool(fitted.labels)
    scores = state.recording.log.scores
    scores.append(score := Score(name, call.site, metric, predictions, labels))
    skewed = metric is Metric.ACCURACY and labels and labels.is_uneven
    if skewed and measures_a_class_by_hand(call.caller.path):
        name = "a measure written by hand"
        scores.append(Score(name, call.site, Metric.OTHER, (), internal=True))
    return score


def _predicted(
    state: RuntimeState, call: WatchedCall, fitted: FitRecord, table: TrackedTable
) -> Prediction:
    assert fitted.train
    if trained := fitted.table():
        # The test side may have added steps since the fit.
        fitted.train.lineage |= trained.uses_of(fitted.columns)
    taken = state.roles.columns_taken(call.args[0], table.fingerprints)
    rows = table.rows
    if trained and trained.rows == fitted.train.rows and _meet_by_chance(table, trained):
        rows = state.store.numbering.rows(np.setdiff1d(table.ids, trained.ids))
    prediction = Prediction(call.site, fitted.train, rows, state.uses(table, taken))
    state.recording.log.predictions.append(prediction)
    return prediction


def _meet_by_chance(table: TrackedTable, trained: TrackedTable) -> bool:
    """Equal rows cannot be told apart, so each side may have been given the same one's number."""
    shared = table.rows.count_shared(trained.rows)
    partly = 0 < shared < min(table.size, trained.size)
    return (
        partly and table.has_layout_of(trained) and matching.by_whole_rows(table, trained) is None
    )


def _scored(
    state: RuntimeState,
    call: WatchedCall,
    fitted: FitRecord,
    table: TrackedTable,
    prediction: Prediction,
) -> None:
    """Run the detectors that compare the training rows with the scored rows."""
    train, trained = prediction.train, fitted.table()
    if not trained or prediction.rows.overlaps(trained.rows):
        return
    for split in state.recording.log.splits:
        split.monitor = split.monitor and split.test != prediction.rows
    if not table.compared or table.compared[0]() is not trained:
        table.compared = (
            weakref.ref(trained),
            *compare(state, trained, table, fitted.columns, call),
        )
        twins.between_tables(state, prediction, trained, table, fitted.columns or [])
        if not resampling.has_copies_on_both_sides(state, trained, table):
            _note_unseen_split(state, call, trained, table, prediction)
            if table.label:
                resampling.recognise(state, table, call, held_out=True)
    _, of_both, of_judged = table.compared
    train.lineage |= of_both
    prediction.lineage |= of_both | of_judged | state.uses(table, [])
    settle(train.lineage | prediction.lineage, train.site)


def _note_unseen_split(
    state: RuntimeState,
    call: WatchedCall,
    trained: TrackedTable,
    table: TrackedTable,
    prediction: Prediction,
) -> None:
    """Log a split made by slice or mask. Only the data shows if it respects time or entities."""
    for split in (split for recording in state.recordings() for split in recording.log.splits):
        if table.rows.within(split.test) and trained.rows.overlaps(split.train):
            return
    if not (context := state.contexts.of(trained, table)):
        return
    sides = np.arange(trained.size), trained.size + np.arange(table.size)
    guard = context.guard(*sides, Guard.NOTHING, strays=1)
    if context.cuts_entities_alike(sides[1]):
        guard |= Guard.UNKNOWN
    draws = (draw for recording in state.recordings() for draw in recording.draws)
    draw = next((draw for draw in draws if draw.drawn in (trained.rows, table.rows)), None)
    maker = "The cross-validation" if call.of_fold else UNSEEN_SPLITTER
    name, site = (draw.name, draw.site) if draw else (maker, prediction.train.site)
    split = Split(name, site, trained.rows, table.rows, call.of_fold, guard, context.facts)
    state.recording.log.splits.append(split)


def _is_constant(output: Any) -> bool:
    fingerprints = read(output)
    return bool(fingerprints and (fingerprints.bits == fingerprints.bits[:, :1]).all())
