"""numpy's arithmetic and statistics, and their twins in scipy, PyTorch and TensorFlow."""

from __future__ import annotations

from collections.abc import Callable

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import (
    MISSING_VALUE,
    NONE,
    Call,
    Const,
    Value,
    constant,
    marks_of,
)
from leakguard.interpreter.events import splitting
from leakguard.interpreter.events.choices import ordered, picked, ranked
from leakguard.interpreter.python.objects import Function
from leakguard.interpreter.python.operators import binary, compare
from leakguard.interpreter.tables import aggregation, elementwise, filtering, masks
from leakguard.interpreter.tables.aggregation import SOME_AGGREGATE
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.aggregates import aggregate, reduce_list
from leakguard.libraries.expressions import Expression, with_values
from leakguard.libraries.numpy import SPEC
from leakguard.model.events import Kind

SPEC.constants.update(dict.fromkeys(("numpy.nan", "numpy.NaN", "pandas.NA"), MISSING_VALUE))
_UNSIGNED = ("abs", "absolute", "fabs", "square", "power")
ARRAYS = "numpy torch scipy keras cupy"


def data_in(call: Call, place: int = 0) -> Table | None:
    """The argument's table. Something unseen is not taken for data on so little evidence."""
    value = call.arg(place, "a", "x", "data", "input") or NONE
    likely = isinstance(value, Seq) or (isinstance(value, Unknown) and value.parent)
    return value.table(call.m) if likely else value.known_table()


@SPEC.function(
    ARRAYS,
    "array asarray asanyarray ascontiguousarray matrix copy reshape ravel squeeze expand_dims "
    "atleast_2d transpose float32 float64 int32 int64 tensor Tensor FloatTensor LongTensor "
    "from_numpy as_tensor convert_to_tensor constant csr_matrix csc_matrix coo_matrix csr_array "
    "pad_sequences to_categorical Variable unsqueeze flatten cast sort flip flipud "
    "atleast_1d atleast_3d asfortranarray asmatrix astype swapaxes moveaxis",
)
@SPEC.function("sklearn", "check_array column_or_1d as_float_array")
def _array(call: Call) -> Value:
    value = call.arg(0, "object", "sequences") or NONE
    call.ignore_unread()
    if (
        isinstance(value, Seq)
        and all(isinstance(constant(item), str) for item in value.items[:1])
        and value.items
    ):
        return value
    if isinstance(value, Unknown) and not value.became:
        return value
    table = value.table(call.m)
    if table and call.name in ("flip", "flipud") and call.constant(1, "axis") in (None, 0):
        table = table.with_hints(order=table.hints.order.reversed())
    return Frame(table.replace(array=True)) if table else Unknown(value.all_marks())


@SPEC.function(
    ARRAYS,
    "log log1p log2 log10 exp expm1 sqrt cbrt square power abs absolute fabs sign sin cos tan tanh "
    "arctan arctan2 arcsin arcsinh radians floor ceil clip maximum minimum nan_to_num digitize "
    "searchsorted boxcox1p inv_boxcox expit logit sigmoid softmax dot matmul isfinite isinf "
    "interp take reciprocal logical_not logical_xor arccos arccosh arctanh acos acosh asin asinh "
    "atan atan2 atanh sinh cosh deg2rad rad2deg degrees hypot exp2 logaddexp logaddexp2 pow "
    "float_power fmod mod remainder floor_divide negative positive trunc heaviside "
    "copysign signbit isclose isnat real imag conj conjugate angle erf",
)
@SPEC.function("numpy torch", "fmax fmin")  # scipy's `fmin` is an optimiser
def _elementwise(call: Call) -> Value:
    if call.args and isinstance(lazy := call.args[0], Expression):
        return lazy.derived(lambda table: _elementwise(with_values(call, table)))
    table = max(
        (table for place in range(len(call.args)) if (table := data_in(call, place))),
        key=elementwise.granularity,
        default=None,
    )
    if table is None:
        value = call.arg(0) or NONE
        return (
            value
            if isinstance(value, Unknown | Number) and not call.marks()
            else Unknown(call.marks())
        )
    result = elementwise.unsigned(table) if call.name in _UNSIGNED else table.computed()
    for value in call.values():
        if value.known_table() is not table:
            result = elementwise.combine(
                call.m, result, value, keep_bases=call.name in ("clip", "nan_to_num")
            )
    return Frame(result)


