"""Putting tables together: one below another, or side by side."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.marks import NO_MARKS, Marks, of_kind
from leakguard.interpreter.domain.rows import NOWHERE, By, RowSet, counts_from_end, union
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import (
    Certainty,
    Column,
    Table,
    overlay,
)
from leakguard.interpreter.domain.values import Machine, Value
from leakguard.interpreter.events import scoring
from leakguard.interpreter.tables import elementwise, filtering
from leakguard.model.events import Kind

_MOST_PARTS = 64  # stacking a table's own subsets multiplies its parts


def rowless_values(marks: Marks) -> Table:
    """Numbers that belong to no rows, such as scores or importances, or nothing yet."""
    return Table(NOWHERE, {}, Column(marks), grain=())


def tables_in(m: Machine, value: Value) -> list[Table]:
    """The tables of a list that is being concatenated."""
    if isinstance(value, Dict):
        value = Seq(value.store.values())
    items = value.elements(m)[0] if isinstance(value, Seq) else [value]
    return [table for item in items if (table := item.table(m))]


def concat_rows(m: Machine, tables: list[Table], site: Place | None = None) -> Table:
    """One table below another. Given a `site`, rows that are stacked twice count as copies."""
    finest = max(map(elementwise.granularity, tables), default=-1)
    real = [table for table in tables if elementwise.granularity(table) == finest]
    if finest < 0:
        return merged_rowless(tables)
    copies = site and all(table.grain is None for table in real) and _copies(m, real, site)
    if len({table.name for table in real}) > 1 and all(table.name for table in real):
        real = [table.only(real[0].name or "", table.merged()) for table in real]
    if len(real) == 2 and _is_context(*real):
        real[0] = real[0].replace(rows=real[1].rows, parts=())
    result = overlay(real, union(table.rows for table in real))
    if len(real) > 1:
        parts = tuple(part for table in real for part in table.parts or (table.rows,))
        result.parts = parts if len(parts) <= _MOST_PARTS else ()
    result.row_scope, result.group = 0, ()
    result.hints = result.hints._replace(shuffled=False)
    result.marks |= m.applied(copies or NO_MARKS, result.rows)
    return result


def _is_context(first: Table, second: Table) -> bool:
    """The end of the past, put before later rows so that their first windows are full."""
    from_end = any(counts_from_end(cut) for cut in first.rows.cuts - second.rows.cuts)
    return from_end and first.rows.overlaps(second.rows) is False


def merged_rowless(tables: list[Table]) -> Table:
    """Scores keep their own columns, so that it shows which of them a choice goes by."""
    marks = NO_MARKS.union(*(table.all_marks() for table in tables))
    named: dict[str, Marks] = {}
    for table in tables:
        for name, column in table.columns.items():
            named[name] = named.get(name, NO_MARKS) | column.marks
    shared = of_kind(marks, Kind.SELECTION)
    columns = {name: Column(own | shared) for name, own in named.items() if is_known(name)}
    return rowless_values(marks).replace(columns=columns)


def _copies(m: Machine, tables: list[Table], site: Place) -> Marks:
    if any(
        table.row_scope or elementwise.predicts(table) or is_known(table.name or "\0")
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
            again = again or _ranges_overlap(table.rows, other.rows)
            if any(source.synthetic for source in table.rows.sources):
                again = again and table.merged().bases == other.merged().bases
            if again and (table.array or _same_columns(table, other)):
                return m.learn(Kind.OVERSAMPLING, "the concatenation", table.rows, site)
    return NO_MARKS


def _same_columns(one: Table, other: Table) -> bool:
    """Two sets of columns that are renamed alike and stacked are a melt, and no copies."""
    return one.columns.keys() == other.columns.keys() and all(
        column.bases == other.columns[name].bases for name, column in one.columns.items()
    )


def concat_columns(m: Machine, tables: list[Table]) -> Table:
    """Tables side by side, row for row."""
    main = max(tables, key=elementwise.granularity, default=None)
    if main is None or main.rows is NOWHERE:
        return merged_rowless(tables)
    result = main
    for table in tables:
        result = scoring.aligned(result, table)
    for table in tables:
        if table is not main:
            result = widened(m, result, table, frozenset())
    return result.replace(row_scope=0) if len(tables) == 1 else result


def widened(m: Machine, table: Table, other: Table, keys: frozenset[str]) -> Table:
    if keys and other.certainty is Certainty.NONE and table.certainty is not Certainty.NONE:
        # The doubt is about the joined columns alone, so only those cease to prove anything.
        other = other.map(lambda column: column._replace(bases=frozenset({new_symbol()})))
        other = other.replace(certainty=Certainty.NAMED)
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
            columns[new_symbol()] = new._replace(bases=frozenset({new_symbol()}))
    both_open = table.rest is not None and other.rest is not None
    return table.replace(
        columns=columns,
        rest=rest,
        dropped=table.dropped | other.dropped,
        certainty=min(
            table.certainty, other.certainty, Certainty.NAMED if both_open else Certainty.ALL
        ),
        marks=table.marks | (other.marks if other.grain == table.grain else NO_MARKS),
        hints=table.hints.plus(other.hints),
        caveats=table.caveats | other.caveats,
    )


def _named(table: Table, name: str) -> bool:
    """Whether the column is one of the source's own, rather than one that a summary made."""
    return name not in table.dropped and any(name in s.mentioned for s in table.rows.sources)


def _ranges_overlap(one: RowSet, other: RowSet) -> bool:
    """Whether both are ranges of one column, or of positions, that are known to share rows."""
    own, theirs = one.cuts - other.cuts, other.cuts - one.cuts
    axes = {cut[:2] for cut in own | theirs}
    literal = all(is_known(str(cut.bound)) and cut.operator[0] in "<>" for cut in own | theirs)
    return bool(own and theirs) and len(axes) == 1 and literal and one.overlaps(other) is True
