"""The machine with all of its layers in place."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.paths import Exit
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Machine, Scope, Value
from leakguard.interpreter.python.expressions import evaluate
from leakguard.interpreter.python.statements import run_block, run_module
from leakguard.interpreter.tables.frames import Frame
from leakguard.interpreter.tables.lists import table_of_entries, table_of_items
from leakguard.interpreter.tables.unknown_calls import unknown_call
from leakguard.syntax import ir


class Interpreter(Machine):
    def unknown(self, marks: Marks) -> Value:
        return Unknown(marks)

    def unknown_call(
        self, call: Call, marks: Marks, name: str | None, receiver: Value | None
    ) -> Value:
        return unknown_call(call, marks, name, receiver)

    def frame(self, table: Table) -> Value:
        return Frame(table)

    def table_of(self, container: Value) -> Table | None:
        if isinstance(container, Dict):
            return table_of_entries(self, container)
        return table_of_items(self, container) if isinstance(container, Seq) else None

    def evaluate(self, node: ir.Expr) -> Value:
        return evaluate(self, node)

    def run_body(self, block: ir.Block) -> Exit | None:
        return run_block(self, block)

    def run_module(self, scope: Scope, name: str) -> None:
        run_module(self, scope, name)
