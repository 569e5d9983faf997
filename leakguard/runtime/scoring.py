"""Predictions, and the scores that they reach."""

from __future__ import annotations

import re
import weakref
from typing import Any, NamedTuple

import numpy as np

from leakguard.model.events import Guard, Metric, Prediction, Score, Split
from leakguard.runtime import choices, matching, resampling
from leakguard.runtime.calls import Call, Watching
from leakguard.runtime.cells import Array, Cells, read, read_label, spread
from leakguard.runtime.estimators import metric_of
from leakguard.runtime.examination import compare
from leakguard.runtime.labels import Labels
from leakguard.runtime.memory import Fitted, Memory
from leakguard.runtime.tables import Table
from leakguard.runtime.training import settle

_BY_HAND = re.compile(
    r"(^|_)(precision|recall|sensitivity|specificity|crosstab|f1|tp)(?!.*score)(_|$)"
)
_MAX_BLENDED = 32


class Answer(NamedTuple):
    """What a `predict` returned, for finding it again among a metric's arguments."""

    table: Table
    predictions: tuple[Prediction, ...]
    candidate: choices.Candidate
    fitted: Fitted | None
    asked: weakref.ref[Table]


def labels_of(memory: Memory, label: Cells | None) -> Labels | None:
    return Labels(label, memory.settings.data) if label else None


def note_prediction(
    memory: Memory, call: Call, fitted: Fitted, table: Table, output: Any, *, classes: bool
) -> None:
    prediction = _predicted(memory, call, fitted, table)
    if cells := read(output):
        note_answer(memory, cells, table, (prediction,), fitted, classes=classes)


def note_answer(
    memory: Memory,
    cells: Cells,
    asked: Table,
    predictions: tuple[Prediction, ...],
    model: Fitted | str,
    *,
    classes: bool,
) -> None:
    """`model` is only the settings, for the many models of a cross-validation."""
    if cells.bits.shape[1] != asked.size:
        return
    table = memory.store.derive(cells, asked.ids)
    table.add(range(len(table.columns)), predictions)
    table.held_classes = classes
    memory.store.keep(table)
    fitted = None if isinstance(model, str) else model
    answer = Answer(table, predictions, _candidate(model), fitted, weakref.ref(asked))
    memory.journal.answers.append(answer)


def watch_score(memory: Memory, call: Call) -> Watching:
    """An estimator's own `score`. A guard also passes the scorers that call its `predict`."""
    estimator = call.args[0]
    fitted = memory.fitted(estimator)
    if fitted is None:
        call.see_through = True  # its members may be known, and its metric is
        return
    if not (fitted.train and (table := memory.see(call.features, call.labels))):
        return
    memory.place(table, call.features, call)
    yield
    prediction = _predicted(memory, call, fitted, table)
    _scored(memory, call, fitted, table, prediction)
    memory.journal.scorings += 1
    for name, metric in memory.roles.metrics(estimator, call.scorers):
        score = _log(memory, call, name, metric, (prediction,), table.label, fitted)
        choices.note_score(memory, call, score, table.rows, _candidate(fitted), call.result)


def watch_metric(memory: Memory, call: Call) -> Watching:
    yield
    truth = call.argument(0, "y_true")
    output = call.argument(1, "y_pred", "y_score", "y_proba", "y_prob", "pred_decision")
    answers, cut = _answers_behind(memory, output)
    if not answers and _same_as(memory, read(truth), truth):  # the two were swapped
        truth, output = output, truth
        answers, cut = _answers_behind(memory, output)
    label = read_label(truth)
    predictions = tuple(found for answer in answers for found in answer.predictions)
    first = answers[0] if answers else None
    if not first:
        predictions = _assembled(memory, output, label)
    for answer in answers:
        if answer.fitted and (asked := answer.asked()):
            asked.label = asked.label or (
                label if label and label.bits.shape[1] == asked.size else None
            )
            _scored(memory, call, answer.fitted, asked, answer.predictions[0])
    memory.journal.scorings += bool(predictions)
    if not predictions:
        note = "Some scores could not be traced to a model that was fitted here."
        memory.journal.notes[note] = None
    metric = metric_of(call.module, call.name)
    score = _log(memory, call, call.name, metric, predictions, label, first and first.fitted)
    score.thresholded = cut is not None
    # Probabilities that are all 0 or 1 look like classes, and they are if the model is never wrong.
    perfect = score.thresholded and np.array_equal(truth, output)
    predicted_classes = len(answers) == 1 and answers[0].table.held_classes
    score.from_classes = predicted_classes or (
        score.thresholded and not (_is_float(output) and perfect)
    )
    if first:
        candidate = first.candidate._replace(cut=cut)
        if call.name in ("roc_curve", "precision_recall_curve") and (scores := read(output)):
            values = scores.bits[0].view(np.float32)
            choices.note_curve(memory, call, score, first.table.rows, candidate, values)
        elif len(answers) == 1:
            choices.note_score(memory, call, score, first.table.rows, candidate, call.result)


