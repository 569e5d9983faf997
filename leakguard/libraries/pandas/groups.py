"""pandas: statistics by group."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq, names_in
from leakguard.interpreter.domain.rows import By, side
from leakguard.interpreter.domain.symbols import new_symbol, tick
from leakguard.interpreter.domain.table import Column, Table, merge_columns
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value, constant
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables import aggregation, elementwise, filtering, projection, windows
from leakguard.interpreter.tables.aggregation import SOME_AGGREGATE
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.aggregates import aggregate
from leakguard.libraries.expressions import flattened
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.pandas.values import STATISTICS, call_on
from leakguard.libraries.pandas.windows import filled_by, in_time_order
from leakguard.libraries.sklearn.metrics import metric_call
from leakguard.model.events import Metric

_REDUCTIONS = frozenset([*STATISTICS.split(), "size", "first", "last", "len", "unique", "ohlc"])


class Groups(Value):
    def __init__(self, table: Table, keys: tuple[str, ...]) -> None:
        table.mention(keys)
        self.grouped = table.replace(group=keys)
        self.keys = keys

    def item(self, m: Machine, key: Value) -> Value:
        return type(self)(projection.columns(m, self.grouped, key), self.keys)

    def attribute(self, m: Machine, name: str) -> Value:
        return Unknown() if name in ("groups", "indices", "ngroups") else self.item(m, Const(name))

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        one = filtering.unknown_rows(m, self.grouped, by=By.CALL)
        one.group = (new_symbol(),)  # each group may get a model of its own
        one.hints = one.hints._replace(entities=None, unique=())
        return [Seq([Unknown(), Frame(one)], fixed=True)], False

    def method(self, call: Call) -> Value:
        m, name, table = call.m, call.name, self.grouped
        if name in _REDUCTIONS:
            return Frame(self.statistic(call, table, Const(name)))
        if name in ("agg", "aggregate"):
            return Frame(self.aggregated(call))
        if name in ("transform", "apply", "progress_apply", "map_groups"):
            result = self.statistic(call, table, call.arg(0, "func") or NONE)
            if name == "transform":
                result = aggregation.broadcast(m, table, result)
                if (
                    result.name
                    and result.name == table.name
                    and result.merged().bases != table.merged().bases
                ):
                    result = result.only(new_symbol(), result.merged())
                result = windows.per_entity(result, "`transform` is computed", call.site)
            return Frame(result.replace(group=()))
        if name in ("head", "tail", "nth", "filter", "get_group"):
            if name == "tail" and call.constant(0, "n") == 1:  # no bound on the rows' times
                some = table.narrowed(table.rows.cut(side(By.OPAQUE, ("matched", tick()))))
            else:
                some = filtering.unknown_rows(call.m, table)
            some = some.replace(group=())
            one = name == "nth" or call.constant(0, "n") == 1
            return Frame(
                some.replace(hints=aggregation.one_row_each(m, table, self.keys)) if one else some
            )
        if name == "ngroup":
            return Frame(table.only(new_symbol(), Column()).replace(group=()))
        result_value = Frame(table).method(call)
        if isinstance(result_value, Frame):
            return Frame(result_value.now.replace(group=()))
        return result_value

    def statistic(self, call: Call, table: Table, how: Value) -> Table:
        """`how` applied to each group: a summary, or rows if it gives rows."""
        name = how.name if isinstance(how, Library) else constant(how)
        if isinstance(name, str) and (name.removeprefix("nan") in _REDUCTIONS or name == "average"):
            one = table.collapsed() if name in ("size", "len") else table
            return aggregation.reduce(call.m, one, aggregate(name), self.keys)
        if isinstance(how, Library) and name in ("list", "set", "join"):
            return aggregation.reduce(call.m, table, aggregate("first"), self.keys)
        value = call_on(call, how, Frame(table))
        result = value.known_table() or (value.table(call.m) if isinstance(value, Dict) else None)
        if result and result.grain is None and not result.row_scope:
            return result
        if result and result.grain:
            return result.replace(grain=self.keys)
        marks = (
            aggregation.reduce(call.m, table, SOME_AGGREGATE, self.keys).merged().marks
            if table.name
            else value.all_marks()
        )
        return aggregation.summary(
            call.m, table, {table.name or new_symbol(): Column(marks)}, None, self.keys
        )

    def aggregated(self, call: Call) -> Table:
        m, table = call.m, self.grouped
        spec = call.arg(0, "func")
        if spec is not None and not isinstance(spec, Dict | Seq):
            return self.statistic(call, table, spec)
        columns: dict[str, Column] = {}

        def add(title: str, of: Table, how: Value) -> None:
            hows = how.store.values() if isinstance(how, Dict) else flattened([how])
            plain = call.forwarded(call.name)
            found = [self.statistic(plain, of, each).merged() for each in list(hows)[:12]]
            columns[title] = merge_columns(found)

        if isinstance(spec, Seq):
            for how in spec.items[:12]:
                title = how.name if isinstance(how, Library) else how.text()
                add(title, table, how.items[-1] if isinstance(how, Seq) and how.items else how)
        elif isinstance(spec, Dict):
            for name, how in spec.store.items():
                add(str(name), table if table.name else table.select([str(name)]), how)
        for title, how in call.kwargs.items():
            if isinstance(how, Seq) and len(how.items) == 2:
                add(title, table.select([how.items[0].text()]), how.items[1])
            else:
                add(title, table, how)
        return aggregation.summary(m, table, columns, None, self.keys)


def keys_in(value: Value) -> tuple[str, ...]:
    items = value.items if isinstance(value, Seq) else (value,)
    return tuple(
        (table.name or new_symbol()) if (table := item.known_table()) else item.text()
        for item in items
    ) or (new_symbol(),)


@SPEC.method(Frame, "groupby")
def _groupby(frame: Frame, call: Call) -> Value:
    return Groups(frame.now, keys_in(call.arg(0, "by", "level") or Unknown()))


@SPEC.method(Frame, "resample")
def resample_in_time(frame: Frame, call: Call) -> Value:
    return Periods(in_time_order(windows.along(frame.now, call.name, call.site)))


class Periods(Value):
    """Resampled rows are still rows in time; each sums up its own period alone."""

    def __init__(self, table: Table) -> None:
        self.of = table

    def item(self, m: Machine, key: Value) -> Value:
        return Periods(projection.columns(m, self.of, key))

    def attribute(self, m: Machine, name: str) -> Value:
        return self.item(m, Const(name))

    def method(self, call: Call) -> Value:
        if call.name in ("interpolate", "bfill", "backfill"):
            return Frame(self.of).method(call)
        if call.name in ("nearest", "fillna"):
            method = call.constant(0, "method") if call.name == "fillna" else call.name
            return Frame(filled_by(call, self.of, method))
        return Frame(
            self.of.computed().with_hints(unique=self.of.group, entities=None).replace(group=())
        )


@SPEC.function("pandas", "NamedAgg")
def _named_aggregation(call: Call) -> Value:
    return Seq([call.arg(0, "column") or NONE, call.arg(1, "aggfunc") or NONE], fixed=True)


@SPEC.method(Frame, "pivot_table")
def _pivot_table(frame: Frame, call: Call) -> Value:
    groups = Groups(
        frame.now, keys_in(call.given(1, "index") or call.given(2, "columns") or Unknown())
    )
    values = call.given(0, "values")
    table = groups.grouped.select(names_in(values)[0]) if values else groups.grouped
    how = call.given(3, "aggfunc") or Const("mean")
    result = groups.statistic(
        call.forwarded(""), table, Const("mean") if isinstance(how, Seq | Dict) else how
    )
    return Frame(
        result.replace(columns={}, rest=result.merged()) if call.given(2, "columns") else result
    )


@SPEC.function("pandas", "pivot_table")
def _pivot_table_function(call: Call) -> Value:
    table = call.table(0, "data")
    call.args = call.args[1:]
    return _pivot_table(Frame(table), call) if table else Unknown()


@SPEC.function("pandas", "crosstab")
def _crosstab(call: Call) -> Value:
    rows, columns = call.table(0, "index"), call.table(1, "columns")
    if not (rows and columns):
        return Unknown()
    if elementwise.predicts(rows) or elementwise.predicts(columns):
        return Unknown(metric_call(call, Metric.LABELS))
    keys = (rows.name or new_symbol(),)
    result = aggregation.reduce(call.m, columns.collapsed(), aggregate("share"), keys)
    return Frame(result.replace(columns={}, rest=result.merged()))
