"""Cross-validation and searches: one fold stands for all."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict
from leakguard.interpreter.domain.estimators import TRAINED, Estimator
from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Machine, Value
from leakguard.interpreter.events import scoring
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.sklearn import SPEC
from leakguard.libraries.sklearn.metrics import OfClasses, metrics_in
from leakguard.libraries.sklearn.protocol import COMPOSITES, clone
from leakguard.libraries.sklearn.splitters import as_rows, folds_of, side_of, sides
from leakguard.libraries.sklearn.state import BEST_MODEL, BEST_PARAMETERS, OWN_SCORES
from leakguard.libraries.steering import steered_on
from leakguard.model.events import Kind, Metric, Trait
from leakguard.model.roles import Role

_CROSS = "cross_val_score cross_validate cross_val_predict learning_curve validation_curve"


def one_fold(
    call: Call, model: Value, features: Table, labels: Table | None, cv: Value | None
) -> tuple[Value, Value, Value]:
    """A copy fitted on a fold's training rows, and the fold's held-out features and labels."""
    event = folds_of(call, cv, features, labels)
    train, test = (
        [
            Frame(side_of(table, rows, event.guard)) if table else NONE
            for table in (features, labels)
        ]
        for rows in sides(event)
    )
    fitted = clone(model)
    fit = call.forwarded("fit", *train)
    given = call.arg(None, "fit_params", "params")
    fit.kwargs = (
        {str(key): value for key, value in given.store.items()} if isinstance(given, Dict) else {}
    )
    fitted.method(fit)
    return fitted, test[0], test[1]


def fold_scores(
    call: Call, fitted: Value, features: Value, labels: Value, how: Value | None, *, internal: bool
) -> Marks:
    m = call.m
    with m.scoring_as(call.name, internal=internal):
        if how is None and not call.has_unknown_arguments:
            return fitted.method(call.forwarded("score", features, labels)).all_marks()
        predicted = fitted.method(call.forwarded("predict", features)).known_table()
        form = None if isinstance(how, OfClasses) else Form.PLAIN
        column = predicted.merged().computed(form=form) if predicted else Column()
        scores = (
            scoring.score(m, call.name, call.site, metric, column, labels.known_table())
            for metric in (metrics_in(m, how) if how else [Metric.OTHER])
        )
        return NO_MARKS.union(*scores)


@SPEC.function("sklearn", _CROSS + " permutation_test_score")
def _cross_validate(call: Call) -> Value:
    model, data = call.arg(0, "estimator"), call.arg(1, "X")
    if model is None or data is None:
        return Unknown()
    features = as_rows(call.m, data)
    labels = call.table(2, "y")
    cv = call.arg(None, "cv") or (Unknown() if len(call.args) > 3 else None)
    fitted, held_out, answers = one_fold(call, model, features, labels, cv)
    if call.name == "cross_val_predict":
        method = call.constant(None, "method", default="predict")
        predicted = fitted.method(
            call.forwarded(method if isinstance(method, str) else "predict_proba", held_out)
        )
        table = predicted.known_table()
        return (
            Frame(table.replace(rows=features.rows, hints=features.hints)) if table else Unknown()
        )
    return Unknown(
        fold_scores(
            call,
            fitted,
            held_out,
            answers,
            call.given(None, "scoring"),
            internal=call.name.endswith("curve"),
        )
    )


def _search(search: Estimator, call: Call) -> Value:
    m = call.m
    if call.name == "score" and (how := search.parameter(None, "scoring")) and len(call.args) == 2:
        return Unknown(
            fold_scores(call, _best(search, m), call.args[0], call.args[1], how, internal=False)
        )
    if call.name != "fit":
        return _best(search, m).method(call)
    model, data = search.parameter(0, "estimator"), call.arg(0, "X")
    if model is None or data is None or search in m.stack:
        return search
    features, labels = as_rows(m, data), call.table(1, "y")
    inner = call.forwarded(search.name, groups=call.arg(None, "groups") or NONE)
    inner.has_unknown_arguments = search.has_unknown_arguments
    m.stack.append(search)
    try:
        fitted, held_out, answers = one_fold(
            inner, model, features, labels, search.parameter(None, "cv")
        )
        how = search.parameter(2 if search.name == "GridSearchCV" else None, "scoring")
        scores = fold_scores(
            inner, fitted, held_out, answers, None if how is NONE else how, internal=True
        )
        choice = steered_on(call, Kind.CHOICE, search.name, features.rows, Trait.SEARCH)
        best = clone(model).marked(choice | search.marks)
        best.method(call)
    finally:
        m.stack.pop()
    BEST_MODEL.put(m, search, best)
    BEST_PARAMETERS.put(m, search, choice)
    OWN_SCORES.put(m, search, scores)
    TRAINED.put(m, search, best.train if isinstance(best, Estimator) else None)
    return search


COMPOSITES[Role.SEARCH] = _search


@SPEC.attribute(Estimator, "best_estimator_ best_model")
def _best(search: Estimator, m: Machine) -> Value:
    best: Value = BEST_MODEL.of(search) or Unknown()
    return best.marked(search.marks)


@SPEC.attribute(Estimator, "best_params_ best_params best_index_")
def _best_parameters(search: Estimator, m: Machine) -> Value:
    return Unknown(BEST_PARAMETERS.of(search))


@SPEC.attribute(Estimator, "best_score_ best_score cv_results_ evals_result_")
def _own_scores(search: Estimator, m: Machine) -> Value:
    return Unknown(OWN_SCORES.of(search))


SPEC.method(Estimator, "evals_result get_evals_result")(
    lambda booster, call: _own_scores(booster, call.m)
)