def _candidate(model: Fitted | str) -> choices.Candidate:
    if isinstance(model, str):
        return choices.Candidate(model)
    return choices.Candidate(model.settings, None, model.train, model.first)


def _log(
    memory: Memory,
    call: Call,
    name: str,
    metric: Metric,
    predictions: tuple[Prediction, ...],
    label: Cells | None,
    fitted: Fitted | None,
) -> Score:
    labels = None if metric is Metric.REGRESSION else labels_of(memory, label)
    if labels and fitted and fitted.labels:
        labels.pool(fitted.labels)
    scores = memory.journal.log.scores
    scores.append(score := Score(name, call.site, metric, predictions, labels))
    if metric is Metric.ACCURACY and call.caller.frames:
        code = call.caller.frames[0].f_code
        if any(map(_BY_HAND.search, (*code.co_names, *code.co_varnames))):
            scores.append(Score("a measure written by hand", call.site, Metric.OTHER, ()))
    return score


def _predicted(memory: Memory, call: Call, fitted: Fitted, table: Table) -> Prediction:
    assert fitted.train
    if trained := fitted.table():
        fitted.train.lineage |= trained.uses_of(
            fitted.columns
        )  # the other side of a split may have told more
    taken = memory.roles.columns_taken(call.args[0], table.cells)
    rows = table.rows
    if trained and trained.rows == fitted.train.rows and _meet_by_chance(table, trained):
        rows = memory.store.numbering.rows(np.setdiff1d(table.ids, trained.ids))
    prediction = Prediction(call.site, fitted.train, rows, memory.uses(table, taken))
    memory.journal.log.predictions.append(prediction)
    return prediction


def _meet_by_chance(table: Table, trained: Table) -> bool:
    """Equal rows cannot be told apart, so each side may have been given the same one's number."""
    shared = table.rows.count_shared(trained.rows)
    partly = 0 < shared < min(table.size, trained.size)
    return (
        partly and table.has_layout_of(trained) and matching.by_whole_rows(table, trained) is None
    )


def _scored(
    memory: Memory, call: Call, fitted: Fitted, table: Table, prediction: Prediction
) -> None:
    """What only the two sides together can show."""
    train, trained = prediction.train, fitted.table()
    if not trained or prediction.rows.overlaps(trained.rows):
        return
    for split in memory.journal.log.splits:
        split.monitor = split.monitor and split.test != prediction.rows
    if not table.compared or table.compared[0]() is not trained:
        table.compared = (
            weakref.ref(trained),
            *compare(memory, trained, table, fitted.columns, call),
        )
        if not resampling.straddles(memory, trained, table):
            _note_unseen_split(memory, trained, table, prediction)
            if table.label:
                resampling.recognise(memory, table, call, held_out=True)
    _, of_both, of_judged = table.compared
    train.lineage |= of_both
    prediction.lineage |= of_both | of_judged | memory.uses(table, [])
    settle(train.lineage | prediction.lineage, train.site)


def _note_unseen_split(
    memory: Memory, trained: Table, table: Table, prediction: Prediction
) -> None:
    """A slice or a mask is no call, so the data must say whether it went by time or entity."""
    for split in (split for journal in memory.journals() for split in journal.log.splits):
        if table.rows.within(split.test) and trained.rows.overlaps(split.train):
            return
    if not (context := memory.contexts.of(trained, table)):
        return
    sides = np.arange(trained.size), trained.size + np.arange(table.size)
    guard = context.guard(*sides, Guard.NOTHING, strays=1)
    if context.cuts_entities_alike(sides[1]):
        guard |= Guard.UNKNOWN
    draws = (draw for journal in memory.journals() for draw in journal.draws)
    draw = next((draw for draw in draws if draw.drawn in (trained.rows, table.rows)), None)
    name, site = (draw.name, draw.site) if draw else ("The program", prediction.train.site)
    split = Split(name, site, trained.rows, table.rows, False, guard, context.facts)
    memory.journal.log.splits.append(split)


