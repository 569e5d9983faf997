"""Column expressions: they are kept, and replayed on the frame that they are given to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Self

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Call, Machine, Value
from leakguard.interpreter.python import operators
from leakguard.interpreter.tables.masks import SWAPPED


class Expression(Value):
    is_lazy = True

    def __init__(self, compute: Callable[[Table], Value], name: str | None, dialect: str) -> None:
        self._compute = compute
        self.name = name  # of the column that it gives; None if it gives several
        self.dialect = dialect

    def compute(self, table: Table) -> Value:
        return self._compute(table.replace(dialect=self.dialect))

    def derived(self, compute: Callable[[Table], Value]) -> Self:
        return type(self)(compute, self.name, self.dialect)

    def invoke(self, call: Call) -> Value:
        table = call.table(0)
        return self.compute(table) if table else call.unknown()

    def attribute(self, m: Machine, name: str) -> Value:
        return self.derived(lambda table: self.compute(table).attribute(m, name))

    def method(self, call: Call) -> Value:
        return self.derived(lambda table: self.compute(table).method(with_values(call, table)))

    def operator(self, m: Machine, operator: str, other: Value | None, swapped: bool) -> Value:
        def compute(table: Table) -> Value:
            m.spend()
            own = self.compute(table)
            if other is None:
                return operators.unary(m, operator, own)
            sides = (value_in(table, other), own) if swapped else (own, value_in(table, other))
            action = operators.compare if operator in SWAPPED else operators.binary
            return action(m, operator, *sides)

        return self.derived(compute)


def flattened(values: Iterable[Value]) -> Iterator[Value]:
    """polars and Spark take a list wherever they take several arguments."""
    for value in values:
        yield from value.items if isinstance(value, Seq) else (value,)


def value_in(table: Table, value: Value) -> Value:
    return value.compute(table) if isinstance(value, Expression) else value


def with_values(call: Call, table: Table) -> Call:
    """The call, with the expressions among its arguments computed."""
    forwarded = call.forwarded(call.name, *(value_in(table, arg) for arg in call.args))
    forwarded.kwargs = {key: value_in(table, arg) for key, arg in call.kwargs.items()}
    return forwarded
