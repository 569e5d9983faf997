"""Finds the calls that take a statistic, and makes them take it from other rows."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.values import constant
from leakguard.interpreter.trace.layouts import Container
from leakguard.interpreter.trace.timeline import Observation
from leakguard.model.behaviours import Behaviour
from leakguard.model.events import Step, Use
from leakguard.repairs.obstacles import Unsafe, known, require
from leakguard.repairs.program import Program, is_known_to, place_of
from leakguard.repairs.rewrite import Patch
from leakguard.syntax import ir


class Statistic(NamedTuple):
    step: Step
    call: Observation
    name: str  # "mean"
    table: Observation  # what it is taken of
    grouping: Observation | None  # the call of `groupby`


def find(program: Program, uses: Sequence[Use]) -> list[Statistic]:
    """One for each call behind these uses. All must be of a kind that can be repaired."""
    found: dict[ir.Expr, Statistic] = {}
    for step in dict.fromkeys(use.step for use in uses):
        calls = program.timeline.calls_in(place_of(step.site).around)
        runs = (run for call in calls for run in program.timeline.runs(call.node))
        own = [it for run in runs if (it := _statistic(run, step))]
        require(own, f"{step.name} is computed in a way that is not repaired")
        edges = (it for call in program.calls.get("cut", ()) for it in call.arguments[1:])
        require(not any(it.carries(step) for it in edges), "held-out rows may fall in no bin")
        for statistic in own:
            program.require_free_range(step, statistic.name)
            found.setdefault(statistic.call.node, statistic)
    return list(found.values())


def _statistic(call: Observation, step: Step) -> Statistic | None:
    function = call.argument(0) if call.name == "transform" else None
    name = (_filled_with(function.node) or constant(function.value)) if function else call.name
    kinds = Behaviour.SUMMARISES | (Behaviour.COUNTS if step.keys else Behaviour.UNKNOWN)
    table = call.subject
    if name == "idxmax" and table and table.name == "value_counts":
        name, table = "mode", table.receiver
    if not (table and isinstance(name, str) and is_known_to(name, kinds) and call.carries(step)):
        return None
    if step.keys and name != "value_counts":
        grouping = table if table.name == "groupby" else table.receiver
        frame = grouping.receiver if grouping and grouping.name == "groupby" else None
        return Statistic(step, call, name, frame, grouping) if frame and frame.has_rows else None
    while table.name == "dropna" and table.receiver:
        table = table.receiver
    whole = table.has_rows and table.table and not table.table.group and not call.has_rows
    return Statistic(step, call, name, table, None) if whole else None


def _filled_with(function: ir.Expr) -> str | None:
    """The `median` of `lambda group: group.fillna(group.median())`."""
    match function:
        case ir.Lambda(
            parameters=[group],
            value=ir.CallExpr(
                function=ir.Attribute(value=ir.Name(id=filled), name="fillna"),
                args=[ir.CallExpr(function=ir.Attribute() as summary, args=[], keywords=[])],
                keywords=[],
            ),
        ) if group.name == filled == getattr(summary.value, "id", None):
            return summary.name
    return None


def take_from(program: Program, patch: Patch, statistic: Statistic, source: str) -> None:
    """`source` is code for a table like the statistic's own."""
    call, table = statistic.call, statistic.table
    compared = call.outline.parent.get(call.node)
    require(getattr(compared, "operator", "") != "==", "the statistic picks out its own rows")
    if not statistic.step.keys:
        patch.replace(table.node, source)
        return
    layout = program.layout(table)
    require(layout.container is Container.PANDAS, "the table's type is not in sight")
    recoded = layout.rewrites(statistic.step.keys)
    # A categorical key gives a categorical result, which takes no new value for its gaps.
    numbers = ".astype(float)" if recoded else ""
    gaps = f"{numbers}.fillna({_for_unseen_groups(patch, statistic, source)})"
    if call.name == "transform":
        code = _looked_up(patch, statistic, source) + gaps
        if call.receiver and statistic.grouping and _filled_with(call.arguments[0].node):
            column = {statistic.grouping.node: patch.operand(table.node)}
            code = f"{patch.code(call.receiver.node, column)}.fillna({code})"
        patch.replace(call.node, code)
        return
    lookups = _lookups(program, call, call.node)
    inline = [it for it in lookups if call.outline.statement_of[it] is call.statement]
    counts = is_known_to(statistic.name, Behaviour.COUNTS)
    require(counts or inline == lookups, "a new category would get no value")
    for lookup in lookups:
        substitutions = {table.node: source} if lookup in inline else None
        patch.replace(lookup, patch.code(lookup, substitutions) + gaps)
    if not inline:
        patch.replace(table.node, source)


def _for_unseen_groups(patch: Patch, statistic: Statistic, source: str) -> str:
    """A category that the training rows lack counts 0, or gets the overall value."""
    if is_known_to(statistic.name, Behaviour.COUNTS):
        return "0"
    selected = known(statistic.call.receiver, "the column is not in sight")
    require(
        statistic.grouping and selected.node is not statistic.grouping.node, "it is of all columns"
    )
    assert statistic.grouping
    require(len(statistic.call.arguments) == (statistic.call.name == "transform"), "it has options")
    return f"{patch.code(selected.node, {statistic.grouping.node: source})}.{statistic.name}()"


def _looked_up(patch: Patch, statistic: Statistic, source: str) -> str:
    """`groupby(...).transform(...)` as a look-up in the groups of `source`."""
    call, table, grouping = statistic.call, statistic.table, statistic.grouping
    key, selected = grouping and grouping.argument(0, "by"), call.receiver
    if not (grouping and key and selected and len(grouping.arguments) == len(call.arguments) == 1):
        raise Unsafe("the groups are made in a way that is not repaired")
    single = call.table and call.table.name and selected.node is not grouping.node
    listed = isinstance(selected.node, ir.Subscript) and isinstance(
        selected.node.index, ir.Sequence
    )
    require(single and not listed and not key.table, "the groups are not of one column by name")
    frame = patch.operand(table.node)
    summary = f"{patch.code(selected.node, {table.node: source})}.{statistic.name}()"
    if isinstance(key.node, ir.Sequence) and len(key.node.items) == 1:
        return f"{frame}[{patch.code(key.node.items[0])}].map({summary})"
    if isinstance(key.value, Seq):
        name, keys = patch.literal("looked_up", call.statement), patch.code(key.node)
        return f"{frame}[{keys}].join({summary}.rename({name}), on={keys})[{name}]"
    return f"{frame}[{patch.code(key.node)}].map({summary})"


def _lookups(program: Program, call: Observation, node: ir.Expr) -> list[ir.Expr]:
    """The calls of `map` that a table by group is handed to. Nothing else may read it."""
    outline = call.outline
    parent, statement = outline.parent.get(node), outline.statement_of[node]
    match parent, statement:
        case ir.Attribute(name="to_dict"), _:
            return _lookups(program, call, outline.parent[parent])
        case ir.CallExpr(function=ir.Attribute(name="map"), args=[only]), _ if only is node:
            return [parent]
        case None, ir.Assign(targets=[ir.Name(id=name)]):
            readers = program.readers(name, call, statement)
            return [it for reader in readers for it in _lookups(program, call, reader)]
    raise Unsafe(
        "the table by group is used in a way that would leave new categories without a value"
    )
