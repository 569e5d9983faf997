"""Detect model selection by hand: a loop scores candidates, and the best is scored again."""

from __future__ import annotations

from typing import Any

import numpy as np

from leakguard.model.events import Kind, Score, Step, Trait, Use
from leakguard.runtime.events.records import Sweep, SweepCandidate
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.fingerprints.hashing import Array
from leakguard.runtime.fingerprints.rows import RowBitset
from leakguard.runtime.instrument.calls import Action, WatchedCall
from leakguard.runtime.sites import CallSite
from leakguard.runtime.source.questions import result_ends_loop, result_reaches

_MAX_SWEEPS = 128
_LOSSES = ("_error", "_loss", "_deviance")


def note_score(
    state: RuntimeState,
    call: WatchedCall,
    score: Score,
    rows: RowBitset,
    candidate: SweepCandidate,
    value: Any,
) -> None:
    """Link the score to the sweeps that chose its model, and add it to its own sweep."""
    path = call.caller.path
    own = state.recording.sweeps.get((path, rows, score.name))
    if own is None:
        score.lineage = frozenset(
            Use(sweep.step, rows, call.site)
            for sweep in _relevant_sweeps(state, rows)
            if sweep.path != path
            and _chose(sweep, candidate, call)
            and not _chosen_elsewhere(sweep, candidate, call, state)
        )
        own = Sweep(_step(score, rows), path, candidate, first_score=score)
        _add(state, (path, rows, score.name), own)
    seen = any(found.rows.overlaps(found.train.rows) for found in score.predictions)
    if seen or not isinstance(value, float | np.floating):
        own.count(candidate, None)
    else:
        loss = call.action is Action.METRIC and score.name.endswith(_LOSSES)  # a scorer negates it
        own.count(candidate, -float(value) if loss else float(value))


def note_search(state: RuntimeState, step: Step, settings: str) -> None:
    _add(state, step, Sweep(step, (), SweepCandidate(settings), decisive=True))


def note_curve(
    state: RuntimeState,
    call: WatchedCall,
    score: Score,
    rows: RowBitset,
    candidate: SweepCandidate,
    scores: Array,
) -> None:
    """The threshold that a curve would suggest: the best F1, or the best Youden's J."""
    first, second, thresholds = call.result
    if call.name == "roc_curve":
        merit = second - first
    else:
        merit = np.nan_to_num(first * second / (first + second))[:-1]
    threshold = np.float32(thresholds[merit.argmax()])
    cuts = {np.count_nonzero(scores >= threshold), np.count_nonzero(scores > threshold)}
    candidate = candidate._replace(between=(float(threshold), float(threshold)))
    best = [candidate._replace(cut=int(cut)) for cut in cuts - {np.count_nonzero(scores > 0.5)}]
    sweep = Sweep(_step(score, rows), call.caller.path, candidate, best, decisive=True)
    if len(np.unique(scores)) > 0.8 * len(scores):
        sweep.curve = np.sort(scores)[::-1]
    _add(state, (call.site, rows), sweep)


def _relevant_sweeps(state: RuntimeState, rows: RowBitset) -> list[Sweep]:
    """In nested folds each choice replaces the last, which was made on other folds' test rows."""
    sweeps = [sweep for recording in state.recordings() for sweep in recording.sweeps.values()]
    latest = {(sweep.step.site, sweep.path): sweep.step.rows for sweep in sweeps}
    return [
        sweep
        for sweep in sweeps
        if sweep.decisive
        and sweep.step.rows.overlaps(rows)
        and latest[sweep.step.site, sweep.path].overlaps(rows)
    ]


def _step(score: Score, rows: RowBitset) -> Step:
    return Step(Kind.CHOICE, "the score" if score.name == "score" else score.name, score.site, rows)


def _add(state: RuntimeState, key: object, sweep: Sweep) -> None:
    sweeps = state.recording.sweeps
    sweeps[key] = sweep
    if len(sweeps) > _MAX_SWEEPS:
        idle = (key for key, old in sweeps.items() if not old.decisive)
        del sweeps[next(idle, next(iter(sweeps)))]


def _chose(sweep: Sweep, candidate: SweepCandidate, call: WatchedCall) -> bool:
    """Whether the candidate that is now scored is the one that the sweep picked."""
    if sweep.curve is not None and candidate.cut and candidate.stage is sweep.last.stage:
        # Whatever the criterion, a variable that equals a score came from these rows.
        edge = sweep.curve[candidate.cut - 1 : candidate.cut + 1]
        if any(value in edge for value in map(np.float32, call.caller.local_floats())):
            return True
    assert isinstance(sweep.step.site, CallSite)
    scoring = sweep.step.site, *sweep.path[1:]
    stopped = sweep.step.kind is Kind.CHECKPOINT and candidate == sweep.last
    if stopped and result_ends_loop(scoring):
        return True
    # The best candidate may have been written down beforehand, so the score must lead to it.
    return _is_best(sweep, candidate) and result_reaches(
        scoring, (call.site, *call.caller.path[1:])
    )


def _is_best(sweep: Sweep, candidate: SweepCandidate) -> bool:
    if Trait.SEARCH in sweep.step.traits:
        return candidate.settings == sweep.last.settings
    return any(candidate[:2] == best[:2] for best in sweep.best)


def _chosen_elsewhere(
    sweep: Sweep, candidate: SweepCandidate, call: WatchedCall, state: RuntimeState
) -> bool:
    """Whether other rows picked the same, so that this sweep may only have been printed."""
    if sweep.step.kind is Kind.CHECKPOINT or Trait.SEARCH in sweep.step.traits:
        return False
    others = [
        other
        for recording in state.recordings()
        for other in recording.sweeps.values()
        if other.decisive and other.path != sweep.path
        if not other.step.rows.overlaps(sweep.step.rows)
    ]
    if sweep.several_models or not candidate.between:
        picks = (best for other in others for best in other.best or [other.last])
        return any(best.settings == candidate.settings for best in picks)
    low, high = candidate.between
    ranges = [best.between for other in others for best in other.best if best.between]
    held = [np.float32(value) for value in call.caller.local_floats() if low <= value <= high]
    return any(start <= high and low <= end for start, end in ranges) or any(
        other.curve is not None and np.isin(held, other.curve).any() for other in others
    )
