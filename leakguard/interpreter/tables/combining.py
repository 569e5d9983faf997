"""Putting tables together: one below another, side by side, or joined by key."""

from __future__ import annotations

from leakguard.evidence.names import words
from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.rows import NOWHERE, By, symbolic, union
from leakguard.interpreter.domain.state import Machine, Place, lineage, of_kind
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import (
    NO_MARKS,
    Column,
    Form,
    Hints,
    Marks,
    Sure,
    Table,
    merge_columns,
    overlay,
)
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Const, Value, marks_of
from leakguard.interpreter.tables import elementwise, filtering, windows
from leakguard.model.events import Basis, Evidence, Kind, Prediction, Use


def loose_values(marks: Marks) -> Table:
    """Numbers that belong to no rows, such as scores or importances, or nothing yet."""
    return Table(NOWHERE, {}, Column(marks), grain=())


def tables_in(m: Machine, value: Value) -> list[Table]:
    """The tables of a list that is being concatenated."""
    if isinstance(value, Dict):
        value = Seq(value.store.values())
    items = value.elements(m)[0] if isinstance(value, Seq) else [value]
    return [table for item in items if (table := item.table(m))]


def below(m: Machine, tables: list[Table], site: Place | None = None) -> Table:
    """One table below another. Given a `site`, rows that are stacked twice count as copies."""
    finest = max(map(elementwise.fineness, tables), default=-1)
    real = [table for table in tables if elementwise.fineness(table) == finest]
    if finest < 0:
        return _merged_loose(tables)
    copies = site and all(table.grain is None for table in real) and _copies(m, real, site)
    if len({table.name for table in real}) > 1 and all(table.name for table in real):
        real = [table.only(real[0].name or "", table.merged()) for table in real]
    if len(real) == 2 and _is_context(*real):
        real[0] = real[0].but(rows=real[1].rows, parts=())
    result = overlay(real, union(table.rows for table in real))
    if len(real) > 1:
        result.parts = tuple(part for table in real for part in table.parts or (table.rows,))
    result.within_row, result.group = 0, ()
    result.hints = result.hints._replace(shuffled=False)
    result.marks |= m.applied(copies or NO_MARKS, result.rows)
    return result


def _is_context(first: Table, second: Table) -> bool:
    """The end of the past, put before later rows so that their first windows are full."""
    from_end = any(filtering.counts_from_end(cut) for cut in first.rows.cuts - second.rows.cuts)
    return from_end and first.rows.overlaps(second.rows) is False


def _merged_loose(tables: list[Table]) -> Table:
    """Scores keep their own columns, so that it shows which of them a choice goes by."""
    marks = NO_MARKS.union(*(table.all_marks() for table in tables))
    named: dict[str, Marks] = {}
    for table in tables:
        for name, column in table.columns.items():
            named[name] = named.get(name, NO_MARKS) | column.marks
    shared = of_kind(marks, Kind.SELECTION)
    columns = {name: Column(own | shared) for name, own in named.items() if is_known(name)}
    return loose_values(marks).but(columns=columns)


def _copies(m: Machine, tables: list[Table], site: Place) -> Marks:
    if any(
        table.within_row or elementwise.predicts(table) or is_known(table.name or "\0")
        for table in tables
    ):
        return NO_MARKS
    if any(of_kind(table.marks, Kind.OVERSAMPLING) for table in tables):
        return NO_MARKS
    for place, table in enumerate(tables[:12]):
        unseen = any(source.opaque for source in table.rows.sources) and table not in tables[:place]
        if unseen or any(cut.by in (By.OPAQUE, By.CALL) for cut in table.rows.cuts):
            continue
        for other in tables[:place]:
            one_class = filtering.class_of(table.rows)
            again = table.rows == other.rows or (one_class and table.rows.within(other.rows))
            if any(source.made_up for source in table.rows.sources):
                again = again and table.merged().bases == other.merged().bases
            if again and (table.array or _same_columns(table, other)):
                return m.learn(Kind.OVERSAMPLING, "the concatenation", table.rows, site)
    return NO_MARKS


def _same_columns(one: Table, other: Table) -> bool:
    """Two sets of columns that are renamed alike and stacked are a melt, and no copies."""
    return one.columns.keys() == other.columns.keys() and all(
        column.bases == other.columns[name].bases for name, column in one.columns.items()
    )


def beside(m: Machine, tables: list[Table]) -> Table:
    """Tables side by side, row for row."""
    main = max(tables, key=elementwise.fineness, default=None)
    if main is None or main.rows is NOWHERE:
        return _merged_loose(tables)
    result = main
    for table in tables:
        if table is not main:
            result = _widened(m, result, table, frozenset())
    return result.but(within_row=False) if len(tables) == 1 else result


