"""polars: the methods of frames and series, in the table algebra."""

from __future__ import annotations

import leakguard.libraries.pandas.joins
import leakguard.libraries.pandas.rows
import leakguard.libraries.pandas.values  # noqa: F401  (they register what is shared below)
from leakguard.interpreter.domain.containers import Seq, names_in
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, SliceValue, Value
from leakguard.interpreter.python import operators
from leakguard.interpreter.tables import (
    aggregation,
    combining,
    elementwise,
    filtering,
    joins,
    masks,
    projection,
)
from leakguard.interpreter.tables.frames import Frame, in_dialect
from leakguard.libraries import pandas
from leakguard.libraries.aggregates import aggregate
from leakguard.libraries.pandas.columns import construct_frame
from leakguard.libraries.pandas.groups import Groups, keys_in, resample_in_time
from leakguard.libraries.pandas.storage import read_frame, write_frame
from leakguard.libraries.pandas.times import duration, moment
from leakguard.libraries.pandas.values import OPERATORS, STATISTICS
from leakguard.libraries.polars import SPEC
from leakguard.libraries.polars.expressions import computed_columns
from leakguard.libraries.polars.windows import over_period
from leakguard.libraries.python.builtins import length_of
from leakguard.libraries.sql.clients import write_table

SPEC.share(
    pandas.SPEC,
    Frame,
    f"""
    {STATISTICS} {" ".join(OPERATORS)} columns columns= dtypes dtype name shape plot str dt cat
    drop rename to_frame head tail unique shift diff pct_change interpolate rank qcut corr abs pow
    round clip replace pipe map_elements apply to_list to_numpy to_dict to_series item melt pivot
    explode transpose unstack append
    """,
)
SPEC.method(
    Frame,
    "clone cast lazy collect set_sorted shrink_dtype rechunk drop_nulls drop_nans shrink_to_fit "
    "to_arrow to_torch to_jax",
)(lambda frame, call: Frame(frame.now))
SPEC.method(Frame, "unnest")(lambda frame, call: Frame(frame.now.uncertain()))
SPEC.method(Frame, "unpivot")(pandas.SPEC.methods[Frame, "melt"])
SPEC.method(Frame, "gather")(pandas.SPEC.methods[Frame, "take"])
SPEC.function("polars", "duration")(duration)
SPEC.function("polars", "date datetime")(moment)
SPEC.method(Frame, "not_")(lambda frame, call: operators.unary(call.m, "~", frame))
SPEC.method(Frame, "to_pandas")(lambda frame, call: in_dialect(frame, pandas.SPEC.name))
SPEC.method(Frame, "get_column")(lambda frame, call: frame.item(call.m, call.arg(0) or NONE))
SPEC.method(Frame, "replace_strict")(pandas.SPEC.methods[Frame, "replace"])
SPEC.method(Frame, "is_null is_nan is_not_null")(pandas.SPEC.methods[Frame, "isna"])
SPEC.method(Frame, "group_by_dynamic")(resample_in_time)
SPEC.attribute(Frame, "height")(lambda frame, m: length_of(frame.now))


@SPEC.function("polars", "DataFrame Series LazyFrame from_dict from_records from_pandas")
def _frame(call: Call) -> Value:
    return in_dialect(construct_frame(call), SPEC.name)


@SPEC.function(
    "polars", "read_csv scan_csv read_parquet scan_parquet read_excel read_json read_ipc"
)
def _read(call: Call) -> Value:
    call.kwargs = {_READ_OPTIONS.get(name, name): value for name, value in call.kwargs.items()}
    if call.constant(None, "has_header") is False:
        call.kwargs["header"] = NONE
    return in_dialect(read_frame(call), SPEC.name)


_READ_OPTIONS = {"separator": "sep", "skip_rows": "skiprows", "new_columns": "names"}
SPEC.method(Frame, "write_database")(write_table)
SPEC.method(Frame, "write_csv write_parquet write_ipc sink_csv sink_parquet")(write_frame)


@SPEC.method(Frame, "alias")
def _alias(frame: Frame, call: Call) -> Value:
    return Frame(frame.now.only((call.arg(0, "name") or NONE).text(), frame.now.merged()))


@SPEC.method(Frame, "to_dummies")
def _dummies(frame: Frame, call: Call) -> Value:
    return Frame(projection.dummies(frame.now, call.given(0, "columns")))


@SPEC.method(Frame, "sample")
def _sample(frame: Frame, call: Call) -> Value:
    size, fraction = call.arg(0, "n"), call.constant(None, "fraction")
    replace = call.constant(None, "with_replacement") is True
    return Frame(
        filtering.draw(call.m, frame.now, call.site, size=size, fraction=fraction, replace=replace)
    )


