"""pandas: computing along the rows."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import names_in
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Call, Const, Machine, Value
from leakguard.interpreter.tables import windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.numpy.shapes import by_columns
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.pandas.conventions import result_of


@SPEC.method(Frame, "shift diff pct_change")
def _lag(frame: Frame, call: Call) -> Value:
    if by_columns(call):
        return Frame(frame.now.computed())
    periods, change = call.arg(0, "periods", "n"), call.name != "shift"
    return Frame(windows.lag(call.m, frame.now, call.name, call.site, periods, own_row_too=change))


@SPEC.method(Frame, "cumsum cumprod cummax cummin cumcount")
def _cumulative(frame: Frame, call: Call) -> Value:
    table = frame.now.collapsed() if call.name == "cumcount" else frame.now
    if by_columns(call, 0):
        return Frame(table.computed())
    return Frame(windows.cumulative(table, call.name, call.site))


@SPEC.method(Frame, "bfill backfill")
def fill_backwards(frame: Frame, call: Call) -> Value:
    table = (
        frame.now if by_columns(call) else windows.filled_backwards(call.m, frame.now, call.site)
    )
    return result_of(frame, call, table)


@SPEC.method(Frame, "interpolate")
def _interpolate(frame: Frame, call: Call) -> Value:
    table = frame.now
    if not by_columns(call) and call.constant(0, "method") not in ("pad", "ffill"):
        table = windows.looking_ahead(call.m, table, "`interpolate`", call.site)
    return result_of(frame, call, table)


@SPEC.method(Frame, "rolling expanding ewm")
def _window(frame: Frame, call: Call) -> Value:
    return Window(
        windows.window(
            call.m,
            frame.now,
            call.name,
            call.site,
            own_row_too=call.constant(None, "closed") not in ("left", "neither"),
            centred=call.constant(None, "center") is True,
            shows_time=call.name != "expanding",
        )
    )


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


@SPEC.method(Frame, "asfreq")
def _asfreq(frame: Frame, call: Call) -> Value:
    return Frame(windows.along(frame.now, call.name, call.site))