_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "true_divide": "/"}
_OPERATORS |= {"logical_and": "&", "logical_or": "|", "equal": "==", "eq": "==", "not_equal": "!="}
_OPERATORS |= {"greater": ">", "greater_equal": ">=", "less": "<", "less_equal": "<="}


@SPEC.function(ARRAYS, " ".join(_OPERATORS))
def _operator(call: Call) -> Value:
    operator = _OPERATORS[call.name]
    action = compare if operator in masks.SWAPPED else binary
    return action(call.m, operator, call.arg(0) or NONE, call.arg(1) or NONE)


@SPEC.function(ARRAYS, "round around round_ rint")
def _round(call: Call) -> Value:
    table = data_in(call)
    return (
        Frame(table).method(call.forwarded("round", *call.args[1:], **call.kwargs))
        if table
        else Unknown(call.marks())
    )


@SPEC.function(
    ARRAYS + " statistics",
    "mean average median std var sum min max amin amax percentile quantile argmax argmin ptp "
    "nanmean nanmedian nanstd nanvar nansum nanmin nanmax nanpercentile nanquantile nanargmax "
    "mode skew kurtosis iqr gmean hmean stdev count_nonzero norm any all reduce_mean prod nanprod "
    "nanargmin",
)
def _reduce(call: Call) -> Value:
    value = call.arg(0, "a") or NONE
    axis_place = {"percentile": 2, "quantile": 2, "nanpercentile": 2, "nanquantile": 2, "norm": 2}
    axis = call.constant(axis_place.get(call.name, 1), "axis", "dim")
    if isinstance(value, Seq) and any(item.known_table() for item in value.items):
        result = reduce_list(call, value, over_items=axis == 0)
        weights = call.given(None, "weights")
        table = result.known_table()
        return Frame(elementwise.combine(call.m, table, weights)) if table and weights else result
    table = data_in(call)
    if table is None:
        marks = call.marks()
        if "arg" in call.name:
            return Unknown(picked(call.m, marks))
        return Unknown(marks | ranked(call.m, marks) if call.name[-3:] in ("max", "min") else marks)
    if call.name == "norm":
        table = elementwise.unsigned(table)
    rowwise = isinstance(axis, int) and axis != 0
    if (rowwise or (axis == 0 and elementwise.predicts(table))) and table.grain is None:
        result = Frame(aggregation.across(table, aggregate(call.name)))
        if call.name == "max" and "axis" not in call.kwargs and elementwise.predicts(table):
            return Seq(
                [result, Frame(aggregation.across(table, aggregate("argmax")))], fixed=True
            )  # PyTorch's
        return result
    return Frame(aggregation.reduce(call.m, table, aggregate(call.name)))


@SPEC.function(ARRAYS, "argsort argpartition")
def _argsort(call: Call) -> Value:
    table = data_in(call)
    marks = ordered(call.m, call.marks())
    return Frame(table.computed(marks)) if table else Unknown(call.marks() | marks)


@SPEC.function("numpy", "unique")
def _unique(call: Call) -> Value:
    table = data_in(call)
    if table is None:
        return Unknown(call.marks())
    values = Frame(table).method(call.forwarded("unique"))
    extras: dict[str, Callable[[], Value]] = {
        "return_index": lambda: Frame(filtering.unknown_rows(call.m, splitting.positions(table))),
        "return_inverse": lambda: Frame(table.computed().replace(array=True)),
        "return_counts": lambda: _totals(call, table, None),
    }
    asked = [make() for name, make in extras.items() if call.constant(None, name)]
    return Seq([values, *asked], fixed=True) if asked else values


def _totals(call: Call, keys: Table, weights: Value | None) -> Value:
    """For each value of `keys`, the number of its rows or the sum of their `weights`."""
    summed = weights and weights.row_table()
    statistic = aggregate("sum" if summed else "value_counts")
    by = (keys.name or new_symbol(),)
    totals = aggregation.reduce(call.m, (summed or keys).collapsed(), statistic, by)
    return Frame(totals.replace(array=True))


@SPEC.function("numpy", "bincount")
def _bincount(call: Call) -> Value:
    table, weights = data_in(call), call.given(1, "weights")
    call.ignore_unread()
    return _totals(call, table, weights) if table else Unknown(call.marks())


