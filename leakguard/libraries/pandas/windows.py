"""pandas: computing along the rows."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import names_in
from leakguard.interpreter.domain.table import Order, Table
from leakguard.interpreter.domain.values import Call, Const, Machine, Value
from leakguard.interpreter.tables import elementwise, windows
from leakguard.interpreter.tables.frames import Frame, handled
from leakguard.interpreter.tables.windows import Reach
from leakguard.libraries.numpy.shapes import by_columns
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.pandas.conventions import result_of, with_fill_value

UNDONE_BY = {"sum": "-", "prod": "/"}
_FILLS = {"ffill": Reach.ABOVE, "pad": Reach.ABOVE, "bfill": Reach.BELOW, "backfill": Reach.BELOW}
_FORWARD_WINDOW = Value()


def in_time_order(table: Table) -> Table:
    """For an operation that goes by the rows' times, however the rows are sorted."""
    return table.with_hints(order=Order.OLDEST_FIRST)


@SPEC.method(Frame, "shift diff pct_change")
def _lag(frame: Frame, call: Call) -> Value:
    if by_columns(call):
        return Frame(frame.now.computed())
    periods, change = call.arg(0, "periods", "n"), call.name != "shift"
    table = in_time_order(frame.now) if call.given(None, "freq") else frame.now
    table = windows.lag(call.m, table, call.name, call.site, periods, own_row_too=change)
    return Frame(with_fill_value(call, table).with_hints(order=frame.now.hints.order))


@SPEC.method(Frame, "cumsum cumprod cummax cummin cumcount")
def _cumulative(frame: Frame, call: Call) -> Value:
    table, reach = frame.now, Reach.OWN | Reach.ABOVE
    if call.name == "cumcount":
        from_end = call.constant(0, "ascending") is False
        table, reach = table.collapsed(), Reach.BELOW if from_end else Reach.ABOVE
    elif by_columns(call, 0):
        return Frame(table.computed())
    undone_by = UNDONE_BY.get(call.name.removeprefix("cum"), "")
    return Frame(
        windows.cumulative(call.m, table, call.name, call.site, reach, undone_by=undone_by)
    )


def filled_by(call: Call, table: Table, method: object) -> Table:
    """Gaps filled from other rows, in the way that a `method` argument names."""
    if method == "nearest":
        return windows.looking_ahead(call.m, table, "a fill from the nearest row", call.site)
    if method in _FILLS and not by_columns(call):
        return windows.filled(call.m, table, call.site, _FILLS[str(method)])
    return table


@SPEC.method(Frame, " ".join(_FILLS))
def _fill(frame: Frame, call: Call) -> Value:
    return result_of(frame, call, filled_by(call, frame.now, call.name))


@SPEC.method(Frame, "interpolate")
def _interpolate(frame: Frame, call: Call) -> Value:
    table = frame.now
    holds_last_value = call.constant(0, "method") in ("pad", "ffill", "zero")
    if not by_columns(call) and not holds_last_value:
        table = windows.looking_ahead(call.m, table, "`interpolate`", call.site)
    return result_of(frame, call, table)


SPEC.function("pandas", "FixedForwardWindowIndexer")(lambda call: _FORWARD_WINDOW)


def trailing(call: Call) -> Reach:
    """A window that ends at each row holds that row, unless `closed` leaves it out."""
    closed = call.constant(None, "closed") in (None, "right", "both")
    return Reach.ABOVE | Reach.OWN if closed else Reach.ABOVE


@SPEC.method(Frame, "rolling expanding ewm")
def _window(frame: Frame, call: Call) -> Value:
    if call.constant(None, "center") is True:
        reach = Reach.OWN | Reach.ABOVE | Reach.BELOW
    elif call.arg(None, "window") is _FORWARD_WINDOW:
        reach = Reach.OWN | Reach.BELOW
    else:
        reach = trailing(call)
    table = windows.along(frame.now, call.name, call.site, shows_time=call.name != "expanding")
    return Window(table, call, reach)


class Window(Value):
    """Whatever is computed over a window comes from the same rows."""

    def __init__(self, table: Table, made_by: Call, reach: Reach) -> None:
        self.over, self.made_by, self.reach = table, made_by, reach

    def method(self, call: Call) -> Value:
        reach = self.reach & ~Reach.OWN if call.name == "count" else self.reach
        name, site = self.made_by.name, self.made_by.site
        undone_by = UNDONE_BY.get(call.name, "")
        table = self.over
        if call.name in ("corr", "cov") and (other := call.given(0, "other")):
            table = elementwise.combine(call.m, table, other)
        table = windows.window(call.m, table, name, site, reach, undone_by=undone_by)
        return handled(call, Frame(table))

    def item(self, m: Machine, key: Value) -> Value:
        return Window(self.over.select(names_in(key)[0]), self.made_by, self.reach)

    def attribute(self, m: Machine, name: str) -> Value:
        return self.item(m, Const(name))


@SPEC.method(Frame, "asfreq")
def _asfreq(frame: Frame, call: Call) -> Value:
    table = windows.along(frame.now, call.name, call.site)
    return Frame(filled_by(call, table, call.constant(None, "method")))
