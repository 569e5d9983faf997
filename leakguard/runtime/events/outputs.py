"""Find the model outputs behind a metric's argument, which may be cut, blended or gathered."""

from __future__ import annotations

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from leakguard.model.events import Prediction
from leakguard.runtime.events.records import ModelOutput, SweepCandidate
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.fingerprints.hashing import Array, Fingerprints, read, spread
from leakguard.runtime.fingerprints.tables import TrackedTable

_PROBED_ROWS = 8
_MAX_BLENDED = 32
_MAX_BLENDED_AND_CUT = 4
_BLEND_WEIGHTS = np.linspace(0, 1, 101)[:, None]


class TracedOutput(NamedTuple):
    outputs: list[ModelOutput]
    candidate: SweepCandidate  # its `cut` is set if the program thresholded them


def is_float(output: Any) -> bool:
    kind = type(output[0]) if isinstance(output, list) else getattr(output, "dtype", float)
    return "float" in str(kind).lower()


def trace(state: RuntimeState, output: Any) -> TracedOutput | None:
    if (fingerprints := read(output)) is None:
        return None
    recent = _recent(state, fingerprints.bits.shape[1])
    if same := _same_as(recent, fingerprints, output):
        return TracedOutput([same], same.candidate)
    if not fingerprints.numeric[-1]:
        return None
    values = fingerprints.numbers(len(fingerprints.bits) - 1)
    sample = spread(len(values), 1000)
    few, positives = values[sample], int(np.count_nonzero(values))
    if len(distinct := np.unique(few)) < 2 or len(few) < 8:
        return None
    binary = len(distinct) == 2 and set(distinct) == {0, 1}
    for found in recent:
        numbers = found.table.fingerprints.bits[:, sample].view(np.float32)
        if len(numbers) > 1 and np.array_equal(numbers.argmax(axis=0), few):
            return TracedOutput(
                [found], _cut(found, values) if binary else _cut_at(found, positives)
            )
        if _follows(few, numbers[-1]):
            cut = binary and not found.table.held_classes
            return TracedOutput([found], _cut(found, values) if cut else found.candidate)
    alike = [it for it in recent if it.table.rows == recent[0].table.rows][:_MAX_BLENDED]
    alike = [it for it in alike if it.table.fingerprints.numeric[-1]]
    if not 1 < len(alike) < len(few) / 2:
        return None
    columns = np.array([it.table.fingerprints.numbers(-1)[sample] for it in alike])
    if not (np.isfinite(columns).all() and np.isfinite(few).all()):
        return None
    blend = _blended(few, columns, alike)
    return blend or (_blended_and_cut(few, columns, alike, positives) if binary else None)


def assembled(
    state: RuntimeState, output: Any, label: Fingerprints | None
) -> tuple[Prediction, ...]:
    """Predictions that were gathered fold by fold, or of which only a part is scored."""
    if (fingerprints := read(output)) is None:
        return ()
    parts: list[TrackedTable] = []
    for model_output in reversed(state.recording.outputs):
        table = model_output.table
        # Other models may have predicted the same folds in between.
        probes = table.fingerprints.bits[-1, :_PROBED_ROWS, None]
        among = (probes == fingerprints.bits[-1]).any(axis=1).all()
        if among and not any(table.rows.overlaps(part.rows) for part in parts):
            parts.append(table)
        if sum(part.size for part in parts) == fingerprints.bits.shape[1]:
            gathered = np.concatenate([part.fingerprints.bits[-1] for part in parts])
            if np.array_equal(np.sort(gathered), np.sort(fingerprints.bits[-1])):
                return tuple(found for part in parts[::-1] for found in part.predictions)
            break
    table = TrackedTable(fingerprints, label)
    state.store.number(table, state.store.identify(table, merge=False))
    state.store.inherit(table)
    return tuple(sorted(table.predictions, key=lambda prediction: prediction.train.serial))


def _recent(state: RuntimeState, size: int) -> list[ModelOutput]:
    outputs = (it for recording in state.recordings() for it in reversed(recording.outputs))
    return [it for it in outputs if it.table.size == size]


def _same_as(
    recent: list[ModelOutput], fingerprints: Fingerprints, output: Any
) -> ModelOutput | None:
    digest = TrackedTable(fingerprints).digests[-1]
    equal = [it for it in recent if digest in it.table.digests]
    # A full-grown tree's probabilities have the values of its classes, but not their dtype.
    whole = not is_float(output)
    alike = (it for it in equal if it.table.held_classes == whole and it.fitted is equal[0].fitted)
    return next(alike, equal[0] if equal else None)


def _cut_at(output: ModelOutput, positives: int) -> SweepCandidate:
    return output.candidate._replace(cut=positives)


def _cut(output: ModelOutput, classes: Array) -> SweepCandidate:
    """The threshold itself is not seen, only the scores on either side of it."""
    scores = output.table.fingerprints.numbers(-1)
    between = float(scores[classes == 0].max()), float(scores[classes != 0].min())
    return _cut_at(output, int(np.count_nonzero(classes)))._replace(between=between)


def _follows(values: Array, source: Array) -> bool:
    """Whether the values are a monotone function of the source, as a threshold or `expm1` is."""
    order = np.argsort(source)
    steps, level = np.diff(values[order]), np.diff(source[order]) == 0
    return bool(
        ((steps >= 0).all() or (steps <= 0).all())
        and np.mean(steps[level] != 0 if level.any() else 0) < 0.02
    )


def _blended(values: Array, columns: Array, outputs: list[ModelOutput]) -> TracedOutput | None:
    # A model that is asked again gives the same column, which would take a share of the weight.
    first = list({column.tobytes(): at for at, column in reversed([*enumerate(columns)])}.values())
    weights = np.linalg.lstsq(columns[first].T, values, rcond=None)[0]
    if not np.allclose(weights @ columns[first], values, rtol=1e-4, atol=1e-5):
        return None
    parts = [(outputs[at], w) for at, w in zip(first, weights, strict=True) if abs(w) > 1e-3]
    # The offset keeps round weights away from the points at which rounding could go either way.
    recipe = sorted(f"{w + 1e-4:.3f} {part.candidate.settings}" for part, w in parts)
    candidate = SweepCandidate(" + ".join(recipe))
    return TracedOutput([part for part, _ in parts], candidate) if parts else None


def _blended_and_cut(
    classes: Array, columns: Array, outputs: list[ModelOutput], positives: int
) -> TracedOutput | None:
    """Classes from a threshold on the weighted mean of two outputs."""
    for a, b in combinations(range(min(len(outputs), _MAX_BLENDED_AND_CUT)), 2):
        blends = _BLEND_WEIGHTS * columns[a] + (1 - _BLEND_WEIGHTS) * columns[b]
        if (blends[:, classes == 0].max(axis=1) < blends[:, classes == 1].min(axis=1)).any():
            # Many weights give these classes, so the classes themselves name the candidate.
            candidate = SweepCandidate(f"blend {hash(classes.tobytes())}", positives)
            return TracedOutput([outputs[a], outputs[b]], candidate)
    return None