@SPEC.function("numpy", "histogram histogram_bin_edges")
def _histogram(call: Call) -> Value:
    table = data_in(call)
    if table is None:
        return Unknown(call.marks())
    bins, limits = call.given(1, "bins") or NONE, call.given(2, "range")
    edges: Value = Unknown(marks_of([bins, limits or NONE]))
    if isinstance(bins, Const | Number) and not limits:  # equal widths between the extremes
        edges = Frame(aggregation.reduce(call.m, table, aggregate("range")).replace(array=True))
    if call.name != "histogram":
        return edges
    return Seq([_totals(call, table, call.given(4, "weights")), edges], fixed=True)


@SPEC.function("numpy scipy", "svd svds cov")
def _decompose(call: Call) -> Value:
    table = data_in(call)
    if table is None or table.row_scope or table.grain is not None:
        return Unknown(call.marks())
    marks = call.m.learn(Kind.TRANSFORMER, f"`{call.name}`", table.rows, call.site)
    if call.name == "cov":
        return Unknown(marks)
    left = Frame(table.uncertain().computed(call.m.applied(marks, table.rows)))
    return Seq([left, Unknown(marks), Unknown(marks)], fixed=True)


@SPEC.function("numpy", "corrcoef")
def _corrcoef(call: Call) -> Value:
    table = data_in(call)
    return Frame(table).method(call.forwarded("corr", *call.args[1:2])) if table else Unknown()


@SPEC.function("numpy", "isin in1d")
def _isin(call: Call) -> Value:
    table = data_in(call)
    return (
        Frame(masks.membership(call.m, table, call.arg(1) or NONE))
        if table
        else Unknown(call.marks())
    )


@SPEC.function("numpy", "select")
def _select(call: Call) -> Value:
    conditions = data_in(call)
    if conditions is None:
        return Unknown(call.marks())
    result = aggregation.across(conditions, SOME_AGGREGATE)
    choices = (call.arg(1, "choicelist") or NONE).elements(call.m)[0]
    default = call.arg(2, "default") or NONE
    return Frame(elementwise.combine_all(call.m, result, [*choices, default]))


@SPEC.function(ARRAYS, "where nonzero flatnonzero argwhere")
def _where(call: Call) -> Value:
    mask = data_in(call)
    if mask is None:
        tables = [table for value in call.args[1:] if (table := value.known_table())]
        return (
            Frame(elementwise.combine_all(call.m, tables[0], call.args))
            if tables
            else Unknown(call.marks())
        )
    if len(call.args) == 3:
        return Frame(elementwise.choose(call.m, mask, call.args[1], call.args[2]))
    if mask.grain is not None:
        return Frame(mask)
    picked = Frame(filtering.pick(call.m, splitting.positions(mask), Frame(mask)))
    return picked if call.name in ("flatnonzero", "argwhere") else Seq([picked], fixed=True)


@SPEC.function("numpy", "apply_along_axis")
def _apply_along_axis(call: Call) -> Value:
    table, axis = data_in(call, 2), call.constant(1, "axis")
    followed = axis in (1, -1) or (axis == 0 and isinstance(call.arg(0), Function))
    if table is None or len(call.args) != 3 or not followed:
        return call.unknown(name="numpy.apply_along_axis")
    return Frame(table).method(call.forwarded("apply", call.args[0], axis=Const(abs(axis))))


@SPEC.function("scipy", "cdist")
@SPEC.function(
    "sklearn",
    "pairwise_distances pairwise_kernels cosine_similarity cosine_distances euclidean_distances "
    "manhattan_distances haversine_distances linear_kernel rbf_kernel polynomial_kernel",
)
def _distances(call: Call) -> Value:
    """Distances to fixed points. Those to other rows are not followed."""
    rows, points = data_in(call), call.given(1, "Y", "XB")
    fixed = points and (points.all_marks() or isinstance(points, Seq)) and not points.row_table()
    if not (rows and points and fixed):
        return call.unknown(name=call.name)
    distances = aggregation.across(rows, SOME_AGGREGATE)
    return Frame(elementwise.combine(call.m, distances, Unknown(points.all_marks())))


class Vectorized(Value):
    def __init__(self, function: Value) -> None:
        self.function = function

    def invoke(self, call: Call) -> Value:
        table = data_in(call)
        if table is None or len(call.args) > 1:
            return self.function.invoke(call)
        return Frame(table).method(call.forwarded("map", self.function))


SPEC.function("numpy", "vectorize")(lambda call: Vectorized(call.arg(0, "pyfunc") or NONE))
