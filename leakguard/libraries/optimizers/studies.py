"""Optimisers that call an objective and keep its best arguments: Optuna, hyperopt and scipy."""

from __future__ import annotations

from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Machine, Value
from leakguard.interpreter.events.choices import ranked, scores_in
from leakguard.libraries.optimizers import SPEC


def _optimise(call: Call, objective: Value, *arguments: Value) -> Marks:
    """The marks of the best trial. The trials' own scores are nobody's report."""
    m = call.m
    forwarded = call.forwarded("objective", *arguments)
    forwarded.has_unknown_arguments = not arguments
    with m.scoring_as(None, internal=True):
        result = objective.invoke(forwarded)
    marks = result.all_marks()
    return ranked(m, marks, several=True).union(scores_in(marks))


class Optimizer(Value):
    def __init__(self, objective: Value | None = None) -> None:
        self.objective = objective
        self.best = NO_MARKS

    def method(self, call: Call) -> Value:
        if call.name == "optimize":
            self.best = _optimise(call, call.arg(0, "func") or NONE, Unknown())
        elif call.name == "maximize" and self.objective:
            self.best = _optimise(call, self.objective)
        return Unknown()

    def attribute(self, m: Machine, name: str) -> Value:
        if name == "best_value":
            return Unknown(self.best)
        return _arguments(self.best if name.startswith(("best", "max", "res")) else NO_MARKS)


def _arguments(best: Marks) -> Value:
    return Unknown(best.difference(scores_in(best)))


@SPEC.function("optuna", "create_study load_study")
def _study(call: Call) -> Value:
    return Optimizer()


@SPEC.function("bayes_opt", "BayesianOptimization")
def _bayesian(call: Call) -> Value:
    return Optimizer(call.arg(0, "f"))


@SPEC.function(
    "hyperopt scipy skopt", "fmin minimize minimize_scalar differential_evolution gp_minimize"
)
def _minimise(call: Call) -> Value:
    extra = call.arg(None, "args")
    more = extra.elements(call.m)[0] if extra else []
    return _arguments(_optimise(call, call.arg(0, "fn", "fun", "func") or NONE, Unknown(), *more))
