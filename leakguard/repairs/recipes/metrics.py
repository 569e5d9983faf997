"""Give a metric the model's scores in place of its classes, or its arguments in the right order.

The label must be one column of two classes, and the model's class must be known to have scores.
"""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.marks import predictions_in
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.table import Form
from leakguard.interpreter.domain.values import Value, constant
from leakguard.interpreter.trace.timeline import Moment, Observation
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Metric, Score
from leakguard.model.findings import Fix
from leakguard.model.roles import Role
from leakguard.repairs.chains import is_stable
from leakguard.repairs.obstacles import Unsafe, known, require
from leakguard.repairs.program import Program, estimators_in, is_known_to, parts_of
from leakguard.repairs.rewrite import Patch
from leakguard.syntax import ir, walking

_PREDICTED = ("y_pred", "y_score", "y_prob", "y_proba", "probas_pred")
_FOR_SEVERAL_CLASSES = ("multi_class", "pos_label", "average", "labels")
_PROBABILITIES, _MARGINS = "predict_proba", "decision_function"


def _arguments(call: Observation) -> tuple[Observation, Observation]:
    truth, given = call.argument(0, "y_true"), call.argument(1, *_PREDICTED)
    if not (truth and given and call.dotted) or call.unpacks:
        raise Unsafe("the metric's arguments are not in sight")
    return truth, given


def _is_predicted(seen: Observation) -> bool:
    return bool(predictions_in(seen.value.all_marks()))


def swap_arguments(program: Program, score: Score) -> Fix:
    runs = program.runs_at(score.site)
    for run in runs:
        first, second = _arguments(run)
        require(
            _is_predicted(first) and not _is_predicted(second), "some callers give the right order"
        )
    patch = Patch(first.outline)
    patch.replace(first.node, patch.code(second.node))
    patch.replace(second.node, patch.code(first.node))
    return patch.fix("Pass the true labels first, and the predictions second")


def use_scores(program: Program, score: Score) -> Fix:
    runs = program.runs_at(score.site)
    call, patch = runs[0], Patch(runs[0].outline)
    require(not call.argument(None, *_FOR_SEVERAL_CLASSES), "there may be several classes")
    _require_no_point_picked(program, call)
    first, second = _arguments(call)
    truth, classes = (first, second) if _is_predicted(second) else (second, first)
    for labels in program.timeline.runs(truth.node):
        _require_one_column(program, labels)
    source = _prediction(classes)
    changes = program.timeline.changed(classes.value, source.time, classes.time)
    require(not changes, "the predicted classes are changed on their way to the metric")
    scores = _scores(program, patch, source, needs_probabilities=score.metric is Metric.PROBABILITY)
    readers = classes.variable and program.readers(classes.variable, source, source.statement)
    if readers == [classes.node] and classes.definition() == source:
        patch.replace(source.node, scores)
        patch.changed_variables.add(classes.variable)
        scores = classes.variable
    elif source.statement is not call.statement:
        require(
            is_stable(source, Moment.before(call)), "the model or its rows change before the metric"
        )
    if scores != second.variable:
        patch.replace(second.node, scores)
    if truth is second:
        patch.replace(first.node, patch.code(second.node))
    return patch.fix("Pass the model's scores in place of its classes")


def _require_no_point_picked(program: Program, call: Observation) -> None:
    """On a curve of classes, `tpr[1]` is the model's own recall. On one of scores it is not."""
    for name in walking.targets(call.statement):
        for reader in call.outline.readers(name.id, call.statement) or ():
            index = getattr(call.outline.parent.get(reader), "index", None)
            require(getattr(index, "value", None) != 1, f"one point of `{name.id}` is read")


def _require_one_column(program: Program, labels: Observation) -> None:
    table = known(labels.table, "the labels are not in sight")
    several: object = table.name is None and (table.columns or program.calls_that(Behaviour.WIDENS))
    for _, by in program.layout(labels).history:
        names = [it.name for it in estimators_in(by.receiver.value)] if by.receiver else []
        given = by.argument(0)
        of_the_label = given and given.table and given.table.name
        widens = any(is_known_to(it, Behaviour.WIDENS) for it in (by.name, *names))
        several = several or (of_the_label and widens)
    require(not several, "the labels may have several columns")


