"""LG106: apply to the held-out rows the statistic of the training rows."""

from __future__ import annotations

import ast

from leakguard.repairs import syntax
from leakguard.repairs.analysis import pairs
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.analysis.tables import summarised
from leakguard.repairs.moves.replay import name_statistic
from leakguard.repairs.patch import Patch
from leakguard.repairs.recipes import fills
from leakguard.repairs.script import Script, require

_COUNTS = frozenset({"count", "size", "nunique"})
_CENTRES = frozenset({"mean", "median"})
_REACH = 200  # how many statements back the training side's twin is looked for


def reuse_training_statistic(step: Unit, use: Unit) -> Script:
    """`step` computes the statistic, and `use` applies it."""
    patch = Patch(step.scope.script)
    steps = [step]
    if use.scope is not step.scope and use.scope.owner:  # each call has the same fault
        frames = {name.id for it in _statistics(step) if (name := syntax.base(summarised(it)))}
        steps = [
            unit
            for unit in step.scope.units
            if use.scope.owner.name in unit.text
            and any(frames & syntax.identifiers(it) for it in _statistics(unit))
        ]
    for unit in steps:
        twin, shareable = _training_twin(unit) or (None, False)
        if twin and shareable:
            _share(patch, twin, unit)
        else:
            fills.use_training_frame(patch, _statistics(unit), unit, use, twin)
    return patch.apply()


def _statistics(unit: Unit) -> list[ast.expr]:
    found: list[ast.expr] = []
    for node in unit.nodes:  # outermost first
        if isinstance(node, ast.expr) and summarised(node):
            found += [] if any(node in ast.walk(outer) for outer in found) else [node]
    return found


def _training_twin(unit: Unit) -> tuple[Unit, bool] | None:
    """The statement that does the same to the training rows, and whether it can share values."""
    scope, called = unit.scope, {syntax.called(call) for call in unit.calls}
    for earlier in reversed(scope.units[max(unit.index - _REACH, 0) : unit.index]):
        similar = type(earlier.node) is type(unit.node) and all(it in earlier.text for it in called)
        if similar and (sides := pairs.mirrors(earlier.node, unit.node, unit, earlier)):
            shared = unit.loaded - set(sides) - unit.mutated
            return earlier, earlier.dominates(unit) and scope.stable(shared, earlier, unit)
    return None


def _share(patch: Patch, training: Unit, unit: Unit) -> None:
    """Each statistic is taken before the training rows change, since a z-score changes it too."""
    named: dict[str, str] = {}
    for statistic, twin in zip(_statistics(training), _statistics(unit), strict=True):
        require(set(syntax.names(statistic)) <= set(training.names), "it is within a lambda")
        code = patch.script.code(statistic)
        if code not in named:
            named[code] = name_statistic(patch, statistic, training)
        patch.replace(statistic, named[code])
        patch.replace(twin, named[code])
    lines = [f"{name} = {code}" for code, name in named.items()]
    for call, twin_call in zip(training.calls, unit.calls, strict=True):
        lines += _share_table(patch, call, twin_call, training)
    require(lines, "the statistic is of a kind that is not repaired")
    patch.insert_before(training.node, lines)


def _share_table(patch: Patch, training: ast.Call, held_out: ast.Call, at: Unit) -> list[str]:
    """A value for each category. One that the training rows lack counts 0, or is as all of them."""
    table, twin = _by_category(training, at), _by_category(held_out, at)
    if not (table and twin):
        return []
    code, _, fallback = table
    name = patch.fresh("train_counts" if fallback == "0" else "train_groups")
    lines = [f"{name} = {code}"]
    if fallback != "0":
        overall = patch.fresh("train_overall")
        lines, fallback = [*lines, f"{overall} = {fallback}"], overall
    patch.replace(held_out, f"{twin[1]}.map({name}).astype(float).fillna({fallback})")
    return lines


def _by_category(call: ast.Call, at: Unit) -> tuple[str, str, str] | None:
    """Code for the table that the call looks values up in, for its keys, and for a fallback."""
    code = at.scope.script.code
    match call:
        case ast.Call(func=ast.Attribute(attr="map", value=keys), args=[counts], keywords=[]):
            if syntax.method(counts) == "value_counts" and syntax.same(
                syntax.receiver(counts), keys
            ):
                return code(counts), code(keys), "0"
        case ast.Call(
            func=ast.Attribute(
                attr="transform",
                value=ast.Subscript(
                    value=ast.Call(func=ast.Attribute(attr="groupby"), args=[by], keywords=[]),
                    slice=ast.Constant() as column,
                ) as grouped,
            ),
            args=[ast.Constant(value=str(kind))],
            keywords=[],
        ) if kind in _COUNTS | _CENTRES:
            frame = syntax.receiver(grouped.value)
            key = by.elts[0] if isinstance(by, ast.List) and len(by.elts) == 1 else by
            if isinstance(frame, ast.Name) and isinstance(key, ast.Constant):
                fallback = "0" if kind in _COUNTS else f"{frame.id}[{code(column)}].{kind}()"
                return f"{code(grouped)}.{kind}()", f"{frame.id}[{code(key)}]", fallback
    return None
