"""Honest scores of a choice, and the interval of a difference between two scores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from leakguard.runtime.effects.columns import Variable, positions_of
from leakguard.runtime.effects.evaluations import ScoredRows
from leakguard.runtime.effects.limits import Budget, Unmeasurable
from leakguard.runtime.effects.metrics import Measure
from leakguard.runtime.effects.replay import halves
from leakguard.runtime.fingerprints.hashing import Array
from leakguard.runtime.fingerprints.rows import UNKNOWN, locate

_DRAWS = 100
_QUANTILE = 1.984  # of Student's t for 95%, since the spread is itself taken from `_DRAWS` draws
_HALVINGS = 5
# The usual merits of a threshold, from true and false positives and the sizes of the classes.
_MERITS: tuple[Callable[..., Any], ...] = (
    lambda hits, false, positives, negatives: hits / (hits + false + positives),  # F1
    lambda hits, false, positives, negatives: hits / positives - false / negatives,  # Youden
    lambda hits, false, positives, negatives: hits * (negatives - false),  # geometric mean
)


class Estimate(NamedTuple):
    """A metric's mean over groups of rows."""

    measure: Measure
    groups: list[ScoredRows]

    @property
    def value(self) -> float:
        return float(np.mean([self.measure(it.truth, it.output) for it in self.groups]))


def interval(
    reported: Estimate, honest: Estimate, entities: Variable | None, budget: Budget
) -> tuple[float, float]:
    """A paired bootstrap: a row, or an entity, is drawn equally often for both scores."""
    estimates = reported, honest
    ids = np.unique(np.concatenate([it.ids for each in estimates for it in each.groups]))
    units = -1 - np.arange(len(ids))
    if entities:
        at = locate(ids, entities.ids)
        known = (at != UNKNOWN) & (entities.column.values[at] != UNKNOWN)
        units = np.where(known, entities.column.values[at], units)
    distinct, units = np.unique(units, return_inverse=True)
    members = [[units[positions_of(it.ids, ids)] for it in each.groups] for each in estimates]
    generator, differences = np.random.default_rng(0), []
    for _ in range(_DRAWS):
        budget.require()
        counts = generator.multinomial(len(distinct), np.full(len(distinct), 1 / len(distinct)))
        with suppress(ValueError):  # a draw may lack a class
            one, other = (
                Estimate(
                    each.measure,
                    [
                        rows.take(np.repeat(np.arange(len(own)), counts[own]))
                        for rows, own in zip(each.groups, owners, strict=True)
                    ],
                ).value
                for each, owners in zip(estimates, members, strict=True)
            )
            differences.append(one - other)
    if np.count_nonzero(np.isfinite(differences)) < _DRAWS / 2:
        raise Unmeasurable("too few rows are held out to tell an effect from chance")
    variance = np.nanvar(differences, ddof=1)
    if honest.groups[0].output.dtype.kind != "f":
        # Few rows may change class, or none, so one change each way is added to those seen.
        variance += 2 / len(ids) ** 2
    difference, margin = reported.value - honest.value, _QUANTILE * variance**0.5
    return float(difference - margin), float(difference + margin)


def best_of(
    candidates: Sequence[list[ScoredRows]], measure: Measure, budget: Budget
) -> list[ScoredRows]:
    """Pick a candidate by one half of the rows and take its output for the other, both ways."""
    scored = []
    for seed in range(_HALVINGS):
        parts = [halves(rows.truth, seed) for rows in candidates[0]]
        for choosing, judging in (0, 1), (1, 0):
            budget.require()
            merits = [
                measure.better * Estimate(measure, _half(it, parts, choosing)).value
                for it in candidates
            ]
            scored += _half(candidates[int(np.nanargmax(merits))], parts, judging)
    return scored


def merit_behind(curve: ScoredRows, flagged: Array) -> Callable[..., Any]:
    """The criterion by which the program took its threshold from the curve."""
    for merit in _MERITS:
        threshold = _best_threshold(curve, merit)
        cuts = curve.output >= threshold, curve.output > threshold
        if any(np.array_equal(cut, flagged == 1) for cut in cuts):
            return merit
    raise Unmeasurable("the rule by which the threshold is picked was not understood")


def best_threshold(curve: ScoredRows, merit: Callable[..., Any]) -> list[ScoredRows]:
    """As `best_of`, among all thresholds."""
    scored = []
    for seed in range(_HALVINGS):
        first, second = map(curve.take, halves(curve.truth, seed))
        for choosing, judging in (first, second), (second, first):
            flagged = judging.output >= _best_threshold(choosing, merit)
            scored.append(judging._replace(output=flagged.astype(int)))
    return scored


def _best_threshold(rows: ScoredRows, merit: Callable[..., Any]) -> float:
    order = np.argsort(-rows.output, kind="stable")
    scores, positive = rows.output[order], rows.truth[order] == np.max(rows.truth)
    ends = np.flatnonzero(np.append(np.diff(scores), 1))
    hits, false = np.cumsum(positive)[ends], np.cumsum(~positive)[ends]
    return float(scores[ends[np.argmax(merit(hits, false, hits[-1], false[-1]))]])


def _half(
    groups: list[ScoredRows], parts: list[tuple[Array, Array]], which: int
) -> list[ScoredRows]:
    return [rows.take(part[which]) for rows, part in zip(groups, parts, strict=True)]
