"""Comparisons on tables, and the rows that the resulting masks keep."""

from __future__ import annotations

import operator as python
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from leakguard.interpreter.domain.containers import Seq, names_in
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.marks import counts_in, of_kind, without_kind
from leakguard.interpreter.domain.rows import By, Cut, RowSet, side, union
from leakguard.interpreter.domain.symbols import is_known, new_symbol, tick
from leakguard.interpreter.domain.table import IS_MISSING, Column, Form, Table
from leakguard.interpreter.domain.values import UNSET, Machine, Value, constant
from leakguard.interpreter.events.event_windows import condition_of
from leakguard.interpreter.events.facts import SKEWED_DRAWS
from leakguard.interpreter.tables import timing
from leakguard.interpreter.tables.elementwise import combine, granularity, predicts
from leakguard.interpreter.tables.windows import entity_in
from leakguard.model.events import Basis, Evidence, Kind

SWAPPED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}
AMONG = object()  # the axis of a cut whose bound is itself a set of rows


_MASKS = Interned[int, Column]()
COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": python.eq,
    "!=": python.ne,
    "<": python.lt,
    "<=": python.le,
    ">": python.gt,
    ">=": python.ge,
}


class SetAt(NamedTuple):
    """The flag of a constant that was written at some positions only."""

    value: object


def among(rows: RowSet) -> Cut:
    return Cut(By.VALUE, AMONG, "in", rows)


def _with_test(table: Table, test: tuple[Cut, ...], form: Form = Form.PLAIN) -> Table:
    return table.map(lambda column: Column(column.marks, column.bases, form, test))


def compared(m: Machine, table: Table, operator: str, other: Value) -> Table:
    return timing.compared(m, _compared(m, table, operator, other), table, operator, other)


def _compared(m: Machine, table: Table, operator: str, other: Value) -> Table:
    origin = other.known_table()
    result = combine(m, table, other)
    # Asking whether a category is rare learns no more than which categories exist.
    if counts := counts_in(result.all_marks()):
        result = result.map(lambda column: column._replace(marks=column.marks - counts))
    if result.grain == ():
        return result
    if origin and granularity(origin) > granularity(table):
        table, origin, operator = origin, table, SWAPPED[operator]
    own = table.merged()
    name = table.name or min(table.identity(), default=None) or tick()
    one_value = origin and (
        origin.row_scope or (origin.name == name and origin.grain and not predicts(origin))
    )
    if origin and origin.grain == table.grain and not one_value:
        hits = operator in ("==", "!=") and predicts(table) != predicts(origin)
        test = Cut(By.VALUE, (name, origin.name or tick()), operator, 0)
        classes = [side.merged().form is Form.CLASSES for side in (table, origin)]
        if operator in ("<", ">") and sum(classes) == 1 and predicts(table) != predicts(origin):
            return _with_test(result, (test, test), Form.HITS)  # the errors of one kind
        return _with_test(result, (test,), Form.HITS if hits else Form.PLAIN)
    if origin and origin.row_scope and table.row_scope and predicts(table) != predicts(origin):
        return _with_test(result, (), Form.HITS)
    value = constant(other)
    bound: Hashable = other.text() if value is UNSET else value
    form = Form.RECODED
    if predicts(table):
        form = own.form if operator in ("==", "!=") else Form.THRESHOLDED
    if own.form is Form.NOISE:
        if (
            isinstance(value, float)
            and 0 < value < 1
            and abs(value - 0.5) >= 0.2
            and len(own.bases) == 1
        ):
            text = "the labels are drawn with a skewed probability"
            SKEWED_DRAWS.setdefault(m, min(own.bases), Evidence(Basis.CODE, text, None, m.here))
        return _with_test(result, (Cut(By.CHANCE, own.bases, operator, bound),))
    if operator in ("==", "!=") and (kept := _earlier_test(own, value)):
        return _with_test(result, (kept if operator == "==" else kept.opposite(),), form)
    if value is not UNSET and own.flags:
        plain = operator in ("==", "!=")
        test_flag = COMPARISONS[operator]
        if parts := flagged(
            table,
            lambda flag: (plain or type(flag) is type(value)) and test_flag(flag, value),
            unflagged=operator != "==",
        ):
            constant_there = any(parts.within(rows) for rows, _ in own.flags)
            by_value = () if constant_there else (Cut(By.VALUE, name, operator, bound),)
            return _with_test(result, (among(parts), *by_value))
    return _with_test(result, (Cut(By.VALUE, name, operator, bound),), form)


def _earlier_test(column: Column, value: object) -> Cut | None:
    """The rows in which a column equals `value`, if it only records an earlier cut."""
    for rows, flag in column.flags:
        if isinstance(flag, Cut):
            return flag
        if isinstance(flag, SetAt):
            return among(rows) if flag.value == value else among(rows).opposite()
    if column.test and isinstance(value, int) and value in (0, 1):
        return column.test[0] if value else column.test[0].opposite()
    return None


