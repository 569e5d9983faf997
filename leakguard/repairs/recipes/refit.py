"""LG106: transform the held-out rows with the object that was fitted on the training rows."""

from __future__ import annotations

import ast

from leakguard.repairs import syntax
from leakguard.repairs.analysis import estimators, pairs, values
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.moves.replay import unfitted
from leakguard.repairs.patch import Patch
from leakguard.repairs.script import Script, Unsafe, require


def reuse_training_fit(unit: Unit, fit: ast.Call) -> Script:
    scope, patch = unit.scope, Patch(unit.scope.script)
    scope.require_transparent()
    owner = estimators.fitted_object(fit)
    # Had a one-hot encoder met other categories here, the model would have refused its columns.
    estimators.require_reusable(owner, unit, strict_encoders="Ordinal|Label")
    training, at = _training_fit(unit, fit, owner)
    fitted = estimators.fitted_object(training)
    if isinstance(fitted, ast.Call):
        name = _name_object(patch, fitted, training, at)
    else:
        name = patch.script.code(fitted)
    # Other held-out parts, fitted in between, would take the training fit's place.
    for other in scope.between(at, unit):
        for call in _fits_of(other, fitted) if other is not unit else ():
            require(pairs.mirrors(training.args[0], call.args[0], other), f"`{name}` is refitted")
            _unfit(patch, call, other)
    if made := _separate_object(owner, fitted, at, unit):
        _retire(patch, owner, made, unit, name)
    elif isinstance(owner, ast.Call):
        patch.replace(owner, name)
    variable = syntax.base(fitted) if not isinstance(fitted, ast.Call) else None
    if variable and variable.id != "self":
        rebound = [it for it in scope.between(at, unit) if it.binds(variable.id)]
        require(all(it in (made, unit) for it in rebound), f"`{name}` is set again")
    _unfit(patch, fit, unit)
    return patch.apply()


def _fits_of(unit: Unit, owner: ast.expr) -> list[ast.Call]:
    return [
        call
        for call in (unit.calls if "fit" in unit.text and not isinstance(owner, ast.Call) else ())
        if syntax.method(call) in syntax.FITS
        and call.args
        and syntax.same(estimators.fitted_object(call), owner)
    ]


def _training_fit(unit: Unit, fit: ast.Call, owner: ast.expr) -> tuple[ast.Call, Unit]:
    """The last fit of the same kind of object, on the other side of the same columns."""
    scope, made = unit.scope, values.constructor(owner, unit)
    for earlier in reversed(scope.units[: unit.index + 1]):
        for call in earlier.calls if "fit" in earlier.text else ():
            if syntax.method(call) not in syntax.FITS or not call.args or call is fit:
                continue
            fitted = estimators.fitted_object(call)
            other = values.constructor(fitted, earlier)
            alike = syntax.same(fitted, owner) or (
                made and other and syntax.same(made[0], other[0])
            )
            sides = alike and pairs.mirrors(call.args[0], fit.args[0], unit, earlier)
            if not sides:
                continue
            before = earlier is unit and scope.script.end(call) <= scope.script.start(fit)
            require(before or earlier.dominates(unit), "the training fit may not have run")
            shared = syntax.identifiers(fit.args[0]) - set(sides)
            require(scope.stable(shared, earlier, unit), "the two fits may see other columns")
            looping = unit.loops != earlier.loops and not syntax.same(fitted, owner)
            require(not looping, "the held-out rows are fitted in a loop of their own")
            return call, earlier
    raise Unsafe("no fit on the matching training rows is in sight")


def _name_object(patch: Patch, made: ast.Call, fit: ast.Call, at: Unit) -> str:
    target, value = syntax.assignment(at.node) or (None, None)
    if value is fit and syntax.method(fit) == "fit" and isinstance(target, ast.Name):
        require(at.scope.binding(target.id, at) is None, f"`{target.id}` is set again")
        later = at.scope.units[at.index + 1 :]
        require(not any(it.changes(target.id) for it in later), f"`{target.id}` is set again")
        return target.id
    name = patch.fresh(estimators.noun(made, at))
    patch.insert_before(at.node, [f"{name} = {patch.script.code(made)}"])
    patch.replace(made, name)
    return name


def _separate_object(owner: ast.expr, fitted: ast.expr, at: Unit, unit: Unit) -> Unit | None:
    """The statement that makes a second object for the held-out rows."""
    if isinstance(owner, ast.Call):
        return None
    made = unit.scope.binding(owner.id, unit) if isinstance(owner, ast.Name) else None
    if syntax.same(owner, fitted):
        return made if made and made.index > at.index else None
    require(made, "the second object is not in sight")
    return made


def _retire(patch: Patch, owner: ast.expr, made: Unit, unit: Unit, name: str) -> None:
    assert isinstance(owner, ast.Name)
    target, value = syntax.assignment(made.node) or (None, None)
    require(isinstance(target, ast.Name) and value, "the second object is not in sight")
    assert value
    readers = unit.scope.readers(owner.id, made)
    require(all(it.index >= unit.index for it in readers), f"`{owner.id}` is used before")
    refitted = any(_fits_of(it, owner) for it in readers if it is not unit)
    require(not refitted or name == owner.id, f"`{owner.id}` is fitted again")
    if readers == [unit] or name == owner.id:
        patch.remove(made.node)
        for use in (it for it in unit.names if it.id == owner.id and name != owner.id):
            patch.rename(use, name)
    else:
        require(name in unit.scope.script.identifiers, "the first object has no name")
        first = unit.scope.binding(name, made)
        require(first and first is unit.scope.binding(name, unit), f"`{name}` is made later")
        patch.replace(value, name)


def _unfit(patch: Patch, fit: ast.Call, unit: Unit) -> None:
    require(syntax.method(fit) not in syntax.RESAMPLES, "it is no transformer")
    target, value = syntax.assignment(unit.node) or (None, None)
    alone = isinstance(unit.node, ast.Expr) and unit.node.value is fit
    if syntax.method(fit) == "fit" and (
        alone or (value is fit and syntax.same(target, syntax.receiver(fit)))
    ):
        last = unit.scope.units[unit.index + 1 : unit.index + 2]
        require(last and last[0].block == unit.block, "nothing follows the fit")
        patch.remove(unit.node)
        return
    for splice in unfitted(patch.script, fit):
        patch.splice(*splice)
