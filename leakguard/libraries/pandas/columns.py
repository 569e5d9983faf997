"""pandas: making frames, and choosing and naming their columns."""

from __future__ import annotations

import re

from leakguard.interpreter import registry
from leakguard.interpreter.domain.containers import Dict, Seq, names_in
from leakguard.interpreter.domain.rows import NOWHERE, Source
from leakguard.interpreter.domain.state import Machine, counts_in
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import DUMMIES, NO_MARKS, Form, Sure, Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Value, constant
from leakguard.interpreter.events import splitting
from leakguard.interpreter.python.objects import Function
from leakguard.interpreter.registry import frame_attribute, frame_method, function
from leakguard.interpreter.tables import (
    aggregation,
    assignment,
    combining,
    elementwise,
    filtering,
    indexing,
    projection,
    windows,
)
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python.builtins import length_of

registry.WELL_KNOWN.update(pd="pandas", DataFrame="pandas.DataFrame", read_csv="pandas.read_csv")


def by_columns(call: Call, place: int | None = None) -> bool:
    return call.constant(place, "axis", "dim") in (1, -1, "columns")


class Locator(Value):
    def __init__(self, frame: Frame, *, by_label: bool) -> None:
        self.frame, self.by_label = frame, by_label

    def item(self, m: Machine, key: Value) -> Value:
        return Frame(indexing.at(m, self.frame.now, key, by_label=self.by_label))

    def set_item(self, m: Machine, key: Value, value: Value) -> None:
        table = assignment.put_at(m, self.frame.now, key, value, by_label=self.by_label)
        self.frame.overwrite(m, table)


frame_attribute("loc at ix")(lambda frame, m: Locator(frame, by_label=True))
frame_attribute("iloc iat")(lambda frame, m: Locator(frame, by_label=False))
frame_attribute("columns")(lambda frame, m: projection.column_names(frame.now))
frame_attribute("dtypes dtype empty ndim plot style device")(lambda frame, m: Unknown())
frame_attribute("name")(
    lambda frame, m: Const(frame.now.name) if frame.now.name else frame.item(m, Const("name"))
)
frame_attribute("height")(lambda frame, m: length_of(frame.now))
frame_attribute("T real")(lambda frame, m: Frame(frame.now))
frame_attribute("values")(lambda frame, m: Frame(frame.now.but(array=True)))


@frame_attribute("shape")
def _shape(frame: Frame, m: Machine) -> Value:
    return Shape(frame.now)


class Shape(Value):
    def __init__(self, table: Table) -> None:
        self.of = table

    def item(self, m: Machine, key: Value) -> Value:
        return length_of(self.of) if constant(key) == 0 else Number()

    def unpack(self, m: Machine, count: int) -> list[Value]:
        return [self.item(m, Const(place)) for place in range(count)]


class Keys(Frame):
    """A summary's index. Its order may carry a ranking, but to walk it learns no count."""

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        marks = self.all_marks()
        return [Unknown(marks - counts_in(marks))], False


@frame_attribute("index")
def _index(frame: Frame, m: Machine) -> Value:
    table = frame.now
    return Keys(table.collapsed()) if table.grain is not None else Frame(splitting.positions(table))


@frame_method("index=")
def _set_index_attribute(frame: Frame, call: Call) -> Value:
    keys = call.args[0].known_table()
    if keys and keys.name and windows.holds_times(keys, keys.name):
        text = "the rows are indexed by time"
        frame.change(call.m, windows.in_time(frame.now, text, call.site, keys.name))
    return NONE


@function(
    "pandas polars cudf", "DataFrame Series LazyFrame from_dict from_records from_pandas Index"
)
def _frame(call: Call) -> Value:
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
            table = Table.of(Source()).select(map(str, data.store))
            return Frame(table)
        return Frame(combining.loose_values(marks))
    table = table.but(array=False)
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


@frame_method("drop")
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
    if labels and rows and rows.grain is None and table.grain is None and not rows.within_row:
        filters = rows.marks - table.marks
        table = filtering.remove(call.m, table, rows.rows)
        table = table.but(marks=table.marks | call.m.applied(filters, table.rows))
    return frame.result(call, table)


@frame_method("pop")
def _pop(frame: Frame, call: Call) -> Value:
    key = call.arg(0, "item") or NONE
    column = Frame(frame.now.select([key.text()]))
    frame.change(call.m, projection.dropped(frame.now, key))
    return column


