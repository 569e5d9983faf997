"""polars: expressions are kept, and replayed on the frame that they are given to."""

from __future__ import annotations

from collections.abc import Callable

from leakguard.interpreter.domain.containers import Seq, names_in
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.python import operators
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
from leakguard.interpreter.tables.masks import SWAPPED
from leakguard.libraries.pandas.groups import keys_in
from leakguard.libraries.polars import SPEC


class Expression(Value):
    is_lazy = True
    dialect = SPEC.name

    def __init__(self, compute: Callable[[Table], Value], name: str | None) -> None:
        self._compute = compute
        self.name = name  # of the column that it gives; None if it gives several

    def compute(self, table: Table) -> Value:
        return self._compute(table.replace(dialect=SPEC.name))

    def attribute(self, m: Machine, name: str) -> Value:
        if name == "name":
            return self
        return Expression(lambda table: self.compute(table).attribute(m, name), self.name)

    def method(self, call: Call) -> Value:
        name, first = call.name, call.arg(0) or NONE
        if name == "alias":
            return Expression(self.compute, first.text())
        if name in ("prefix", "suffix"):
            own = self.name or new_symbol()
            return Expression(
                self.compute, first.text() + own if name == "prefix" else own + first.text()
            )
        if name == "exclude":
            return Expression(
                lambda table: self.compute(projection.dropped(table, Seq(call.args))), None
            )
        if name == "over":
            keys = keys_in(first if len(call.args) == 1 else Seq(call.args))
            return Expression(lambda table: _over(call, self, table, keys), self.name)

        def compute(table: Table) -> Value:
            forwarded = call.forwarded(name, *(_value(arg, table) for arg in call.args))
            forwarded.kwargs = {key: _value(arg, table) for key, arg in call.kwargs.items()}
            if name in ("then", "otherwise", "when"):
                own = self.compute(table).known_table()
                return (
                    Frame(elementwise.combine(call.m, own, forwarded.arg(0) or NONE))
                    if own
                    else NONE
                )
            return self.compute(table).method(forwarded)

        return Expression(compute, self.name)

    def operator(self, m: Machine, operator: str, other: Value | None, swapped: bool) -> Value:
        def compute(table: Table) -> Value:
            m.spend()
            own = self.compute(table)
            if other is None:
                return operators.unary(m, operator, own)
            sides = (_value(other, table), own) if swapped else (own, _value(other, table))
            action = operators.compare if operator in SWAPPED else operators.binary
            return action(m, operator, *sides)

        return Expression(compute, self.name)


def _value(value: Value, table: Table) -> Value:
    return value.compute(table) if isinstance(value, Expression) else value


def _over(call: Call, expression: Expression, table: Table, keys: tuple[str, ...]) -> Value:
    table.mention(keys)
    grouped = table.replace(group=keys)
    result = expression.compute(grouped).known_table()
    if result is None:
        return NONE
    result = windows.per_entity(
        aggregation.broadcast(call.m, grouped, result), "`over` is computed", call.site
    )
    return Frame(result.replace(group=()))


@SPEC.function("polars", "col exclude all numeric")
def _col(call: Call) -> Value:
    m, key = call.m, Seq(call.args)
    names = names_in(key)[0]
    if call.name == "exclude":
        return Expression(lambda table: Frame(projection.dropped(table, key)), None)
    if not names or names == ["*"]:
        return Expression(
            lambda table: Frame(table if call.name != "numeric" else table.uncertain()), None
        )
    return Expression(
        lambda table: Frame(projection.columns(m, table, key)),
        names[0] if len(names) == 1 else None,
    )


@SPEC.function("polars", "mean median std var min max sum count len")
def _statistic(call: Call) -> Value:
    if not call.args:
        return Expression(
            lambda table: Frame(aggregation.reduce(call.m, table.collapsed(), ROW_COUNT)), call.name
        )
    return _col(call.forwarded("col", *call.args)).method(call.forwarded(call.name))


@SPEC.function("polars", "lit when")
def _literal(call: Call) -> Value:
    value = call.arg(0) or NONE
    return Expression(lambda table: _value(value, table), "literal")


@SPEC.function("polars", "mean_horizontal sum_horizontal min_horizontal max_horizontal coalesce")
def _horizontal(call: Call) -> Value:
    def compute(table: Table) -> Value:
        return Frame(table.replace(columns=computed_columns(call, table), rest=None).collapsed())

    return Expression(compute, new_symbol())


def _results(call: Call, table: Table) -> list[tuple[str | None, Value]]:
    given = [item for arg in call.args for item in (arg.items if isinstance(arg, Seq) else (arg,))]
    named = [(None, value) for value in given] + list(call.kwargs.items())
    results: list[tuple[str | None, Value]] = []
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
    return _computed(call, table, keep_summaries=keep_summaries)[0]


def _computed(
    call: Call, table: Table, *, keep_summaries: bool = False
) -> tuple[dict[str, Column], Column | None, Table]:
    columns: dict[str, Column] = {}
    rest = None
    for name, value in _results(call, table):
        result = value.known_table()
        if result is None:
            if name:
                columns[name] = assignment.assigned(call.m, table, Const(name), value).columns[name]
            continue
        table = table.replace(
            hints=table.hints.plus(result.hints), dropped=table.dropped | result.dropped
        )
        if not keep_summaries:
            result = aggregation.broadcast(call.m, table, result)
        columns.update({name: result.merged()} if name else result.columns)
        rest = rest or (None if name else result.rest)
    return columns, rest, table


@SPEC.method(Frame, "with_columns with_column")
def _with_columns(frame: Frame, call: Call) -> Value:
    columns, rest, hinted = _computed(call, frame.now)
    return Frame(
        frame.now.assign(columns).replace(
            rest=rest or frame.now.rest, hints=hinted.hints, dialect=SPEC.name
        )
    )


@SPEC.method(Frame, "select")
def _select(frame: Frame, call: Call) -> Value:
    results = [value.known_table() for _, value in _results(call, frame.now)]
    summaries = bool(results) and all(table and table.grain is not None for table in results)
    columns, rest, table = _computed(call, frame.now, keep_summaries=summaries)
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
        table = filtering.pick(call.m, table, _value(condition, table))
    return Frame(table)