def _recent_answers(memory: Memory, size: int) -> list[Answer]:
    answers = (answer for journal in memory.journals() for answer in reversed(journal.answers))
    return [answer for answer in answers if answer.table.size == size]


def _is_float(output: Any) -> bool:
    kind = type(output[0]) if isinstance(output, list) else getattr(output, "dtype", float)
    return "float" in str(kind).lower()


def _same_as(memory: Memory, cells: Cells | None, output: Any) -> Answer | None:
    if cells is None:
        return None
    digest = Table(cells).digests[-1]
    equal = [a for a in _recent_answers(memory, cells.bits.shape[1]) if digest in a.table.digests]
    # A full-grown tree's probabilities have the values of its classes, but not their dtype.
    whole = not _is_float(output)
    alike = (a for a in equal if a.table.held_classes == whole and a.fitted is equal[0].fitted)
    return next(alike, equal[0] if equal else None)


def _answers_behind(memory: Memory, output: Any) -> tuple[list[Answer], int | None]:
    """The answers that a metric's argument was made from, and the threshold's cut if any."""
    cells = read(output)
    if same := _same_as(memory, cells, output):
        return [same], None
    if cells is None or not cells.numeric[-1]:
        return [], None
    values = cells.numbers(len(cells.bits) - 1)
    sample = spread(len(values), 1000)
    few, recent = values[sample], _recent_answers(memory, len(values))
    if len(distinct := np.unique(few)) < 2 or len(few) < 8:
        return [], None
    for answer in recent:
        numbers = answer.table.cells.bits[:, sample].view(np.float32)
        if len(numbers) > 1 and np.array_equal(numbers.argmax(axis=0), few):
            return [answer], int(np.count_nonzero(values))
        if _follows(few, numbers[-1]):
            cut = len(distinct) == 2 and not answer.table.held_classes and set(distinct) == {0, 1}
            return [answer], int(np.count_nonzero(values)) if cut else None
    return _blended(few, sample, recent), None


def _follows(values: Array, source: Array) -> bool:
    """Whether the values are a monotone function of the source, as a threshold or `expm1` is."""
    order = np.argsort(source)
    steps, level = np.diff(values[order]), np.diff(source[order]) == 0
    return bool(
        ((steps >= 0).all() or (steps <= 0).all())
        and np.mean(steps[level] != 0 if level.any() else 0) < 0.02
    )


def _blended(values: Array, sample: Array, recent: list[Answer]) -> list[Answer]:
    answers = [a for a in recent if a.table.rows == recent[0].table.rows][:_MAX_BLENDED]
    answers = [answer for answer in answers if answer.table.cells.numeric[-1]]
    if not 1 < len(answers) < len(values) / 2:
        return []
    columns = np.array([a.table.cells.bits[-1, sample].view(np.float32) for a in answers], float).T
    if not (np.isfinite(columns).all() and np.isfinite(values).all()):
        return []
    weights = np.linalg.lstsq(columns, values, rcond=None)[0]
    if not np.allclose(columns @ weights, values, rtol=1e-4, atol=1e-5):
        return []
    return [answer for answer, weight in zip(answers, weights, strict=True) if abs(weight) > 1e-3]


def _assembled(memory: Memory, output: Any, label: Cells | None) -> tuple[Prediction, ...]:
    """Predictions that were gathered fold by fold, or of which only a part is scored."""
    if (cells := read(output)) is None:
        return ()
    parts: list[Table] = []
    for answer in reversed(memory.journal.answers):
        if not any(answer.table.rows.overlaps(part.rows) for part in parts):
            parts.append(answer.table)
        if sum(part.size for part in parts) == cells.bits.shape[1]:
            gathered = np.concatenate([part.cells.bits[-1] for part in parts])
            if np.array_equal(np.sort(gathered), np.sort(cells.bits[-1])):
                return tuple(found for part in parts[::-1] for found in part.predictions)
            break
    table = Table(cells, label)
    memory.store.number(table, memory.store.identify(table, merge=False))
    memory.store.inherit(table)
    return tuple(sorted(table.predictions, key=lambda prediction: prediction.train.serial))
