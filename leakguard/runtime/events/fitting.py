"""Fits, transforms and predictions."""

from __future__ import annotations

import weakref
from dataclasses import replace
from typing import Any

import numpy as np

from leakguard.model.events import Kind, Prediction, Step, Trait, Use
from leakguard.model.roles import Role
from leakguard.runtime import early_stopping, estimators
from leakguard.runtime.detectors import preprocessing
from leakguard.runtime.estimators import attributes
from leakguard.runtime.events import choices, scoring, splitting
from leakguard.runtime.events.feature_selection import COEFFICIENTS
from leakguard.runtime.events.inferred_steps import infer_steps
from leakguard.runtime.events.records import ColumnRanking, FitRecord
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.events.training import new_train, settings_with_columns
from leakguard.runtime.fingerprints.hashing import read
from leakguard.runtime.fingerprints.rows import RowBitset
from leakguard.runtime.fingerprints.tables import TrackedTable
from leakguard.runtime.instrument.calls import WatchedCall, Watching

_MAX_SAVED = 256


def watch_fit(state: RuntimeState, call: WatchedCall) -> Watching:
    estimator, roles = call.args[0], state.roles
    before = (
        state.fitted(estimator) if estimators.continues_training(estimator, call.name) else None
    )
    state.forget(estimator)
    if estimators.is_frozen(estimator) or not (table := state.see(call.features, call.labels)):
        return
    labelled = call.labels is not None or state.data_sets.get(call.features) is table
    is_model = labelled and roles.is_model(estimator)
    if is_model:
        state.place(table, call.features, call)
        infer_steps(state, table, call)
    else:
        state.contexts.attach(table, call.features)
    # A guard sees no folds, so to it a search is one model.
    searches = roles.is_search(estimator) and not state.guarding
    folds = splitting.collect_folds(state, call, table) if searches else None
    fitted = FitRecord(weakref.ref(table), settings=settings_with_columns(state, estimator, table))
    yield
    state.recording.fits += 1
    rows = table.rows
    if before and (earlier := before.train or next(iter(before.steps), None)):
        assert isinstance(earlier.rows, RowBitset)
        grown = not rows.within(earlier.rows)
        rows = state.store.numbering.rows(earlier.rows.ids(), table.ids) if grown else earlier.rows
    if is_model:
        _note_model(state, call, table, fitted, rows, folds)
        fitted.first = (before.first or before.train) if before else None
    _note_steps(state, call, table, fitted, rows)
    state.remember(estimator, fitted)
    _remember_members(state, call, estimator, fitted, rows)
    if call.name in ("fit_transform", "fit_predict"):
        _transformed(state, call, table, fitted, call.result)
    elif not is_model and (clusters := attributes(estimator).get("labels_")) is not None:
        _transformed(state, call, table, fitted, clusters)
    # Only `fit_transform` cross-fits: a later `transform` uses every training label.
    if any(map(estimators.is_target_encoder, state.roles.leaves(estimator))):
        fitted.steps = [replace(s, traits=s.traits & ~Trait.CROSS_FITTED) for s in fitted.steps]


def watch_apply(state: RuntimeState, call: WatchedCall) -> Watching:
    fitted = state.fitted(call.args[0])
    if fitted is None and _has_fitted_member(state, call.args[0]):
        call.see_through = True
        return
    if not (fitted or call.name == "transform") or not (table := state.see(call.features)):
        return
    if fitted and fitted.train and call.name != "transform":
        state.place(table, call.features, call)
        yield
        classes = call.name == "predict" and state.roles.is_classifier(call.args[0])
        scoring.note_prediction(state, call, fitted, table, call.result, classes=classes)
    else:
        state.contexts.attach(table, call.features)
        yield
        _transformed(state, call, table, fitted or FitRecord(weakref.ref(table)), call.result)


def watch_transform(state: RuntimeState, call: WatchedCall) -> Watching:
    """A function such as `scale` or `zscore`."""
    by_row = call.kwargs.get("axis") in (1, -1) or call.kwargs.get("lmbda") is not None
    fixed = call.name == "boxcox" and len(call.args) > 1
    if by_row or fixed or not (table := state.see(call.argument(0, "X", "a", "x"))):
        return
    yield
    state.recording.fits += 1
    kind = Kind.STATISTIC if call.name == "qcut" else Kind.TRANSFORMER
    fitted = FitRecord(weakref.ref(table), [Step(kind, call.name, call.site, table.rows)])
    result = call.result[0] if isinstance(call.result, tuple) else call.result
    _transformed(state, call, table, fitted, result)


def watch_repack(state: RuntimeState, call: WatchedCall) -> Watching:
    """Sparse rows have only a hash, which cannot be found again in a dense or wider matrix."""
    yield
    first = call.argument(0, "blocks")
    if not state.recording.tables and not state.inherited:
        return
    blocks = first if isinstance(first, list | tuple) else [first]
    tables: list[TrackedTable] = []
    for block in blocks:
        if table := state.see(block, ids=tables[0].ids if tables else None):
            tables.append(table)
    if (
        tables
        and (fingerprints := read(call.result))
        and fingerprints.bits.shape[1] == tables[0].size
    ):
        result = state.store.derive(fingerprints, tables[0].ids)
        result.add(range(len(result.columns)), (i for table in tables for i in table.lineage))
        state.store.keep(result)


def watch_save(state: RuntimeState, call: WatchedCall) -> Watching:
    """Remember a fitted model's state, so that its copies and pickles are recognised."""
    if fitted := state.fitted(call.args[0]):
        key = estimators.state_of(call.args[0])
        state.saved[key] = fitted if state.saved.get(key, fitted) is fitted else None
        if len(state.saved) > _MAX_SAVED:
            del state.saved[next(iter(state.saved))]
    yield


