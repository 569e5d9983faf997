"""Lists and dictionaries as tables."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.rows import NOWHERE, By, symbolic, union
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Column, Form, RowHints, Table, merge_columns
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Const, Machine, marks_of
from leakguard.interpreter.tables import elementwise
from leakguard.interpreter.tables.combining import (
    concat_columns,
    concat_rows,
    merged_rowless,
    rowless_values,
)
from leakguard.model.events import Prediction, Use


def table_of_items(m: Machine, sequence: Seq) -> Table | None:
    """A list as data: its items are rows, parts or loose numbers."""
    tables, loose = [], sequence.contents.marks | sequence.marks
    for item in sequence.items:
        loaded = isinstance(item, Unknown) and item.from_file and item.one_sample > sequence.since
        table = item.table(m) if loaded and not item.marks else item.known_table()
        if (
            table is None
            and isinstance(item, Seq | Dict)
            and item is not sequence
            and m.repeats < 1e4
        ):
            m.repeats *= 10  # lists may hold each other
            try:
                table = item.table(m)
            finally:
                m.repeats //= 10
            if (
                table
                and any(cut.by is By.CALL for cut in table.rows.cuts)
                and (table.group or table.grain)
            ):
                table = _as_one_sample(table)  # a record that sums up one group
        if table:
            tables.append(table)
        if table is None or table.rows is NOWHERE:
            loose |= item.all_marks()
    if all(table.rows is NOWHERE for table in tables):
        if tables and len(tables) == len(sequence.items) and all(table.columns for table in tables):
            return merged_rowless(tables).computed(sequence.contents.marks | sequence.marks)
        return _of_lone_values(sequence, loose | marks_of(sequence.items))
    # A file that one round of a loop read and collected is one sample.
    tables = [
        _as_one_sample(table)
        if min((s.round for s in table.rows.sources), default=0) > sequence.since
        else table
        for table in tables
    ]
    row = row_held(tables, sequence.since)
    if row or (len(tables) > 1 and all(table.rows == tables[0].rows for table in tables)):
        result = concat_columns(m, tables)
        if all(elementwise.predicts(table) for table in tables) and not row:
            result = result.collapsed()
    else:
        result = concat_rows(m, tables)
    return (
        elementwise.combine(m, result, Unknown(loose)).replace(row_scope=row)
        if loose
        else result.replace(row_scope=row)
    )


def _as_one_sample(table: Table) -> Table:
    """What it learned from its own rows stays within the one row that it now is."""
    own = frozenset(
        use
        for use in table.all_marks()
        if isinstance(use, Use) and use.step.rows.within(table.rows)
    )
    sample = table.map(lambda column: column._replace(marks=column.marks - own))
    return sample.replace(grain=None, hints=RowHints(unique=()), group=())


def row_held(tables: list[Table], since: int) -> int:
    """The row scope of a list that was created inside a loop over rows; 0 if it collects rows."""
    ticks = [table.row_scope for table in tables if table.grain is None]
    return max(ticks) if ticks and all(ticks) and max(ticks) < since else 0


def _of_lone_values(sequence: Seq, marks: Marks) -> Table:
    """A list of 0 and 1 that was built by testing each prediction is those predictions, cut."""
    predictions = [mark for mark in marks if isinstance(mark, Prediction)]
    if not predictions:
        return rowless_values(marks)
    rows = union(symbolic(prediction.rows) for prediction in predictions)
    cut = all(isinstance(item, Const) for item in sequence.items)
    return Table(rows, {new_symbol(): Column(marks, form=Form.THRESHOLDED if cut else Form.PLAIN)})


def table_of_entries(m: Machine, dictionary: Dict) -> Table:
    """A dictionary of columns as a table."""
    tables = []
    for key, value in list(dictionary.store.items()):
        nested = isinstance(value, Seq) or (
            isinstance(value, Unknown) and not value.marks and value.parent
        )
        table = value.known_table() or (value.table(m) if nested else None)
        table = table or rowless_values(value.all_marks())
        column = (
            merge_columns([table.merged(), Column(dictionary.marks)])
            if dictionary.marks
            else table.merged()
        )
        if column.form is Form.NOISE or table.name is None:
            column = column._replace(bases=frozenset({str(key)}))
        table.mention([str(key)])
        tables.append(table.only(str(key), column))
    return concat_columns(m, tables).replace(array=False)