def _prediction(classes: Observation) -> Observation:
    """The call of `predict`, or the comparison with a threshold, that gives these classes."""
    source = classes.settled()
    if (
        (inner := _thresholded(source))
        and inner.table
        and inner.table.merged().form is Form.CLASSES
    ):
        source = inner.settled()  # a threshold on classes gives those classes again
    predicts = source.name in ("predict", "cross_val_predict") or _thresholded(source)
    require(predicts, "the prediction is made out of sight")
    return source


def _thresholded(seen: Observation) -> Observation | None:
    if seen.name == "where" and [constant(it.value) for it in seen.arguments[1:]] == [1, 0]:
        return _thresholded(seen.arguments[0])
    if seen.name == "astype" and seen.receiver:
        return _thresholded(seen.receiver)
    if not (isinstance(seen.node, ir.Compare) and seen.node.operator in (">", ">=")):
        return None
    limit = seen.of(seen.node.right)
    fixed = limit and isinstance(limit.settled().node, ir.Constant)
    require(fixed, "the threshold varies, so it is what is being measured")
    return seen.of(seen.node.left)


def _scores(
    program: Program, patch: Patch, source: Observation, *, needs_probabilities: bool
) -> str:
    if scores := _thresholded(source):
        calls = [scores.of(it) for it in walking.walk(scores.settled().node)]
        of_margins = any(it and it.name == _MARGINS for it in calls)
        require(not (needs_probabilities and of_margins), "the model has no probabilities")
        return patch.code(scores.node)
    by_folds = source.name == "cross_val_predict"
    model = known(
        source.argument(0, "estimator") if by_folds else source.receiver,
        "the model is not in sight",
    )
    changeable = any(it.argument(None, "probability") for it in program.calls.get("set_params", ()))
    methods = {
        method
        for run in program.timeline.runs(model.node)
        for method in _methods(run.value, changeable=changeable)
    }
    require(
        methods == {_PROBABILITIES} or not needs_probabilities, "the model has no probabilities"
    )
    if by_folds:
        require(len(methods) == 1 and not source.argument(None, "method"), "the models differ")
        (method,) = methods
        code = patch.code(source.node, method=patch.literal(method, source.statement))
        return f"{code}[:, 1]" if method == _PROBABILITIES else code
    require(len(source.arguments) == 1, "`predict` has options")
    owner, rows = patch.operand(model.node), patch.code(source.arguments[0].node)
    fits = any(it and it.does(Behaviour.FITS) for it in map(source.of, walking.walk(source.node)))
    require(not fits or len(methods) == 1, "the model is fitted as it predicts")
    probabilities, margins = (
        f"{owner}.{_PROBABILITIES}({rows})[:, 1]",
        f"{owner}.{_MARGINS}({rows})",
    )
    if len(methods) == 1:
        return probabilities if _PROBABILITIES in methods else margins
    name = patch.literal(_PROBABILITIES, source.statement)
    return f"({probabilities} if hasattr({owner}, {name}) else {margins})"


def _methods(model: Value, *, changeable: bool) -> set[str]:
    """Those that give the scores of what the model may be. `changeable` settings say nothing."""
    found: set[str] = set()
    for option in options_of(model):
        if not isinstance(option, Estimator):
            raise Unsafe("the model's class is not in sight")
        if option.role in (Role.PIPELINE, Role.SEARCH):
            inner = [it for it in estimators_in(option) if it.role in (Role.CLASSIFIER, None)]
            last = [it for it in inner if it.role] or inner
            require(last, "the model's class is not in sight")
            searched = changeable or (option.role is Role.SEARCH and _searches_probability(option))
            found.update(*(_methods(it, changeable=searched) for it in last))
            continue
        require(
            option.role is Role.CLASSIFIER and option.package, "the model's class is not in sight"
        )
        soft = constant(option.parameter(None, "voting")) == "soft"
        unusual = is_known_to(option.name, Behaviour.NO_PLAIN_SCORES) or option.parameter(
            None, "final_estimator"
        )
        require(soft or not unusual, f"{option.name} may have no scores")
        switched_on = constant(option.parameter(None, "probability")) is True and not changeable
        margins = is_known_to(option.name, Behaviour.MARGINS_ONLY) and not switched_on
        found.add(_MARGINS if margins else _PROBABILITIES)
    return found


def _searches_probability(search: Estimator) -> bool:
    grids = (it for it in parts_of(search) if isinstance(it, Dict))
    return any(str(key).endswith("probability") for grid in grids for key in grid.store)
