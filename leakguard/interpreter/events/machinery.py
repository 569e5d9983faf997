"""Telling the inner working of a project's own estimators from the program that uses them."""

from __future__ import annotations

from leakguard.interpreter.domain.values import Machine
from leakguard.model.events import Gap, Prediction


def is_deep_in_estimator(m: Machine) -> bool:
    """Whether this code runs below the method that the program called, rather than in it."""
    return m.estimator_depth is not None and len(m.stack) > m.estimator_depth + 1


def may_be_inner_score(m: Machine, predictions: tuple[Prediction, ...]) -> bool:
    """A wrapped model's score is the program's result only if the program supplied the rows, and
    computes the score itself or calls the function that does."""
    if not (predictions and all(p.train.wrapped for p in predictions)):
        return False
    far = bool(m.callers) and m.entry not in (m.here.module.path, m.callers[-1].module.path)
    caveats = (caveat for p in predictions for caveat in p.train.caveats)
    return far or any(isinstance(caveat, Gap) and caveat.no_caller for caveat in caveats)