def watch_restore(state: RuntimeState, call: WatchedCall) -> Watching:
    yield
    if state.saved and (fitted := state.saved.get(estimators.state_of(call.args[0]))):
        state.remember(call.args[0], fitted)


def _note_model(
    state: RuntimeState,
    call: WatchedCall,
    table: TrackedTable,
    fitted: FitRecord,
    rows: RowBitset,
    folds: list[splitting.ObservedSplit] | None,
) -> None:
    estimator = call.args[0]
    train = fitted.train = new_train(state, call, estimator, table, rows)
    fitted.columns = state.roles.columns_taken(estimator, table.fingerprints)
    fitted.labels = scoring.labels_of(state, table.label)
    watched = early_stopping.steering_sets(state.roles.final(estimator), call.kwargs)
    tables = filter(None, (state.see(*data) for data in watched))
    train.watched = tuple(seen.rows for seen in tables if seen is not table)
    for split in state.recording.log.splits if train.watched else ():
        split.monitor |= split.test in train.watched and not split.folds
    train.stacked_on |= {
        Prediction(call.site, member.train, table.rows)
        for member in map(state.fitted, estimators.prefitted_members(estimator))
        if member and member.train
    }
    weights = attributes(estimator).get("coef_")
    if (
        isinstance(weights, np.ndarray)
        and weights.size == len(table.columns) == table.fingerprints.width
    ):
        step = Step(Kind.SELECTION, COEFFICIENTS, call.site, rows)
        state.recording.selections.append(ColumnRanking(step, table, np.abs(weights).ravel()))
    if folds is not None:
        splitting.note_folds(state, call, estimator, table, folds, None, internal=True)
        step = Step(Kind.CHOICE, type(estimator).__name__, call.site, table.rows, Trait.SEARCH)
        train.lineage |= {Use(step, table.rows, call.site)}
        if (best := attributes(estimator).get("best_estimator_")) is not None:
            fitted.settings = settings_with_columns(state, best, table)
            choices.note_search(state, step, fitted.settings)
    state.recording.log.trains.append(train)


def _note_steps(
    state: RuntimeState, call: WatchedCall, table: TrackedTable, fitted: FitRecord, rows: RowBitset
) -> None:
    estimator, roles = call.args[0], state.roles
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
        if mask.shape == (table.fingerprints.width,):
            selection = ColumnRanking(fitted.steps[0], table, mask[table.fingerprints.positions])
            state.recording.selections.append(selection)


def _remember_members(
    state: RuntimeState, call: WatchedCall, estimator: Any, fitted: FitRecord, rows: RowBitset
) -> None:
    """A pipeline's steps, and a search's best model, can be taken out and used alone."""
    if (best := attributes(estimator).get("best_estimator_")) is not None:
        state.remember(best, fitted)
    if (booster := attributes(estimator).get("_Booster")) is not None:
        state.remember(booster, fitted)
    for leaf in state.roles.leaves(estimator):
        if leaf is estimator or leaf is best or estimators.is_frozen(leaf):
            continue
        if fitted.train and state.roles.is_model(leaf) and not hasattr(type(leaf), "transform"):
            state.remember(
                leaf, replace(fitted, table=weakref.ref(TrackedTable.__new__(TrackedTable)))
            )
        else:
            learned = state.roles.learns(leaf)
            steps = [Step(learned[0], type(leaf).__name__, call.site, rows)] if learned else []
            state.remember(leaf, FitRecord(fitted.table, steps))


def _has_fitted_member(state: RuntimeState, estimator: object) -> bool:
    members = [*state.roles.leaves(estimator), attributes(estimator).get("estimator")]
    return any(state.fitted(member) for member in members)


def _transformed(
    state: RuntimeState, call: WatchedCall, table: TrackedTable, fitted: FitRecord, output: Any
) -> None:
    fingerprints = read(output)
    if not fingerprints or fingerprints.bits.shape[1] != table.size:
        return
    result = state.store.derive(fingerprints, table.ids)
    result.source, result.shape_lineage = table.source or table, table.shape_lineage
    unchanged = result.same_columns(table)
    changed = [column for column in range(len(result.columns)) if column not in unchanged]
    narrowed = not changed and fingerprints.width < table.fingerprints.width
    if fitted.unknown:
        _settle_unknown(fitted, table, result, changed, narrowed, state.recording.notes)
    uses = [Use(step, result.rows, call.site) for step in fitted.steps]
    for column, origin in unchanged.items():
        result.columns[column] = table.columns[origin]
    result.add(changed, [*frozenset().union(*set(table.columns)), *uses])
    if narrowed:
        result.shape_lineage |= frozenset(uses)
    state.store.keep(result)


def _settle_unknown(
    fitted: FitRecord,
    table: TrackedTable,
    result: TrackedTable,
    changed: list[int],
    narrowed: bool,
    notes: dict[str, None],
) -> None:
    """A transformer that was given labels shows by its output whether it used them."""
    step, trained = fitted.unknown, fitted.table()
    assert step
    if narrowed and fitted.steps:
        fitted.steps, fitted.unknown = [step], None
    elif trained is table and table.label:
        if any(preprocessing.label_means(result.fingerprints, changed, table.label, notes)):
            fitted.steps = [replace(step, kind=Kind.TARGET_ENCODING, traits=Trait.GROUPED)]
        fitted.unknown = None
