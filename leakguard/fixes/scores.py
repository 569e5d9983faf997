"""LG402: give a metric the model's scores in place of its predicted classes."""

from __future__ import annotations

import ast
import re

from leakguard.fixes import syntax, values
from leakguard.fixes.patch import Patch
from leakguard.fixes.scope import Function, Scope, Unit
from leakguard.fixes.script import Script, Unsafe, require
from leakguard.libraries.roles import Role

_MARGIN_ONLY = frozenset({
    "LinearSVC", "RidgeClassifier", "RidgeClassifierCV", "Perceptron", "SGDClassifier",
    "PassiveAggressiveClassifier",
})  # fmt: skip
_NO_SCORES = re.compile(
    r"OneVs|OutputCode|MultiOutput|Chain|NearestCentroid|Keras|Threshold|Voting|SelfTraining"
)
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
    swapped = not _prediction(given, unit)
    classes = truth if swapped else given
    if not (found := _prediction(classes, unit)):
        raise Unsafe("the prediction is made out of sight")
    node, at = found
    scores = _scores(node, at, probabilities=syntax.called(metric) == "log_loss")
    only_use = (
        isinstance(classes, ast.Name)
        and unit.scope.source(classes, unit) == (node, at)
        and unit.scope.readers(classes.id, at) == [unit]
        and sum(name.id == classes.id for name in unit.names) == 1
    )
    if only_use:
        patch.replace(node, scores)
        scores = script.code(classes)
    elif at is not unit:
        variables = syntax.identifiers(node)
        unchanged = unit.scope.stable(variables, at, unit) and not variables & at.bound
        require(unchanged, "the model or its rows change before the metric")
        require(not variables & (at.mutated - at.bound), "the model is fitted as it predicts")
        quoted = any(isinstance(it, ast.JoinedStr) for it in unit.nodes) and re.search(
            "['\"]", scores
        )
        require(not quoted, "it is in an f-string")
    for argument in (truth, given):
        require(syntax.is_located(script.code(argument), argument), "it is in an f-string")
    patch.replace(given, scores)
    if swapped:
        patch.replace(truth, script.code(given))
    return patch.apply()


def _prediction(node: ast.expr, at: Unit) -> tuple[ast.expr, Unit] | None:
    """The call of `predict`, or the comparison with a threshold, that gives these classes."""
    scope = at.scope
    node, at = values.settled(node, at)
    predicts = syntax.method(node) == "predict" or _thresholded(node)
    return (node, at) if predicts and at.scope is scope else None


def _thresholded(node: ast.expr) -> ast.expr | None:
    if syntax.called(node) == "where" and isinstance(node, ast.Call) and len(node.args) == 3:
        ordered = [syntax.constant(it) for it in node.args[1:]] == [1, 0]
        return _thresholded(node.args[0]) if ordered else None
    match syntax.unconverted(node):
        case ast.Compare(left=scores, ops=[ast.Gt() | ast.GtE()], comparators=[limit]):
            probable = re.search(r"predict|proba|decision_function|score", ast.unparse(scores))
            return scores if probable and isinstance(limit, ast.Constant | ast.Name) else None
    return None


def _scores(node: ast.expr, at: Unit, probabilities: bool) -> str:
    script = at.scope.script
    if scores := _thresholded(node):
        margin = "decision_function" in values.description(scores, at)
        require(not (probabilities and margin), "the model has no probabilities")
        return script.code(scores)
    assert isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute)
    require(len(syntax.arguments(node)) == 1, "`predict` is given options")
    kinds = {_scorer(*made) for made in _models(node.func.value, at)}
    require(kinds, "the model's class is not in sight")
    require(len(kinds) == 1, "the models differ in the scores that they have")
    (method,) = kinds
    require(method == "predict_proba" or not probabilities, "the model has no probabilities")
    end = script.end(node.func)
    head, tail = script.text[script.start(node) : end], script.text[end : script.end(node)]
    column = "[:, 1]" if method == "predict_proba" and not probabilities else ""
    return f"{head.removesuffix('predict')}{method}{tail}{column}"


