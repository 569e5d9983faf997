"""Reading a table by key, which may pick rows, columns or both."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.merging import Alternatives
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.unknowns import Mask, Number
from leakguard.interpreter.domain.values import Const, Machine, SliceValue, Value, constant
from leakguard.interpreter.tables import elementwise, filtering
from leakguard.interpreter.tables.projection import by_position, columns, for_column


def names_columns(table: Table, key: Value) -> bool:
    """Whether `table[key]` picks columns rather than rows."""
    if isinstance(key, Alternatives):
        key = key.options[0]
    if isinstance(key, Const):
        return isinstance(key.value, str)
    if isinstance(key, Seq):
        if table.dialect and not (
            table.array or table.name or any(i.row_table() for i in key.items)
        ):
            return True  # a list picks a frame's columns, whatever it holds
        return not any(
            isinstance(item, Number) or item.row_table()
            for item in key.items
            if not any(isinstance(constant(other), str) for other in key.items[-1:] + key.items[:1])
        ) and not (table.array and all(isinstance(constant(item), int) for item in key.items))
    if isinstance(key, SliceValue | Number | Mask):
        return False
    index = key.known_table()
    if index is not None:
        by_name = (index.grain is not None or bool(index.row_scope)) and not table.array
        return by_name and table.grain is None and index.merged().form is not Form.POSITIONS
    unseen = all(source.opaque for source in table.rows.sources) and not table.columns
    return not (table.array or unseen or (table.name and is_known(table.name)))


def get(m: Machine, table: Table, key: Value) -> Table:
    if (
        isinstance(key, Seq)
        and key.fixed
        and not isinstance(constant(key.items[0] if key.items else key), str)
    ):
        return at(m, table, key, by_label=False)
    index = key.known_table()
    if index and table.grain is not None:
        return _look_up(m, table, key, index)
    if names_columns(table, key):
        return columns(m, table, key)
    if isinstance(constant(key), int) and _as_read(table):
        return by_position(m, table, key)  # a file without a header numbers its columns
    picked = filtering.pick(m, table, key)
    may_name_columns = not (table.array or isinstance(key, SliceValue) or key.row_table())
    return picked.uncertain() if may_name_columns else picked


def _as_read(table: Table) -> bool:
    whole = table.rest is not None and table.grain is None and not (table.array or table.row_scope)
    return whole and all(
        source.reading and source.reading.options.header_is_set for source in table.rows.sources
    )


def _look_up(m: Machine, summary: Table, key: Value, index: Table) -> Table:
    alike = index.grain is not None and index.grain == summary.grain
    column = index.merged()
    if column.form is Form.POSITIONS or (
        alike and (column.test or (summary.grain and index.rows != summary.rows))
    ):
        return filtering.pick(m, summary, key)
    return elementwise.combine(m, summary, key)


def at(m: Machine, table: Table, key: Value, *, by_label: bool) -> Table:
    """`table.loc[key]`, `table.iloc[key]` or `array[rows, columns]`."""
    if not (isinstance(key, Seq) and key.fixed and key.items):
        return _rows(m, table, key)
    rows, *others = key.items
    for other in others[:1] + others[1:][-1:]:
        if (
            (index := other.known_table())
            and index.merged().form is Form.POSITIONS
            and index.rows.cuts
        ):
            table = filtering.pick(m, table, other)  # a matrix whose samples are its columns
            continue
        table = filtering.as_overlapping_windows(m, table, other) or table
        table = columns(m, table, other) if by_label else by_position(m, table, other)
    return _rows(m, table, rows)


def _rows(m: Machine, table: Table, key: Value) -> Table:
    if table.grain is not None:
        index = key.known_table()
        if index:
            return _look_up(m, table, key, index)
        if isinstance(constant(key), str):
            return for_column(table, key.text())
        return (
            table.computed(key.all_marks()) if table.grain == () else filtering.pick(m, table, key)
        )
    return filtering.pick(m, table, key)
