"""LG105: encode each training row with labels other than its own."""

from __future__ import annotations

import ast

from leakguard.repairs import syntax
from leakguard.repairs.analysis import estimators, values
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.moves.replay import unfitted
from leakguard.repairs.patch import Patch
from leakguard.repairs.script import Script, Unsafe, require


def cross_fits(owner: ast.expr, at: Unit) -> bool:
    """Whether the encoder's `fit_transform` does so by itself."""
    name = estimators.class_name(owner, at)
    require(name.endswith("Encoder"), "it is no target encoder of a known class")
    return name.startswith("sklearn.")


def cross_fit(unit: Unit) -> Script:
    scope, script = unit.scope, unit.scope.script
    scope.require_transparent()
    fit = next((it for it in unit.calls if syntax.method(it) in ("fit", "fit_transform")), None)
    labels = fit and syntax.argument(fit, 1, "y")
    if not (fit and fit.args and labels) or len(syntax.arguments(fit)) != 2:
        raise Unsafe("it is no target encoder of a known class")
    owner, patch = estimators.fitted_object(fit), Patch(script)
    applied, at = (fit, unit) if syntax.method(fit) == "fit_transform" else _applied(fit, unit)
    if not cross_fits(owner, unit):
        _out_of_fold(patch, fit, unit, applied, at)
    elif applied is not fit:
        if at is unit:
            for splice in unfitted(script, fit):
                patch.splice(*splice)
        elif isinstance(unit.node, ast.Expr) and _first_transform(unit) is applied:
            patch.remove(unit.node)
        end = script.end(applied.func)
        patch.splice(end - len("transform"), end, "fit_transform")
        end = script.end(applied.args[0])
        patch.splice(end, end, f", {script.code(labels)}")
    return patch.apply()


def _first_transform(fit: Unit) -> ast.Call | None:
    """The first call of `transform` in the statement after a fit."""
    calls = fit.scope.units[fit.index + 1].calls
    transforms = (call for call in calls if syntax.method(call) == "transform")
    return min(transforms, key=fit.scope.script.start, default=None)


def _applied(fit: ast.Call, unit: Unit) -> tuple[ast.Call, Unit]:
    """The one call that transforms the very rows that were fitted."""
    scope = unit.scope
    names = sorted(unit.bound | unit.mutated)
    readers = [it for name in names for it in scope.readers(name, unit, ended_by=syntax.FITS)]
    variables = syntax.identifiers(ast.Tuple(syntax.arguments(fit)))
    found = [
        (call, at)
        for at in dict.fromkeys([unit, *readers])
        for call in at.calls
        if syntax.method(call) == "transform"
        and len(call.args) == len(syntax.arguments(call)) == 1
        and syntax.same(call.args[0], fit.args[0])
        and (syntax.receiver(call) is fit or syntax.identifiers(call.func) & set(names))
    ]
    require(len(found) == 1, "the training rows are not transformed exactly once")
    call, at = found[0]
    require(at is unit or scope.stable(variables, unit, at), "the rows change after the fit")
    return call, at


def _out_of_fold(patch: Patch, fit: ast.Call, unit: Unit, applied: ast.Call, at: Unit) -> None:
    """Other libraries' encoders have no such mode, so the folds are written out."""
    script = patch.script
    rows, labels = syntax.arguments(fit)
    owner = estimators.fitted_object(applied)
    pandas = all(values.container(it, unit) == "pandas" for it in (rows, labels))
    require(pandas and not isinstance(owner, ast.Call), "the rows may not be pandas objects")
    ordinary = syntax.keyword((values.constructor(owner, at) or (fit, at))[0], "return_df") is None
    require(ordinary, "the encoder may return no frame")
    pd, clone, folds = (
        patch.imported(name, at.node)
        for name in ("pandas", "sklearn.base.clone", "sklearn.model_selection.KFold")
    )
    encoded, known, new = (patch.fresh(it) for it in ("encoded", "fit_rows", "fold_rows"))
    x, y, encoder = (script.code(it) for it in (rows, labels, owner))
    indent = "\t" if "\t" in script.indent(at.node) else "    "
    fitted = f"{clone}({encoder}).fit({x}.iloc[{known}], {y}.iloc[{known}])"
    lines = [
        f"{encoded} = {pd}.concat(",
        f"{indent}{fitted}.transform({x}.iloc[{new}])",
        f"{indent}for {known}, {new} in {folds}(n_splits=5).split({x})",
        ")",
    ]
    if applied is fit or at is unit:
        lines.append(f"{encoder}.fit({x}, {y})")
    patch.insert_before(at.node, lines)
    patch.replace(applied, encoded)