def flagged(table: Table, holds: Callable[[object], bool], *, unflagged: bool) -> RowSet | None:
    """The stacked parts that a test of a column picks, if the column was set part by part."""
    flags = table.merged().flags
    if not flags or len(table.parts) < 2:
        return None
    known = {part: flag for part in table.parts for rows, flag in flags if part.within(rows)}
    picked = [part for part in table.parts if (holds(known[part]) if part in known else unflagged)]
    if not picked and known:
        picked = [part for part in table.parts if part not in known]
    return union(picked) if picked and len(picked) < len(table.parts) else None


def _where_missing(table: Table, *, present: bool) -> Table:
    """A stacked test file is the part whose label is missing."""
    parts = flagged(table, lambda flag: flag is None, unflagged=False)
    if parts is None and len(table.parts) > 1 and table.name:
        tests = [part for part in table.parts if all(s.side == "test" for s in part.sources)]
        unlabelled = tests and all(table.name not in s.mentioned for s in tests[0].sources)
        parts = union(tests) if unlabelled and len(tests) < len(table.parts) else None
    test = (
        among(parts) if parts else side(By.VALUE, ("gaps", table.name or frozenset(table.columns)))
    )
    marked = table.map(lambda c: Column(c.marks, frozenset(b + IS_MISSING for b in c.bases)))
    return _with_test(marked, (test.opposite() if present else test,))


def _picks_groups(m: Machine, cut: Cut) -> bool:
    return cut.by is By.POSITION or (cut in m.cuts and bool(m.cuts[cut].table.grain))


def membership(m: Machine, table: Table, values: Value) -> Table:
    other = values.known_table()
    if other is None and isinstance(values, Seq) and len(values.items) == 1:
        other = values.items[0].known_table()
    if other and other.grain and any(_picks_groups(m, cut) for cut in other.rows.cuts):
        # The groups that a statistic picks out tell of it, unless it only counts them.
        ranking = of_kind(other.all_marks(), Kind.STATISTIC) - counts_in(other.all_marks())
        table = table.computed(m.applied(ranking, table.rows))
    test = Cut(By.VALUE, table.name or tick(), "in", values.text())
    if other and other.rows != table.rows and other.rows.within(table.rows):
        # The entities that were seen in some period have rows in other periods too.
        by_period = any(map(condition_of, other.rows.cuts - table.rows.cuts))
        test = test if by_period and entity_in([table.name or ""]) else among(other.rows)
    elif isinstance(values, Seq):
        names, certain = names_in(values)
        if certain and all(map(is_known, names)):
            test = test._replace(bound=frozenset(names))
    if other and (found := timing.presence(m, other)):  # the key no longer shows in the answer
        own = without_kind(table.merged().marks, Kind.EVENT_WINDOW)
        table = table.only(new_symbol(), Column(own | found, frozenset({new_symbol()})))
    return _with_test(table, (test,))


def test_of(m: Machine, mask: Table) -> tuple[Cut, ...]:
    """The cuts that a mask makes. An unknown mask gets a cut of its own, the same each time."""
    column = mask.merged()
    if column.test:
        return column.test
    _MASKS.setdefault(m, id(column), column)  # kept alive, so that its id stays its own
    return (side(By.OPAQUE, ("mask", column.bases, id(column))),)


def negated(m: Machine, table: Table) -> Table:
    return _with_test(table, (test_of(m, table)[0].opposite(),), table.merged().form)


def combined(m: Machine, table: Table, operator: str, other: Value) -> Table:
    origin = other.known_table()
    tests = tuple(
        cut._replace(by=By.VALUE) if cut.by is By.OPAQUE else cut
        for mask in (table, origin)
        for cut in (test_of(m, mask) if mask else (side(By.VALUE, tick()),))
    )
    whole = side(By.VALUE, (operator, frozenset(tests)))
    parts = tuple(cut for cut in tests if operator == "&")
    form = Form.HITS if origin and predicts(table) != predicts(origin) else table.merged().form
    return _with_test(combine(m, table, other), (whole, *parts), form)


def missing(m: Machine, table: Table, name: str, *, present: bool) -> Table:
    """Whether each value is missing, as a column that a model can learn from."""
    table = _where_missing(table, present=present)
    marks = m.applied(m.learn(Kind.GAP_INDICATOR, name, table.rows), table.rows)
    return table.map(lambda column: column.plus(marks)) if table.grain is None else table


def between(m: Machine, table: Table, low: Value, high: Value) -> Table:
    above = compared(m, table, ">=", low)
    return combined(m, above, "&", m.frame(compared(m, table, "<=", high)))
