"""pandas' `inplace` argument."""

from __future__ import annotations

from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import NONE, Call, Value
from leakguard.interpreter.tables.frames import Frame


def result_of(frame: Frame, call: Call, table: Table) -> Value:
    """What a method returns that may have been asked to work in place."""
    if call.constant(None, "inplace") is True:
        frame.replace_in_place(call.m, table)
        return NONE
    return Frame(table)
