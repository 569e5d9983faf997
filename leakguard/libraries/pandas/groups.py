"""pandas: statistics by group."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq, names_in
from leakguard.interpreter.domain.rows import By
from leakguard.interpreter.domain.state import Machine
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Column, Table, merge_columns
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Value, constant
from leakguard.interpreter.events import scoring
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.registry import frame_method, function
from leakguard.interpreter.tables import aggregation, elementwise, filtering, projection, windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.pandas.values import STATISTICS, call_on
from leakguard.model.events import Metric

_REDUCTIONS = frozenset([*STATISTICS.split(), "size", "first", "last", "len", "unique", "ohlc"])


class Groups(Value):
    def __init__(self, table: Table, keys: tuple[str, ...]) -> None:
        self.grouped = table.but(group=keys)
        self.keys = keys

    def item(self, m: Machine, key: Value) -> Value:
        return Groups(projection.columns(m, self.grouped, key), self.keys)

    def attribute(self, m: Machine, name: str) -> Value:
        return Unknown() if name in ("groups", "indices", "ngroups") else self.item(m, Const(name))

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        one = filtering.obscurely(self.grouped, by=By.CALL)
        one.group = (new_symbol(),)  # each group may get a model of its own
        one.hints = one.hints._replace(entities=None, unique=())
        return [Seq([Unknown(), Frame(one)], fixed=True)], False

    def method(self, call: Call) -> Value:
        m, name, table = call.m, call.name, self.grouped
        if name in _REDUCTIONS:
            return Frame(self.statistic(call, table, Const(name)))
        if name in ("agg", "aggregate"):
            return Frame(self._aggregate(call))
        if name in ("transform", "apply", "progress_apply", "map_groups"):
            result = self.statistic(call, table, call.arg(0, "func") or NONE)
            if name == "transform":
                result = aggregation.spread(m, table, result)
                if (
                    result.name
                    and result.name == table.name
                    and result.merged().bases != table.merged().bases
                ):
                    result = result.only(new_symbol(), result.merged())
                result = windows.per_entity(result, "`transform` is computed", call.site)
            return Frame(result.but(group=()))
        if name in ("head", "tail", "nth", "filter", "get_group"):
            some = filtering.obscurely(table).but(group=())
            one = name == "nth" or call.constant(0, "n") == 1
            return Frame(
                some.but(hints=aggregation.one_row_each(m, table, self.keys)) if one else some
            )
        if name == "ngroup":
            return Frame(table.only(new_symbol(), Column()).but(group=()))
        result_value = Frame(table).method(call)
        if isinstance(result_value, Frame):
            return Frame(result_value.now.but(group=()))
        return result_value

    def statistic(self, call: Call, table: Table, how: Value) -> Table:
        """`how` applied to each group: a summary, or rows if it gives rows."""
        name = how.name if isinstance(how, Library) else constant(how)
        if isinstance(name, str) and (name.removeprefix("nan") in _REDUCTIONS or name == "average"):
            one = table.collapsed() if name in ("size", "len") else table
            return aggregation.reduce(call.m, one, name, self.keys)
        if isinstance(how, Library) and name in ("list", "set", "join"):
            return aggregation.reduce(call.m, table, "first", self.keys)
        value = call_on(call, how, Frame(table))
        result = value.known_table() or (value.table(call.m) if isinstance(value, Dict) else None)
        if result and result.grain is None and not result.within_row:
            return result
        if result and result.grain:
            return result.but(grain=self.keys)
        marks = (
            aggregation.reduce(call.m, table, "agg", self.keys).merged().marks
            if table.name
            else value.all_marks()
        )
        return aggregation.summary(
            call.m, table, {table.name or new_symbol(): Column(marks)}, None, self.keys
        )

    def _aggregate(self, call: Call) -> Table:
        m, table = call.m, self.grouped
        spec = call.arg(0, "func")
        if (spec is not None and spec.defers) or (
            isinstance(spec, Seq) and spec.items and spec.items[0].defers
        ):
            from leakguard.libraries.polars.expressions import computed_columns

            return aggregation.summary(
                m, table, computed_columns(call, table, keep_summaries=True), None, self.keys
            )
        if spec is not None and not isinstance(spec, Dict | Seq):
            return self.statistic(call, table, spec)
        columns: dict[str, Column] = {}

        def add(title: str, of: Table, how: Value) -> None:
            hows = (
                how.items
                if isinstance(how, Seq)
                else how.store.values()
                if isinstance(how, Dict)
                else [how]
            )
            plain = call.onward(call.name)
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
            if how.defers:
                from leakguard.libraries.polars.expressions import computed_columns

                return aggregation.summary(
                    m, table, computed_columns(call, table, keep_summaries=True), None, self.keys
                )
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


@frame_method("groupby group_by")
def _groupby(frame: Frame, call: Call) -> Value:
    by = (
        Seq(call.args)
        if call.name == "group_by" and len(call.args) > 1
        else call.arg(0, "by", "level")
    )
    keys = keys_in(by or Unknown())
    frame.now.mention(keys)
    return Groups(frame.now, keys)


@frame_method("resample group_by_dynamic")
def _resample(frame: Frame, call: Call) -> Value:
    return Periods(windows.along(frame.now, call.name, call.site))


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
        return Frame(self.of.computed().hinted(unique=self.of.group, entities=None).but(group=()))


@function("pandas", "NamedAgg")
def _named_aggregation(call: Call) -> Value:
    return Seq([call.arg(0, "column") or NONE, call.arg(1, "aggfunc") or NONE], fixed=True)


@frame_method("pivot_table")
def _pivot_table(frame: Frame, call: Call) -> Value:
    groups = Groups(
        frame.now, keys_in(call.given(1, "index") or call.given(2, "columns") or Unknown())
    )
    values = call.given(0, "values")
    table = groups.grouped.select(names_in(values)[0]) if values else groups.grouped
    how = call.given(3, "aggfunc") or Const("mean")
    result = groups.statistic(
        call.onward(""), table, Const("mean") if isinstance(how, Seq | Dict) else how
    )
    return Frame(
        result.but(columns={}, rest=result.merged()) if call.given(2, "columns") else result
    )


@function("pandas", "pivot_table")
def _pivot_table_function(call: Call) -> Value:
    table = call.table(0, "data")
    call.args = call.args[1:]
    return _pivot_table(Frame(table), call) if table else Unknown()


@function("pandas", "crosstab")
def _crosstab(call: Call) -> Value:
    rows, columns = call.table(0, "index"), call.table(1, "columns")
    if not (rows and columns):
        return Unknown()
    if elementwise.predicts(rows) or elementwise.predicts(columns):
        return Unknown(scoring.metric_call(call, Metric.LABELS))
    keys = (rows.name or new_symbol(),)
    result = aggregation.reduce(call.m, columns.collapsed(), "share", keys)
    return Frame(result.but(columns={}, rest=result.merged()))
