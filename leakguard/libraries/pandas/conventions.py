"""What many of pandas' methods accept: `inplace`, `fill_value` and functions of the frame."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Call, Machine, Value
from leakguard.interpreter.python.objects import Function
from leakguard.interpreter.tables import elementwise
from leakguard.interpreter.tables.frames import Frame


def result_of(frame: Frame, call: Call, table: Table) -> Value:
    """What a method returns that may have been asked to work in place."""
    if call.constant(None, "inplace") is True:
        frame.replace_in_place(call.m, table)
        return frame  # since pandas 3; earlier programs cannot have used the None that they got
    return Frame(table)


def with_fill_value(call: Call, table: Table) -> Table:
    value = call.given(None, "fill_value")
    return elementwise.substituted(call.m, table, value) if value and value.all_marks() else table


def evaluated(m: Machine, frame: Frame, value: Value) -> Value:
    """A function or a `col` expression stands for what it gives for the frame."""
    if isinstance(value, Seq) and value.fixed and value.items:
        return value.like([evaluated(m, frame, value.items[0]), *value.items[1:]])
    if value.is_lazy or isinstance(value, Function):
        return value.invoke(Call(m, m.here, "", [frame], {}))
    return value
