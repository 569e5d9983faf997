"""pandas: making frames, and choosing and naming their columns."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq, names_in
from leakguard.interpreter.domain.marks import NO_MARKS, counts_in
from leakguard.interpreter.domain.rows import NOWHERE, Source
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Certainty, Form, Order, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.events import splitting
from leakguard.interpreter.tables import (
    assignment,
    combining,
    elementwise,
    filtering,
    indexing,
    projection,
    windows,
)
from leakguard.interpreter.tables.frames import Frame, in_dialect
from leakguard.libraries.expressions import Expression
from leakguard.libraries.numpy.shapes import Shape, by_columns
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.pandas.conventions import evaluated, result_of, with_fill_value
from leakguard.libraries.pandas.windows import filled_by


class Locator(Value):
    def __init__(self, frame: Frame, *, by_label: bool) -> None:
        self.frame, self.by_label = frame, by_label

    def item(self, m: Machine, key: Value) -> Value:
        key = evaluated(m, self.frame, key)
        return Frame(indexing.at(m, self.frame.now, key, by_label=self.by_label))

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        key = evaluated(m, self.frame, key)
        table = assignment.put_at(m, self.frame.now, key, value, by_label=self.by_label)
        self.frame.overwrite(m, table)


SPEC.attribute(Frame, "loc at ix")(lambda frame, m: Locator(frame, by_label=True))
SPEC.attribute(Frame, "iloc iat")(lambda frame, m: Locator(frame, by_label=False))
SPEC.attribute(Frame, "columns")(lambda frame, m: projection.column_names(frame.now))
SPEC.attribute(Frame, "dtypes dtype empty ndim plot style device")(lambda frame, m: Unknown())
SPEC.attribute(Frame, "name")(
    lambda frame, m: Const(frame.now.name) if frame.now.name else frame.item(m, Const("name"))
)

SPEC.attribute(Frame, "T real")(lambda frame, m: Frame(frame.now))
SPEC.attribute(Frame, "values")(lambda frame, m: Frame(frame.now.replace(array=True)))


@SPEC.attribute(Frame, "shape")
def _shape(frame: Frame, m: Machine) -> Value:
    return Shape(frame.now)


class Keys(Frame):
    """A summary's index. Its order may carry a ranking, but to walk it learns no count."""

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        marks = self.all_marks()
        return [Unknown(marks - counts_in(marks))], False


@SPEC.attribute(Frame, "index")
def _index(frame: Frame, m: Machine) -> Value:
    table = frame.now
    return Keys(table.collapsed()) if table.grain is not None else Frame(splitting.positions(table))


@SPEC.method(Frame, "index=")
def _set_index_attribute(frame: Frame, call: Call) -> Value:
    keys = call.args[0].known_table()
    if keys and keys.name and windows.holds_times(keys, keys.name):
        text = "the rows are indexed by time"
        table = windows.in_time(frame.now, text, call.site, keys.name)
        frame.change(call.m, table.with_hints(time_index=True))
    return NONE


@SPEC.function("pandas cudf", "DataFrame Series from_dict from_records from_pandas Index")
def _pandas_frame(call: Call) -> Value:
    return in_dialect(construct_frame(call), SPEC.name)


def construct_frame(call: Call) -> Value:
    data, m = call.given(0, "data"), call.m
    names = call.given(2, "columns", "schema")
    index = call.given(1, "index")
    if call.name == "Index" and isinstance(data, Seq):
        return data
    table = data and data.table(m)
    if table is None or table.rows is NOWHERE:
        marks = call.marks() if table else NO_MARKS
        rows = index and index.known_table()
        if rows and rows.grain is None:
            return Frame(Table(rows.rows, {}))
        if isinstance(data, Dict) and not marks and data.store:
            table = Table.of(Source(site=call.site)).select(map(str, data.store))
            return Frame(table)
        return Frame(combining.rowless_values(marks))
    table = table.replace(array=False)
    if index and (times := index.known_table()) and times.merged().form is Form.TIMES:
        table = windows.in_time(table, "the rows are indexed by time", call.site)
    if name := call.given(None, "name"):
        return Frame(table.only(name.text(), table.merged()))
    if names and not isinstance(data, Dict):
        by_name = data and data.known_table() and not (data.known_table() or table).array
        return Frame(
            projection.columns(m, table, names)
            if by_name and table.name is None
            else projection.renamed(table, names)
        )
    return Frame(table)


@SPEC.method(Frame, "drop")
def _drop(frame: Frame, call: Call) -> Value:
    table = frame.now
    labels, columns = call.given(0, "labels", "index"), call.given(None, "columns")
    rows = labels and labels.known_table()
    named = not rows and "index" not in call.kwargs and not (table.name and table.grain is not None)
    spelled = (
        named and labels is not None and not any(name.isdigit() for name in names_in(labels)[0])
    )
    if (
        columns is None
        and labels
        and (by_columns(call, 1) or (spelled and "axis" not in call.kwargs))
    ):
        # Without an axis, pandas drops rows and polars columns; text names a column in both.
        columns, labels = (
            Seq(call.args) if len(call.args) > 1 and not by_columns(call, 1) else labels,
            None,
        )
    if columns:
        table = projection.dropped(table, columns)
    if labels and rows and rows.grain is None and table.grain is None and not rows.row_scope:
        filters = rows.marks - table.marks
        table = filtering.remove(call.m, table, rows.rows)
        table = table.replace(marks=table.marks | call.m.applied(filters, table.rows))
    return result_of(frame, call, table)


