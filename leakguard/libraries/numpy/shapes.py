"""numpy: making arrays, putting them together and taking them apart."""

from __future__ import annotations

from itertools import pairwise

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.marks import NO_MARKS, of_kind
from leakguard.interpreter.domain.rows import By
from leakguard.interpreter.domain.table import Certainty, Column, FileShare, Form, Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Machine,
    SliceValue,
    Value,
    constant,
    marks_of,
)
from leakguard.interpreter.events import splitting
from leakguard.interpreter.tables import combining, elementwise, filtering, lists, windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.interpreter.tables.projection import by_position
from leakguard.libraries.numpy import SPEC
from leakguard.libraries.numpy.arithmetic import ARRAYS, data_in
from leakguard.libraries.python.builtins import length_of
from leakguard.model.events import Kind


@SPEC.function(
    ARRAYS, "concatenate concat cat vstack row_stack stack hstack column_stack dstack append"
)
@SPEC.function("numpy", "c_[] r_[]")
def _stack(call: Call) -> Value:
    parts = Seq(call.args[:2]) if call.name == "append" else call.arg(0, "tup", "blocks") or NONE
    tables = combining.tables_in(call.m, parts)
    real = [table for table in tables if table.grain is None]
    wide = call.name in ("column_stack", "dstack", "c_") or by_columns(
        call, 2 if call.name == "append" else 1
    )
    if call.name == "hstack":  # of one-dimensional arrays it is end to end
        wide = not (
            all(table.name for table in real)
            and any(t.rows.overlaps(real[0].rows) is False for t in real)
        )
    if (
        call.name in ("vstack", "stack")
        and len(real) > 1
        and all(t.name and t.rows == real[0].rows for t in real)
    ):
        wide = True
    table = (
        combining.concat_columns(call.m, tables)
        if wide
        else combining.concat_rows(call.m, tables, call.site)
    )
    since = parts.since if isinstance(parts, Seq) else 0
    in_row = lists.row_held(real, since)
    if in_row and table.hints.of_file and len(real) > 1 and call.name == "vstack":
        table = table.with_hints(of_file=FileShare.VERSIONS)
    return Frame(table.replace(array=True, row_scope=in_row))


@SPEC.function("numpy", "delete")
def _delete(call: Call) -> Value:
    table, gone = data_in(call), call.arg(1, "obj") or NONE
    if table is None:
        return Unknown(call.marks())
    if by_columns(call, 2):
        return Frame(by_position(call.m, table, Unknown(gone.all_marks())))
    rows = gone.known_table()
    return Frame(
        filtering.remove(call.m, table, rows.rows)
        if rows
        else filtering.unknown_rows(call.m, table)
    )


@SPEC.function("numpy", "setdiff1d")
def _setdiff(call: Call) -> Value:
    table, other = data_in(call), data_in(call, 1)
    if table and other and table.grain is None:
        return Frame(filtering.remove(call.m, table, other.rows))
    return (call.arg(0) or NONE).method(call.forwarded("difference", *call.args[1:2]))


@SPEC.function("numpy", "intersect1d")
def _intersect(call: Call) -> Value:
    table, other = data_in(call), data_in(call, 1)
    both = table and other and table.merged().form is other.merged().form is Form.POSITIONS
    if table and other and both and len(call.args) == 2 and not call.given(None, "return_indices"):
        return Frame(table.narrowed(table.rows.at(other.rows)))
    return Unknown(call.marks())


class Chunks(Value):
    """Equal parts. Which of them the program takes each time cannot be told."""

    def __init__(self, table: Table) -> None:
        self.whole = table

    def something(self, m: Machine) -> Value:
        return Frame(filtering.unknown_rows(m, self.whole, by=By.ANY_PART))

    def item(self, m: Machine, key: Value) -> Value:
        part = self.something(m)
        return Seq([part], exact=False) if isinstance(key, SliceValue) else part


@SPEC.function("numpy", "split array_split")
def _split(call: Call) -> Value:
    table, borders = data_in(call), call.arg(1) or NONE
    if table is None:
        return Unknown()
    if by_columns(call, 2):
        return Seq([Frame(table.uncertain())], exact=False)
    if not (isinstance(borders, Seq) and borders.exact):
        return Chunks(table)
    edges = [NONE, *borders.items, NONE]
    slices = (SliceValue(*pair, NONE) for pair in pairwise(edges))
    return Seq(Frame(filtering.pick(call.m, table, part)) for part in slices)


