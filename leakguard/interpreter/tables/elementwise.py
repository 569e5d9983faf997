"""Computing one table from others, element by element. This is where a statistic reaches rows."""

from __future__ import annotations

from collections.abc import Iterable

from leakguard.interpreter.domain.containers import Dict
from leakguard.interpreter.domain.marks import NO_MARKS, Marks, of_kind, without_kind
from leakguard.interpreter.domain.rows import NOWHERE
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Noise
from leakguard.interpreter.domain.values import NONE, Const, Machine, Value, constant
from leakguard.interpreter.events import choices, scoring
from leakguard.model.events import Kind, Prediction, Score, Trait, Use


def granularity(table: Table) -> int:
    if table.rows is NOWHERE:
        return -1
    return 1000 if table.grain is None else len(table.grain)


def as_column(m: Machine, table: Table, column: Column, origin: Table | None) -> Column:
    """A column of `origin`, or a lone value's marks, as it stands once it is put into `table`."""
    if origin is not None and scoring.has_only_dates(origin.rows):
        column = scoring.aligned(origin.only("", column), table).columns[""]
    if origin is not None and granularity(origin) >= granularity(table):
        if origin.grain is not None or origin.rows.overlaps(table.rows) is not False:
            return column
        return column._replace(marks=_moved(column.marks, table), test=(), flags=())
    marks = without_kind(column.marks, Kind.SELECTION)
    if table.grain:  # its own aggregates do not come back to it through a statistic of them
        marks -= table.all_marks()
    if table.grain is None:
        marks = frozenset(mark for mark in marks if not isinstance(mark, Prediction | Score))
    if table.grain == () or (table.grain and origin is None):
        return Column(marks)
    _note_own_column(table, marks)
    by_group = origin is not None and bool(origin.grain)
    return Column(m.applied(marks, table.rows), frozenset({new_symbol()} if by_group else ()))


def _note_own_column(table: Table, marks: Marks) -> None:
    if table.name and table.grain is None:
        own = table.identity()
        for mark in marks:
            step = mark.step if isinstance(mark, Use) and mark.rows is NOWHERE else None
            if step and Trait.GROUPED not in step.traits and step.reads and step.reads <= own:
                step.traits |= Trait.OWN_COLUMN


def _moved(marks: Marks, table: Table) -> Marks:
    return frozenset(
        Use(mark.step, table.rows, mark.site)
        if isinstance(mark, Use) and mark.rows is not NOWHERE
        else mark
        for mark in marks
    )


