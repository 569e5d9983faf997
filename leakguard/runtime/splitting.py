"""Splits, folds and cross-validation. Fits in workers cannot be seen, but their folds can."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from leakguard.model.events import Guard, Kind, Prediction, Score, Split
from leakguard.model.roles import Role
from leakguard.runtime import choices, scoring
from leakguard.runtime.calls import Call, Fold, Watching
from leakguard.runtime.cells import Array, read
from leakguard.runtime.context import Context
from leakguard.runtime.estimators import attributes, scores_classes
from leakguard.runtime.examination import examine
from leakguard.runtime.memory import Memory
from leakguard.runtime.rows import Rows
from leakguard.runtime.tables import Table
from leakguard.runtime.training import new_train, settings_with_columns

_CLAIMS = {
    Role.TIME_SPLITTER: Guard.TIME,
    Role.GROUP_SPLITTER: Guard.ENTITY,
    Role.GROUP_TIME_SPLITTER: Guard.TIME | Guard.ENTITY,
}
_MAX_FOLDS = 100  # of one call; leave-one-out has as many as there are rows


class Cut(NamedTuple):
    name: str
    train: Rows
    test: Rows
    guard: Guard
    context: Context | None


def watch_split(memory: Memory, call: Call) -> Watching:
    flat = [data for data in call.args[1:] if _is_flat(data)]
    labels = flat[0] if flat else call.kwargs.get("stratify")
    tables: list[Table] = []
    for data in call.args:
        if tables and (data is labels or len(tables) > 3):
            continue
        if table := memory.see(data, labels, tables[0].ids if tables else None):
            memory.place(table, data, call)
            examine(memory, table, call)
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
    context = next(filter(None, (_context(memory, table) for table in tables)), None)
    cut = _cut(memory, call.name, tables[0], train, test, claimed, context)
    _log(memory, call, tables[0], cut, folds=False)
    for table in tables:
        memory.store.part(table, train)
        memory.store.part(table, test)


def watch_folds(memory: Memory, call: Call) -> Watching:
    """The program's own loop over `splitter.split(X)`."""
    if not (table := memory.see(call.features, call.labels)):
        return
    memory.place(table, call.features, call)
    examine(memory, table, call)
    context = _context(memory, table)
    single = attributes(call.args[0]).get("n_splits") == 1

    def note(fold: Fold) -> None:
        if cut := _fold_cut(memory, table, fold, context):
            _log(memory, call, table, cut, folds=not single)
            memory.store.part(table, np.asarray(fold.train))
            memory.store.part(table, np.asarray(fold.test))
            memory.store.keep(table)

    call.on_fold.append(note)
    yield


def watch_cross_validation(memory: Memory, call: Call) -> Watching:
    estimator = call.argument(0, "estimator")
    if not (table := memory.see(call.features, call.labels)):
        return
    memory.place(table, call.features, call)
    examine(memory, table, call)
    cuts = collect_folds(memory, call, table)
    yield
    if call.name != "cross_val_predict":
        note_folds(memory, call, estimator, table, cuts, call.kwargs.get("scoring"))
        return
    predictions = _fold_predictions(memory, call, estimator, table, cuts)
    predicts = call.kwargs.get("method", "predict") == "predict"
    if cells := read(call.result):
        settings = settings_with_columns(estimator, table)
        classes = predicts and memory.roles.is_classifier(estimator)
        scoring.note_answer(memory, cells, table, predictions, settings, classes=classes)


def collect_folds(memory: Memory, call: Call, table: Table) -> list[Cut]:
    """A list that fills as the call draws its folds."""
    cuts: list[Cut] = []
    context = _context(memory, table)

    def note(fold: Fold) -> None:
        if len(cuts) < _MAX_FOLDS and (cut := _fold_cut(memory, table, fold, context)):
            cuts.append(cut)

    call.on_fold.append(note)
    return cuts


def note_folds(
    memory: Memory,
    call: Call,
    estimator: object,
    table: Table,
    cuts: list[Cut],
    scorers: Any,
    *,
    internal: bool = False,
) -> None:
    predictions = _fold_predictions(memory, call, estimator, table, cuts)
    labels = scoring.labels_of(memory, table.label)
    candidate = choices.Candidate(settings_with_columns(estimator, table))
    result = call.result.get("test_score") if isinstance(call.result, dict) else call.result
    value = float(np.mean(result)) if isinstance(result, np.ndarray) else None
    memory.journal.scorings += len(predictions)
    for name, metric in memory.roles.metrics(estimator, scorers):
        score = Score(name, call.site, metric, predictions, labels, internal=internal)
        score.from_classes = scores_classes(attributes(estimator).get("scoring", scorers))
        memory.journal.log.scores.append(score)
        if not internal:
            choices.note_score(memory, call, score, table.rows, candidate, value)


def _fold_predictions(
    memory: Memory, call: Call, estimator: object, table: Table, cuts: list[Cut]
) -> tuple[Prediction, ...]:
    log, predictions = memory.journal.log, []
    taken = memory.roles.columns_taken(estimator, table.cells)
    for cut in cuts:
        _log(memory, call, table, cut, folds=True)
        train = new_train(memory, call, estimator, table, cut.train)
        if not memory.roles.is_model(estimator):
            train.label_leak = None
        log.trains.append(train)
        predictions.append(Prediction(call.site, train, cut.test, memory.uses(table, taken)))
    log.predictions += predictions
    memory.journal.fits += len(cuts)
    return tuple(predictions)


def _context(memory: Memory, table: Table) -> Context | None:
    # Copies of a row would pass for visits of one entity.
    copied = any(use.step.kind is Kind.OVERSAMPLING for use in memory.uses(table))
    return None if copied else memory.contexts.of(table)


def _fold_cut(memory: Memory, table: Table, fold: Fold, context: Context | None) -> Cut | None:
    everything = np.arange(table.size) if np.asarray(fold.train).dtype.kind != "i" else None
    train, test = (
        np.asarray(side) if everything is None else everything[side]
        for side in (fold.train, fold.test)
    )
    if not (len(train) and len(test)) or max(train.max(), test.max()) >= table.size:
        return None
    role = memory.roles.of(fold.splitter)
    name = type(fold.splitter).__name__
    claimed = _CLAIMS.get(role, Guard.NOTHING) if role else Guard.NOTHING
    return _cut(memory, "`cv`" if name[0] == "_" else name, table, train, test, claimed, context)


def _cut(
    memory: Memory,
    name: str,
    table: Table,
    train: Array,
    test: Array,
    claimed: Guard,
    context: Context | None,
) -> Cut:
    rows = memory.store.numbering.rows
    guard = context.guard(train, test, claimed) if context else claimed
    return Cut(name, rows(table.ids[train]), rows(table.ids[test]), guard, context)


def _log(memory: Memory, call: Call, table: Table, cut: Cut, *, folds: bool) -> None:
    facts = cut.context.facts if cut.context else None
    lineage = memory.uses(table)
    if call.name == "split":  # only the number of rows matters to it, not their values
        lineage = frozenset()
    split = Split(cut.name, call.site, cut.train, cut.test, folds, cut.guard, facts, lineage)
    memory.journal.log.splits.append(split)


def _is_flat(data: Any) -> bool:
    if isinstance(data, list):
        return bool(data) and np.isscalar(data[0])
    return tuple(getattr(data, "shape", (0, 0)))[1:] in ((), (1,))
