"""What a call does to rows if nothing is known of its function."""

from __future__ import annotations

from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.unknowns import Unknown, opaque_result
from leakguard.interpreter.domain.values import Call, Value
from leakguard.interpreter.events import scoring
from leakguard.interpreter.tables.frames import Frame


def unknown_call(call: Call, marks: Marks, name: str | None) -> Value:
    """Rows and marks pass through, but which rows and columns come out is no longer certain."""
    m, name = call.m, name or call.name
    if scored := scoring.unknown_use(call):
        return scored
    marks |= call.marks()
    if table := next(filter(None, (value.row_table() for value in call.values())), None):
        m.gap(f"the rows go into `{name}`, which is not known", call.site, name)
        return Frame(opaque_result(table, marks))
    result = Unknown(marks)
    result.origin = call.site, name
    result.one_sample = tick() if m.loop_starts else 0
    result.from_file = m.libraries.reads_one_sample(call.name) or any(
        isinstance(value, Unknown) and value.from_file for value in call.args
    )
    return result
