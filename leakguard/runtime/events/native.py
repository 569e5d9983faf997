"""Interfaces unlike scikit-learn's, translated into its `fit` and `predict`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from itertools import takewhile
from pathlib import PurePath
from typing import Any

import numpy as np

from leakguard.libraries.boosting import NAMES
from leakguard.model.events import Kind, Step
from leakguard.runtime.estimators import attributes
from leakguard.runtime.events import fitting
from leakguard.runtime.events.records import ColumnRanking
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.fingerprints.tables import TrackedTable
from leakguard.runtime.instrument.calls import WatchedCall, Watching
from leakguard.runtime.sites import stack
from leakguard.runtime.source.questions import reads_attribute


def watch_data_set(state: RuntimeState, call: WatchedCall) -> Watching:
    """`DMatrix`, `Dataset` and `Pool` do not give their rows back, so they are read going in."""
    if table := state.see(call.features, call.argument(2, "label")):
        state.place(table, call.features, call)
        state.data_sets.put(call.args[0], table)
    yield


def watch_train(state: RuntimeState, call: WatchedCall) -> Watching:
    """A function of parameters and a data set, which returns the model."""
    rounds = {"num_boost_round": call.argument(2, "num_boost_round")}
    options = {**call.kwargs, "valid_sets": call.argument(3, "valid_sets")}
    settings = {**dict(call.argument(0, "params") or {}), **rounds}
    model = _stand_in(call.module, NAMES[call.module], settings)
    data = call.argument(1, "dtrain", "train_set")
    yield from fitting.watch_fit(state, replace(call, args=(model, data), kwargs=options))
    if fitted := state.fitted(model):
        state.remember(call.result, fitted)


def watch_estimate(state: RuntimeState, call: WatchedCall) -> Watching:
    """The `fit` of a statsmodels model, which was given its data when it was built."""
    built = call.args[0]
    between = takewhile(lambda frame: frame is not call.caller.frames[0], stack())
    if any("statsmodels" in PurePath(frame.f_code.co_filename).parts for frame in between):
        return  # a regression inside a statistical test, such as a variance inflation factor
    model = _stand_in(call.module, type(built).__name__, call.kwargs)
    data = (model, attributes(built.data).get("orig_exog"), built.endog)
    yield from fitting.watch_fit(state, replace(call, args=data, kwargs={}))
    if (fitted := state.fitted(model)) and fitted.train:
        # A fit to all rows, looked at on those rows, is inference rather than evaluation.
        fitted.train.validated_inside = True
        state.remember(built, fitted)
        if (table := fitted.table()) and reads_attribute(call.caller.path, "pvalues"):
            _note_significance(state, call, table)


def _note_significance(state: RuntimeState, call: WatchedCall, table: TrackedTable) -> None:
    """The program reads p-values, by which it may pick columns. A regularised fit has none."""
    if call.name == "fit" and np.ndim(call.result.params) == 1:
        bits = table.fingerprints.bits
        scores = np.abs(np.asarray(call.result.tvalues))[table.fingerprints.positions]
        scores[(bits == bits[:, :1]).all(axis=1)] = 0  # the constant is no candidate
        step = Step(Kind.SELECTION, "the p-value", call.site, table.rows)
        state.recording.selections.append(ColumnRanking(step, table, np.nan_to_num(scores)))


def watch_evaluate(state: RuntimeState, call: WatchedCall) -> Watching:
    """`model.predict(params, exog)`, which results call once they have applied any formula."""
    built, rows = call.args[0], call.argument(2, "exog")
    translated = replace(call, args=(built, built.exog if rows is None else rows), kwargs={})
    for _ in fitting.watch_apply(state, translated):
        yield
        translated.result = call.result


def _stand_in(module: str, name: str, settings: Mapping[str, Any]) -> object:
    model = _stand_in_class(module, name)()
    vars(model).update(settings)
    return model


@cache
def _stand_in_class(module: str, name: str) -> type:
    """Estimators are told by their class's name and package, and models by having `predict`."""
    return type(name, (), {"__module__": module, "predict": None})