def _widened(m: Machine, table: Table, other: Table, keys: frozenset[str]) -> Table:
    columns = dict(table.columns)
    for name, column in other.columns.items():
        if name in keys:
            continue
        new = elementwise.as_column(m, table, column, other)
        if not new.bases:
            new = new._replace(bases=frozenset({new_symbol()}))
        # A name that both sides have gets a suffix, and the original stays what it was.
        taken = name in columns or (
            keys and other.grain is not None and table.rest and _named(table, name)
        )
        columns[name + new_symbol() if taken else name] = new
    rest = table.rest
    if other.rest is not None:
        new = elementwise.as_column(m, table, other.rest, other)
        if rest is None and other.grain is None:
            rest = new
        elif new.marks:
            columns[f"{new_symbol()}"] = new._replace(bases=frozenset({new_symbol()}))
    both_open = table.rest is not None and other.rest is not None
    return table.but(
        columns=columns,
        rest=rest,
        dropped=table.dropped | other.dropped,
        sure=min(table.sure, other.sure, Sure.NAMED if both_open else Sure.ALL),
        marks=table.marks | (other.marks if other.grain == table.grain else NO_MARKS),
        hints=table.hints.plus(other.hints),
    )


def _named(table: Table, name: str) -> bool:
    """Whether the column is one of the source's own, rather than one that a summary made."""
    return name not in table.dropped and any(name in s.mentioned for s in table.rows.sources)


def joined(m: Machine, left: Table, right: Table, keys: list[str], *, one_to_many: bool) -> Table:
    """A join. The result has the rows of the side with the finer grain."""
    apart = set(left.rows.sources).isdisjoint(right.rows.sources) and left.rows is not NOWHERE
    if one_to_many or (elementwise.fineness(right) > elementwise.fineness(left) and not apart):
        left, right = right, left
    left.mention(keys)
    same_rows = left.hints.unique is not None and set(left.hints.unique) == set(right.grain or "?")
    if same_rows and left.grain is None:
        right = right.but(grain=None)  # aggregates of each entity's own rows, one row for each
    if len(keys) > 1 and not apart and right.grain is None and right.rest is None:
        # Joined to itself by several keys, of which one was moved on, a table gets its lags.
        by_period = {use for use in lineage(right.all_marks()) if set(use.step.keys) & set(keys)}
        right = right.map(lambda c: Column(c.marks - by_period, frozenset({new_symbol()})))
    result = _widened(m, left, right, frozenset(keys))
    result = result.hinted(joined=True) if apart and right.grain is None else result
    entity = windows.entity_in(keys)
    events = left.grain is None and right.grain is None and left.hints.unique is None
    onto = one_to_many or any(entity and _describes_entities(t, entity) for t in (left, right))
    if entity and apart and events and onto and not result.hints.entities:
        text = f"events are merged onto entities by `{entity}`"
        result = result.hinted(entities=Evidence(Basis.CODE, text, entity, m.here))
    if right.grain and not apart and left.grain is None and not right.marks:
        grouped = windows.per_entity(
            result.but(group=right.grain), "an aggregate is merged back", m.here
        )
        result = grouped.but(group=result.group)
    return result


def _describes_entities(table: Table, key: str) -> bool:
    """Whether the file is named for the entity, as `customers.csv` is for `customer_id`."""
    noun = words(key)[-2:][0]
    named = [words(source.name.rpartition("/")[2]) for source in table.rows.sources]
    plain = {"csv", "parquet", "info", "data", "details", "master", "dim", *words(key)}
    return table.grain is None and any(
        (noun in name or f"{noun}s" in name) and set(name) <= plain | {f"{noun}s"} for name in named
    )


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
            return _merged_loose(tables).computed(sequence.contents.marks | sequence.marks)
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
        result = beside(m, tables)
        if all(elementwise.predicts(table) for table in tables) and not row:
            result = result.collapsed()
    else:
        result = below(m, tables)
    return (
        elementwise.blend(m, result, Unknown(loose)).but(within_row=row)
        if loose
        else result.but(within_row=row)
    )


def _as_one_sample(table: Table) -> Table:
    """What it learned from its own rows stays within the one row that it now is."""
    own = frozenset(
        use
        for use in table.all_marks()
        if isinstance(use, Use) and use.step.rows.within(table.rows)
    )
    sample = table.map(lambda column: column._replace(marks=column.marks - own))
    return sample.but(grain=None, hints=Hints(unique=()), group=())


def row_held(tables: list[Table], since: int) -> int:
    """A list begun while one row was in hand belongs to that row; an older one collects rows."""
    ticks = [table.within_row for table in tables if table.grain is None]
    return max(ticks) if ticks and all(ticks) and max(ticks) < since else 0


def _of_lone_values(sequence: Seq, marks: Marks) -> Table:
    """A list of 0 and 1 that was built by testing each prediction is those predictions, cut."""
    predictions = [mark for mark in marks if isinstance(mark, Prediction)]
    if not predictions:
        return loose_values(marks)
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
        table = table or loose_values(value.all_marks())
        column = (
            merge_columns([table.merged(), Column(dictionary.marks)])
            if dictionary.marks
            else table.merged()
        )
        if column.form is Form.NOISE or table.name is None:
            column = column._replace(bases=frozenset({str(key)}))
        table.mention([str(key)])
        tables.append(table.only(str(key), column))
    return beside(m, tables).but(array=False)
