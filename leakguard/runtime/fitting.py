"""Fits, transforms and predictions."""

from __future__ import annotations

import weakref
from dataclasses import replace
from typing import Any

import numpy as np

from leakguard.model.events import Kind, Prediction, Step, Trait, Use
from leakguard.model.roles import Role
from leakguard.runtime import choices, estimators, forensics, scoring, splitting
from leakguard.runtime.calls import Call, Watching
from leakguard.runtime.cells import read
from leakguard.runtime.estimators import attributes
from leakguard.runtime.examination import examine
from leakguard.runtime.memory import Fitted, Memory
from leakguard.runtime.rows import Rows
from leakguard.runtime.selections import Selection
from leakguard.runtime.tables import Table
from leakguard.runtime.training import new_train, settings_with_columns

_MAX_SAVED = 256


def watch_fit(memory: Memory, call: Call) -> Watching:
    estimator, roles = call.args[0], memory.roles
    before = memory.fitted(estimator) if estimators.goes_on(estimator, call.name) else None
    memory.forget(estimator)
    if estimators.is_frozen(estimator) or not (table := memory.see(call.features, call.labels)):
        return
    is_model = call.labels is not None and roles.is_model(estimator)
    if is_model:
        memory.place(table, call.features, call)
        examine(memory, table, call)
    else:
        memory.contexts.attach(table, call.features)
    folds = splitting.collect_folds(memory, call, table) if roles.is_search(estimator) else None
    fitted = Fitted(weakref.ref(table), settings=settings_with_columns(estimator, table))
    yield
    memory.journal.fits += 1
    rows = table.rows
    if before and (earlier := before.train or next(iter(before.steps), None)):
        assert isinstance(earlier.rows, Rows)
        grown = not rows.within(earlier.rows)
        rows = memory.store.numbering.rows(earlier.rows.ids(), table.ids) if grown else earlier.rows
    if is_model:
        _note_model(memory, call, table, fitted, rows, folds)
        fitted.first = (before.first or before.train) if before else None
    _note_steps(memory, call, table, fitted, rows)
    memory.remember(estimator, fitted)
    _remember_members(memory, call, estimator, fitted, rows)
    if call.name in ("fit_transform", "fit_predict"):
        _transformed(memory, call, table, fitted, call.result)
    elif not is_model and (clusters := attributes(estimator).get("labels_")) is not None:
        _transformed(memory, call, table, fitted, clusters)
    # Only `fit_transform` cross-fits: a later `transform` uses every training label.
    if any(map(estimators.is_target_encoder, memory.roles.leaves(estimator))):
        fitted.steps = [replace(s, traits=s.traits & ~Trait.CROSS_FITTED) for s in fitted.steps]


def watch_apply(memory: Memory, call: Call) -> Watching:
    fitted = memory.fitted(call.args[0])
    if fitted is None and _has_fitted_member(memory, call.args[0]):
        call.see_through = True
        return
    if not (fitted or call.name == "transform") or not (table := memory.see(call.features)):
        return
    if fitted and fitted.train and call.name != "transform":
        memory.place(table, call.features, call)
        yield
        classes = call.name == "predict" and memory.roles.is_classifier(call.args[0])
        scoring.note_prediction(memory, call, fitted, table, call.result, classes=classes)
    else:
        memory.contexts.attach(table, call.features)
        yield
        _transformed(memory, call, table, fitted or Fitted(weakref.ref(table)), call.result)


def watch_transform(memory: Memory, call: Call) -> Watching:
    """A function such as `scale` or `zscore`."""
    by_row = call.kwargs.get("axis") in (1, -1) or call.kwargs.get("lmbda") is not None
    fixed = call.name == "boxcox" and len(call.args) > 1
    if by_row or fixed or not (table := memory.see(call.argument(0, "X", "a", "x"))):
        return
    yield
    memory.journal.fits += 1
    kind = Kind.STATISTIC if call.name == "qcut" else Kind.TRANSFORMER
    fitted = Fitted(weakref.ref(table), [Step(kind, call.name, call.site, table.rows)])
    result = call.result[0] if isinstance(call.result, tuple) else call.result
    _transformed(memory, call, table, fitted, result)


def watch_repack(memory: Memory, call: Call) -> Watching:
    """Sparse rows have only a hash, which cannot be found again in a dense or wider matrix."""
    yield
    first = call.argument(0, "blocks")
    if not memory.journal.tables and not memory.inherited:
        return
    blocks = first if isinstance(first, list | tuple) else [first]
    tables: list[Table] = []
    for block in blocks:
        if table := memory.see(block, ids=tables[0].ids if tables else None):
            tables.append(table)
    if tables and (cells := read(call.result)) and cells.bits.shape[1] == tables[0].size:
        result = memory.store.derive(cells, tables[0].ids)
        result.add(range(len(result.columns)), (i for table in tables for i in table.lineage))
        memory.store.keep(result)


def watch_save(memory: Memory, call: Call) -> Watching:
    """A copy or a pickle is the model that it was made from."""
    if fitted := memory.fitted(call.args[0]):
        state = estimators.state_of(call.args[0])
        memory.saved[state] = fitted if memory.saved.get(state, fitted) is fitted else None
        if len(memory.saved) > _MAX_SAVED:
            del memory.saved[next(iter(memory.saved))]
    yield


def watch_restore(memory: Memory, call: Call) -> Watching:
    yield
    if memory.saved and (fitted := memory.saved.get(estimators.state_of(call.args[0]))):
        memory.remember(call.args[0], fitted)


