"""Writing into a table by key."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import OtherColumns, Seq, names_in
from leakguard.interpreter.domain.marks import of_kind
from leakguard.interpreter.domain.rows import NOWHERE, By, RowSet, union
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Certainty, Column, Form, Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import (
    MISSING_VALUE,
    UNSET,
    Const,
    Machine,
    SliceValue,
    Value,
    constant,
)
from leakguard.interpreter.events import scoring
from leakguard.interpreter.tables import aggregation, elementwise, filtering, timing
from leakguard.interpreter.tables.indexing import names_columns
from leakguard.interpreter.tables.masks import SetAt
from leakguard.model.events import Kind


def put(m: Machine, table: Table, key: Value, value: Value) -> Table:
    if (
        isinstance(key, Seq)
        and key.fixed
        and key.items
        and not isinstance(constant(key.items[0]), str)
    ):
        return put_at(m, table, key, value, by_label=False)
    if type(key) is Unknown and not key.became and not table.array:
        return assigned(m, table, key, value)
    if names_columns(table, key) or (not table.array and isinstance(constant(key), int)):
        return assigned(m, table, key, value)
    return _written(m, table, key, None, value)


def put_at(m: Machine, table: Table, key: Value, value: Value, *, by_label: bool) -> Table:
    if not (isinstance(key, Seq) and key.fixed and len(key.items) > 1):
        return _written(m, table, key, None, value)
    rows, names = key.items[0], key.items[1]
    named = by_label and not isinstance(names, SliceValue)
    if named and isinstance(rows, SliceValue) and rows.whole:
        return assigned(m, table, names, value)
    return _written(m, table, rows, names if named else None, value)


def assigned(m: Machine, table: Table, key: Value, value: Value) -> Table:
    """Whole columns replaced or added."""
    if isinstance(key, Const):
        value = timing.as_stamp(key.text(), value)
    origin = value.known_table() or (value.table(m) if isinstance(value, Seq | Unknown) else None)
    if origin and table.rows is not NOWHERE and _apart_and_unseen(origin, table):
        origin = origin.replace(caveats=frozenset())
    if table.rows is NOWHERE and origin and origin.rows is not NOWHERE:
        table = origin.replace(columns=table.columns, rest=None, dropped=frozenset(), row_scope=0)
        table.array, table.certainty = False, Certainty.ALL
    table = scoring.aligned(table, origin)
    if origin and origin.grain and origin.grain == table.hints.unique and table.grain is None:
        origin = aggregation.as_own_rows(origin)
    names = names_in(key)[0] if isinstance(key, Seq) else [key.text()]
    by_name = origin is not None and origin.name is None and isinstance(key, Seq)

    def column_for(name: str) -> Column:
        if origin is None:
            flag = None if value is MISSING_VALUE else constant(value)
            flags = () if flag is UNSET else ((table.rows, flag),)
            marks = elementwise.as_column(m, table, Column(value.all_marks()), None).marks
            return Column(marks, frozenset(() if flags else {new_symbol()}), flags=flags)
        if by_name and (name in origin.columns or origin.rest):
            found = origin.column(name)
        else:
            found = origin.merged()
            if origin.name is None:
                found = found._replace(bases=frozenset({name}))
        found = elementwise.as_column(m, table, found, origin)
        return found if found.bases else found._replace(bases=frozenset({new_symbol()}))

    result = table.assign({name: column_for(name) for name in names})
    if origin:
        result.hints = table.hints.plus(origin.hints)
        result.caveats |= origin.caveats
        result.marks |= (
            of_kind(origin.marks, Kind.SELECTION) if origin.name is None else frozenset()
        )
        if isinstance(key, Seq) and any(isinstance(item, OtherColumns) for item in key.items):
            others = origin.rest or origin.merged()
            marks = elementwise.as_column(m, table, others, origin).marks
            result.rest = table.rest and table.rest.plus(marks)
    return timing.assigned(m, result, names[0], value) if len(names) == 1 else result


def _written(m: Machine, table: Table, rows: Value, key: Value | None, value: Value) -> Table:
    """Some rows of the columns `key`, or of all columns, overwritten."""
    origin = value.known_table()
    by_row = origin if origin and origin.grain is None else None
    index = rows.known_table()
    if by_row:
        # A statistic that is looked up to fill cells of one row adds no rows.
        fills = isinstance(rows, Number) and of_kind(by_row.all_marks(), Kind.STATISTIC)
        if not fills or table.rows is NOWHERE:
            table = _grown(table, by_row, in_parts=bool(index or by_row.row_scope))
    elif table.rows is NOWHERE:
        marks = value.all_marks()
        return table.computed(marks) if table.rest else table.replace(rest=Column(marks))
    target = filtering.pick(m, table, rows)
    given = origin.merged() if origin else Column(value.all_marks())
    new = elementwise.as_column(m, target, given, origin)
    picker = index.merged() if index else Column()
    if picker.test and value is not MISSING_VALUE:
        # A limit that decides which rows change is applied too, unless they are to be dropped.
        new = new.plus(of_kind(picker.marks, Kind.STATISTIC, Kind.CHOICE, Kind.EVENT_WINDOW))
    cut_by_hand = picker.form is Form.THRESHOLDED and origin is None
    if cut_by_hand:
        new = new.computed(picker.marks, Form.THRESHOLDED)
    flags = _flags(table, target, value) if picker.form is Form.POSITIONS else ()

    def overwritten(old: Column, *, made: bool = False) -> Column:
        bases = old.bases
        if made and picker.test and origin is None:
            # A column of constants, set by conditions, is computed from what they read.
            bases |= (picker.bases | new.bases) or {new_symbol()}
        takes_form = cut_by_hand or (by_row and not (picker.test and new.form is Form.NOISE))
        form = new.form if takes_form else old.form
        return Column(old.marks | new.marks, bases, form, (), flags)

    if key is None:
        result = table.map(overwritten)
    else:
        olds = {name: table.column(name) for name in names_in(key)[0]}
        result = table.assign(
            {name: overwritten(old, made=name not in old.bases) for name, old in olds.items()}
        )
    if origin:
        result.hints = table.hints.plus(origin.hints)
        result.caveats |= origin.caveats
    return result


def _grown(table: Table, origin: Table, *, in_parts: bool) -> Table:
    """A blank array takes on the rows that are written into it; fold by fold, that is all."""
    whole = origin.rows.without(By.FOLD)
    if table.rows is NOWHERE:
        rows = whole if in_parts else origin.rows
        return table.replace(rows=rows, grain=None, hints=origin.hints, rest=table.rest or Column())
    if table.array and not table.columns and not origin.rows.within(table.rows):
        return table.replace(rows=union([table.rows, whole]))
    return table


def _flags(table: Table, target: Table, value: Value) -> tuple[tuple[RowSet, object], ...]:
    """A fold's number or a constant, written at some positions, lets a later mask find them."""
    folds = [cut for cut in target.rows.cuts - table.rows.cuts if cut.by is By.FOLD]
    if folds and isinstance(value, Number) and value.counter:
        return ((target.rows, folds[0]),)
    return () if constant(value) is UNSET else ((target.rows, SetAt(constant(value))),)


def _apart_and_unseen(column: Table, table: Table) -> bool:
    """Such a column is most often a constant, and is computed from no rows in sight."""
    own = table.rows.sources
    return all(source.opaque and source not in own for source in column.rows.sources)