@SPEC.method(Frame, "iter_rows")
def _rows(frame: Frame, call: Call) -> Value:
    return Seq([Frame(frame.now.one_row())], exact=False)


@SPEC.method(Frame, "is_in")
def _is_in(frame: Frame, call: Call) -> Value:
    return Frame(masks.membership(call.m, frame.now, call.arg(0, "other") or NONE))


@SPEC.method(Frame, "is_between")
def _is_between(frame: Frame, call: Call) -> Value:
    low, high = call.arg(0, "lower_bound") or NONE, call.arg(1, "upper_bound") or NONE
    return Frame(masks.between(call.m, frame.now, low, high))


@SPEC.method(Frame, "fill_null fill_nan")
def _fill(frame: Frame, call: Call) -> Value:
    m, table, strategy = call.m, frame.now, call.constant(1, "strategy")
    if strategy in ("forward", "backward"):
        return frame.method(call.forwarded(f"{strategy}_fill"))
    value = call.given(0, "value")
    if strategy in ("mean", "min", "max"):
        value = Frame(aggregation.reduce(m, table, aggregate(strategy)))
    return Frame(elementwise.filled(m, table, value, call.name))


class RollingGroups(Value):
    """A group for each row: the rows of its period."""

    def __init__(self, table: Table, made_by: Call) -> None:
        keys = made_by.given(None, "group_by", "by")
        self.of, self.made_by = table.replace(group=keys_in(keys) if keys else ()), made_by

    def method(self, call: Call) -> Value:
        def aggregated(table: Table) -> Value:
            return Frame(table.replace(columns=computed_columns(call, table), rest=None))

        result = over_period(self.made_by, self.of, aggregated).known_table()
        return Frame(result.replace(group=())) if result else Unknown()


SPEC.method(Frame, "rolling")(lambda frame, call: RollingGroups(frame.now, call))


@SPEC.function("polars", "concat")
def _concat(call: Call) -> Value:
    tables = combining.tables_in(call.m, call.arg(0, "items") or NONE)
    if call.constant(None, "how") == "horizontal":
        return Frame(combining.concat_columns(call.m, tables).replace(array=False))
    return Frame(combining.concat_rows(call.m, tables, call.site))


@SPEC.method(Frame, "vstack extend hstack")
def _stack(frame: Frame, call: Call) -> Value:
    tables = [frame.now, *combining.tables_in(call.m, call.arg(0, "other", "columns") or NONE)]
    if frame.now.row_scope:
        return Frame(frame.now)
    if call.name == "hstack":
        return Frame(combining.concat_columns(call.m, tables))
    return Frame(combining.concat_rows(call.m, tables, call.site))


@SPEC.method(Frame, "join join_asof")
def _join(frame: Frame, call: Call) -> Value:
    other, on = call.table(0, "other"), call.given(1, "on", "left_on")
    if other is None:
        return Frame(frame.now)
    return Frame(
        joins.join_on(
            call.m,
            frame.now,
            other,
            names_in(on)[0] if on else [],
            call.site,
            anti=call.constant(2, "how") == "anti",
            one_to_many=call.constant(None, "validate") == "1:m",
            as_of=call.name if call.name == "join_asof" else None,
            forward=call.constant(None, "strategy") in ("forward", "nearest"),
        )
    )


@SPEC.method(Frame, "join_where")
def _join_where(frame: Frame, call: Call) -> Value:
    pairs = _join(frame, call.forwarded(call.name, *call.args[:1]))
    return pairs.method(call.forwarded("filter", *call.args[1:]))


class ExpressionGroups(Groups):
    def aggregated(self, call: Call) -> Table:
        columns = computed_columns(call, self.grouped, keep_summaries=True)
        return aggregation.summary(call.m, self.grouped, columns, None, self.keys)


@SPEC.method(Frame, "group_by groupby")
def _group_by(frame: Frame, call: Call) -> Value:
    by = Seq(call.args) if len(call.args) > 1 else call.arg(0, "by")
    return ExpressionGroups(frame.now, keys_in(by or Unknown()))


@SPEC.method(Frame, "slice limit")
def _slice(frame: Frame, call: Call) -> Value:
    start: Value
    if call.name == "limit":
        start, end = NONE, call.arg(0) or NONE
    else:
        start, end = call.arg(0) or NONE, call.arg(1) or NONE
        if call.given(1) and call.constant(0) != 0:
            end = operators.binary(call.m, "+", start, end)
    return Frame(filtering.pick(call.m, frame.now, SliceValue(start, end, NONE)))
