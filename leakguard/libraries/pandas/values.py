"""pandas: computing new values, one by one or as statistics."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.state import Machine
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import EVERY_PAIR, Column, Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Value, constant
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Bound, Function, Method
from leakguard.interpreter.registry import FRAME_METHODS, frame_method, function
from leakguard.interpreter.tables import aggregation, elementwise, masks
from leakguard.interpreter.tables.frames import Frame, Listed
from leakguard.libraries.pandas.columns import by_columns
from leakguard.libraries.pandas.rows import fill_backwards
from leakguard.model.events import Kind

STATISTICS = (
    "mean median mode std var sum min max quantile count nunique n_unique skew kurt kurtosis sem "
    "mad prod describe value_counts idxmax idxmin argmax argmin ptp any all"
)
_OPERATORS = {"add": "+", "sub": "-", "subtract": "-", "mul": "*", "multiply": "*", "div": "/"}
_OPERATORS |= {"divide": "/", "truediv": "/", "floordiv": "//", "mod": "%", "dot": "@"}
_OPERATORS |= {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


@frame_method(
    "copy clone astype cast convert_dtypes infer_objects squeeze ravel flatten reshape view "
    "to_dict to_series toarray todense tocsr tocsc tocoo to_pandas lazy collect "
    "compute ffill pad forward_fill log log1p sqrt exp item cpu cuda to detach float long double "
    "int unsqueeze permute contiguous type tz_localize tz_convert to_period to_timestamp keys "
    "set_output shrink_dtype rechunk getnnz"
)
def _same(frame: Frame, call: Call) -> Value:
    return frame.result(call, frame.now)


@frame_method("tolist to_list")
def _list(frame: Frame, call: Call) -> Value:
    return Listed(frame.now.but(array=True)) if frame.now.grain is None else frame


@frame_method("to_numpy as_matrix numpy values")
def _array(frame: Frame, call: Call) -> Value:
    return Frame(frame.now.but(array=True))


@frame_method("info hist plot boxplot to_string to_markdown to_html memory_usage duplicated")
def _shown(frame: Frame, call: Call) -> Value:
    return Unknown()


@frame_method("abs square pow")
def _size(frame: Frame, call: Call) -> Value:
    return Frame(elementwise.unsigned(frame.now))


@frame_method("round")
def _round(frame: Frame, call: Call) -> Value:
    whole = not call.constant(0, "decimals") and frame.now.merged().form is Form.SCORES
    return Frame(frame.now.computed(form=Form.THRESHOLDED if whole else None))


@frame_method(" ".join(_OPERATORS))
def _operator(frame: Frame, call: Call) -> Value:
    other = call.arg(0, "other") or NONE
    return Frame(
        elementwise.operate(call.m, frame.now, _OPERATORS[call.name], other, swapped=False)
    )


@frame_method(STATISTICS)
def _statistic(frame: Frame, call: Call) -> Value:
    place = None if call.name in ("quantile", "value_counts", "describe") else 0
    table, axis = frame.now, call.constant(place, "axis", "dim")
    if "level" in call.kwargs:  # over each row's own parts, once those were stacked
        return Frame(table.computed())
    blends = axis == 0 and table.array and elementwise.predicts(table)
    if blends or axis not in (None, 0, "index"):
        return Frame(aggregation.across(table, call.name))
    if call.name == "value_counts" and table.name:
        counts = aggregation.reduce(call.m, table, call.name, (table.name,))
        return Frame(counts.only("count", counts.merged()))
    return Frame(aggregation.reduce(call.m, table, call.name))


@frame_method("rank qcut")
def _rank(frame: Frame, call: Call) -> Value:
    table = frame.now
    if by_columns(call) or table.grain == () or table.within_row or elementwise.predicts(table):
        return Frame(table.computed())
    name = "quantile" if call.name == "qcut" else call.name
    return Frame(elementwise.blend(call.m, table, Frame(aggregation.reduce(call.m, table, name))))


@function("pandas", "qcut cut")
def _bins(call: Call) -> Value:
    table = call.table(0, "x")
    if table is None:
        return Unknown()
    bins = call.arg(1, "bins", "q") or NONE
    if call.name == "qcut":
        edges: Value = Frame(aggregation.reduce(call.m, table, "quantile"))
    elif isinstance(constant(bins), int):  # equal widths between the extremes
        edges = Frame(aggregation.reduce(call.m, table, "range"))
    else:
        edges = bins
    binned = Frame(_recoded(elementwise.blend(call.m, table, edges)))
    return Seq([binned, edges], fixed=True) if call.constant(None, "retbins") is True else binned


@frame_method("corr corrwith cov")
def _correlation(frame: Frame, call: Call) -> Value:
    table, other = frame.now, call.table(0, "other") if call.name != "cov" else None
    if isinstance(call.arg(0), Const):
        other = None
    reads = (
        other.identity() | (table.identity() if table.name else frozenset())
        if other
        else EVERY_PAIR
    )
    marks = call.m.learn(Kind.SELECTION, "correlation", table.rows, reads=reads or EVERY_PAIR)
    return Frame(Table(table.rows, {}, Column(marks), grain=()))


@frame_method("isna isnull is_null is_nan notna notnull is_not_null")
def _gaps(frame: Frame, call: Call) -> Value:
    table = masks.gaps(frame.now, present="not" in call.name)
    marks = call.m.applied(call.m.learn(Kind.GAP_INDICATOR, call.name, table.rows), table.rows)
    return Frame(table.map(lambda column: column.plus(marks)) if table.grain is None else table)


@function("pandas", "isna isnull notna notnull")
@function("numpy", "isnan")
def _gaps_function(call: Call) -> Value:
    table = (call.arg(0) or NONE).known_table()
    return _gaps(Frame(table), call) if table else Unknown()


@frame_method("isin is_in")
def _isin(frame: Frame, call: Call) -> Value:
    return Frame(masks.membership(frame.now, call.arg(0, "values") or NONE))


@frame_method("between is_between")
def _between(frame: Frame, call: Call) -> Value:
    low = masks.compared(call.m, frame.now, ">=", call.arg(0, "left") or NONE)
    high = masks.compared(call.m, frame.now, "<=", call.arg(1, "right") or NONE)
    return Frame(masks.combined(call.m, low, "&", Frame(high)))


def _recoded(table: Table, by: Value | None = None) -> Table:
    """Unless `by` is a dictionary that gives each value a value of its own."""
    one_to_one = isinstance(by, Dict) and len({v.text() for v in by.store.values()}) == len(
        by.store
    )
    plain = table.name and table.merged().form is Form.PLAIN and not elementwise.predicts(table)
    return table.computed(form=Form.RECODED) if plain and not one_to_one else table


def _by_column(m: Machine, table: Table, values: Value) -> Table:
    """`values` put into the table; a dictionary has one for each column."""
    if isinstance(values, Dict) and table.name is None:
        for name, value in values.store.items():
            column = elementwise.blend(m, table.select([str(name)]), value, keep_bases=True)
            table = table.assign(column.columns)
        return table
    return elementwise.blend(m, table, values, keep_bases=True)


@frame_method("fillna fill_null fill_nan combine_first")
def _fill(frame: Frame, call: Call) -> Value:
    m, table = call.m, frame.now
    method = call.constant(1, "method", "strategy")
    if method in ("bfill", "backfill", "backward"):
        return fill_backwards(frame, call)
    value = call.given(0, "value", "other")
    if method in ("mean", "min", "max"):
        value = Frame(aggregation.reduce(m, table, method))
    if value is None or table.grain is not None or elementwise.predicts(table):
        return frame.result(call, elementwise.blend(m, table, value or NONE))
    filled = _by_column(m, table, value)
    # A text such as "missing" records the gap, and a lookup that finds nothing leaves none.
    if not isinstance(constant(value), str) and len(table.merged().marks) == 0:
        filled = filled.computed(
            m.applied(m.learn(Kind.FILL, f"`{call.name}`", table.rows), table.rows)
        )
    return frame.result(call, filled)


@frame_method("replace replace_strict")
def _replace(frame: Frame, call: Call) -> Value:
    new = call.arg(1, "value") or call.arg(0, "to_replace") or NONE
    if isinstance(new, Dict) and not all(isinstance(value, Dict) for value in new.store.values()):
        new = Unknown(new.all_marks())
    return frame.result(call, _by_column(call.m, _recoded(frame.now, call.arg(0)), new))


@frame_method("clip clip_lower clip_upper clamp")
def _clip(frame: Frame, call: Call) -> Value:
    return frame.result(call, elementwise.blend_all(call.m, frame.now, call.values()))


@frame_method("where mask")
def _where(frame: Frame, call: Call) -> Value:
    mask = call.table(0, "cond") or frame.now
    return frame.result(call, elementwise.choose(call.m, mask, frame, call.arg(1, "other") or NONE))


@frame_method("update")
def _update(frame: Frame, call: Call) -> Value:
    frame.overwrite(
        call.m, elementwise.blend(call.m, frame.now, call.arg(0) or NONE, keep_bases=True)
    )
    return NONE


@frame_method("pipe")
def _pipe(frame: Frame, call: Call) -> Value:
    onward = call.onward("pipe", frame, *call.args[1:])
    onward.kwargs = call.kwargs
    return (call.arg(0) or NONE).invoke(onward)


class Row(Frame):
    """The row that an `apply` hands to its function; it notes which columns are read."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.read: dict[str, Column] = {}

    def item(self, m: Machine, key: Value) -> Value:
        found = super().item(m, key)
        if table := found.known_table():
            self.read[key.text()] = table.merged()
        return found


