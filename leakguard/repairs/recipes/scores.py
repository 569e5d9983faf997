"""LG402: give a metric the model's scores in place of its predicted classes."""

from __future__ import annotations

import ast
import re

from leakguard.repairs import syntax
from leakguard.repairs.analysis import models, values
from leakguard.repairs.analysis.scope import Function, Unit
from leakguard.repairs.patch import Patch, spliced
from leakguard.repairs.script import Script, Unsafe, require

_SEVERAL_LABELS = re.compile(r"label_binarize|MultiLabelBinarizer|to_categorical|multilabel")
_SEVERAL_CLASSES = frozenset({"multi_class", "pos_label", "average", "labels"})


def use_scores(unit: Unit, metric: ast.Call) -> Script:
    script = unit.scope.script
    patch = Patch(script)
    truth = syntax.argument(metric, 0, "y_true")
    given = syntax.argument(metric, 1, "y_score", "y_pred", "y_proba", "y_prob", "probas_pred")
    if not (truth and given) or syntax.unpacks(metric):
        raise Unsafe("the metric's arguments are not in sight")
    several = _SEVERAL_CLASSES.intersection(it.arg or "" for it in metric.keywords)
    require(not (several or _SEVERAL_LABELS.search(script.text)), "there may be several classes")
    _require_no_point_picked(unit)
    swapped = not _is_predicted(given, unit)
    classes = truth if swapped else given
    for argument in (truth, given):
        require(syntax.is_located(script.code(argument), argument), "it is in an f-string")
    probabilities = syntax.called(metric) == "log_loss"
    if _prediction(classes, unit):
        scores = _scores_for(patch, classes, unit, probabilities)
    else:
        scores = _new_parameter(patch, classes, unit, probabilities)
    patch.replace(given, scores)
    if swapped:
        patch.replace(truth, script.code(given))
    return patch.apply()


def _require_no_point_picked(metric: Unit) -> None:
    """On a curve of classes, `tpr[1]` is the model's own recall. On one of scores it is not."""
    for name in sorted(metric.bound - metric.scope.shared):
        for unit in metric.scope.readers(name, metric):
            places = (unit.parents.get(it) for it in unit.names if it.id == name)
            picked = (it.slice for it in places if isinstance(it, ast.Subscript))
            require(1 not in map(syntax.constant, picked), f"one point of `{name}` is read")


def _is_predicted(node: ast.expr, unit: Unit) -> bool:
    calls = models.callers(node.id, unit.scope) if isinstance(node, ast.Name) else []
    places = [(given, at) for _, given, at in calls] or [(node, unit)]
    return all(_prediction(*place) for place in places)


def _scores_for(
    patch: Patch, classes: ast.expr, unit: Unit, probabilities: bool, shared: bool = False
) -> str:
    """Code for the scores. Unless `shared`, a variable that nothing else reads takes them."""
    node, at = _prediction(classes, unit) or (classes, unit)
    scores = _scores(node, at, probabilities)
    if (
        not shared
        and isinstance(classes, ast.Name)
        and unit.scope.source(classes, unit) == (node, at)
        and unit.scope.readers(classes.id, at) == [unit]
        and sum(name.id == classes.id for name in unit.names) == 1
    ):
        patch.replace(node, scores)
        return classes.id
    if at is not unit:
        variables = syntax.identifiers(node)
        unchanged = unit.scope.stable(variables, at, unit) and not variables & at.bound
        require(unchanged, "the model or its rows change before the metric")
        require(not variables & at.mutated, "the model is fitted as it predicts")
        formatted = any(isinstance(it, ast.JoinedStr) for it in unit.nodes)
        require(not (formatted and re.search("['\"]", scores)), "it is in an f-string")
    return scores


