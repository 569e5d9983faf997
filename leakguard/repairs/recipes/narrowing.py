"""Leave a step where it is, and let it learn from the training rows alone.

Every table keeps its rows, columns and index, so later code needs no change. What must be known is
the position of the training rows at the step: no row is dropped, added or moved between there and
the split, and the split can be repeated.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.trace.layouts import RowOrder
from leakguard.interpreter.trace.timeline import Moment, Observation
from leakguard.libraries.sklearn.behaviours import CLASS_OF_FUNCTION
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Kind, Split, Step, Use
from leakguard.model.findings import Fix
from leakguard.model.roles import MODELS, Role
from leakguard.repairs import statistics
from leakguard.repairs.obstacles import Unsafe, known, require
from leakguard.repairs.positions import rows_of, training_positions
from leakguard.repairs.program import Program, estimators_in, place_of
from leakguard.repairs.rewrite import Patch
from leakguard.syntax import ir, walking


def narrow(program: Program, uses: Sequence[Use], splits: Sequence[Split]) -> Fix:
    steps = list(dict.fromkeys(use.step for use in uses))
    patch = Patch(program.timeline.outline(place_of(steps[0].site).module))
    if steps[0].kind is Kind.STATISTIC:
        found = statistics.find(program, uses)
        rows = _positions(program, patch, [it.table for it in found], steps, splits)
        for it in found:
            statistics.take_from(program, patch, it, rows_of(program, patch, it.table, rows))
    else:
        fits = {place_of(step.site).call: step for step in steps}
        calls = [_fit(program, step) for step in fits.values()]
        tables = [it for call in calls for it in _tables(call)]
        rows = _positions(program, patch, tables, steps, splits)
        for call in calls:
            _narrow_fit(program, patch, call, rows)
    return patch.fix("Learn from the rows that the split will train on, and apply that to all")


def _tables(fit: Observation) -> list[Observation]:
    return [it for it in fit.arguments if it.has_rows or isinstance(it.value, Seq)]


def _fit(program: Program, step: Step) -> Observation:
    runs = program.runs_at(step.site)
    call = runs[0]
    require(not call.unpacks, "the fit's arguments are not in sight")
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
    program: Program,
    patch: Patch,
    tables: list[Observation],
    steps: list[Step],
    splits: Sequence[Split],
) -> str:
    runs = [run for it in tables for run in program.timeline.runs(it.node)]
    require(runs, "the step is given no rows that are in sight")
    whole, *others = {program.layout(it).order for it in runs}
    require(not others, "the step is given different rows each time")
    first = min(runs, key=lambda it: it.time)
    innermost = [
        split
        for split in splits
        if not any(it.train != split.train and it.train.within(split.train) for it in splits)
    ]
    parts: dict[RowOrder, Observation] = {}
    for split in innermost or splits:
        parts |= _training_parts(program, steps, split, whole)
    outline = first.outline
    later = [it.statement for it in parts.values() if it.scope is first.scope]
    together = len(later) == len(parts)
    require(
        together or not outline.owner[first.statement],
        "the step and the split are in different functions",
    )
    # The positions are worked out once, ahead of any loop or branch that a split is not in.
    around = list(outline.around(first.statement))
    ahead = (it for it in around if together and all(outline.dominates(it, to) for to in later))
    start = next(ahead, around[-1])
    for statement in later:
        skipped = program.timeline.skipped_change(outline, start, statement)
        require(not skipped, f"a branch that was not followed changes `{skipped}`")
    return training_positions(program, patch, whole, parts, Moment.before(first, start))


def _training_parts(
    program: Program, steps: list[Step], split: Split, whole: RowOrder
) -> dict[RowOrder, Observation]:
    """Each way in which the training rows are picked, or the rows that their windows are made of.

    To the analyzer, two splits with one seed give the same rows even if a sort stands between them.
    """
    tables = program.timeline.tables_by_rows
    wider = (it for it in tables if split.train.within(it) and it.overlaps(split.test) is False)
    for rows in chain([split.train], wider):
        found: dict[RowOrder, Observation] = {}
        for table in tables.get(rows, ()):
            order = program.layout(table).order
            is_part = order.picks or order == whole.base.head
            is_new = is_part and all(it.picks_to(order) is None for it in found)
            if is_new and any(map(table.carries, steps)):
                found[order] = table
        if found:
            return found
    raise Unsafe("the training rows are picked out of sight")
