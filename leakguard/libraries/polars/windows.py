"""polars: sorting, and computing along the rows."""

from __future__ import annotations

from collections.abc import Callable

from leakguard.interpreter.domain.containers import Seq, names_in
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import NONE, Call, Const, SliceValue, Value
from leakguard.interpreter.tables import filtering, windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.interpreter.tables.windows import Reach
from leakguard.libraries.expressions import Expression, flattened
from leakguard.libraries.pandas.rows import flags
from leakguard.libraries.pandas.windows import UNDONE_BY, in_time_order, trailing
from leakguard.libraries.polars import SPEC

_ROLLING = "mean sum std var min max median quantile rank"
_BY_COUNT = [f"rolling_{name}" for name in f"{_ROLLING} skew kurtosis map apply".split()]
_BY_COUNT += ["ewm_mean", "ewm_std", "ewm_sum", "ewm_var"]
_BY_TIME = [f"rolling_{name}_by" for name in _ROLLING.split()] + ["ewm_mean_by", "ewm_sum_by"]


def sorted_by(call: Call, table: Table, *by: Value) -> Table:
    keys = [Const(i.name) if isinstance(i, Expression) and i.name else i for i in flattened(by)]
    descending = flags(call, "descending", default=False)
    return windows.sorted_by(call.m, table, names_in(Seq(keys))[0], call.site, descending)


@SPEC.method(Frame, "sort")
def _sort(frame: Frame, call: Call) -> Value:
    by = call.given(0, "by")
    return Frame(sorted_by(call, frame.now, *([by, *call.args[1:]] if by else [])))


@SPEC.method(Frame, "reverse")
def _reverse(frame: Frame, call: Call) -> Value:
    return Frame(filtering.pick(call.m, frame.now, SliceValue(NONE, NONE, Const(-1))))


@SPEC.method(Frame, "cum_sum cum_prod cum_count cum_max cum_min cumulative_eval")
def _cumulative(frame: Frame, call: Call) -> Value:
    reach = Reach.BELOW if call.constant(None, "reverse") is True else Reach.ABOVE
    if call.name != "cum_count":
        reach |= Reach.OWN
    undone_by = UNDONE_BY.get(call.name.removeprefix("cum_"), "")
    return Frame(
        windows.cumulative(call.m, frame.now, call.name, call.site, reach, undone_by=undone_by)
    )


def _window(call: Call, table: Table, reach: Reach, *, by_time: bool) -> Frame:
    order = table.hints.order
    table = windows.along(in_time_order(table) if by_time else table, call.name, call.site)
    undone_by = "-" if call.name.startswith("rolling_sum") else ""
    table = windows.window(call.m, table, call.name, call.site, reach, undone_by=undone_by)
    return Frame(table.with_hints(order=order))


@SPEC.method(Frame, " ".join(_BY_COUNT + _BY_TIME))
def _rolling(frame: Frame, call: Call) -> Value:
    reach = trailing(call)
    if call.constant(None, "center") is True:
        reach |= Reach.BELOW
    return _window(call, frame.now, reach, by_time=call.name in _BY_TIME)


def over_period(call: Call, table: Table, compute: Callable[[Table], Value]) -> Value:
    """`rolling`: what `compute` makes of the rows in a period that starts `offset` from each."""
    result = compute(table.one_row()).known_table()
    if result is None:
        return NONE
    offset, period = call.constant(None, "offset"), call.constant(None, "period")
    if offset in (None, f"-{period}"):
        reach = trailing(call)
    else:
        reach = Reach.BELOW if isinstance(offset, str) and offset[:1].isdigit() else Reach.ABOVE
    return _window(call, result.replace(row_scope=table.row_scope), reach, by_time=True)


@SPEC.method(Frame, "forward_fill backward_fill")
def _fill(frame: Frame, call: Call) -> Value:
    source = Reach.BELOW if call.name == "backward_fill" else Reach.ABOVE
    return Frame(windows.filled(call.m, frame.now, call.site, source))


@SPEC.method(Frame, "interpolate_by peak_max peak_min")
def _between_neighbours(frame: Frame, call: Call) -> Value:
    return Frame(windows.looking_ahead(call.m, frame.now, f"`{call.name}`", call.site))


@SPEC.method(Frame, "upsample")
def _upsample(frame: Frame, call: Call) -> Value:
    return Frame(windows.along(frame.now, call.name, call.site))
