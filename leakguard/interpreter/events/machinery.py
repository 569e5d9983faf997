"""Telling the inner working of a project's own estimators from the program that uses them."""

from __future__ import annotations

from leakguard.evidence.names import suggests_metric, suggests_modelling, words
from leakguard.interpreter.domain.values import Machine
from leakguard.model.events import Gap, Prediction
from leakguard.syntax import ir


def is_deep_in_estimator(m: Machine) -> bool:
    """Whether this code runs below the method that the program called, rather than in it."""
    return m.estimator_depth is not None and len(m.stack) > m.estimator_depth + 1


def is_far(m: Machine) -> bool:
    """Whether this code is neither the program's own nor called by it directly."""
    return bool(m.callers) and m.entry not in (m.here.module.path, m.callers[-1].module.path)


def may_be_plain_arithmetic(m: Machine) -> bool:
    """Far from the program, a distance from predictions needs a name that makes it a score."""
    names = [node.name for node in m.stack[-2:] if isinstance(node, ir.FunctionDef)]
    return is_far(m) and not any(suggests_metric(it) or suggests_modelling(it) for it in names)


def may_be_inner_score(m: Machine, predictions: tuple[Prediction, ...]) -> bool:
    """A wrapped model's score is the program's result only if the program supplied the rows, and
    computes the score itself or calls the function that does."""
    if not (predictions and all(p.train.wrapped for p in predictions)):
        return False
    caveats = (caveat for p in predictions for caveat in p.train.caveats)
    return is_far(m) or any(isinstance(caveat, Gap) and caveat.no_caller for caveat in caveats)


def is_plotting(m: Machine) -> bool:
    node = m.stack[-1] if m.stack else None
    return isinstance(node, ir.FunctionDef) and words(node.name)[:1] in (("plot",), ("draw",))
