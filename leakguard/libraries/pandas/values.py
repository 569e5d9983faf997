"""pandas: computing new values, one by one or as statistics."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.merging import options_of
from leakguard.interpreter.domain.rows import By, side
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import EVERY_PAIR, Column, Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Method, Value, constant
from leakguard.interpreter.events.inputs import REPEATS
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Bound, Function
from leakguard.interpreter.tables import aggregation, arithmetic, elementwise, masks
from leakguard.interpreter.tables.aggregation import SOME_AGGREGATE
from leakguard.interpreter.tables.frames import ColumnList, Frame
from leakguard.libraries.aggregates import aggregate
from leakguard.libraries.numpy.shapes import by_columns
from leakguard.libraries.pandas import SPEC
from leakguard.libraries.pandas.conventions import evaluated, result_of, with_fill_value
from leakguard.libraries.pandas.times import duration
from leakguard.libraries.pandas.windows import filled_by
from leakguard.model.events import Kind

STATISTICS = (
    "mean median mode std var sum min max quantile count nunique n_unique skew kurt kurtosis sem "
    "mad prod describe value_counts idxmax idxmin argmax argmin ptp any all"
)
OPERATORS = {"add": "+", "sub": "-", "subtract": "-", "mul": "*", "multiply": "*", "div": "/"}
OPERATORS |= {"divide": "/", "truediv": "/", "floordiv": "//", "mod": "%", "dot": "@"}
OPERATORS |= {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}


@SPEC.method(
    Frame,
    "copy astype convert_dtypes infer_objects squeeze ravel to_dict to_series to_pandas compute "
    "item tz_localize tz_convert to_period to_timestamp keys set_output",
)
def _same(frame: Frame, call: Call) -> Value:
    call.ignore_unread()
    return result_of(frame, call, frame.now)


@SPEC.method(Frame, "tolist to_list")
def _list(frame: Frame, call: Call) -> Value:
    return ColumnList(frame.now.replace(array=True)) if frame.now.grain is None else frame


@SPEC.method(Frame, "to_numpy to_records as_matrix numpy values")
def _array(frame: Frame, call: Call) -> Value:
    return Frame(frame.now.replace(array=True))


@SPEC.method(Frame, "info hist plot boxplot to_string to_markdown to_html to_latex memory_usage")
def _shown(frame: Frame, call: Call) -> Value:
    return Unknown()


@SPEC.method(Frame, "duplicated")
def _duplicated(frame: Frame, call: Call) -> Value:
    mask = Column(bases=frozenset({new_symbol()}), test=(side(By.VALUE, REPEATS),))
    return Frame(frame.now.only(new_symbol(), mask))


@SPEC.method(Frame, "abs square pow")
def _size(frame: Frame, call: Call) -> Value:
    return Frame(elementwise.combine_all(call.m, elementwise.unsigned(frame.now), call.args))


@SPEC.method(Frame, "round")
def _round(frame: Frame, call: Call) -> Value:
    whole = not call.constant(0, "decimals") and frame.now.merged().form is Form.SCORES
    return Frame(frame.now.computed(form=Form.THRESHOLDED if whole else None))


@SPEC.method(Frame, " ".join(OPERATORS))
@SPEC.method(Frame, "radd rsub rmul rdiv rtruediv rfloordiv rmod")
def _operator(frame: Frame, call: Call) -> Value:
    other = call.arg(0, "other") or NONE
    table = with_fill_value(call, frame.now)
    operator, swapped = OPERATORS[call.name.removeprefix("r")], call.name.startswith("r")
    return Frame(arithmetic.operate(call.m, table, operator, other, swapped=swapped))


@SPEC.method(Frame, STATISTICS)
def _statistic(frame: Frame, call: Call) -> Value:
    place = None if call.name in ("quantile", "value_counts", "describe") else 0
    table, axis = frame.now, call.constant(place, "axis", "dim")
    if "level" in call.kwargs:  # over each row's own parts, once those were stacked
        return Frame(table.computed())
    blends = axis == 0 and table.array and elementwise.predicts(table)
    if blends or axis not in (None, 0, "index"):
        return Frame(aggregation.across(table, aggregate(call.name)))
    if call.name == "value_counts" and table.name:
        counts = aggregation.reduce(call.m, table, aggregate(call.name), (table.name,))
        return Frame(counts.only("count", counts.merged()))
    return Frame(aggregation.reduce(call.m, table, aggregate(call.name)))


@SPEC.method(Frame, "rank qcut")
def _rank(frame: Frame, call: Call) -> Value:
    table = frame.now
    if by_columns(call) or table.grain == () or table.row_scope or elementwise.predicts(table):
        return Frame(table.computed())
    name = "quantile" if call.name == "qcut" else call.name
    return Frame(
        elementwise.combine(
            call.m, table, Frame(aggregation.reduce(call.m, table, aggregate(name)))
        )
    )


@SPEC.function("pandas", "qcut cut")
def _bins(call: Call) -> Value:
    table = call.table(0, "x")
    if table is None:
        return Unknown()
    bins = call.arg(1, "bins", "q") or NONE
    if call.name == "qcut":
        edges: Value = Frame(aggregation.reduce(call.m, table, aggregate("quantile")))
    elif isinstance(constant(bins), int):  # equal widths between the extremes
        edges = Frame(aggregation.reduce(call.m, table, aggregate("range")))
    else:
        edges = bins
    binned = Frame(elementwise.recoded(elementwise.combine(call.m, table, edges)))
    return Seq([binned, edges], fixed=True) if call.constant(None, "retbins") is True else binned


@SPEC.method(Frame, "corr corrwith cov")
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


@SPEC.method(Frame, "isna isnull notna notnull")
def _missing(frame: Frame, call: Call) -> Value:
    return Frame(masks.missing(call.m, frame.now, call.name, present="not" in call.name))


@SPEC.function("pandas", "isna isnull notna notnull")
@SPEC.function("numpy", "isnan")
def _missing_function(call: Call) -> Value:
    table = (call.arg(0) or NONE).known_table()
    return _missing(Frame(table), call) if table else Unknown()


@SPEC.method(Frame, "isin")
def _isin(frame: Frame, call: Call) -> Value:
    return Frame(masks.membership(call.m, frame.now, call.arg(0, "values") or NONE))


@SPEC.method(Frame, "between")
def _between(frame: Frame, call: Call) -> Value:
    low, high = call.arg(0, "left") or NONE, call.arg(1, "right") or NONE
    return Frame(masks.between(call.m, frame.now, low, high))


@SPEC.method(Frame, "fillna combine_first")
def _fill(frame: Frame, call: Call) -> Value:
    if call.given(1, "method"):
        return result_of(frame, call, filled_by(call, frame.now, call.constant(1, "method")))
    value = call.given(0, "value", "other")
    return result_of(frame, call, elementwise.filled(call.m, frame.now, value, call.name))


@SPEC.method(Frame, "replace")
def _replace(frame: Frame, call: Call) -> Value:
    new = call.arg(1, "value") or call.arg(0, "to_replace") or NONE
    if isinstance(new, Dict) and not all(isinstance(value, Dict) for value in new.store.values()):
        new = Unknown(new.all_marks())
    return result_of(
        frame,
        call,
        elementwise.substituted(call.m, elementwise.recoded(frame.now, call.arg(0)), new),
    )


@SPEC.method(Frame, "clip clip_lower clip_upper clamp")
def _clip(frame: Frame, call: Call) -> Value:
    return result_of(frame, call, elementwise.combine_all(call.m, frame.now, call.values()))


@SPEC.method(Frame, "where mask")
def _where(frame: Frame, call: Call) -> Value:
    condition = evaluated(call.m, frame, call.arg(0, "cond") or frame)
    other = evaluated(call.m, frame, call.arg(1, "other") or NONE)
    mask = condition.table(call.m) or frame.now
    return result_of(frame, call, elementwise.choose(call.m, mask, frame, other))


@SPEC.method(Frame, "case_when")
def _case_when(frame: Frame, call: Call) -> Value:
    m, result = call.m, frame
    for case in reversed((call.arg(0, "caselist") or NONE).elements(m)[0]):
        condition, value = (evaluated(m, frame, part) for part in case.unpack(m, 2))
        result = Frame(elementwise.choose(m, condition.table(m) or frame.now, value, result))
    return result


@SPEC.method(Frame, "update")
def _update(frame: Frame, call: Call) -> Value:
    frame.overwrite(
        call.m, elementwise.combine(call.m, frame.now, call.arg(0) or NONE, keep_bases=True)
    )
    return NONE


@SPEC.method(Frame, "pipe")
def _pipe(frame: Frame, call: Call) -> Value:
    call.ignore_unread()  # the function decides what becomes of them
    forwarded = call.forwarded("pipe", frame, *call.args[1:])
    forwarded.kwargs = call.kwargs
    return (call.arg(0) or NONE).invoke(forwarded)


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
        return (
            data.method(call.forwarded(name)) if call.m.libraries.method(Frame, name) else Unknown()
        )
    call.ignore_unread()  # the function decides what becomes of them
    extra = call.kwargs.get("args")
    forwarded = call.forwarded("", data, *(extra.items if isinstance(extra, Seq) else ()))
    forwarded.kwargs = {
        k: v for k, v in call.kwargs.items() if k not in ("axis", "args", "func", "raw")
    }
    return function.invoke(forwarded)


@SPEC.method(
    Frame, "apply progress_apply parallel_apply map applymap map_elements transform agg aggregate"
)
def _apply(frame: Frame, call: Call) -> Value:
    m, table = call.m, elementwise.recoded(frame.now, call.arg(0))
    if table.grain and by_columns(call, 1):  # a summary's rows are rows like any other
        result = _apply(Frame(table.replace(grain=None)), call).known_table()
        return Frame(result.replace(grain=table.grain)) if result else Unknown()
    function = call.arg(0, "func", "arg", "function") or NONE
    if call.name.startswith("agg") and isinstance(function, Seq | Dict):
        rowwise = by_columns(call, 1)
        return Frame(
            aggregation.across(table, SOME_AGGREGATE)
            if rowwise
            else aggregation.reduce(m, table, SOME_AGGREGATE)
        )
    if not isinstance(function, Function | Bound | Method | Library) and call.name in (
        "map",
        "map_elements",
    ):
        looked_up = function.known_table()
        if looked_up and looked_up.grain is None:  # a column indexed by key
            function = Unknown(function.all_marks())
        mapped = elementwise.combine(m, table, function)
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
        result = result.replace(rows=table.rows, row_scope=table.row_scope, group=table.group)
        return Frame(result)
    base = table
    if by_columns(call, 1):  # a value that was picked by conditions depends on what they read
        base = aggregation.across(
            table.replace(columns=row.read, rest=None) if row.read else table, SOME_AGGREGATE
        )
    mapped = elementwise.combine(m, base, Unknown(value.all_marks()))
    cuts = elementwise.predicts(table) and all(isinstance(v, Const) for v in options_of(value))
    return Frame(mapped.computed(form=Form.THRESHOLDED) if cuts else mapped)


@SPEC.function(
    "pandas", "to_datetime DatetimeIndex to_numeric to_timedelta Categorical factorize unique"
)
def _convert(call: Call) -> Value:
    value = call.arg(0, "arg") or NONE
    table = value.known_table()
    if table is None:
        lone = isinstance(value, Const) or (call.name == "to_datetime" and not value.parts())
        if call.name == "to_timedelta":
            return duration(call)
        return value if lone and not isinstance(value, Seq) else Unknown()
    times = "atetime" in call.name
    if times and table.merged().time:
        return value
    for source in table.rows.sources if times and table.name else ():
        source.times.add(table.name or "")
    converted = Frame(table.collapsed().computed(form=Form.TIMES) if times else table.computed())
    return Seq([converted, Unknown()], fixed=True) if call.name == "factorize" else converted


@SPEC.method(Frame, "factorize")
def _factorize(frame: Frame, call: Call) -> Value:
    return Seq([Frame(frame.now.computed()), Unknown()], fixed=True)
