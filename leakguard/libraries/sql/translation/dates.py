"""SQL's functions of dates, as sums of times."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce

from sqlglot import exp

from leakguard.config.durations import unit_named
from leakguard.interpreter.domain.times import NEWEST, Time
from leakguard.interpreter.domain.values import Const, Machine, Value, constant
from leakguard.interpreter.python.operators import binary
from leakguard.interpreter.tables import timing
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.pandas.times import length_in

_ADDING = (exp.DateAdd, exp.DatetimeAdd, exp.TimestampAdd, exp.TsOrDsAdd, exp.AddMonths)
_SUBTRACTING = (exp.DateSub, exp.DatetimeSub, exp.TimestampSub)
_DIFFERENCES = (exp.DateDiff, exp.DatetimeDiff, exp.TimestampDiff, exp.TsOrDsDiff)
_CONVERSIONS = (exp.TsOrDsToDate, exp.TimeStrToTime, exp.StrToDate, exp.StrToTime, exp.Timestamp)
_NOW = (exp.CurrentDate, exp.CurrentTimestamp, exp.CurrentDatetime)
_MODIFIED = ("date", "datetime", "julianday", "to_date", "to_timestamp")  # as SQLite has them


def _length(amount: Value, unit: exp.Expr | str | None) -> Value:
    if (time := timing.time_of(amount)) and time.is_length:
        return Const(time.text())
    name = unit.name if isinstance(unit, exp.Expr) else unit
    return Const(length_in(amount, unit_named(name or "day")).text())


def added(m: Machine, operator: str, left: Value, right: Value) -> Value:
    """In SQL, a number that is added to a date counts days."""
    time = timing.time_of(left)
    if time and not time.is_length and isinstance(constant(right), int):
        right = _length(right, "day")
    return binary(m, operator, left, right)


def date_function(m: Machine, node: exp.Expr, value: Callable[[exp.Expr], Value]) -> Value | None:
    """None if `node` is no such function."""
    unit = node.args.get("unit")
    if isinstance(node, _NOW):
        return Const(Time.unknown(NEWEST, "now").text())
    if isinstance(node, exp.Interval):
        return _length(value(node.this), unit)
    if isinstance(node, exp.ToDays):
        return _length(value(node.this), "day")
    if isinstance(node, _ADDING + _SUBTRACTING):
        step = _length(value(node.expression), "month" if type(node) is exp.AddMonths else unit)
        return binary(m, "+" if isinstance(node, _ADDING) else "-", value(node.this), step)
    if isinstance(node, _DIFFERENCES) and node.expression:
        difference = binary(m, "-", value(node.this), value(node.expression))
        in_days = unit is None or unit_named(unit.name) == "day"
        table = difference.known_table()
        return Frame(table.computed()) if table and not in_days else difference
    if isinstance(node, exp.Extract) and unit_named(node.name) == "day":
        whole = value(node.expression)
        return whole if (time := timing.time_of(whole)) and time.is_length else None
    if isinstance(node, _CONVERSIONS):
        return value(node.this)
    if isinstance(node, exp.Date):
        arguments = [node.this, node.args.get("zone"), *node.expressions]
    elif isinstance(node, exp.Anonymous) and node.name.lower() in _MODIFIED:
        arguments = node.expressions[: 1 if node.name.lower().startswith("to_") else None]
    else:
        return None
    first, *modifiers = [value(each) for each in arguments if each] or [Const("now")]
    if constant(first) == "now":
        first = Const(Time.unknown(NEWEST, "now").text())
    return reduce(lambda time, step: binary(m, "+", time, _length(step, "")), modifiers, first)