def call_on(call: Call, function: Value, data: Frame) -> Value:
    """The `function` of an `apply` or the like, given as a name or as something to call."""
    name = constant(function)
    if isinstance(name, str):
        return data.method(call.onward(name)) if name in FRAME_METHODS else Unknown()
    extra = call.kwargs.get("args")
    onward = call.onward("", data, *(extra.items if isinstance(extra, Seq) else ()))
    onward.kwargs = {
        k: v for k, v in call.kwargs.items() if k not in ("axis", "args", "func", "raw")
    }
    return function.invoke(onward)


@frame_method(
    "apply progress_apply parallel_apply map applymap map_elements transform agg aggregate"
)
def _apply(frame: Frame, call: Call) -> Value:
    m, table = call.m, _recoded(frame.now, call.arg(0))
    if table.grain and by_columns(call, 1):  # a summary's rows are rows like any other
        result = _apply(Frame(table.but(grain=None)), call).known_table()
        return Frame(result.but(grain=table.grain)) if result else Unknown()
    function = call.arg(0, "func", "arg", "function") or NONE
    if call.name.startswith("agg") and isinstance(function, Seq | Dict):
        rowwise = by_columns(call, 1)
        return Frame(
            aggregation.across(table, "agg") if rowwise else aggregation.reduce(m, table, "agg")
        )
    if not isinstance(function, Function | Bound | Method | Library) and call.name in (
        "map",
        "map_elements",
    ):
        looked_up = function.known_table()
        if looked_up and looked_up.grain is None:  # a column indexed by key
            function = Unknown(function.all_marks())
        mapped = elementwise.blend(m, table, function)
        if looked_up or function.all_marks():  # the key no longer shows in the value
            mapped = mapped.map(lambda column: column._replace(bases=frozenset({new_symbol()})))
            return Frame(mapped.only(new_symbol(), mapped.merged()) if mapped.name else mapped)
        return Frame(mapped)
    whole_columns = call.name.startswith(("agg", "transform")) or (
        table.name is None and "map" not in call.name and not by_columns(call, 1)
    )
    if whole_columns and not by_columns(call, 1):
        result = call_on(call, function, Frame(table)).known_table()
        return Frame(result or table.computed())
    row = Row(table.one_row())
    value = call_on(call, function, row)
    result = value.table(m) if isinstance(value, Seq) else value.known_table()
    if result and result.grain == table.grain and result.rows.overlaps(table.rows):
        result = result.but(rows=table.rows, within_row=table.within_row, group=table.group)
        return Frame(result)
    base = table
    if by_columns(call, 1):  # a value that was picked by conditions depends on what they read
        base = aggregation.across(table.but(columns=row.read, rest=None) if row.read else table, "")
    mapped = elementwise.blend(m, base, Unknown(value.all_marks()))
    cuts = elementwise.predicts(table) and all(isinstance(v, Const) for v in options_of(value))
    return Frame(mapped.computed(form=Form.THRESHOLDED) if cuts else mapped)


@function(
    "pandas", "to_datetime DatetimeIndex to_numeric to_timedelta Categorical factorize unique"
)
def _convert(call: Call) -> Value:
    value = call.arg(0, "arg") or NONE
    table = value.known_table()
    if table is None:
        return value if isinstance(value, Const) else Unknown()
    times = "atetime" in call.name
    for source in table.rows.sources if times and table.name else ():
        source.times.add(table.name or "")
    converted = Frame(table.collapsed().computed(form=Form.TIMES) if times else table.computed())
    return Seq([converted, Unknown()], fixed=True) if call.name == "factorize" else converted


@frame_method("factorize")
def _factorize(frame: Frame, call: Call) -> Value:
    return Seq([Frame(frame.now.computed()), Unknown()], fixed=True)


@function("pandas", "Timestamp")
@function("datetime", "datetime date")
def _moment(call: Call) -> Value:
    parts = [constant(value) for value in call.args]
    if parts and all(isinstance(part, int) for part in parts):
        return Const("-".join(f"{part:02}" for part in parts))
    return call.args[0] if len(parts) == 1 else Unknown()
