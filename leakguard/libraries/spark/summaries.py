"""Spark: statistics, and bringing results back to Python."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.marks import NO_MARKS, Marks, counts_in
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Column, Form, Table, merge_columns
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Value
from leakguard.interpreter.events import scoring
from leakguard.interpreter.tables import aggregation, combining, elementwise, projection
from leakguard.interpreter.tables.frames import Frame, in_dialect
from leakguard.libraries import pandas
from leakguard.libraries.aggregates import aggregate
from leakguard.libraries.expressions import flattened
from leakguard.libraries.python.builtins import length_of
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.columns import AGGREGATES, aggregated, column_of
from leakguard.libraries.spark.frames import gives_frame, spark_frame, with_column
from leakguard.libraries.spark.rows import TESTED, limit
from leakguard.model.events import Kind, Metric


class GroupedData(Value):
    def __init__(self, table: Table, keys: tuple[str, ...], *, pivoted: bool = False) -> None:
        table.mention(keys)
        self.grouped, self.keys, self.pivoted = table.replace(group=keys), keys, pivoted

    def method(self, call: Call) -> Value:
        table, name = self.grouped, call.name
        if name == "pivot":
            _confusion_matrix(call, table, [*self.keys, (call.arg(0) or NONE).text()])
            return GroupedData(table, self.keys, pivoted=True)
        if name == "agg":
            return spark_frame(self._summary(call, _aggregates_in(call)))
        if name == "count":
            counted = aggregated(call.forwarded(name, Const("*")))
            return spark_frame(self._summary(call, [counted.method(_alias(call, name))]))
        if name in AGGREGATES:
            names = list(flattened(call.args)) or list(map(Const, table.columns)) or [Unknown()]
            return spark_frame(
                self._summary(call, [aggregated(call.forwarded(name, own)) for own in names])
            )
        return call.forwarded(name, Frame(table.replace(group=()))).unknown(name=f".{name}")

    def _summary(self, call: Call, values: list[Value]) -> Table:
        table = self.grouped
        _confusion_matrix(call, table, list(self.keys))
        columns = {}
        for value in values:
            expression = column_of(value) if value.is_lazy else None
            result = expression.compute(table) if expression else value
            own = result.known_table()
            name = (expression and expression.name) or new_symbol()
            columns[name] = own.merged() if own else Column(result.all_marks())
            if not expression:
                table = table.replace(caveats=with_column(call, table, name, value).caveats)
        rest = merge_columns(columns.values()) if self.pivoted else None
        keys = {key: table.column(key).computed() for key in self.keys}
        return aggregation.summary(call.m, table, keys if rest else keys | columns, rest, self.keys)


def _alias(call: Call, name: str) -> Call:
    return call.forwarded("alias", Const(name))


def _aggregates_in(call: Call) -> list[Value]:
    first = call.arg(0)
    if not isinstance(first, Dict):
        return list(flattened(call.args))
    return [
        aggregated(call.forwarded(how.text() if how.text() in AGGREGATES else "mean", Const(name)))
        for name, how in first.store.items()
    ]


def _confusion_matrix(call: Call, table: Table, keys: list[str]) -> Marks:
    """Counting rows by their label and their predicted class is a measure of its own."""
    columns = [table.column(key) for key in keys]
    predicted = [column for column in columns if column.form in (Form.CLASSES, Form.THRESHOLDED)]
    if len(keys) != 2 or len(predicted) != 1 or not elementwise.predicts(table):
        return NO_MARKS
    return scoring.score(
        call.m, "the confusion matrix", call.site, Metric.LABELS, predicted[0], None
    )


@SPEC.method(Frame, "groupBy groupby rollup cube")
def _group_by(frame: Frame, call: Call) -> Value:
    table, keys = frame.now, []
    for value in flattened(call.args):
        keys.append(name := column_of(value).name or new_symbol())
        if value.is_lazy:
            table = with_column(call, table, name, value)
    return GroupedData(table, tuple(keys))


SPEC.method(Frame, "agg")(lambda frame, call: GroupedData(frame.now, ()).method(call))


@gives_frame("crosstab")
def _crosstab(table: Table, call: Call) -> Table:
    keys = [value.text() for value in call.values()]
    return combining.rowless_values(_confusion_matrix(call, table, keys))


@gives_frame("describe summary")
def _describe(table: Table, call: Call) -> Table:
    if call.name == "describe" and call.args:
        table = projection.columns(call.m, table, Seq(flattened(call.args)))
    return aggregation.reduce(call.m, table, aggregate("describe"))


@SPEC.method(Frame, "approxQuantile")
def _quantiles(frame: Frame, call: Call) -> Value:
    columns = projection.columns(call.m, frame.now, call.arg(0, "col") or NONE)
    return Frame(aggregation.reduce(call.m, columns, aggregate("quantile")).replace(dialect=""))


@SPEC.method(Frame, "corr cov")
def _correlation(frame: Frame, call: Call) -> Value:
    reads = frozenset(value.text() for value in call.values()[:2])
    return Unknown(call.m.learn(Kind.SELECTION, "correlation", frame.now.rows, reads=reads))


@SPEC.method(Frame, "count")
def _count(frame: Frame, call: Call) -> Value:
    test = TESTED.get(call.m, frame.now.rows)
    scored = test and scoring.hand_written_score(call.m, test)
    return Number(scored.all_marks()) if scored else length_of(frame.now)


@SPEC.method(Frame, "collect first head take tail toLocalIterator")
def _collect(frame: Frame, call: Call) -> Value:
    table = frame.now
    if table.grain is None and call.name in ("take", "head") and call.args:
        table = limit(table, call)
    elif call.name in ("first", "head"):
        table = table.one_row()
    if table.grain:  # the key at the top of the counts is the mode
        counts = counts_in(table.all_marks())
        table = table.assign({key: table.column(key).plus(counts) for key in table.grain})
    return Frame(table.replace(dialect="", array=table.grain is None))


SPEC.method(Frame, "toPandas pandas_api to_pandas_on_spark to_koalas")(
    lambda frame, call: in_dialect(frame, pandas.SPEC.name)
)
SPEC.method(Frame, "show printSchema explain display isEmpty foreach")(
    lambda frame, call: Unknown()
)
