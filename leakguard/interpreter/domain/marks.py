"""Marks: the steps, predictions and scores that a value depends on, as in taint analysis."""

from __future__ import annotations

from dataclasses import replace

from leakguard.interpreter.domain.rows import NOWHERE, symbolic, union
from leakguard.model.events import Kind, Prediction, Score, Site, Train, Trait, Use

# A `Use` whose rows are NOWHERE is a step's result that has not been put into any rows yet.
Mark = Use | Prediction | Score
Marks = frozenset[Mark]
NO_MARKS: Marks = frozenset()
_NO_USES: frozenset[Use] = frozenset()


def of_kind(marks: Marks, *kinds: Kind) -> frozenset[Use]:
    if not marks:  # by far the most common case
        return _NO_USES
    return frozenset([m for m in marks if isinstance(m, Use) and m.step.kind in kinds])


def counts_in(marks: Marks) -> Marks:
    count = Trait.COUNT
    return frozenset([m for m in marks if isinstance(m, Use) and count in m.step.traits])


def without_kind(marks: Marks, *kinds: Kind) -> Marks:
    return marks - of_kind(marks, *kinds) if marks else marks


def lineage(marks: Marks) -> frozenset[Use]:
    """The steps among `marks` whose results have reached rows."""
    return frozenset([m for m in marks if isinstance(m, Use) and m.rows is not NOWHERE])


def selections_in(marks: Marks) -> Marks:
    return of_kind(marks, Kind.SELECTION)


def choices_in(marks: Marks) -> Marks:
    return of_kind(marks, Kind.CHOICE, Kind.CHECKPOINT)


def predictions_in(marks: Marks) -> tuple[Prediction, ...]:
    if not marks:
        return ()
    found = [mark for mark in marks if isinstance(mark, Prediction)]
    return tuple(sorted(found, key=lambda prediction: prediction.train.serial))


def pooled_predictions(marks: Marks) -> Marks:
    """With one prediction for all the parts that one call of a model made."""
    calls: dict[tuple[Train, Site], list[Prediction]] = {}
    for prediction in predictions_in(marks):
        calls.setdefault((prediction.train, prediction.site), []).append(prediction)
    splintered = [parts for parts in calls.values() if len(parts) > 2]
    pooled = (
        replace(
            parts[0],
            rows=union(symbolic(part.rows) for part in parts),
            lineage=frozenset().union(*(part.lineage for part in parts)),
            caveats=frozenset().union(*(part.caveats for part in parts)),
        )
        for parts in splintered
    )
    return marks.difference(*splintered).union(pooled)
