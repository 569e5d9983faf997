"""Writes the events of the calls that it is shown, and lets none of its own faults out."""

from __future__ import annotations

import os
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from leakguard.runtime import fitting, resampling, scoring, selections, splitting
from leakguard.runtime.calls import Action, Call, Fold, Watching
from leakguard.runtime.memory import Memory


def _watch_narrow(memory: Memory, call: Call) -> Watching:
    changes = call.name == "pop" or bool(call.kwargs.get("inplace"))
    memory.contexts.notice(call.args[0], may_change=changes)
    yield


_WATCHERS: dict[Action, Callable[[Memory, Call], Watching]] = {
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
    Action.RANK: selections.watch_ranking,
    Action.SPLIT: splitting.watch_split,
    Action.FOLDS: splitting.watch_folds,
    Action.CROSS_VALIDATE: splitting.watch_cross_validation,
    Action.NARROW: _watch_narrow,
}


def record(memory: Memory, call: Call) -> Watching:
    if call.action not in _WATCHERS:
        return
    steps = _WATCHERS[call.action](memory, call)
    others = len(call.on_fold)
    faults: list[str] = []
    with _contained(faults):
        next(steps, None)
    call.on_fold[others:] = [partial(_on_fold, memory, call, f) for f in call.on_fold[others:]]
    yield  # input that the library itself refuses ends here, and is no fault of ours
    with _contained(faults):
        next(steps, None)
        memory.journal.trim(memory.settings.codes)
    _report(memory, call, faults)


def _on_fold(memory: Memory, call: Call, listener: Callable[[Fold], None], fold: Fold) -> None:
    faults: list[str] = []
    with _contained(faults):
        listener(fold)
        memory.journal.trim(memory.settings.codes)
    _report(memory, call, faults)


def _report(memory: Memory, call: Call, faults: list[str]) -> None:
    for fault in faults:
        memory.journal.gaps.setdefault(call.site, f"`{call.name}` was not checked: {fault}")


@contextmanager
def _contained(faults: list[str]) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):
            yield
    except Exception as error:
        faults.append(repr(error))
        if os.environ.get("LEAKGUARD_DEBUG"):
            traceback.print_exc()