@SPEC.method(Frame, "pop")
def _pop(frame: Frame, call: Call) -> Value:
    key = call.arg(0, "item") or NONE
    column = Frame(frame.now.select([key.text()]))
    frame.change(call.m, projection.dropped(frame.now, key))
    return column


@SPEC.method(Frame, "get")
def _get(frame: Frame, call: Call) -> Value:
    found = frame.item(call.m, call.arg(0) or NONE)
    default, table = call.arg(1), found.known_table()
    return Frame(elementwise.combine(call.m, table, default)) if default and table else found


@SPEC.function("pandas", "col")
def _col(call: Call) -> Value:
    name = (call.arg(0, "col_name") or Unknown()).text()
    return Expression(lambda table: Frame(table.select([name])), name, SPEC.name)


@SPEC.method(Frame, "assign")
def _assign(frame: Frame, call: Call) -> Value:
    table = frame.now
    for name, value in call.kwargs.items():
        value = evaluated(call.m, Frame(table), value)
        table = assignment.assigned(call.m, table, Const(name), value)
    return Frame(table)


@SPEC.method(Frame, "insert")
def _insert(frame: Frame, call: Call) -> Value:
    frame.set_item(call.m, call.arg(1, "column") or Unknown(), call.arg(2, "value") or NONE)
    return NONE


@SPEC.method(Frame, "rename")
def _rename(frame: Frame, call: Call) -> Value:
    table = frame.now
    mapping = call.given(None, "columns") or call.given(0, "mapper")
    if isinstance(mapping, Dict):
        new = {str(old): name.text() for old, name in mapping.store.items()}
        if table.name and (table.grain or not is_known(table.name)) and table.name not in new:
            titles = [name for old, name in new.items() if old not in (table.grain or ())]
            new = {table.name: titles[-1]} if titles else {}
        present = {old: name for old, name in new.items() if table.rest or old in table.columns}
        moved = {name: table.column(old) for old, name in present.items()}
        table.mention(present.values())
        renamed = table.drop(present).assign(moved)
        if table.grain:
            renamed.grain = tuple(new.get(key, key) for key in table.grain)
        return result_of(frame, call, renamed)
    if isinstance(mapping, Const) and table.name:
        return result_of(frame, call, table.only(mapping.text(), table.merged()))
    return result_of(frame, call, projection.renamed(table, Unknown()) if mapping else table)


@SPEC.method(Frame, "to_frame reset_index")
def _name_column(frame: Frame, call: Call) -> Value:
    table = frame.now.with_hints(time_index=False) if call.name == "reset_index" else frame.now
    name = call.given(None if call.name == "reset_index" else 0, "name")
    return result_of(frame, call, table.only(name.text(), table.merged()) if name else table)


@SPEC.method(Frame, "add_prefix add_suffix")
def _affix(frame: Frame, call: Call) -> Value:
    table, affix = frame.now, (call.arg(0) or NONE).text()
    columns = {
        affix + name if call.name == "add_prefix" else name + affix: column
        for name, column in table.columns.items()
    }
    return Frame(table.replace(columns=columns).uncertain(Certainty.NAMED))


@SPEC.method(Frame, "select_dtypes _get_numeric_data")
def _some_columns(frame: Frame, call: Call) -> Value:
    return Frame(frame.now.uncertain())


@SPEC.method(Frame, "reindex")
def _reindex(frame: Frame, call: Call) -> Value:
    names = call.given(None, "columns") or (call.given(0) if by_columns(call) else None)
    if names:
        return Frame(projection.columns(call.m, frame.now, names))
    rows = call.table(0, "index")
    if rows and rows.hints.shuffled:
        return Frame(frame.now.with_hints(shuffled=True))
    table = with_fill_value(call, filled_by(call, frame.now, call.constant(None, "method")))
    if table.hints.order is Order.NEWEST_FIRST:  # the rows now stand as the new index does
        table = table.with_hints(order=Order.UNKNOWN)
    return Frame(table if table.grain is not None else filtering.unknown_rows(call.m, table))


@SPEC.function("pandas", "get_dummies")
def _get_dummies(call: Call) -> Value:
    table = call.table(0, "data")
    return _dummies(Frame(table), call) if table else Unknown()


@SPEC.method(Frame, "get_dummies")
def _dummies(frame: Frame, call: Call) -> Value:
    return Frame(projection.dummies(frame.now, call.given(None, "columns")))


@SPEC.method(Frame, "columns=")
def _set_columns(frame: Frame, call: Call) -> Value:
    frame.change(call.m, projection.renamed(frame.now, call.args[0]))
    return NONE


@SPEC.method(Frame, "filter")
def _filter(frame: Frame, call: Call) -> Value:
    items = call.given(0, "items")
    if items and items.row_table():  # a mask, so this frame of unseen origin is not pandas'
        return Frame(filtering.pick(call.m, frame.now, items))
    return Frame(projection.columns(call.m, frame.now, items) if items else frame.now.uncertain())
