"""Computing one table from others, value by value. This is where a statistic reaches rows."""

from __future__ import annotations

from collections.abc import Iterable

from leakguard.interpreter.domain.rows import NOWHERE
from leakguard.interpreter.domain.state import Machine, of_kind, without_kind
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import NO_MARKS, Column, Form, Marks, Table
from leakguard.interpreter.domain.unknowns import Noise
from leakguard.interpreter.domain.values import Const, Value
from leakguard.interpreter.events import choices
from leakguard.interpreter.tables import masks
from leakguard.model.events import Kind, Prediction, Score, Trait, Use


def fineness(table: Table) -> int:
    if table.rows is NOWHERE:
        return -1
    return 1000 if table.grain is None else len(table.grain)


def as_column(m: Machine, table: Table, column: Column, origin: Table | None) -> Column:
    """A column of `origin`, or a lone value's marks, as it stands once it is put into `table`."""
    if origin is not None and fineness(origin) >= fineness(table):
        if origin.grain is not None or origin.rows.overlaps(table.rows) is not False:
            return column
        return column._replace(marks=_moved(m, column.marks, table), test=(), flags=())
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


def _moved(m: Machine, marks: Marks, table: Table) -> Marks:
    return frozenset(
        Use(mark.step, table.rows, mark.site)
        if isinstance(mark, Use) and mark.rows is not NOWHERE
        else mark
        for mark in marks
    )


def blend(m: Machine, table: Table, other: Value, *, keep_bases: bool = False) -> Table:
    """`table`, with each value computed from itself and from `other`."""
    origin = other.known_table()
    if origin is None:
        if isinstance(other, Const) and not other.marks:
            return table.computed()
        if isinstance(other, Noise):
            noise = {new_symbol()}
            return table.map(lambda c: c.computed()._replace(bases=c.bases | noise))
        marks = other.all_marks()
        if any(isinstance(mark, Prediction) for mark in marks) and table.grain is None:
            return table.computed(marks)
        extra = as_column(m, table, Column(marks), None).marks
        return table.computed(extra | _weights(m, table, marks))
    if fineness(origin) > fineness(table):
        from leakguard.interpreter.tables.frames import Frame

        return blend(m, origin, Frame(table))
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
        result = table.but(columns=columns, rest=rest)
    else:
        theirs = origin.merged()
        result = table.map(lambda own: mixed(own, theirs))
        name = result.name
        if name and not keep_bases and len(result.columns[name].bases) > 1 and table.grain is None:
            result = result.only(new_symbol(), result.columns[name])
    result.hints = table.hints.plus(origin.hints)
    return result


def blend_all(m: Machine, table: Table, others: Iterable[Value]) -> Table:
    for other in others:
        table = blend(m, table, other)
    return table


def _weights(m: Machine, table: Table, marks: Marks) -> Marks:
    """Predictions that are weighted or cut by a score have been tuned by it."""
    if table.grain is None and any(isinstance(mark, Score) for mark in marks):
        return choices.ranked(m, marks)
    return frozenset()


def _note_smoothing(one: Table, other: Table) -> None:
    """A mean by category that is mixed with counts or a prior is being shrunk."""
    if not (one.grain or other.grain == ()):
        return
    for use in of_kind(one.all_marks() | other.all_marks(), Kind.STATISTIC):
        if Trait.UNSMOOTHED in use.step.traits:
            use.step.traits &= ~Trait.UNSMOOTHED


def predicts(table: Table) -> bool:
    return any(isinstance(mark, Prediction) for mark in table.merged().marks)


def operate(
    m: Machine, table: Table, operator: str, other: Value | None, *, swapped: bool
) -> Table:
    if other is None:
        return masks.negated(m, table) if operator in ("~", "not") else table.computed()
    if operator in masks.SWAPPED:
        return masks.compared(m, table, masks.SWAPPED[operator] if swapped else operator, other)
    if operator in ("&", "|"):
        return masks.combined(m, table, operator, other)
    origin = other.known_table()
    result = blend(m, table, other)
    if result.grain is not None:
        return result
    if origin and origin.grain is None and _measures_error(operator, table, origin):
        return result.computed(form=Form.RESIDUALS)
    forms = [side.merged().form for side in (table, origin) if side]
    if operator == "**" or (operator == "*" and forms == [Form.RESIDUALS] * 2):
        return unsigned(result)
    for form in (Form.ERRORS, Form.RESIDUALS):
        if form in forms:
            return result.computed(form=form)
    if result.merged().form in (Form.CLASSES, Form.THRESHOLDED) and (origin or operator != "*"):
        return result.computed(form=Form.PLAIN)  # votes add up to a score
    return result


def unsigned(table: Table) -> Table:
    """An absolute value or a power."""
    return table.computed(form=Form.ERRORS if table.merged().form is Form.RESIDUALS else None)


def _measures_error(operator: str, one: Table, other: Table) -> bool:
    if operator not in ("-", "/") or predicts(one) == predicts(other):
        return False
    predicted, truth = (one, other) if predicts(one) else (other, one)
    labels = [mark.train.label for mark in predicted.merged().marks if isinstance(mark, Prediction)]
    return operator == "-" or any(
        label & truth.identity() or truth.name is None or not any(map(is_known, label))
        for label in labels
    )


def choose(m: Machine, mask: Table, then: Value, otherwise: Value) -> Table:
    """One of two values for each row, as a mask says."""
    arms = [table for value in (then, otherwise) if (table := value.known_table())]
    kept = next((table for table in arms if table.grain is None), None)
    if kept is None:
        result = blend(m, blend(m, mask, then), otherwise)
        return result.computed(form=mask.merged().form)
    result = blend(m, blend(m, kept, then, keep_bases=True), otherwise, keep_bases=True)
    test = mask.merged()
    result = result.computed(test.marks, kept.merged().form)
    return result.map(lambda column: column._replace(bases=column.bases | test.bases))
