"""pandas: ordering, filtering and sampling rows, and computing along them."""

from __future__ import annotations

import re

from leakguard.evidence.names import is_entity_name
from leakguard.interpreter.domain.containers import Seq, names_in
from leakguard.interpreter.domain.state import Machine, without_kind
from leakguard.interpreter.domain.symbols import is_known, tick
from leakguard.interpreter.domain.table import Form, Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, SliceValue, Value, constant
from leakguard.interpreter.events.choices import ranked
from leakguard.interpreter.python.expressions import evaluate
from leakguard.interpreter.python.operators import unary
from leakguard.interpreter.registry import frame_attribute, frame_method
from leakguard.interpreter.tables import filtering, masks, windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.pandas.columns import by_columns
from leakguard.model.events import Kind
from leakguard.syntax import ir

_QUERY = re.compile(
    r"\s*`?(\w+)`?\s*(<=|>=|==|!=|<|>)\s*(@?[\w.]+|'[^']*'|\"[^\"]*\"|\0[^\0]*\0)\s*"
)


@frame_method("sort_values sort sort_index nlargest nsmallest argsort")
def _sort(frame: Frame, call: Call) -> Value:
    table = frame.now
    keys = call.given(1, "columns") if call.name.startswith("n") else call.given(0, "by")
    ranking = table.select(names_in(keys)[0]) if keys and table.grain is not None else table
    if marks := ranked(call.m, ranking.all_marks()):
        table = table.computed(marks)
    if keys and call.name in ("sort_values", "sort"):
        table = windows.arranged(
            table, names_in(Seq([keys, *call.args[1:]]))[0], "sorted", call.site
        )
    if call.name in ("sort_values", "sort", "sort_index"):
        order = call.arg(None, "ascending")
        last = order.items[-1] if isinstance(order, Seq) and order.items else order
        table = table.hinted(
            newest_first=constant(last) is False or call.constant(None, "descending") is True
        )
    elif call.name.startswith("n") and table.grain is None:
        table = filtering.obscurely(table)
    return frame.result(call, table)


@frame_method("set_index")
def _set_index(frame: Frame, call: Call) -> Value:
    keys = call.arg(0, "keys") or NONE
    index = keys.known_table()
    names = [index.name or ""] if index else names_in(keys)[0]
    table = frame.now
    if index and index.name and windows.holds_times(index, index.name):
        table = windows.in_time(table, "the rows are indexed by time", call.site, index.name)
    return frame.result(call, windows.arranged(table, names, "indexed", call.site))


@frame_method("head tail")
def _end(frame: Frame, call: Call) -> Value:
    count = call.arg(0, "n") or Const(5)
    if call.name == "head":
        return Frame(filtering.pick(call.m, frame.now, SliceValue(NONE, count, NONE)))
    return Frame(
        filtering.pick(call.m, frame.now, SliceValue(unary(call.m, "-", count), NONE, NONE))
    )


@frame_method("take xs")
def _take(frame: Frame, call: Call) -> Value:
    if by_columns(call, 1):
        return Frame(frame.now.unsure())
    return Frame(filtering.pick(call.m, frame.now, call.arg(0, "indices") or NONE))


@frame_method("difference")
def _difference(frame: Frame, call: Call) -> Value:
    other = call.table(0, "other")
    if frame.now.grain is not None or other is None or other.grain is not None:
        return Frame(frame.now.computed(call.marks()))
    return Frame(filtering.remove(call.m, frame.now, other.rows))


@frame_method("repeat")
def _repeat(frame: Frame, call: Call) -> Value:
    table = frame.now
    if table.merged().form is not Form.POSITIONS:
        return Frame(table)
    return Frame(filtering.sample(call.m, table, "`repeat`", call.site, replace=True, size=None))


@frame_method("sample")
def _sample(frame: Frame, call: Call) -> Value:
    replace = call.constant(2, "replace", "with_replacement") is True
    if call.constant(None, "frac", "fraction") == 1 and not replace:
        return Frame(frame.now.but(parts=()).hinted(shuffled=True))
    size = call.arg(0, "n")
    if isinstance(size, Number) and size.rows == frame.now.rows and not replace:
        return Frame(frame.now.but(parts=()).hinted(shuffled=True))
    return Frame(
        filtering.sample(call.m, frame.now, "`sample`", call.site, replace=replace, size=size)
    )


@frame_method("query")
def _query(frame: Frame, call: Call) -> Value:
    table = frame.now
    for clause in re.split(r"\band\b|&", (call.arg(0, "expr") or NONE).text()):
        match = _QUERY.fullmatch(clause)
        if match is None:
            return frame.result(call, filtering.obscurely(table))
        name, operator, bound = match.groups()
        mask = masks.compared(call.m, table.select([name]), operator, _bound(call.m, bound))
        table = filtering.pick(call.m, table, Frame(mask))
    return frame.result(call, table)


def _bound(m: Machine, text: str) -> Value:
    if text.startswith("@"):
        return evaluate(m, ir.Name(text[1:]))
    try:
        return Const(float(text))
    except ValueError:
        return Const(text.strip("'\""))


@frame_method("dropna drop_nulls")
def _dropna(frame: Frame, call: Call) -> Value:
    return frame.result(call, frame.now.unsure() if by_columns(call, 0) else frame.now)


