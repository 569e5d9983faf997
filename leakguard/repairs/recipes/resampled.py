"""LG403: held-out rows that are resampled after the split."""

from __future__ import annotations

import ast

from leakguard.repairs import syntax
from leakguard.repairs.analysis import estimators, pairs
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.patch import Patch
from leakguard.repairs.script import Script, require


def leave_as_is(unit: Unit) -> Script | None:
    """None unless the statement resamples the held-out side."""
    match syntax.assignment(unit.node):
        case (ast.Tuple(elts=[_, _]) as target, ast.Call(args=[rows, labels], keywords=[]) as call):
            names = [name for node in (rows, labels) if (name := syntax.base(node))]
            if syntax.method(call) not in syntax.RESAMPLES or not names:
                return None
            if not any(pairs.is_held_out(name.id, unit) for name in names):
                return None
        case _:
            return None
    owner = estimators.fitted_object(call)
    require(estimators.keeps_columns(owner, unit), "the sampler may transform too")
    patch = Patch(unit.scope.script)
    following = unit.scope.units[unit.index + 1 : unit.index + 2]
    if syntax.same(target, ast.Tuple([rows, labels])) and following[0].block == unit.block:
        patch.remove(unit.node)
    else:
        patch.replace(call, f"{patch.script.code(rows)}, {patch.script.code(labels)}")
    return patch.apply()
