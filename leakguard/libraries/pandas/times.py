"""pandas, numpy and the standard library: points, lengths and ranges of time."""

from __future__ import annotations

from contextlib import suppress

from leakguard.config.durations import split_duration, unit_named
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.times import LENGTH, NEWEST, Time, length
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Machine,
    SliceValue,
    Value,
    constant,
)
from leakguard.interpreter.events.time_splits import SPACING
from leakguard.interpreter.tables import timing
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.pandas import SPEC

# These leave a time as it is, to within a day.
SAME_TIME = "date days total_days normalize tz_localize tz_convert to_pydatetime replace_time_zone"
_FREQUENCIES = dict.fromkeys(("M", "MS", "ME"), "month") | dict.fromkeys(("QS", "QE"), "quarter")


def length_in(value: Value, unit: str | None) -> Time:
    """A number of some unit, or a text such as "60d"."""
    amount = constant(value)
    if isinstance(amount, int | float) and unit:
        return length(amount, unit)
    text = value.text()
    if parts := split_duration(text):
        text, unit = parts
    with suppress(ValueError):
        if unit:
            return length(float(text), unit)
    sign = -1 if text.startswith("-") else 1
    return (length(text.lstrip("+-"), unit) if unit else Time.unknown(LENGTH, text)).scaled(sign)


@SPEC.function("pandas", "Timedelta DateOffset")
@SPEC.function("datetime", "timedelta")
@SPEC.function("dateutil", "relativedelta")
@SPEC.function("numpy", "timedelta64")
def duration(call: Call) -> Value:
    total = Time()
    if call.args:
        given = call.arg(1, "unit") if call.name != "timedelta" else None
        unit = "month" if constant(given) == "M" else unit_named(given.text() if given else "day")
        total = length_in(call.args[0], unit)
    for name, value in call.kwargs.items():
        if name != "unit":
            total = total.plus(length_in(value, unit_named(name) if name[-1] == "s" else None))
    return Const(total.text())


@SPEC.function("pandas", "Day Week Hour MonthBegin MonthEnd")
def _offset(call: Call) -> Value:
    unit = unit_named(call.name.removesuffix("Begin").removesuffix("End"))
    return Const(length_in(call.arg(0, "n") or Const(1), unit).text())


@SPEC.function("pandas", "Timestamp")
@SPEC.function("datetime", "datetime date fromisoformat")
@SPEC.function("numpy", "datetime64")
def moment(call: Call) -> Value:
    values = call.args or [call.kwargs.get(name, NONE) for name in ("year", "month", "day")]
    parts = [constant(value) for value in values]
    if all(isinstance(part, int) for part in parts):
        return Const("-".join(f"{part:02}" for part in parts))
    return values[0] if len(parts) == 1 else Unknown()


@SPEC.function("datetime", "strptime")
def _parsed(call: Call) -> Value:
    iso = str(call.constant(1)).startswith("%Y-%m")
    return call.args[0] if iso else Unknown()


@SPEC.function("pandas datetime", "now today utcnow")
def now(call: Call) -> Value:
    return Const(Time.unknown(NEWEST, "now").text())


SPEC.method(str, f"{SAME_TIME} isoformat")(lambda text, call: Const(text))


@SPEC.method(str, "strftime")
def _formatted(text: str, call: Call) -> Value:
    iso = str(call.constant(0)).startswith("%Y-%m-%d")
    return Const(text) if iso or not is_known(text) else Unknown()


@SPEC.method(Frame, "normalize to_pydatetime isoformat strftime")
def _same_time(frame: Frame, call: Call) -> Value:
    return frame


@SPEC.attribute(Frame, "days")
def _days(frame: Frame, m: Machine) -> Value:
    return frame if timing.time_of(frame) else frame.item(m, Const("days"))


class DateRange(Frame):
    """Evenly spaced dates. A loop over them runs once, for a date that stands for each."""

    def __init__(self, table: Table, frequency: object) -> None:
        super().__init__(table)
        self.frequency = str(frequency).partition("-")[0]

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        symbol, letters = new_symbol(), self.frequency.lstrip("0123456789")
        if unit := _FREQUENCIES.get(letters) or unit_named(letters):
            step = length(int(self.frequency.removesuffix(letters) or 1), unit)
            SPACING.setdefault(m, symbol, step)
        return [Const(symbol)], False

    def item(self, m: Machine, key: Value) -> Value:
        if isinstance(place := constant(key), int):
            return Const(f"{self.text()}[{place}]")
        part = super().item(m, key)
        table = part.known_table()
        return DateRange(table, self.frequency) if table and isinstance(key, SliceValue) else part
