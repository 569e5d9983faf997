"""pandas: concatenating, joining and reshaping frames."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq, names_in
from leakguard.interpreter.domain.table import Column, Form
from leakguard.interpreter.domain.unknowns import Unknown, opaque_result
from leakguard.interpreter.domain.values import NONE, Call, Value
from leakguard.interpreter.tables import combining, filtering, joins, projection
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.numpy.shapes import by_columns
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.pandas.conventions import result_of


@SPEC.method(Frame, "align")
def _align(frame: Frame, call: Call) -> Value:
    other = call.table(0, "other")
    return Seq(
        [Frame(frame.now.uncertain()), Frame(other.uncertain()) if other else Unknown()], fixed=True
    )


@SPEC.function("pandas", "concat")
def _concat(call: Call) -> Value:
    tables = combining.tables_in(call.m, call.arg(0, "objs") or NONE)
    if by_columns(call, 1):
        return Frame(combining.concat_columns(call.m, tables).replace(array=False))
    return Frame(combining.concat_rows(call.m, tables, call.site))


@SPEC.method(Frame, "append _append")
def _append(frame: Frame, call: Call) -> Value:
    tables = [frame.now, *combining.tables_in(call.m, call.arg(0, "other") or NONE)]
    if frame.now.row_scope:
        return Frame(frame.now)
    return Frame(combining.concat_rows(call.m, tables, call.site))


@SPEC.method(Frame, "merge join merge_asof")
def _merge(frame: Frame, call: Call) -> Value:
    m, table = call.m, frame.now
    on = call.given(1 if call.name == "join" else None, "on", "left_on") or call.given(2)
    others = (
        [] if table.row_scope else combining.tables_in(m, call.arg(0, "right", "other") or NONE)
    )
    for other in others:
        if call.given(None, "indicator") and other.rows.within(table.rows):
            table = filtering.unknown_rows(m, table)  # those not in `other` are picked next
        table = joins.join_on(
            m,
            table,
            other,
            names_in(on)[0] if on else [],
            call.site,
            anti=call.constant(None, "how") in ("anti", "left_anti"),
            one_to_many=call.constant(None, "validate") in ("one_to_many", "1:m"),
            as_of=call.name if call.name == "merge_asof" else None,
            forward=call.constant(None, "direction") in ("forward", "nearest"),
        )
    return Frame(table)


@SPEC.function("pandas", "merge merge_asof merge_ordered melt pivot")
def _as_method(call: Call) -> Value:
    table = call.table(0, "left", "frame", "data")
    method = _merge if "merge" in call.name else _reshape
    call.args = call.args[1:]
    return method(Frame(table), call) if table else Unknown()


@SPEC.method(
    Frame, "melt stack unstack pivot explode transpose droplevel swaplevel rename_axis set_axis"
)
def _reshape(frame: Frame, call: Call) -> Value:
    table = frame.now
    if call.name in ("rename_axis", "droplevel", "swaplevel", "transpose"):
        return result_of(frame, call, table)
    if call.name == "set_axis":
        return result_of(frame, call, projection.renamed(table, call.arg(0) or NONE))
    if table.grain is None:
        reshaped = opaque_result(table, table.all_marks()).replace(rows=table.rows)
        return Frame(reshaped.with_hints(unique=()) if call.name == "pivot" else reshaped)
    grain = table.grain[:-1] if call.name == "unstack" and len(table.grain) > 1 else table.grain
    if call.name == "pivot" and (index := call.given(None, "index")):
        grain = tuple(names_in(index)[0]) or grain
    rest = Column(table.merged().marks, form=Form.PLAIN)
    return Frame(
        table.replace(
            columns={},
            rest=rest,
            grain=grain,
            hints=table.hints._replace(unique=grain, time=None, entities=None),
        )
    )
