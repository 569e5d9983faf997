"""LG106: apply to the held-out rows what was learned from the training rows."""

from __future__ import annotations

import ast

from leakguard.fixes import estimators, pairs, syntax, values
from leakguard.fixes.links import summarised
from leakguard.fixes.patch import Patch
from leakguard.fixes.replay import name_statistic, unfitted
from leakguard.fixes.scope import Unit
from leakguard.fixes.script import Script, Unsafe, require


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
            sides = alike and pairs.mirrors(call.args[0], fit.args[0], unit)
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
    require(syntax.method(fit) != "fit_resample", "it is no transformer")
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


def reuse_training_statistic(unit: Unit) -> Script:
    scope, script = unit.scope, unit.scope.script
    patch = Patch(script)
    statistics = _statistics(unit)
    require(statistics, "the statistic is computed elsewhere")
    for earlier in reversed(scope.units[max(unit.index - 200, 0) : unit.index]):
        similar = type(earlier.node) is type(unit.node) and _statistics(earlier)
        if similar and (sides := pairs.mirrors(earlier.node, unit.node, unit)):
            shared = unit.loaded - set(sides) - unit.mutated
            usable = earlier.dominates(unit) and scope.stable(shared, earlier, unit)
            require(usable, "the training statistic may be of other columns")
            _share_statistics(patch, earlier, unit)
            return patch.apply()
    for statistic in statistics:
        frame = syntax.base(summarised(statistic))
        require(frame, "the statistic is not of one frame")
        assert frame
        train = _training_frame(frame.id, statistic, unit)
        for name in (it for it in syntax.names(statistic) if it.id == frame.id):
            patch.rename(name, train)
    return patch.apply()


def _statistics(unit: Unit) -> list[ast.expr]:
    found: list[ast.expr] = []
    for node in unit.nodes:  # outermost first
        if isinstance(node, ast.expr) and summarised(node):
            found += [] if any(node in ast.walk(outer) for outer in found) else [node]
    return found


def _share_statistics(patch: Patch, training: Unit, unit: Unit) -> None:
    """Each is taken before the training rows change, since a z-score changes it too."""
    named: dict[str, str] = {}
    for statistic, twin in zip(_statistics(training), _statistics(unit), strict=True):
        require(set(syntax.names(statistic)) <= set(training.names), "it is within a lambda")
        code = patch.script.code(statistic)
        if code not in named:
            named[code] = name_statistic(patch, statistic, training)
        patch.replace(statistic, named[code])
        patch.replace(twin, named[code])
    patch.insert_before(training.node, [f"{name} = {code}" for code, name in named.items()])


def _training_frame(test: str, statistic: ast.expr, unit: Unit) -> str:
    """The training side of a frame, if the summarised column has had the same history on both."""
    scope = unit.scope
    fills = any(syntax.method(it) == "fillna" and statistic in it.args for it in unit.calls)
    require(fills, "the training rows get no matching statement")
    earlier = scope.units[: unit.index]
    bound = {name for it in earlier if it.dominates(unit) for name in it.bound}
    found = [name for name in bound | set(scope.parameters) if pairs.are_sides(name, test, unit)]
    found = list(filter(pairs.says_train, found)) or found
    require(len(found) == 1, "the training frame is not in sight")
    chosen: set[object] = {it.value for it in ast.walk(statistic) if isinstance(it, ast.Constant)}
    chosen |= {it.attr for it in ast.walk(statistic) if isinstance(it, ast.Attribute)} - {
        syntax.called(call) for call in syntax.calls(statistic)
    }

    def history(name: str) -> list[list[object]]:
        changes = [it for it in earlier if it.changes(name) and it.reads(name)]
        return [
            pairs.renamed(it.node, {test: found[0]})
            for it in changes
            if _may_concern(it, name, chosen)
        ]

    require(history(found[0]) == history(test), "the two frames were prepared differently")
    return found[0]


def _may_concern(unit: Unit, frame: str, chosen: set[object]) -> bool:
    """Whether a change to a frame may be one to the chosen columns, or to unknown ones."""
    target, value = syntax.assignment(unit.node) or (None, getattr(unit.node, "value", None))
    changed = None
    if isinstance(target, ast.Subscript):
        changed = values.columns(target.slice, unit)
    elif isinstance(value, ast.Call) and syntax.method(value) == "drop":
        dropped = values.dropped_columns(value, unit)
        return dropped is None or not chosen.isdisjoint(dropped)
    elif syntax.in_place(value) and isinstance(column := syntax.receiver(value), ast.Subscript):
        changed = values.columns(column.slice, unit)
    return changed is None or not chosen or not chosen.isdisjoint(changed)
