"""Dispatch each watched call to its handler. A handler's exception becomes an LG001 finding."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from leakguard.runtime import sklearn_internals
from leakguard.runtime.events import (
    feature_selection,
    fitting,
    native,
    resampling,
    scoring,
    splitting,
)
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.instrument.calls import Action, Fold, WatchedCall, Watching


def _watch_narrow(state: RuntimeState, call: WatchedCall) -> Watching:
    changes = call.name == "pop" or bool(call.kwargs.get("inplace"))
    state.contexts.notice(call.args[0], may_change=changes)
    yield


_WATCHERS: dict[Action, Callable[[RuntimeState, WatchedCall], Watching]] = {
    Action.FIT: fitting.watch_fit,
    Action.APPLY: fitting.watch_apply,
    Action.TRANSFORM: fitting.watch_transform,
    Action.REPACK: fitting.watch_repack,
    Action.SAVE: fitting.watch_save,
    Action.RESTORE: fitting.watch_restore,
    Action.SCORE: scoring.watch_score,
    Action.METRIC: scoring.watch_metric,
    Action.RESAMPLE: resampling.watch_sampler,
    Action.DRAW: resampling.watch_draw,
    Action.RANK: feature_selection.watch_ranking,
    Action.PERMUTE: feature_selection.watch_permutation,
    Action.DATA_SET: native.watch_data_set,
    Action.TRAIN: native.watch_train,
    Action.ESTIMATE: native.watch_estimate,
    Action.EVALUATE: native.watch_evaluate,
    Action.UNFOLLOWED: scoring.watch_unfollowed,
    Action.SPLIT: splitting.watch_split,
    Action.FOLDS: splitting.watch_folds,
    Action.CROSS_VALIDATE: splitting.watch_cross_validation,
    Action.NARROW: _watch_narrow,
}
_SELF_CHECKED = (Action.FIT, Action.SCORE, Action.CROSS_VALIDATE)


def record(state: RuntimeState, call: WatchedCall) -> Watching:
    if call.action not in _WATCHERS:
        return
    steps = _WATCHERS[call.action](state, call)
    others = len(call.on_fold)
    faults: list[str] = []
    with _contained(faults):
        if call.action in _SELF_CHECKED and (changes := sklearn_internals.changes()):
            state.recording.unsupported = state.recording.unsupported or (call.site, changes)
        next(steps, None)
    call.on_fold[others:] = [partial(_on_fold, state, call, f) for f in call.on_fold[others:]]
    yield  # input that the library itself refuses ends here, and is no fault of ours
    with _contained(faults):
        next(steps, None)
        state.recording.trim(state.settings.codes)
    _report(state, call, faults)


def _on_fold(
    state: RuntimeState, call: WatchedCall, listener: Callable[[Fold], None], fold: Fold
) -> None:
    faults: list[str] = []
    with _contained(faults):
        listener(fold)
        state.recording.trim(state.settings.codes)
    _report(state, call, faults)


def _report(state: RuntimeState, call: WatchedCall, faults: list[str]) -> None:
    for fault in faults:
        state.recording.gaps.setdefault(call.site, f"`{call.name}` was not checked: {fault}")


@contextmanager
def _contained(faults: list[str]) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        faults.append(repr(error))
        if os.environ.get("LEAKGUARD_DEBUG"):
            traceback.print_exc()
