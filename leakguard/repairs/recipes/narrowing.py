"""Leave a step where it is, and let it learn from the training rows alone.

Every table keeps its rows, columns and index, so later code needs no change. What must be known is
the position of the training rows at the step: no row is dropped, added or moved between there and
the split, and the split can be repeated.
"""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.trace.timeline import Moment, Observation
from leakguard.libraries.sklearn.behaviours import CLASS_OF_FUNCTION
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Kind, Split, Step, Use
from leakguard.model.findings import Fix
from leakguard.model.roles import MODELS, Role
from leakguard.repairs import statistics
from leakguard.repairs.obstacles import known, require
from leakguard.repairs.positions import rows_of, training_positions
from leakguard.repairs.program import Program, estimators_in, place_of
from leakguard.repairs.rewrite import Patch
from leakguard.syntax import ir, walking


def narrow(program: Program, uses: Sequence[Use], splits: Sequence[Split]) -> Fix:
    steps = list(dict.fromkeys(use.step for use in uses))
    innermost = next((it for it in splits if all(it.train.within(o.train) for o in splits)), None)
    split = known(innermost, "the rows are split in several ways")
    patch = Patch(program.timeline.outline(place_of(steps[0].site).module))
    if steps[0].kind is Kind.STATISTIC:
        found = statistics.find(program, uses)
        tables = [run for it in found for run in program.timeline.runs(it.table.node)]
        rows = _positions(program, patch, tables, steps, split)
        for it in found:
            source = rows_of(program, patch, it.table, rows)
            statistics.take_from(program, patch, it, source)
    else:
        fits = {place_of(step.site).call: step for step in steps}
        calls = [_fit(program, step) for step in fits.values()]
        tables = [
            run for call in calls for it in _tables(call) for run in program.timeline.runs(it.node)
        ]
        rows = _positions(program, patch, tables, steps, split)
        for call in calls:
            _narrow_fit(program, patch, call, rows)
    return patch.fix("Learn from the rows that the split will train on, and apply that to all")


def _tables(fit: Observation) -> list[Observation]:
    return [it for it in fit.arguments if it.has_rows or isinstance(it.value, Seq)]


def _fit(program: Program, step: Step) -> Observation:
    runs = program.runs_at(step.site)
    call = runs[0]
    assert isinstance(call.node, ir.CallExpr)
    require(not walking.unpacks(call.node), "the fit's arguments are not in sight")
    if call.dotted in CLASS_OF_FUNCTION:
        require(len(call.arguments) == 1, f"`{call.name}` has options")
        program.require_free_range(step, call.name)
        return call
    require(call.receiver and call.does(Behaviour.FITS), f"`{call.name}` has no fit of its own")
    for run in runs:
        owner = known(run.receiver, "the step is not in sight").value
        program.require_reusable(owner)
        parts = estimators_in(owner)
        require(parts[0].role not in (*MODELS, Role.SEARCH), "the model may be used to predict")
        program.require_free_range(step, *(it.name for it in parts))
    return call


def _narrow_fit(program: Program, patch: Patch, call: Observation, rows: str) -> None:
    assert isinstance(call.node, ir.CallExpr)
    narrowed = {it.node: rows_of(program, patch, it, rows) for it in _tables(call)}
    if call.dotted in CLASS_OF_FUNCTION:
        owner, method = (
            f"{patch.imported(CLASS_OF_FUNCTION[call.dotted], call.statement)}()",
            "transform",
        )
        require(not (call.table and call.table.name), "a single column would need reshaping")
    elif call.does(Behaviour.APPLIES) and call.receiver:
        owner, method = patch.operand(call.receiver.node), call.name.removeprefix("fit_")
    else:
        for node, code in narrowed.items():
            patch.replace(node, code)
        return
    features = known(call.argument(0), "the fit's arguments are not in sight")
    for node in walking.walk(features.node):
        inner = features.of(node) if isinstance(node, ir.CallExpr) else None
        twice = inner and inner.does(Behaviour.IN_PLACE | Behaviour.FITS)
        require(not twice, "the fit's argument cannot be computed twice")
    given = [patch.code(it, narrowed) for it in call.node.args]
    given += [f"{name}={patch.code(it, narrowed)}" for name, it in call.node.keywords]
    code = f"{owner}.fit({', '.join(given)}).{method}({patch.code(features.node)})"
    patch.replace(call.node, code)


def _positions(
    program: Program, patch: Patch, tables: list[Observation], steps: list[Step], split: Split
) -> str:
    orders = {program.layout(it).order for it in tables}
    require(len(orders) == 1, "the step is given different rows each time")
    first = min(tables, key=lambda it: it.time)
    sides = (it for it in program.timeline.tables_of(split.train) if any(map(it.carries, steps)))
    side = known(next(sides, None), "the training rows are picked out of sight")
    outline, later = first.outline, side.statement
    together = side.scope is first.scope
    require(
        together or not outline.owner[first.statement],
        "the step and the split are in different functions",
    )
    # The positions are worked out once, ahead of any loop or branch that the split is not in.
    around = list(outline.around(first.statement))
    start = next((it for it in around if together and outline.dominates(it, later)), around[-1])
    skipped = together and program.timeline.skipped_change(outline, start, later)
    require(not skipped, f"a branch that was not followed changes `{skipped}`")
    training = program.layout(side).order
    return training_positions(program, patch, orders.pop(), training, Moment.before(first, start))
