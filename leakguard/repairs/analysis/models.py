"""Which scores a classifier has, by every class that its variable may hold."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator

from leakguard.model.roles import Role
from leakguard.repairs import syntax
from leakguard.repairs.analysis import estimators, values
from leakguard.repairs.analysis.scope import Definition, Function, Unit, VariableScope
from leakguard.repairs.script import Unsafe, require

_MARGIN_ONLY = frozenset({
    "LinearSVC", "RidgeClassifier", "RidgeClassifierCV", "Perceptron", "SGDClassifier",
    "PassiveAggressiveClassifier",
})  # fmt: skip
_CHANGES_SCORES = re.compile(r"""set_params\([^)]*probability|probability["']\s*:""")
_NO_SCORES = re.compile(
    r"OneVs|OutputCode|MultiOutput|Chain|NearestCentroid|Keras|Threshold|Voting|SelfTraining"
)


def scoring_methods(model: ast.expr, at: Unit) -> set[str]:
    """Both methods, if only the running model can tell which of them it has."""
    methods = {_scorer(*made) for made in _models(model, at)}
    changeable = _CHANGES_SCORES.search(at.scope.script.text) or _has_models_in_grid(model, at)
    return {"predict_proba", "decision_function"} if changeable else methods


def is_classifier(model: ast.expr, at: Unit) -> bool:
    try:
        return bool(_models(model, at))
    except Unsafe:
        return False


def _has_models_in_grid(model: ast.expr, at: Unit) -> bool:
    made = values.constructor(syntax.base(model) or model, at)
    if not made or values.role(*made) is not Role.SEARCH:
        return False
    grid, at = values.settled(syntax.grid(made[0]) or model, made[1])
    return any(values.role(call, at) is Role.CLASSIFIER for call in syntax.calls(grid))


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
            return _models(*_final_model(node, at, role), depth + 1)
        require(role is Role.CLASSIFIER, "the model's class is not in sight")
        return [(node, at)]
    sources = _sources(node, at) if isinstance(node, ast.Name) else []
    require(sources, "the model's class is not in sight")
    return [model for source in sources for model in _models(*source, depth + 1)]


def _final_model(call: ast.Call, at: Unit, role: Role | None) -> tuple[ast.expr, Unit]:
    if role is Role.PIPELINE and (steps := estimators.pipeline_steps(call, at)):
        return steps[-1]
    if role is Role.PIPELINE or not (first := syntax.argument(call, 0, "estimator")):
        raise Unsafe("the model's class is not in sight")
    return first, at


def _sources(name: ast.Name, at: Unit) -> list[tuple[ast.expr, Unit]]:
    """What a variable may hold: its one value, each item of its loop, or each call's argument."""
    scope = at.scope
    if found := values.lookup(name, at):
        return [found]
    binding = scope.binding(name.id, at)
    if binding and isinstance(binding.node, ast.For):
        return _items(name, binding.node, binding)
    return [(given, unit) for _, given, unit in callers(name.id, scope)]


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


def callers(parameter: str, scope: VariableScope) -> list[tuple[ast.Call, ast.expr, Unit]]:
    """Each call of the function in this file with its argument; none, if one is not plain."""
    function, outer = scope.owner, scope.outer
    if not (isinstance(function, Function) and outer and not outer.owner):
        return []
    if parameter not in scope.parameters or any(it.binds(parameter) for it in scope.units):
        return []
    positional = [it.arg for it in (*function.args.posonlyargs, *function.args.args)]
    position = positional.index(parameter) if parameter in positional else sys.maxsize
    found = []
    for unit in _units_naming(function.name, outer):
        for use in (it for it in unit.names if it.id == function.name):
            call = unit.parents.get(use)
            if not (isinstance(call, ast.Call) and call.func is use) or syntax.unpacks(call):
                return []
            if not (given := syntax.argument(call, position, parameter)):
                return []
            found.append((call, given, unit))
    return found


def _units_naming(name: str, scope: VariableScope) -> Iterator[Unit]:
    for unit in (it for it in scope.units if name in it.text):
        if isinstance(unit.node, Definition):
            yield from _units_naming(name, scope.inner(unit.node))
        else:
            yield unit


def _scorer(model: ast.Call, at: Unit) -> str:
    name = at.scope.script.dotted(model.func).rpartition(".")[2]
    soft = syntax.constant(syntax.keyword(model, "voting")) == "soft"
    require(soft or not _NO_SCORES.search(name), f"{name} may have no scores")
    require(not syntax.keyword(model, "final_estimator"), f"{name} may have no probabilities")
    if name in ("SVC", "NuSVC"):
        probable = syntax.constant(syntax.keyword(model, "probability")) is True
        return "predict_proba" if probable else "decision_function"
    return "decision_function" if name in _MARGIN_ONLY else "predict_proba"
