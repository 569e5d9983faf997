"""What an estimator does inside its `fit` is its own business, also if the project wrote it."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from leakguard.evidence.names import suggests_metric, words
from leakguard.interpreter.domain.rows import RowSet, side_named
from leakguard.interpreter.domain.values import Call, Machine
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Class, Function, Instance
from leakguard.model.events import Amendment, BestScore, Prediction, Purpose, Rows, Score, Split

_DATA = {"X", "x", "y", "Y"}
_FOR_THE_PROGRAM = {"predict", "decision", "transform", "forecast", "forward", "validate", "test"}
_PROGRAMS = ("Trainer", "Pipeline", "Experiment", "Runner", "Workflow", "Evaluator", "Benchmark")


def fits_an_estimator(function: Function, call: Call) -> bool:
    """Whether it is the `fit` of a class that learns from the rows that it is given, or a method
    of a library's kind of estimator that does not score. A trainer is given the sides of a split,
    or finds its own."""
    instance, libraries = call.arg(0), call.m.libraries
    if not (function.owner and isinstance(instance, Instance) and function.node.parameters[1:]):
        return False
    bases = [base.name for base in instance.cls.foreign if isinstance(base, Library)]
    inherits = any(map(libraries.is_estimator_base, bases))
    imported = function.scope.module.path != call.m.entry
    tunes_itself = function.name == "tune" and imported and _learns(call.m, instance.cls)
    if not (libraries.is_fitting(function.name) or tunes_itself):
        return inherits and _is_own_work(function.name)
    parameters = [parameter.name for parameter in function.node.parameters[1:]]
    return inherits or not (
        _DATA.isdisjoint(parameters)
        or any(map(side_named, parameters))
        or instance.cls.name.endswith(_PROGRAMS)
    )


@contextmanager
def inside_method(function: Function, call: Call) -> Iterator[None]:
    """Note the outermost method of an estimator that is there for reuse: one that the program
    imports, or that nothing in sight calls."""
    m, instance = call.m, call.arg(0)
    reusable = function.scope.module.path != m.entry or (call.has_unknown_arguments and not m.stack)
    if m.estimator_depth is not None or not (
        function.owner and reusable and isinstance(instance, Instance) and _learns(m, instance.cls)
    ):
        yield
        return
    m.estimator_depth, correlated = len(m.stack), {**m.paths.correlated}
    try:
        yield
    finally:
        # Its many options are worth no further run of the program that uses it.
        m.estimator_depth, m.paths.correlated = None, correlated


def _learns(m: Machine, cls: Class) -> bool:
    names = (name for ancestor in cls.ancestry for name in ancestor.members)
    return not cls.name.endswith(_PROGRAMS) and any(map(m.libraries.is_fitting, names))


def _is_own_work(method: str) -> bool:
    """Predictions and scores are made for the program."""
    said = words(method)
    return not (method.startswith("_") or suggests_metric(method) or _FOR_THE_PROGRAM & set(said))


@contextmanager
def inside_fit(call: Call) -> Iterator[None]:
    """The splits, predictions and scores that are made of the given rows do not count. The models
    stay, since the program's own scores judge them."""
    m, log = call.m, call.m.log
    given_rows = any(value.known_table() for value in call.values())

    def loaded_inside(rows: Rows | None) -> bool:
        sources = rows.sources if isinstance(rows, RowSet) else ()
        return not given_rows and not all(source.opaque for source in sources)

    splits, predictions, scores = len(log.splits), len(log.predictions), len(log.scores)
    cuts, best_scores, amendments = len(m.cuts), len(log.best_scores), len(log.amendments)
    trains, paths = len(log.trains), m.paths
    conflicts, correlated = len(paths.conflicts), {**paths.correlated}
    yield
    if given_rows:  # whichever arm it took, it learned from these rows
        del paths.conflicts[conflicts:]
        paths.correlated = correlated
    for train in log.trains[trains:]:
        train.validated_inside |= len(log.splits) > splits
    inner: list[Split | Prediction | Score | BestScore] = [
        *log.best_scores[best_scores:],
        *(it for it in log.splits[splits:] if not loaded_inside(it.train)),
        *(it for it in log.predictions[predictions:] if not loaded_inside(it.rows)),
        *(
            it
            for it in log.scores[scores:]
            if not any(loaded_inside(p.rows) for p in it.predictions)
        ),
    ]
    known = {event for event, why in log.amendments[amendments:] if why is Purpose.INNER}
    log.amendments += [Amendment(event, Purpose.INNER) for event in inner if event not in known]
    for cut in list(m.cuts)[cuts:]:
        if not loaded_inside(m.cuts[cut].table.rows):
            del m.cuts[cut]