def _note_model(
    memory: Memory,
    call: Call,
    table: Table,
    fitted: Fitted,
    rows: Rows,
    folds: list[splitting.Cut] | None,
) -> None:
    estimator = call.args[0]
    train = fitted.train = new_train(memory, call, estimator, table, rows)
    fitted.columns = memory.roles.columns_taken(estimator, table.cells)
    fitted.labels = scoring.labels_of(memory, table.label)
    watched = estimators.watched_sets(memory.roles.final(estimator), call.kwargs)
    train.watched = tuple(seen.rows for data in watched if (seen := memory.see(*data)))
    for split in memory.journal.log.splits if train.watched else ():
        split.monitor |= split.test in train.watched and not split.folds
    train.stacked_on |= {
        Prediction(call.site, member.train, table.rows)
        for member in map(memory.fitted, estimators.prefitted_members(estimator))
        if member and member.train
    }
    weights = attributes(estimator).get("coef_")
    if isinstance(weights, np.ndarray) and weights.size == len(table.columns) == table.cells.width:
        step = Step(Kind.SELECTION, "the size of the coefficients", call.site, rows)
        memory.journal.selections.append(Selection(step, table, np.abs(weights).ravel()))
    if folds is not None:
        splitting.note_folds(memory, call, estimator, table, folds, None, internal=True)
        step = Step(Kind.CHOICE, type(estimator).__name__, call.site, table.rows, Trait.SEARCH)
        train.lineage |= {Use(step, table.rows, call.site)}
        if (best := attributes(estimator).get("best_estimator_")) is not None:
            fitted.settings = settings_with_columns(best, table)
            choices.note_search(memory, step, fitted.settings)
    memory.journal.log.trains.append(train)


def _note_steps(memory: Memory, call: Call, table: Table, fitted: Fitted, rows: Rows) -> None:
    estimator, roles = call.args[0], memory.roles
    leaves = list(roles.leaves(estimator))
    if fitted.train and not hasattr(type(leaves[-1]), "transform"):
        return
    learned = {found: leaf for leaf in leaves[::-1] if (found := roles.learns(leaf))}
    for (kind, traits), leaf in learned.items():
        fitted.steps.append(Step(kind, type(leaf).__name__, call.site, rows, traits))
    if len(leaves) > 1 or table.size < 2:
        return
    if roles.of(estimator) is None and call.labels is not None:
        fitted.unknown = Step(Kind.SELECTION, type(estimator).__name__, call.site, rows)
    if roles.of(estimator) is Role.SELECTOR and hasattr(estimator, "get_support"):
        mask = np.asarray(estimator.get_support())
        if mask.shape == (table.cells.width,):
            selection = Selection(fitted.steps[0], table, mask[table.cells.positions])
            memory.journal.selections.append(selection)


def _remember_members(
    memory: Memory, call: Call, estimator: Any, fitted: Fitted, rows: Rows
) -> None:
    """A pipeline's steps, and a search's best model, can be taken out and used alone."""
    if (best := attributes(estimator).get("best_estimator_")) is not None:
        memory.remember(best, fitted)
    for leaf in memory.roles.leaves(estimator):
        if leaf is estimator or leaf is best or estimators.is_frozen(leaf):
            continue
        if fitted.train and memory.roles.is_model(leaf) and not hasattr(type(leaf), "transform"):
            memory.remember(leaf, replace(fitted, table=weakref.ref(Table.__new__(Table))))
        else:
            learned = memory.roles.learns(leaf)
            steps = [Step(learned[0], type(leaf).__name__, call.site, rows)] if learned else []
            memory.remember(leaf, Fitted(fitted.table, steps))


def _has_fitted_member(memory: Memory, estimator: object) -> bool:
    members = [*memory.roles.leaves(estimator), attributes(estimator).get("estimator")]
    return any(memory.fitted(member) for member in members)


def _transformed(memory: Memory, call: Call, table: Table, fitted: Fitted, output: Any) -> None:
    cells = read(output)
    if not cells or cells.bits.shape[1] != table.size:
        return
    result = memory.store.derive(cells, table.ids)
    result.source, result.shape_lineage = table.source or table, table.shape_lineage
    unchanged = result.same_columns(table)
    changed = [column for column in range(len(result.columns)) if column not in unchanged]
    narrowed = not changed and cells.width < table.cells.width
    if fitted.unknown:
        _settle_unknown(fitted, table, result, changed, narrowed)
    uses = [Use(step, result.rows, call.site) for step in fitted.steps]
    for column, origin in unchanged.items():
        result.columns[column] = table.columns[origin]
    result.add(changed, [*frozenset().union(*set(table.columns)), *uses])
    if narrowed:
        result.shape_lineage |= frozenset(uses)
    memory.store.keep(result)


def _settle_unknown(
    fitted: Fitted, table: Table, result: Table, changed: list[int], narrowed: bool
) -> None:
    """A transformer that was given labels shows by its output whether it used them."""
    step, trained = fitted.unknown, fitted.table()
    assert step
    if narrowed and fitted.steps:
        fitted.steps, fitted.unknown = [step], None
    elif trained is table and table.label:
        if any(True for _ in forensics.label_means(result.cells, changed, table.label)):
            fitted.steps = [replace(step, kind=Kind.TARGET_ENCODING, traits=Trait.GROUPED)]
        fitted.unknown = None
