"""Arguments that a library's handler passed over, though they may carry a leak into its result."""

from __future__ import annotations

from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Call, Const, marks_of
from leakguard.model.events import Gap, Step, Use


def unread_gap(call: Call, result: Table) -> Gap | None:
    """Such an argument may be a fill value or a mere size, so it makes a gap and no finding."""
    unread = [
        value
        for value in call.values()
        if (value.marks or not isinstance(value, Const)) and value not in call.read
    ]
    if not unread:
        return None
    tables = [table for value in unread if (table := value.row_table()) and table.name]
    steps, columns = _steps(marks_of(unread)), {b for t in tables for b in t.merged().bases}
    if steps or columns:
        steps -= _steps(result.all_marks())
        columns -= result.merged().bases
    if not (steps or columns):
        return None
    gap = call.m.gap(f"what `{call.name}` does with one of its arguments is not known", call.site)
    gap.steps |= steps
    gap.columns |= columns
    return gap


def _steps(marks: Marks) -> set[Step]:
    return {mark.step for mark in marks if isinstance(mark, Use)}