def _new_parameter(patch: Patch, classes: ast.expr, unit: Unit, probabilities: bool) -> str:
    """A function that is given classes gets the scores too. Only a notebook shows every caller."""
    function, script = unit.scope.owner, patch.script
    in_sight = script.notebook and isinstance(classes, ast.Name) and _is_predicted(classes, unit)
    if not (in_sight and isinstance(function, Function) and isinstance(classes, ast.Name)):
        raise Unsafe("the prediction is made out of sight")
    given = function.args
    plain = not (given.defaults or given.vararg or given.kwarg or given.kwonlyargs) and given.args
    twice = len(re.findall(rf"def {function.name}\b", script.text)) > 1
    require(plain and not twice and not function.decorator_list, "its parameters are not plain")
    name = patch.fresh("y_score")
    end = script.offset(given.args[-1].end_lineno or 0, given.args[-1].end_col_offset or 0)
    patch.splice(end, end, f", {name}")
    for call, argument, at in models.callers(classes.id, unit.scope):
        require(syntax.is_located(script.code(call), call), "it is in an f-string or a magic")
        patch.add_keyword(call, name, _scores_for(patch, argument, at, probabilities, shared=True))
    return name


def _prediction(node: ast.expr, at: Unit) -> tuple[ast.expr, Unit] | None:
    """The call of `predict`, or the comparison with a threshold, that gives these classes."""
    scope = at.scope
    node, at = values.settled(node, at)
    if scores := _thresholded(node, at):  # a threshold on classes gives those classes again
        inner, where = values.settled(scores, at)
        model = syntax.receiver(inner) if syntax.method(inner) == "predict" else None
        if model and models.is_classifier(model, where):
            node, at = inner, where
    by_folds = isinstance(node, ast.Call) and scope.script.callee(node) == "cross_val_predict"
    predicts = syntax.method(node) == "predict" or by_folds or _thresholded(node, at)
    return (node, at) if predicts and at.scope is scope else None


def _thresholded(node: ast.expr, at: Unit) -> ast.expr | None:
    if syntax.called(node) == "where" and isinstance(node, ast.Call) and len(node.args) == 3:
        ordered = [syntax.constant(it) for it in node.args[1:]] == [1, 0]
        return _thresholded(node.args[0], at) if ordered else None
    match syntax.unconverted(node):
        case ast.Compare(left=scores, ops=[ast.Gt() | ast.GtE()], comparators=[limit]):
            text = values.description(scores, at, depth=1)
            probable = re.search(r"predict|proba|decision_function|score", text)
            return scores if probable and isinstance(limit, ast.Constant | ast.Name) else None
    return None


def _scores(node: ast.expr, at: Unit, probabilities: bool) -> str:
    script = at.scope.script
    if scores := _thresholded(node, at):
        limits = (it.comparators[0] for it in ast.walk(node) if isinstance(it, ast.Compare))
        fixed = all(isinstance(values.settled(it, at)[0], ast.Constant) for it in limits)
        require(fixed, "the threshold varies, so it is what is being measured")
        margin = "decision_function" in values.description(scores, at)
        require(not (probabilities and margin), "the model has no probabilities")
        return script.code(scores)
    assert isinstance(node, ast.Call)
    by_folds = syntax.method(node) != "predict"
    model = syntax.argument(node, 0, "estimator") if by_folds else syntax.receiver(node)
    options = syntax.keyword(node, "method") if by_folds else syntax.arguments(node)[1:]
    if not model or options or syntax.unpacks(node):
        raise Unsafe("the prediction is given options")
    methods = models.scoring_methods(model, at)
    require(methods == {"predict_proba"} or not probabilities, "the model has no probabilities")
    if len(methods) == 1:
        return _call_of(methods.pop(), node, at, probabilities)
    plain = not by_folds and not any(syntax.calls(model))
    require(plain, "the models differ in the scores that they have")
    formatted = any(isinstance(it, ast.JoinedStr) for it in at.nodes)
    require(not formatted, "it is in an f-string")
    first, other = (_call_of(it, node, at, False) for it in ("predict_proba", "decision_function"))
    return (
        f"{first} if hasattr({script.code(model)}, {script.literal('predict_proba')}) else {other}"
    )


def _call_of(method: str, node: ast.Call, at: Unit, probabilities: bool) -> str:
    script = at.scope.script
    if syntax.method(node) != "predict":
        end = max(map(script.end, syntax.arguments(node)))
        change = (end, end, f", method={script.literal(method)}")
    else:
        end = script.end(node.func)
        change = (end - len("predict"), end, method)
    column = "[:, 1]" if method == "predict_proba" and not probabilities else ""
    return spliced(script.text, script.start(node), script.end(node), [change]) + column