def _models(node: ast.expr, at: Unit, depth: int = 0) -> list[tuple[ast.Call, Unit]]:
    """Every constructor that the model may come from. Raises if one is not in sight."""
    require(depth < 8, "the model's class is not in sight")
    if isinstance(node, ast.Attribute) and node.attr == "best_estimator_":
        return _models(node.value, at, depth + 1)
    if syntax.method(node) == "fit" and (owner := syntax.receiver(node)):
        return _models(owner, at, depth + 1)
    if isinstance(node, ast.Call):
        role = values.role(node, at)
        if role in (Role.SEARCH, Role.PIPELINE) or syntax.called(node) == "clone":
            return _models(_final_model(node, at), at, depth + 1)
        require(role is Role.CLASSIFIER, "the model's class is not in sight")
        return [(node, at)]
    sources = _sources(node, at) if isinstance(node, ast.Name) else []
    require(sources, "the model's class is not in sight")
    return [model for source in sources for model in _models(*source, depth + 1)]


def _final_model(call: ast.Call, at: Unit) -> ast.expr:
    first = syntax.argument(call, 0, "estimator", "steps")
    if syntax.called(call) == "make_pipeline" and call.args:
        return call.args[-1]
    if first and syntax.called(call).endswith("Pipeline"):
        match values.settled(first, at)[0]:
            case ast.List(elts=[*_, ast.Tuple(elts=[_, model])]):
                return model
    elif first:
        return first
    raise Unsafe("the model's class is not in sight")


def _sources(name: ast.Name, at: Unit) -> list[tuple[ast.expr, Unit]]:
    """What a variable may hold: its one value, each item of its loop, or each call's argument."""
    scope = at.scope
    if found := values.lookup(name, at):
        return [found]
    binding = scope.binding(name.id, at)
    if binding and isinstance(binding.node, ast.For):
        return _items(name, binding.node, binding)
    if name.id in scope.parameters and not any(it.binds(name.id) for it in scope.units):
        return _arguments(name.id, scope)
    return []


def _items(name: ast.Name, loop: ast.For, at: Unit) -> list[tuple[ast.expr, Unit]]:
    view = syntax.method(loop.iter)
    listed, made = values.settled((view and syntax.receiver(loop.iter)) or loop.iter, at)
    last = isinstance(loop.target, ast.Tuple) and syntax.same(loop.target.elts[-1], name)
    if isinstance(listed, ast.Dict) and view == ("items" if last else "values"):
        return [(item, made) for item in listed.values]
    if isinstance(listed, ast.List | ast.Tuple) and not view:
        if syntax.same(loop.target, name):
            return [(item, made) for item in listed.elts]
        if last and all(isinstance(item, ast.Tuple) for item in listed.elts):
            return [(item.elts[-1], made) for item in listed.elts if isinstance(item, ast.Tuple)]
    return []


def _arguments(parameter: str, scope: Scope) -> list[tuple[ast.expr, Unit]]:
    """In a notebook every caller is in sight; a module's function may have others."""
    function, outer = scope.owner, scope.outer
    if not (isinstance(function, Function) and outer and not outer.owner):
        return []
    positional = [it.arg for it in (*function.args.posonlyargs, *function.args.args)]
    position = positional.index(parameter) if parameter in positional else len(positional) + 99
    if outer.users(function.name, "reads") - {function.name}:
        scopes = [
            outer,
            *(outer.inner(it.node) for it in outer.units if isinstance(it.node, Function)),
        ]
    else:
        scopes = [outer]
    found = []
    for unit in (unit for each in scopes for unit in each.units if function.name in unit.text):
        for use in (it for it in unit.names if it.id == function.name):
            call = unit.parents.get(use)
            direct = isinstance(call, ast.Call) and call.func is use and not syntax.unpacks(call)
            given = (
                direct and isinstance(call, ast.Call) and syntax.argument(call, position, parameter)
            )
            if not given:
                return []
            found.append((given, unit))
    return found


def _scorer(model: ast.Call, at: Unit) -> str:
    name = at.scope.script.dotted(model.func).rpartition(".")[2]
    soft = syntax.constant(syntax.keyword(model, "voting")) == "soft"
    require(soft or not _NO_SCORES.search(name), f"{name} may have no scores")
    require(not syntax.keyword(model, "final_estimator"), f"{name} may have no probabilities")
    if name in ("SVC", "NuSVC"):
        probable = syntax.constant(syntax.keyword(model, "probability")) is True
        return "predict_proba" if probable else "decision_function"
    return "decision_function" if name in _MARGIN_ONLY else "predict_proba"
