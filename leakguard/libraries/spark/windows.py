"""Spark: sorting, and window functions."""

from __future__ import annotations

from collections.abc import Sequence
from copy import copy

from leakguard.interpreter.domain.symbols import new_symbol, tick
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Number
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value, constant
from leakguard.interpreter.python.operators import unary
from leakguard.interpreter.tables import aggregation, filtering, windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.interpreter.tables.windows import Reach
from leakguard.libraries.aggregates import aggregate
from leakguard.libraries.expressions import flattened
from leakguard.libraries.pandas.rows import flags
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.columns import SparkColumn, column_of, on_column

_ENDLESS = 1 << 63
_LIMITS = {"unboundedPreceding": -_ENDLESS, "unboundedFollowing": _ENDLESS, "currentRow": 0}


def sorted_by(call: Call, table: Table, by: Sequence[Value]) -> Table:
    columns = [column_of(value) for value in flattened(by)]
    first = columns[0].compute(table).known_table() if columns else None
    if first and first.merged().form is Form.NOISE:
        return filtering.shuffled(table)
    descending: list[bool | None] = [column.descending for column in columns]
    if "ascending" in call.kwargs:
        descending = [up if up is None else not up for up in flags(call, "ascending", default=True)]
    keys = [column.name or new_symbol() for column in columns]
    table = windows.sorted_by(call.m, table, keys, call.site, descending or [None])
    return table.with_hints(sorted_by_raw=None)  # Spark infers dates as it reads them


class Ranking(SparkColumn):
    """A row's place in its window."""


class Shift(SparkColumn):
    """`lag` or `lead`, which is computed on rows that its window has sorted."""


class WindowSpec(Value):
    partition: tuple[str, ...] = ()
    order: Call | None = None
    bounds: tuple[Value, Value] | None = None

    def attribute(self, m: Machine, name: str) -> Value:
        return Const(_LIMITS[name]) if name in _LIMITS else self

    def invoke(self, call: Call) -> Value:
        return self

    def method(self, call: Call) -> Value:
        if call.name == "over":
            column = column_of(call.args[0])
            return SparkColumn(lambda table: self._over(call, column, table), new_symbol())
        spec = copy(self)
        if call.name == "partitionBy":
            keys = (column_of(value).name for value in flattened(call.args))
            spec.partition = tuple(filter(None, keys))
        elif call.name == "orderBy":
            spec.order = call
        elif call.name in ("rowsBetween", "rangeBetween"):
            spec.bounds = call.arg(0, "start") or NONE, call.arg(1, "end") or NONE
        return spec

    def _reach(self) -> Reach | None:
        """None if the window is the whole partition."""
        if self.bounds is None:
            return Reach.ABOVE | Reach.OWN if self.order else None
        start, end = (constant(bound) for bound in self.bounds)
        if start == -_ENDLESS and end == _ENDLESS:
            return None
        if windows.is_negative(self.bounds[1]) or not isinstance(end, int):
            return Reach.ABOVE  # an end that cannot be seen accuses no one
        reach = Reach.BELOW if end > 0 else Reach.OWN
        if start == 0 or windows.is_negative(self.bounds[0]):
            reach |= Reach.OWN
        return reach | Reach.ABOVE if windows.is_negative(self.bounds[0]) else reach

    def _over(self, call: Call, column: SparkColumn, table: Table) -> Value:
        m, reach = call.m, self._reach()
        table.mention(self.partition)
        if isinstance(column, Ranking):  # it most often serves to keep one row of each group
            return column.compute(table.replace(group=self.partition))
        rows = table.replace(group=self.partition, grain=None)
        if self.order:
            rows = sorted_by(self.order, rows, self.order.args)
        if isinstance(column, Shift):
            result = column.compute(rows).known_table()
        elif reach is None:
            result = column.compute(rows).known_table()
            result = result and aggregation.broadcast(m, rows, result)
        else:
            result = column.compute(rows.replace(row_scope=tick())).known_table()
            result = result and self._moving(call, column, result.replace(row_scope=0), reach)
        if result is None:
            return NONE
        result = windows.per_entity(result, "a window is computed", call.site)
        result = result.replace(group=(), grain=table.grain, row_scope=table.row_scope)
        return Frame(result.with_hints(order=table.hints.order, shuffled=table.hints.shuffled))

    def _moving(self, call: Call, column: SparkColumn, table: Table, reach: Reach) -> Table:
        function = (column.name or "").partition("(")[0]
        if function in ("count", "first", "first_value"):
            reach &= ~Reach.OWN
        if not table.hints.time:
            reach &= ~Reach.BELOW  # the order is not that of time
        undone_by = "-" if function == "sum" else ""
        name = f"{function} over a window"
        return windows.window(call.m, table, name, call.site, reach, undone_by=undone_by)


for _module in ("sql", "sql.window"):
    SPEC.constants[f"pyspark.{_module}.Window"] = WindowSpec()


@SPEC.function("pyspark", "lag lead")
def _shift(call: Call) -> Value:
    periods = call.arg(1, "offset", "count") or Const(1)
    if call.name == "lead":
        periods = unary(call.m, "-", periods if isinstance(periods, Const) else Number())

    def change(own: Table, table: Table) -> Table:
        return windows.lag(call.m, own, "lag", call.site, periods, own_row_too=False)

    return Shift(on_column(call.arg(0, "col") or NONE, None, change).compute, new_symbol())


@SPEC.function("pyspark", "row_number rank dense_rank percent_rank cume_dist ntile")
def _rank(call: Call) -> Value:
    name = new_symbol()

    def compute(table: Table) -> Value:
        own = table.only(name, Column(bases=frozenset({name})))
        if call.name == "ntile":
            edges = aggregation.reduce(call.m, own, aggregate("quantile"))
            own = aggregation.broadcast(call.m, own, edges)
        return Frame(own.replace(group=()))

    return Ranking(compute, name)
