"""Encode training rows out of fold. The encoder must be fitted on just the rows that it encodes."""

from __future__ import annotations

from leakguard.interpreter.trace.layouts import Container
from leakguard.interpreter.trace.timeline import Moment, Observation, identity
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Kind, Step
from leakguard.model.findings import Fix
from leakguard.repairs.chains import fitted_object, is_stable, same_expression
from leakguard.repairs.obstacles import require
from leakguard.repairs.program import Program, estimators_in
from leakguard.repairs.rewrite import Patch
from leakguard.syntax import ir


def encode_out_of_fold(program: Program, step: Step) -> Fix:
    obstacle = "it is no target encoder of a known class"
    require(step.kind is Kind.TARGET_ENCODING, obstacle)
    fit = program.runs_at(step.site)[0]
    require(fit.does(Behaviour.FITS) and len(fit.arguments) == 2, obstacle)
    parts = estimators_in(fitted_object(fit).value)
    require(parts and parts[0].name == step.name, obstacle)
    rows, labels = fit.arguments
    applied = fit if fit.does(Behaviour.APPLIES) else _transform_of(program, fit)
    patch, owner = Patch(fit.outline), fitted_object(applied)
    if parts[0].package == "sklearn":  # its `fit_transform` cross-fits by itself
        given = f"{patch.code(rows.node)}, {patch.code(labels.node)}"
        patch.replace(applied.node, f"{patch.operand(owner.node)}.fit_transform({given})")
        following = fit.outline.statements[fit.outline.position[fit.statement] + 1 :][:1]
        if isinstance(fit.statement, ir.Evaluate) and following == [applied.statement]:
            patch.remove(fit.statement)
    else:
        pandas = all(program.layout(it).container is Container.PANDAS for it in fit.arguments)
        require(pandas and owner.variable, "the rows may not be pandas objects")
        require(not parts[0].parameter(None, "return_df"), "the encoder may return no frame")
        _write_folds(patch, fit, applied, owner.variable)
    return patch.fix("Encode the training rows out of fold")


def _transform_of(program: Program, fit: Observation) -> Observation:
    """The one call that transforms the very rows that were fitted."""
    encoder = identity(fitted_object(fit).value)
    found = {
        call.node: call
        for call in reversed(program.calls.get("transform", ()))
        if call.time > fit.time
        and call.scope is fit.scope
        and call.receiver
        and identity(call.receiver.value) == encoder
        and len(call.arguments) == 1
        and same_expression(call.arguments[0].node, fit.arguments[0].node)
    }
    require(len(found) == 1, "the training rows are not transformed exactly once")
    (call,) = found.values()
    stable = all(is_stable(it, Moment.before(call)) for it in fit.arguments)
    require(stable or call.statement is fit.statement, "the rows change after the fit")
    return call


def _write_folds(patch: Patch, fit: Observation, applied: Observation, encoder: str) -> None:
    at = applied.statement
    pandas = patch.imported("pandas", at, "pd")
    clone, folds = (
        patch.imported(f"sklearn.{it}", at) for it in ("base.clone", "model_selection.KFold")
    )
    encoded, fitted, held = map(patch.fresh, ("encoded", "fit_rows", "fold_rows"))
    x, y = (patch.operand(it.node) for it in fit.arguments)
    lines = [
        f"{encoded} = {pandas}.concat(",
        f"    {clone}({encoder}).fit({x}.iloc[{fitted}], {y}.iloc[{fitted}])"
        f".transform({x}.iloc[{held}])",
        f"    for {fitted}, {held} in {folds}(n_splits=5).split({x})",
        ")",
    ]
    if at is fit.statement:
        lines.append(f"{encoder}.fit({x}, {y})")
    patch.insert_before(at, *lines)
    patch.replace(applied.node, encoded)
