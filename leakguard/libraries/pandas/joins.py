"""pandas: concatenating, joining and reshaping frames."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq, names_in
from leakguard.interpreter.domain.table import Column, Form
from leakguard.interpreter.domain.unknowns import Unknown, obscured
from leakguard.interpreter.domain.values import NONE, Call, Value
from leakguard.interpreter.registry import frame_method, function
from leakguard.interpreter.tables import combining, filtering, projection, windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.pandas.columns import by_columns


@frame_method("align")
def _align(frame: Frame, call: Call) -> Value:
    other = call.table(0, "other")
    return Seq(
        [Frame(frame.now.unsure()), Frame(other.unsure()) if other else Unknown()], fixed=True
    )


@function("pandas polars", "concat")
def _concat(call: Call) -> Value:
    tables = combining.tables_in(call.m, call.arg(0, "objs", "items") or NONE)
    if by_columns(call, 1) or call.constant(None, "how") == "horizontal":
        return Frame(combining.beside(call.m, tables).but(array=False))
    return Frame(combining.below(call.m, tables, call.site))


@frame_method("append _append vstack extend")
def _append(frame: Frame, call: Call) -> Value:
    tables = [frame.now, *combining.tables_in(call.m, call.arg(0, "other") or NONE)]
    if frame.now.within_row:
        return Frame(frame.now)
    return Frame(combining.below(call.m, tables, call.site))


@frame_method("merge join merge_asof join_asof hstack")
def _merge(frame: Frame, call: Call) -> Value:
    right = call.arg(0, "right", "other") or NONE
    if frame.now.within_row:
        return Frame(frame.now)
    on = call.given(None if call.name != "join" else 1, "on", "left_on") or call.given(2)
    keys = names_in(on)[0] if on else []
    many = call.constant(None, "validate") in ("one_to_many", "1:m")
    table = frame.now
    for other in combining.tables_in(call.m, right):
        if call.constant(None, "how") in ("anti", "left_anti"):
            return Frame(filtering.remove(call.m, table, other.rows))
        if call.given(None, "indicator") and other.rows.within(table.rows):
            table = filtering.obscurely(table)  # the rows that are not in `other` are picked next
        if call.constant(None, "direction", "strategy") in ("forward", "nearest"):
            other = windows.looking_ahead(call.m, other, f"a forward `{call.name}`", call.site)
        table = combining.joined(
            call.m, table, other, keys or [*(other.grain or ())], one_to_many=many
        )
    if call.name.endswith("asof"):
        table = windows.in_time(table, f"the rows are joined by `{call.name}`", call.site)
    return Frame(table)


@function("pandas", "merge merge_asof merge_ordered")
def _merge_function(call: Call) -> Value:
    left = call.table(0, "left")
    call.args = call.args[1:]
    return _merge(Frame(left), call) if left else Unknown()


@frame_method("melt stack unstack pivot explode transpose droplevel swaplevel rename_axis set_axis")
def _reshape(frame: Frame, call: Call) -> Value:
    table = frame.now
    if call.name in ("rename_axis", "droplevel", "swaplevel", "transpose"):
        return frame.result(call, table)
    if call.name == "set_axis":
        return frame.result(call, projection.renamed(table, call.arg(0) or NONE))
    if table.grain is None:
        reshaped = obscured(table, table.all_marks()).but(rows=table.rows)
        return Frame(reshaped.hinted(unique=()) if call.name == "pivot" else reshaped)
    grain = table.grain[:-1] if call.name == "unstack" and len(table.grain) > 1 else table.grain
    rest = Column(table.merged().marks, form=Form.PLAIN)
    return Frame(
        table.but(
            columns={},
            rest=rest,
            grain=grain,
            hints=table.hints._replace(unique=grain, time=None, entities=None),
        )
    )
