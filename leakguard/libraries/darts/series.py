"""darts: time series, and the transformers of them."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import LEARNED, Estimator
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Method,
    SliceValue,
    Value,
    constant,
)
from leakguard.interpreter.events import splitting
from leakguard.interpreter.tables import (
    combining,
    filtering,
    projection,
    windows,
)
from leakguard.interpreter.tables.frames import Frame, in_dialect
from leakguard.libraries import pandas
from leakguard.libraries.darts import SPEC
from leakguard.libraries.pandas.storage import read_frame
from leakguard.libraries.sklearn.splitters import side_of, sides
from leakguard.libraries.sklearn.transformers import fit_step
from leakguard.model.events import Guard, Kind
from leakguard.model.roles import Role


def series_of(table: Table) -> Frame:
    return Frame(table.replace(dialect=SPEC.name, array=False))


def like(given: Value | None, table: Table) -> Value:
    """A list of series gives a list."""
    return Seq([series_of(table)], exact=False) if isinstance(given, Seq) else series_of(table)


def _in_time(call: Call, table: Table) -> Table:
    table = table.replace(grain=None).with_hints(shuffled=False, sorted_by_raw=None)
    return windows.in_time(table, "the rows are a time series", call.site)


@SPEC.function("darts", "from_dataframe from_series from_values from_group_dataframe from_csv")
def _from_frame(call: Call) -> Value:
    grouped = call.name == "from_group_dataframe"
    data = (
        read_frame(call.forwarded("read_csv", *call.args[:1])) if call.name == "from_csv" else None
    )
    table = data.known_table() if data else call.table(0, "df", "pd_series", "values")
    if table is None:
        return Unknown()
    if call.name not in ("from_series", "from_values"):
        time, values = call.given(1 + grouped, "time_col"), call.given(2 + grouped, "value_cols")
        table = projection.dropped(table, time) if time else table
        table = projection.columns(call.m, table, values) if values else table
    return like(Seq([]) if grouped else None, _in_time(call, table))


@SPEC.function("darts", "from_times_and_values")
def _from_values(call: Call) -> Value:
    values = call.arg(1, "values")
    table = values.row_table() if values else None
    return series_of(_in_time(call, table)) if table else _calendar(call)


@SPEC.function("darts", "datetime_attribute_timeseries holidays_timeseries")
def _calendar(call: Call) -> Value:
    """Dates are known in advance, so what is learned from them leaks nothing."""
    return series_of(Table.of(Source(site=call.site)))


@SPEC.function("darts.datasets", "*")
class Dataset(Value):
    def __init__(self, call: Call) -> None:
        self.name = call.name

    def method(self, call: Call) -> Value:
        return series_of(_in_time(call, Table.of(call.m.files.source(call.m, self.name))))


def _part(call: Call, table: Table, lower: Value, upper: Value) -> Table:
    return filtering.pick(call.m, table, SliceValue(lower, upper, NONE))


@SPEC.method(Frame, "split_before split_after drop_after drop_before")
def _split(frame: Frame, call: Call) -> Value:
    point = call.arg(0, "split_point") or Unknown()
    past, future = (_part(call, frame.now, *ends) for ends in ((NONE, point), (point, NONE)))
    if call.name.startswith("drop"):
        return Frame(past if call.name == "drop_after" else future)
    return Seq([Frame(past), Frame(future)], fixed=True)


@SPEC.function("darts", "train_test_split")
def _train_test_split(call: Call) -> Value:
    data, table = call.arg(0, "data"), call.table(0, "data")
    if table is None:
        return Unknown()
    event = splitting.split(
        call.m, call.name, call.site, table, None, guard=Guard.TIME, folds=False
    )
    return Seq((like(data, side_of(table, rows, event.guard)) for rows in sides(event)), fixed=True)


@SPEC.method(Frame, "slice")
def _slice(frame: Frame, call: Call) -> Value:
    ends = call.arg(0, "start_ts") or NONE, call.arg(1, "end_ts") or NONE
    return Frame(_part(call, frame.now, *ends))


@SPEC.method(Frame, "slice_intersect")
def _intersect(frame: Frame, call: Call) -> Value:
    other, table = call.table(0, "other"), frame.now
    if other is None or not table.rows.overlaps(other.rows):
        return Frame(table)
    return Frame(table.narrowed(table.rows.at(other.rows)))


def _combined(call: Call, tables: list[Table], *, in_time: bool) -> Value:
    if in_time:
        return series_of(combining.concat_rows(call.m, tables))
    return series_of(combining.concat_columns(call.m, tables))


@SPEC.method(Frame, "stack append prepend concatenate")
def _stack(frame: Frame, call: Call) -> Value:
    tables = [frame.now, *combining.tables_in(call.m, call.arg(0, "other") or NONE)]
    return _combined(call, tables, in_time=call.name != "stack" and _along_time(call))


@SPEC.function("darts", "concatenate")
def _concatenate(call: Call) -> Value:
    tables = combining.tables_in(call.m, call.arg(0, "series") or NONE)
    return _combined(call, tables, in_time=_along_time(call))


def _along_time(call: Call) -> bool:
    return call.constant(1, "axis") in (None, 0, "time")


SPEC.method(
    Frame,
    "map with_columns_renamed with_static_covariates add_datetime_attribute add_holidays strip "
    "univariate_component resample longest_contiguous_slice",
)(lambda frame, call: Frame(frame.now))
SPEC.method(Frame, "pd_series pd_dataframe to_series to_dataframe")(
    lambda frame, call: in_dialect(frame, pandas.SPEC.name)
)
SPEC.method(Frame, "values all_values univariate_values")(
    lambda frame, call: Frame(frame.now.replace(array=True))
)
SPEC.method(Frame, "start_time end_time")(lambda frame, call: Unknown())
SPEC.attribute(Frame, "time_index components freq")(lambda frame, m: Unknown())
SPEC.attribute(Frame, "values")(lambda frame, m: Method(frame, "values"))


@SPEC.method(Frame, "shift")
def _shift(frame: Frame, call: Call) -> Value:
    periods = call.arg(0, "n")
    return Frame(windows.lag(call.m, frame.now, call.name, call.site, periods, own_row_too=False))


def _filled(call: Call, table: Table, fill: object) -> Table:
    if fill != "auto":
        return table
    return windows.looking_ahead(call.m, table, "the interpolation of gaps", call.site)


@SPEC.function("darts", "fill_missing_values")
def _fill(call: Call) -> Value:
    table, fill = call.table(0, "series"), call.constant(1, "fill", default="auto")
    return series_of(_filled(call, table, fill)) if table else Unknown()


@SPEC.function(
    "darts",
    "Scaler BoxCox MissingValuesFiller MovingAverageFilter Diff Mapper InvertibleMapper "
    "StaticCovariatesTransformer WindowTransformer Pipeline",
)
class SeriesTransformer(Estimator):
    def __init__(self, call: Call) -> None:
        super().__init__(call.name, Role.TRANSFORMER, Estimator.made_by(call, None).parameters())

    def method(self, call: Call) -> Value:
        given, table = call.arg(0, "series", "data"), call.table(0, "series", "data")
        if given is None or table is None:
            return call.unknown(receiver=self)
        if call.name == "inverse_transform":
            return given
        if self.name == "Pipeline":
            name = "fit_transform" if call.name == "fit" else call.name
            for step in (self.parameter(0, "transformers") or Unknown()).elements(call.m)[0]:
                given = step.method(call.forwarded(name, given))
            return self if call.name == "fit" else given
        if call.name.startswith("fit") and self._learns():
            fit_step(self, call, table, Kind.TRANSFORMER)
        return self if call.name == "fit" else like(given, self._applied(call, table))

    def _learns(self) -> bool:
        fixed = self.name == "BoxCox" and constant(self.parameter(0, "lmbda")) is not None
        return self.name in ("Scaler", "BoxCox") and not fixed

    def _applied(self, call: Call, table: Table) -> Table:
        m = call.m
        if self.name == "MissingValuesFiller":
            return _filled(call, table, constant(self.parameter(0, "fill"), "auto"))
        if self.name == "MovingAverageFilter":
            reach = windows.Reach.OWN | windows.Reach.ABOVE
            if constant(self.parameter(1, "centered"), True) is True:
                reach |= windows.Reach.BELOW
            return windows.window(m, table, self.name, call.site, reach)
        return table.computed(m.applied(LEARNED.of(self) or NO_MARKS, table.rows))
