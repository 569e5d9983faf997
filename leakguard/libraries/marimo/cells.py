"""Cells share one namespace. Each takes the names that it needs, and returns those it makes."""

from __future__ import annotations

from functools import partial

from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.values import NONE, Call, Machine, Scope, Value
from leakguard.interpreter.python.objects import Function
from leakguard.libraries.marimo import SPEC
from leakguard.syntax import ir

_CELLS: Interned[Scope, list[ir.FunctionDef]] = Interned()


@SPEC.function("marimo", "App().cell@")
def _cell(call: Call) -> Value:
    m, cell = call.m, call.arg(0)
    if (
        isinstance(cell, Function)
        and isinstance(cell.node, ir.FunctionDef)
        and cell.scope.module.path == m.entry
    ):
        cells = _CELLS.setdefault(m, cell.scope, [])
        if not cells:
            m.deferred.append(partial(_run_cells, m, cell.scope, cells))
        cells.append(cell.node)
        m.called.add(cell.key)
    return NONE


def _run_cells(m: Machine, scope: Scope, cells: list[ir.FunctionDef]) -> None:
    """Each after those that it depends on, and otherwise as they stand in the file."""
    makers = {name: cell for cell in cells for name in _returned(cell)}
    started: set[ir.FunctionDef] = set()

    def run(cell: ir.FunctionDef) -> None:
        if cell in started:
            return
        started.add(cell)
        for parameter in cell.parameters:
            run(makers.get(parameter.name, cell))
        m.scope = scope
        for statement in cell.lowered().block:
            m.run_body((statement,))

    for cell in cells:
        run(cell)


def _returned(cell: ir.FunctionDef) -> list[str]:
    match cell.lowered().block:
        case [*_, ir.Return(value=ir.Sequence(items=items))]:
            return [item.id for item in items if isinstance(item, ir.Name)]
    return []