@frame_method("drop_duplicates unique")
def _distinct(frame: Frame, call: Call) -> Value:
    table = frame.now
    if call.constant(None, "keep") in (False, "none"):
        return frame.result(call, filtering.obscurely(table))
    subset = call.given(0, "subset")
    keys = names_in(subset)[0] if subset else [*table.columns] if table.rest is None else []
    entities = [key for key in keys if is_known(key) and is_entity_name(key)]
    if table.name or (entities and (len(keys) == 1 or not subset)):
        unique = tuple(entities[:1] or keys)
        table = table.but(hints=type(table.hints)(unique=unique))
    return frame.result(call, table)


@frame_method("shift diff pct_change")
def _lag(frame: Frame, call: Call) -> Value:
    table, periods = frame.now, call.arg(0, "periods", "n")
    if by_columns(call) or table.within_row:
        return Frame(table.computed())
    offset = periods.text() if periods else "1"
    table = windows.along(table, call.name, call.site)
    table = windows.from_other_rows(table, offset, own_row_too=call.name != "shift")
    ahead = windows.is_negative(periods) and not table.hints.newest_first
    if call.name == "shift" and not ahead:
        # A lag may well take back all that the column looked ahead.
        table = table.map(lambda c: c._replace(marks=without_kind(c.marks, Kind.LOOK_AHEAD)))
    if ahead:
        shown = offset if is_known(offset) else "-n"
        table = windows.looking_ahead(call.m, table, f"`{call.name}({shown})`", call.site)
    return Frame(table)


@frame_method("cumsum cumprod cummax cummin cumcount cum_sum cum_count cum_max cum_min")
def _cumulative(frame: Frame, call: Call) -> Value:
    table = frame.now.collapsed() if call.name == "cumcount" else frame.now
    if by_columns(call, 0):
        return Frame(table.computed())
    table = windows.along(table, call.name, call.site, shows_time=False)
    return Frame(windows.from_other_rows(table, call.name, own_row_too=False))


@frame_method("bfill backfill backward_fill interpolate")
def fill_backwards(frame: Frame, call: Call) -> Value:
    newest_first = frame.now.hints.newest_first and call.name != "interpolate"
    if by_columns(call) or newest_first or call.constant(0, "method") in ("pad", "ffill"):
        return frame.result(call, frame.now)
    name = "`interpolate`" if call.name == "interpolate" else "a backward fill"
    return frame.result(call, windows.looking_ahead(call.m, frame.now, name, call.site))


def windowed(call: Call, table: Table, name: str) -> Table:
    table = windows.along(table, name, call.site, shows_time=name != "expanding")
    own_row_too = call.constant(None, "closed") not in ("left", "neither")
    table = windows.from_other_rows(table, f"window {tick()}", own_row_too=own_row_too)
    if call.constant(None, "center") is True:
        table = windows.looking_ahead(call.m, table, "a centred window", call.site)
    return table


class Window(Value):
    """Whatever is computed over a window comes from the same rows."""

    def __init__(self, table: Table) -> None:
        self.over = table

    def method(self, call: Call) -> Value:
        return Frame(self.over)

    def item(self, m: Machine, key: Value) -> Value:
        table = self.over.select(names_in(key)[0])
        return Window(windows.from_other_rows(table, f"window {tick()}", own_row_too=True))

    def attribute(self, m: Machine, name: str) -> Value:
        return self.item(m, Const(name))


@frame_method("rolling expanding ewm")
def _window(frame: Frame, call: Call) -> Value:
    return Window(windowed(call, frame.now, call.name))


@frame_method(
    "rolling_mean rolling_sum rolling_std rolling_min rolling_max rolling_median ewm_mean"
)
def _windowed(frame: Frame, call: Call) -> Value:
    return Frame(windowed(call, frame.now, call.name))


@frame_method("asfreq")
def _asfreq(frame: Frame, call: Call) -> Value:
    return Frame(windows.along(frame.now, call.name, call.site))


@frame_method("iterrows itertuples iter_rows")
def _iterrows(frame: Frame, call: Call) -> Value:
    row = Frame(frame.now.one_row())
    return Seq(
        [Seq([Number(counter=1), row], fixed=True) if call.name == "iterrows" else row], exact=False
    )


@frame_method("items iteritems")
def _items(frame: Frame, call: Call) -> Value:
    table = frame.now
    key = Unknown(table.all_marks()) if table.grain is not None else Unknown()
    return Seq([Seq([key, Frame(table.unsure())], fixed=True)], exact=False)


class Accessor(Value):
    """`.str`, `.dt` or `.cat`: whatever follows works on each value by itself."""

    def __init__(self, table: Table) -> None:
        self.of = table

    def attribute(self, m: Machine, name: str) -> Value:
        return Frame(self.of.computed(form=Form.PLAIN))

    def method(self, call: Call) -> Value:
        if call.name in ("to_datetime", "to_date", "strptime"):
            return Frame(self.of.computed(form=Form.TIMES))
        return self.attribute(call.m, call.name)

    def item(self, m: Machine, key: Value) -> Value:
        return self.attribute(m, "")


frame_attribute("str dt cat")(lambda frame, m: Accessor(frame.now))
