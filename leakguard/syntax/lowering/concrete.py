"""Gives libcst's nodes for a statement of the small tree, by parsing its one line again."""

from __future__ import annotations

import libcst as cst

from leakguard.syntax import ir, walking
from leakguard.syntax.lowering.positions import parse_alone
from leakguard.syntax.lowering.statements import Statements
from leakguard.syntax.source import Line


def line_of(statement: ir.Statement) -> Line:
    line = statement.origin[0] if isinstance(statement.origin, tuple) else statement.origin
    assert isinstance(line, Line)
    return line


class _Pairing(Statements):
    def __init__(self, line: Line) -> None:
        super().__init__([line] * 4)
        self.sources: dict[ir.Expr, cst.CSTNode] = {}

    def lower(self, node: cst.CSTNode) -> ir.Expr:
        lowered = super().lower(node)
        self.sources.setdefault(lowered, node)
        return lowered


class ConcreteStatement:
    """`nodes` has libcst's node for each of the statement's own expressions."""

    def __init__(self, statement: ir.Statement) -> None:
        self.line = line_of(statement)
        self._before, self.module = parse_alone(self.line.code)
        pairing = _Pairing(self.line)
        found = list(pairing.block(self.module.body))
        for each in found:
            found += [inner for block in walking.blocks(each) for inner in block]
        shared = isinstance(statement.origin, tuple) and not walking.blocks(statement)
        twins = [
            walking.nodes_in(it)
            for it in found
            if type(it) is type(statement) and (it.origin == statement.origin or not shared)
        ]
        own = walking.nodes_in(statement)
        twin = next((it for it in twins if list(map(type, it)) == list(map(type, own))), [])
        self.nodes = {
            node: pairing.sources[other]
            for node, other in zip(own, twin, strict=False)
            if other in pairing.sources
        }

    def code_of_line(self, changed: cst.Module) -> str:
        """The line's code in a changed copy of `module`, without what it was parsed with."""
        after = len(self.module.code) - len(self._before) - len(self.line.code)
        return changed.code[len(self._before) : -after]