def combine(m: Machine, table: Table, other: Value, *, keep_bases: bool = False) -> Table:
    """`table`, with each value computed from itself and from `other`."""
    origin = other.known_table()
    if origin is None:
        if isinstance(other, Const) and not other.marks:
            return table.computed()
        if isinstance(other, Noise):
            noise, marks = {new_symbol()}, as_column(m, table, Column(other.marks), None).marks
            return table.map(lambda c: c.computed(marks)._replace(bases=c.bases | noise))
        marks = other.all_marks()
        if any(isinstance(mark, Prediction) for mark in marks) and table.grain is None:
            return table.computed(marks)
        extra = as_column(m, table, Column(marks), None).marks
        return table.computed(extra | _weights(m, table, marks))
    table, origin = scoring.aligned(table, origin), scoring.aligned(origin, table)
    if granularity(origin) > granularity(table):
        return combine(m, origin, m.frame(table))
    _note_smoothing(table, origin)
    weights = _weights(m, table, origin.all_marks()) if origin.grain is not None else NO_MARKS

    def mixed(own: Column, theirs: Column) -> Column:
        extra = as_column(m, table, theirs, origin)
        marks = own.marks | extra.marks | weights
        m.spend(len(marks) // 16)
        form = own.form if own.form is theirs.form or origin.grain is not None else Form.PLAIN
        return Column(marks, own.bases if keep_bases else own.bases | extra.bases, form)

    if table.name and is_known(table.name) and origin.name is None:
        aligned = origin.has(table.name) and not origin.array
    elif table.name is None and origin.name is None:
        aligned = origin.rest is not None or not origin.columns.keys().isdisjoint(table.columns)
    else:
        aligned = False
    if aligned:
        for use in of_kind(origin.all_marks(), Kind.STATISTIC) if origin.grain == () else ():
            if use.rows is NOWHERE:
                use.step.traits |= Trait.OWN_COLUMN
        columns = {
            name: mixed(own, origin.column(name)) if origin.has(name) else own
            for name, own in table.columns.items()
        }
        if table.rest:
            named = [name for name in origin.columns if name not in columns and table.has(name)]
            columns |= {name: mixed(table.column(name), origin.columns[name]) for name in named}
        rest = mixed(table.rest, origin.rest) if table.rest and origin.rest else table.rest
        result = table.replace(columns=columns, rest=rest)
    else:
        theirs = origin.merged()
        result = table.map(lambda own: mixed(own, theirs))
        name = result.name
        if name and not keep_bases and len(result.columns[name].bases) > 1 and table.grain is None:
            result = result.only(new_symbol(), result.columns[name])
    result.hints = table.hints.plus(origin.hints)
    result.caveats |= origin.caveats
    return result


def combine_all(m: Machine, table: Table, others: Iterable[Value]) -> Table:
    for other in others:
        table = combine(m, table, other)
    return table


def _weights(m: Machine, table: Table, marks: Marks) -> Marks:
    """Predictions that are weighted or cut by a metric have been tuned by it.

    A hand-written mean of residuals has no labels of its own, and may be any statistic.
    """
    if table.grain is not None:
        return NO_MARKS
    return choices.ranked(m, frozenset(s for s in marks if isinstance(s, Score) and s.rows))


def _note_smoothing(one: Table, other: Table) -> None:
    """A mean by category that is mixed with counts or a prior is being shrunk."""
    if not (one.grain or other.grain == ()):
        return
    for use in of_kind(one.all_marks() | other.all_marks(), Kind.STATISTIC):
        if Trait.UNSMOOTHED in use.step.traits:
            use.step.traits &= ~Trait.UNSMOOTHED


def predicts(table: Table) -> bool:
    return any(isinstance(mark, Prediction) for mark in table.merged().marks)


def unsigned(table: Table) -> Table:
    """An absolute value or a power."""
    return table.computed(form=Form.ERRORS if table.merged().form is Form.RESIDUALS else None)


def choose(m: Machine, mask: Table, then: Value, otherwise: Value) -> Table:
    """One of two values for each row, as a mask says."""
    arms = [table for value in (then, otherwise) if (table := value.known_table())]
    kept = next((table for table in arms if table.grain is None), None)
    if kept is None:
        result = combine(m, combine(m, mask, then), otherwise)
        return result.computed(form=mask.merged().form)
    result = combine(m, combine(m, kept, then, keep_bases=True), otherwise, keep_bases=True)
    test = mask.merged()
    result = result.computed(test.marks, kept.merged().form).with_caveats(*mask.caveats)
    return result.map(lambda column: column._replace(bases=column.bases | test.bases))


def recoded(table: Table, by: Value | None = None) -> Table:
    """Unless `by` is a dictionary that gives each value a value of its own."""
    one_to_one = isinstance(by, Dict) and len({v.text() for v in by.store.values()}) == len(
        by.store
    )
    plain = table.name and table.merged().form is Form.PLAIN and not predicts(table)
    return table.computed(form=Form.RECODED) if plain and not one_to_one else table


def substituted(m: Machine, table: Table, values: Value) -> Table:
    """`values` put into the table; a dictionary has one for each column."""
    if isinstance(values, Dict) and table.name is None:
        for name, value in values.store.items():
            column = combine(m, table.select([str(name)]), value, keep_bases=True)
            table = table.assign(column.columns)
        return table
    return combine(m, table, values, keep_bases=True)


def filled(m: Machine, table: Table, value: Value | None, name: str) -> Table:
    """The table with its missing values replaced."""
    if value is None or table.grain is not None or predicts(table):
        return combine(m, table, value or NONE)
    result = substituted(m, table, value)
    # A text such as "missing" records the gap, and a lookup that finds nothing leaves none.
    if isinstance(constant(value), str) or table.merged().marks:
        return result
    return result.computed(m.applied(m.learn(Kind.FILL, f"`{name}`", table.rows), table.rows))