@frame_method("get get_column")
def _get(frame: Frame, call: Call) -> Value:
    found = frame.item(call.m, call.arg(0) or NONE)
    default, table = call.arg(1), found.known_table()
    return Frame(elementwise.blend(call.m, table, default)) if default and table else found


@frame_method("assign")
def _assign(frame: Frame, call: Call) -> Value:
    table = frame.now
    for name, value in call.kwargs.items():
        if isinstance(value, Function):
            value = value.invoke(call.onward(name, Frame(table)))
        table = assignment.assigned(call.m, table, Const(name), value)
    return Frame(table)


@frame_method("eval")
def _eval(frame: Frame, call: Call) -> Value:
    table = frame.now
    formula, target = (call.arg(0, "expr") or NONE).text(), None
    if found := re.match(r"\s*(\w+)\s*=(?!=)", formula):
        formula, target = formula[found.end() :], found[1]
    computed = aggregation.across(
        table.select(re.findall(r"(?<![@\w.])[^\W\d]\w*\b(?!\()", formula)), ""
    )
    if target is None:
        return Frame(computed)
    return frame.result(call, assignment.assigned(call.m, table, Const(target), Frame(computed)))


@frame_method("insert")
def _insert(frame: Frame, call: Call) -> Value:
    frame.set_item(call.m, call.arg(1, "column") or Unknown(), call.arg(2, "value") or NONE)
    return NONE


@frame_method("rename")
def _rename(frame: Frame, call: Call) -> Value:
    table = frame.now
    mapping = call.given(None, "columns") or call.given(0, "mapper")
    if isinstance(mapping, Dict):
        new = {str(old): name.text() for old, name in mapping.store.items()}
        if table.name and (table.grain or not is_known(table.name)) and table.name not in new:
            new = (
                {
                    table.name: [
                        name for old, name in new.items() if old not in (table.grain or ())
                    ][-1:][0]
                }
                if set(new) - set(table.grain or ())
                else {}
            )
        present = {old: name for old, name in new.items() if table.rest or old in table.columns}
        moved = {name: table.column(old) for old, name in present.items()}
        table.mention(present.values())
        renamed = table.drop(present).assign(moved)
        if table.grain:
            renamed.grain = tuple(new.get(key, key) for key in table.grain)
        return frame.result(call, renamed)
    if isinstance(mapping, Const) and table.name:
        return frame.result(call, table.only(mapping.text(), table.merged()))
    return frame.result(call, projection.renamed(table, Unknown()) if mapping else table)


@frame_method("to_frame reset_index alias")
def _name_column(frame: Frame, call: Call) -> Value:
    table = frame.now
    name = call.given(None if call.name == "reset_index" else 0, "name")
    return frame.result(call, table.only(name.text(), table.merged()) if name else table)


@frame_method("add_prefix add_suffix")
def _affix(frame: Frame, call: Call) -> Value:
    table, affix = frame.now, (call.arg(0) or NONE).text()
    columns = {
        affix + name if call.name == "add_prefix" else name + affix: column
        for name, column in table.columns.items()
    }
    return Frame(table.but(columns=columns).unsure(Sure.NAMED))


@frame_method("select_dtypes _get_numeric_data")
def _some_columns(frame: Frame, call: Call) -> Value:
    return Frame(frame.now.unsure())


@frame_method("reindex")
def _reindex(frame: Frame, call: Call) -> Value:
    names = call.given(None, "columns") or (call.given(0) if by_columns(call) else None)
    if names:
        return Frame(projection.columns(call.m, frame.now, names))
    rows = call.table(0, "index")
    if rows and rows.hints.shuffled:
        return Frame(frame.now.hinted(shuffled=True))
    return Frame(frame.now if frame.now.grain is not None else filtering.obscurely(frame.now))


@function("pandas", "get_dummies")
def _get_dummies(call: Call) -> Value:
    table = call.table(0, "data")
    return _dummies(Frame(table), call) if table else Unknown()


@frame_method("to_dummies get_dummies")
def _dummies(frame: Frame, call: Call) -> Value:
    table = frame.now
    if table.name:
        return Frame(table.only(table.name + new_symbol(), table.merged().computed()))
    if names := call.given(None, "columns"):
        listed = names_in(names)[0]
        return Frame(
            table.drop(listed).assign({name + new_symbol(): table.column(name) for name in listed})
        )
    return Frame(table.unsure() if table.columns else table.but(dropped=table.dropped | {DUMMIES}))