def counted_by(value: Value | None) -> Table | None:
    """The table whose number of rows a size or a shape gives."""
    if isinstance(value, Seq) and value.items:
        value = value.items[0]
    if isinstance(value, Shape):
        return value.of
    return value.counted_in if isinstance(value, Number) and value.rows else None


@SPEC.function(ARRAYS, "zeros ones empty full zeros_like ones_like empty_like full_like")
def _blank(call: Call) -> Value:
    table = data_in(call) if call.name.endswith("like") else counted_by(call.arg(0, "shape"))
    fill = (call.arg(1, "fill_value") if call.name.startswith("full") else None) or NONE
    call.ignore_unread()
    if table is None:
        return Frame(combining.rowless_values(fill.all_marks()).replace(array=True))
    blank = Table(table.rows, {}, Column()).replace(
        array=True, hints=table.hints, certainty=Certainty.NONE
    )
    return Frame(elementwise.combine(call.m, blank, Unknown(fill.all_marks())))


@SPEC.function("numpy torch", "arange linspace logspace")
def _arange(call: Call) -> Value:
    table = counted_by(call.args[-1]) if call.name == "arange" and 0 < len(call.args) < 3 else None
    if table:
        return Frame(splitting.positions(table))
    # Steps between two statistics, such as the edges of bins. A lone bound only counts.
    ends = marks_of(call.args[:2]) if len(call.args) > 1 else NO_MARKS
    return Seq([Number(of_kind(ends, Kind.STATISTIC), counter=2)], exact=False)


@SPEC.function("numpy", "sliding_window_view as_strided")
@SPEC.function("keras", "TimeseriesGenerator timeseries_dataset_from_array")
def _windows(call: Call) -> Value:
    table = call.table(0, "data")
    if table is None:
        return Unknown()
    return Frame(
        windows.in_time(table.uncertain(), "the rows are sliding windows", call.site).replace(
            array=True
        )
    )


@SPEC.function("numpy", "roll diff gradient repeat tile")
def _along(call: Call) -> Value:
    table = data_in(call)
    if table is None:
        return Unknown(call.marks())
    m, name, site = call.m, call.name, call.site
    axis = call.constant(None if name == "gradient" else 2, "axis")
    along_rows = axis == 0 or (table.name is not None and axis in (None, -1))
    if along_rows and table.grain is None and table.merged().form is not Form.POSITIONS:
        if name == "roll":  # but for the few rows that come round, it is a shift
            periods = call.arg(1, "shift")
            return Frame(windows.lag(m, table, name, site, periods, own_row_too=False))
        if name == "diff" and call.given(4, "append") and not call.given(3, "prepend"):
            return Frame(windows.lag(m, table, name, site, Const(-1), own_row_too=True))
        if name == "gradient" and not table.row_scope:
            return Frame(windows.window_of_all(m, table, f"`{name}`", site))
    call.ignore_unread()
    return Frame(windows.from_other_rows(table, name, own_row_too=False))


@SPEC.function("numpy", "cumsum cumprod")
def _cumulative(call: Call) -> Value:
    table = data_in(call)
    if table is None:
        return Unknown(call.marks())
    return Frame(table.replace(dialect="")).method(
        call.forwarded(call.name, *call.args[1:], **call.kwargs)
    )


@SPEC.method(Frame, "flatten reshape toarray todense tocsr tocsc tocoo getnnz log log1p sqrt exp")
def _same_values(array: Frame, call: Call) -> Value:
    call.ignore_unread()
    return Frame(array.now)


def by_columns(call: Call, place: int | None = None) -> bool:
    return call.constant(place, "axis", "dim") in (1, -1, "columns")


class Shape(Value):
    def __init__(self, table: Table) -> None:
        self.of = table

    def item(self, m: Machine, key: Value) -> Value:
        return length_of(self.of) if constant(key) == 0 else Number()

    def unpack(self, m: Machine, count: int) -> list[Value]:
        return [self.item(m, Const(place)) for place in range(count)]
