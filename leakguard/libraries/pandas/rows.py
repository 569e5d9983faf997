"""pandas: ordering, filtering and sampling rows."""

from __future__ import annotations

from collections.abc import Iterable

from leakguard.interpreter.domain.containers import Seq, names_in
from leakguard.interpreter.domain.marks import counts_in
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Machine,
    SliceValue,
    Value,
)
from leakguard.interpreter.python.operators import binary, unary
from leakguard.interpreter.tables import elementwise, filtering, indexing, timing, windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.expressions import flattened
from leakguard.libraries.numpy.shapes import by_columns
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.pandas.conventions import result_of
from leakguard.libraries.pandas.times import SAME_TIME, length_in

_PADDING = ("pad", "zfill", "ljust", "rjust", "center")  # a width says nothing of any value


def flags(call: Call, name: str, *, default: bool) -> list[bool | None]:
    """An argument that is one flag or a list of them; None for each that is not known."""
    given = call.arg(None, name)
    items = given.items if isinstance(given, Seq) and given.items else [given]
    return [item.truth() if item else default for item in items]


@SPEC.method(Frame, "sort_values sort_index")
def _sort(frame: Frame, call: Call) -> Value:
    by = call.given(0, "by") if call.name == "sort_values" else None
    descending = [up if up is None else not up for up in flags(call, "ascending", default=True)]
    if call.given(None, "key"):
        descending = [None]
    keys, by_index = names_in(by)[0] if by else [], call.name == "sort_index"
    table = windows.sorted_by(call.m, frame.now, keys, call.site, descending, by_index=by_index)
    return result_of(frame, call, table)


@SPEC.method(Frame, "nlargest nsmallest argsort")
def _top(frame: Frame, call: Call) -> Value:
    by = call.given(1, "columns")
    table = windows.ranked_by(call.m, frame.now, names_in(by)[0] if by else [])
    picks_rows = call.name != "argsort" and table.grain is None
    return Frame(filtering.unknown_rows(call.m, table) if picks_rows else table)


@SPEC.method(Frame, "set_index")
def _set_index(frame: Frame, call: Call) -> Value:
    keys = call.arg(0, "keys") or NONE
    index = keys.known_table()
    names = [index.name or ""] if index else names_in(keys)[0]
    table = frame.now
    if index and index.name and windows.holds_times(index, index.name):
        table = windows.in_time(table, "the rows are indexed by time", call.site, index.name)
    if not index and call.constant(None, "drop") is not False:
        table = table.replace(dropped=table.dropped.union(filter(is_known, names)))
    return result_of(frame, call, windows.ordered_by(table, names, "indexed", call.site))


@SPEC.method(Frame, "head tail")
def _end(frame: Frame, call: Call) -> Value:
    count = call.arg(0, "n") or Const(5)
    if call.name == "head":
        return Frame(filtering.pick(call.m, frame.now, SliceValue(NONE, count, NONE)))
    return Frame(
        filtering.pick(call.m, frame.now, SliceValue(unary(call.m, "-", count), NONE, NONE))
    )


@SPEC.method(Frame, "truncate")
def _truncate(frame: Frame, call: Call) -> Value:
    if by_columns(call, 2):
        return Frame(frame.now.uncertain())
    bounds = SliceValue(call.arg(0, "before") or NONE, call.arg(1, "after") or NONE, NONE)
    return Frame(indexing.at(call.m, frame.now, bounds, by_label=True))


@SPEC.method(Frame, "take xs")
def _take(frame: Frame, call: Call) -> Value:
    if by_columns(call, 1):
        return Frame(frame.now.uncertain())
    return Frame(filtering.pick(call.m, frame.now, call.arg(0, "indices") or NONE))


@SPEC.method(Frame, "difference")
def _difference(frame: Frame, call: Call) -> Value:
    other = call.table(0, "other")
    if frame.now.grain is not None or other is None or other.grain is not None:
        return Frame(frame.now.computed(call.marks()))
    return Frame(filtering.remove(call.m, frame.now, other.rows))


@SPEC.method(Frame, "repeat")
def _repeat(frame: Frame, call: Call) -> Value:
    table = frame.now
    if table.merged().form is not Form.POSITIONS:
        return Frame(table)
    return Frame(filtering.sample(call.m, table, "`repeat`", call.site, replace=True, size=None))


@SPEC.method(Frame, "sample")
def _sample(frame: Frame, call: Call) -> Value:
    size, fraction = call.arg(0, "n"), call.constant(1, "frac")
    replace = call.constant(2, "replace") is True
    return Frame(
        filtering.draw(call.m, frame.now, call.site, size=size, fraction=fraction, replace=replace)
    )


@SPEC.method(Frame, "dropna")
def _dropna(frame: Frame, call: Call) -> Value:
    return result_of(frame, call, frame.now.uncertain() if by_columns(call, 0) else frame.now)


@SPEC.method(Frame, "drop_duplicates unique")
def _distinct(frame: Frame, call: Call) -> Value:
    if call.constant(None, "keep") in (False, "none"):
        return result_of(frame, call, filtering.unknown_rows(call.m, frame.now))
    subset = call.given(0, "subset")
    return result_of(frame, call, filtering.distinct(frame.now, subset and names_in(subset)[0]))


@SPEC.method(Frame, "iterrows itertuples")
def _iterrows(frame: Frame, call: Call) -> Value:
    row = Frame(frame.now.one_row())
    return Seq(
        [Seq([Number(counter=1), row], fixed=True) if call.name == "iterrows" else row], exact=False
    )


@SPEC.method(Frame, "items iteritems")
def _items(frame: Frame, call: Call) -> Value:
    table = frame.now
    key = Unknown(table.all_marks()) if table.grain is not None else Unknown()
    return Seq([Seq([key, Frame(table.uncertain())], fixed=True)], exact=False)


class Accessor(Value):
    """`.str`, `.dt` or `.cat`: whatever follows works on each value by itself."""

    def __init__(self, table: Table) -> None:
        self.of = table

    def attribute(self, m: Machine, name: str) -> Value:
        time = timing.time_of(Frame(self.of)) if name in SAME_TIME.split() else None
        return Frame(timing.with_time(self.of.computed(form=Form.PLAIN), time))

    def method(self, call: Call) -> Value:
        if call.name in ("to_datetime", "to_date", "strptime"):
            return Frame(self.of.computed(form=Form.TIMES))
        if call.name == "offset_by":
            offset = Const(length_in(call.arg(0, "by") or NONE, None).text())
            return binary(call.m, "+", Frame(self.of), offset)
        if call.name in SAME_TIME.split() or call.name in _PADDING:
            return self.attribute(call.m, call.name)
        return self._computed_with(call.m, flattened(call.values()))

    def item(self, m: Machine, key: Value) -> Value:
        return self._computed_with(m, [key])

    def _computed_with(self, m: Machine, arguments: Iterable[Value]) -> Value:
        """To name the common categories learns no more than which categories exist."""
        table = self.of
        for value in arguments:
            own, marks = value.row_table(), value.all_marks()
            if own and own.rows == table.rows and own.hints.unique == table.hints.unique:
                table = elementwise.combine(m, table, value)
            elif marks := marks - counts_in(marks):
                table = elementwise.combine(m, table, Unknown(marks))
        return Frame(timing.with_time(table.computed(form=Form.PLAIN), None))


SPEC.attribute(Frame, "str dt cat")(lambda frame, m: Accessor(frame.now))
