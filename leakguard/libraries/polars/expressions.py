"""polars: expressions, and the methods that take them."""

from __future__ import annotations

from collections.abc import Callable

from leakguard.interpreter.domain.containers import Seq, names_in
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.tables import (
    aggregation,
    assignment,
    elementwise,
    filtering,
    projection,
    windows,
)
from leakguard.interpreter.tables.aggregation import ROW_COUNT
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.expressions import Expression, flattened, value_in, with_values
from leakguard.libraries.pandas.groups import keys_in
from leakguard.libraries.polars import SPEC
from leakguard.libraries.polars.windows import over_period, sorted_by

_Result = tuple[str | None, Value]  # an argument's value, after the name of its one column


class PolarsExpression(Expression):
    def __init__(
        self, compute: Callable[[Table], Value], name: str | None, dialect: str = SPEC.name
    ) -> None:
        super().__init__(compute, name, dialect)

    def attribute(self, m: Machine, name: str) -> Value:
        return self if name == "name" else super().attribute(m, name)

    def method(self, call: Call) -> Value:
        name, first = call.name, call.arg(0) or NONE
        if name == "alias":
            return PolarsExpression(self.compute, first.text())
        if name in ("prefix", "suffix"):
            own = self.name or new_symbol()
            return PolarsExpression(
                self.compute, first.text() + own if name == "prefix" else own + first.text()
            )
        if name == "exclude":
            return PolarsExpression(
                lambda table: self.compute(projection.dropped(table, Seq(call.args))), None
            )
        if name == "over":
            return self.derived(lambda table: _over(call, self, table))
        if name == "rolling":
            return self.derived(lambda table: over_period(call, table, self.compute))
        if name in ("then", "otherwise", "when"):
            return self.derived(
                lambda table: _branch(with_values(call, table), self.compute(table))
            )
        return super().method(call)


def _branch(call: Call, so_far: Value) -> Value:
    table = so_far.known_table()
    return Frame(elementwise.combine(call.m, table, call.arg(0) or NONE)) if table else NONE


def _over(call: Call, expression: PolarsExpression, table: Table) -> Value:
    by = Seq(call.args) if len(call.args) > 1 else call.given(0, "partition_by")
    keys, order = keys_in(by) if by else (), table.hints.order
    if order_by := call.given(None, "order_by"):
        table = sorted_by(call, table, order_by)
    table.mention(keys)
    grouped = table.replace(group=keys)
    result = expression.compute(grouped).known_table()
    if result is None:
        return NONE
    result = windows.per_entity(
        aggregation.broadcast(call.m, grouped, result), "`over` is computed", call.site
    )
    return Frame(result.replace(group=()).with_hints(order=order))


@SPEC.function("polars", "col exclude all numeric")
def _col(call: Call) -> Value:
    m, key = call.m, Seq(call.args)
    names = names_in(key)[0]
    if call.name == "exclude":
        return PolarsExpression(lambda table: Frame(projection.dropped(table, key)), None)
    if not names or names == ["*"]:
        return PolarsExpression(
            lambda table: Frame(table if call.name != "numeric" else table.uncertain()), None
        )
    return PolarsExpression(
        lambda table: Frame(projection.columns(m, table, key)),
        names[0] if len(names) == 1 else None,
    )


@SPEC.function("polars", "mean median std var min max sum count len")
def _statistic(call: Call) -> Value:
    if not call.args:
        return PolarsExpression(
            lambda table: Frame(aggregation.reduce(call.m, table.collapsed(), ROW_COUNT)), call.name
        )
    return _col(call.forwarded("col", *call.args)).method(call.forwarded(call.name))


@SPEC.function("polars", "lit when")
def _literal(call: Call) -> Value:
    value = call.arg(0) or NONE
    return PolarsExpression(lambda table: value_in(table, value), "literal")


@SPEC.function("polars", "mean_horizontal sum_horizontal min_horizontal max_horizontal coalesce")
def _horizontal(call: Call) -> Value:
    def compute(table: Table) -> Value:
        return Frame(table.replace(columns=computed_columns(call, table), rest=None).collapsed())

    return PolarsExpression(compute, new_symbol())


def _results(call: Call, table: Table) -> list[_Result]:
    named = [(None, value) for value in flattened(call.args)] + list(call.kwargs.items())
    results: list[_Result] = []
    for name, value in named:
        if isinstance(value, Expression):
            results.append((name or value.name, value.compute(table)))
        elif name or value.known_table():
            results.append((name, value))
        else:
            results.append((None, Frame(projection.columns(call.m, table, Seq([value])))))
    return results


def computed_columns(
    call: Call, table: Table, *, keep_summaries: bool = False
) -> dict[str, Column]:
    return _computed(call.m, table, _results(call, table), keep_summaries=keep_summaries)[0]


def _computed(
    m: Machine, table: Table, results: list[_Result], *, keep_summaries: bool = False
) -> tuple[dict[str, Column], Column | None, Table]:
    columns: dict[str, Column] = {}
    rest = None
    for name, value in results:
        result = value.known_table()
        if result is None:
            if name:
                columns[name] = assignment.assigned(m, table, Const(name), value).columns[name]
            continue
        table = table.replace(
            hints=table.hints.plus(result.hints),
            dropped=table.dropped | result.dropped,
            caveats=table.caveats | result.caveats,
        )
        if not keep_summaries:
            result = aggregation.broadcast(m, table, result)
        columns.update({name: result.merged()} if name else result.columns)
        rest = rest or (None if name else result.rest)
    return columns, rest, table


@SPEC.method(Frame, "with_columns with_columns_seq with_column")
def _with_columns(frame: Frame, call: Call) -> Value:
    columns, rest, hinted = _computed(call.m, frame.now, _results(call, frame.now))
    table = frame.now.assign(columns).with_caveats(*hinted.caveats)
    return Frame(table.replace(rest=rest or table.rest, hints=hinted.hints, dialect=SPEC.name))


@SPEC.method(Frame, "select select_seq")
def _select(frame: Frame, call: Call) -> Value:
    given = _results(call, frame.now)
    results = [value.known_table() for _, value in given]
    summaries = bool(results) and all(table and table.grain is not None for table in results)
    columns, rest, table = _computed(call.m, frame.now, given, keep_summaries=summaries)
    sure = min((result.certainty for result in results if result), default=table.certainty)
    marks = table.marks.union(*(result.marks for result in results if result))
    grain = () if summaries and table.grain is None else table.grain
    return Frame(
        table.replace(columns=columns, rest=rest, certainty=sure, marks=marks, grain=grain)
    )


@SPEC.method(Frame, "filter")
def _filter(frame: Frame, call: Call) -> Value:
    table = frame.now.replace(dialect=SPEC.name)
    for condition in call.args:
        table = filtering.pick(call.m, table, value_in(table, condition))
    return Frame(table)
