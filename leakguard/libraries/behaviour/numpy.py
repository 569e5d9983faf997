"""numpy, and the functions of scipy, PyTorch and TensorFlow that mirror it."""

from __future__ import annotations

from itertools import pairwise

from leakguard.events import Basis, Evidence, Kind
from leakguard.flow import (
    blending,
    cutting,
    masks,
    ordering,
    registry,
    splitting,
    stacking,
    statistics,
)
from leakguard.flow.choosing import ranked
from leakguard.flow.containers import Seq
from leakguard.flow.frames import Frame
from leakguard.flow.imports import Library
from leakguard.flow.indexing import placed
from leakguard.flow.machine import Machine
from leakguard.flow.operators import binary, compare
from leakguard.flow.registry import function
from leakguard.flow.rows import NOWHERE, Source
from leakguard.flow.symbols import new_symbol
from leakguard.flow.table import NO_MARKS, Column, Form, Sure, Table
from leakguard.flow.unknowns import Noise, Number, Unknown
from leakguard.flow.values import NONE, Call, SliceValue, Value, constant
from leakguard.libraries.behaviour.pandas_columns import Shape, by_columns

registry.WELL_KNOWN.update(np="numpy")
_UNSIGNED = ("abs", "absolute", "fabs", "square", "power")
_ARRAYS = "numpy torch scipy keras cupy"


def _data(call: Call, place: int = 0) -> Table | None:
    """The argument's table. Something unseen is not taken for data on so little evidence."""
    value = call.arg(place, "a", "x", "data", "input") or NONE
    return value.known_table() or (
        value.table(call.m) if isinstance(value, Seq) or getattr(value, "parent", None) else None
    )


@function(
    _ARRAYS,
    "array asarray asanyarray ascontiguousarray matrix copy reshape ravel squeeze expand_dims "
    "atleast_2d transpose float32 float64 int32 int64 tensor Tensor FloatTensor LongTensor "
    "from_numpy as_tensor convert_to_tensor constant csr_matrix csc_matrix coo_matrix csr_array "
    "pad_sequences to_categorical Variable unsqueeze flatten cast sort flip",
)
@function("sklearn", "check_array column_or_1d")
def _array(call: Call) -> Value:
    value = call.arg(0, "object", "sequences") or NONE
    if (
        isinstance(value, Seq)
        and all(isinstance(constant(item), str) for item in value.items[:1])
        and value.items
    ):
        return value
    if isinstance(value, Unknown) and not value.became:
        return value
    table = value.table(call.m)
    return Frame(table.but(array=True)) if table else Unknown(value.all_marks())


@function(
    _ARRAYS,
    "log log1p log2 log10 exp expm1 sqrt cbrt square power abs absolute fabs sign sin cos tan tanh "
    "arctan arctan2 arcsin arcsinh radians floor ceil clip maximum minimum nan_to_num digitize "
    "searchsorted boxcox1p inv_boxcox expit logit sigmoid softmax dot matmul isfinite isinf "
    "interp take reciprocal logical_not",
)
def _elementwise(call: Call) -> Value:
    table = max(
        (table for place in range(len(call.args)) if (table := _data(call, place))),
        key=blending.fineness,
        default=None,
    )
    if table is None:
        value = call.arg(0) or NONE
        return (
            value
            if isinstance(value, Unknown | Number) and not call.marks()
            else Unknown(call.marks())
        )
    result = blending.unsigned(table) if call.name in _UNSIGNED else table.computed()
    for value in call.values():
        if value.known_table() is not table:
            result = blending.blend(
                call.m, result, value, keep_bases=call.name in ("clip", "nan_to_num")
            )
    return Frame(result)


_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "true_divide": "/"}
_OPERATORS |= {"logical_and": "&", "logical_or": "|", "equal": "==", "eq": "==", "greater": ">"}


@function(_ARRAYS, " ".join(_OPERATORS))
def _operator(call: Call) -> Value:
    operator = _OPERATORS[call.name]
    action = compare if operator in masks.SWAPPED else binary
    return action(call.m, operator, call.arg(0) or NONE, call.arg(1) or NONE)


@function(_ARRAYS, "round around round_ rint")
def _round(call: Call) -> Value:
    table = _data(call)
    return (
        Frame(table).method(call.onward("round", *call.args[1:], **call.kwargs))
        if table
        else Unknown(call.marks())
    )


def reduce_list(call: Call, sequence: Seq, *, over_items: bool) -> Value:
    """A mean or sum of a list of arrays blends them, row for row."""
    tables = stacking.tables_in(call.m, sequence)
    if over_items and not any(table.within_row or table.grain is not None for table in tables):
        blended = blending.blend_all(call.m, tables[0], map(Frame, tables[1:]))
        return Frame(statistics.across(blended, call.name))
    table = sequence.table(call.m)
    return Frame(statistics.reduce(call.m, table, call.name)) if table else Unknown()


@function(
    _ARRAYS + " statistics",
    "mean average median std var sum min max amin amax percentile quantile argmax argmin ptp "
    "nanmean nanmedian nanstd nanvar nansum nanmin nanmax nanpercentile nanquantile nanargmax "
    "mode skew kurtosis iqr gmean hmean stdev count_nonzero norm any all reduce_mean",
)
def _reduce(call: Call) -> Value:
    value = call.arg(0, "a") or NONE
    axis_place = {"percentile": 2, "quantile": 2, "nanpercentile": 2, "nanquantile": 2, "norm": 2}
    axis = call.constant(axis_place.get(call.name, 1), "axis", "dim")
    if isinstance(value, Seq) and any(item.known_table() for item in value.items):
        result = reduce_list(call, value, over_items=axis == 0)
        weights = call.given(None, "weights")
        table = result.known_table()
        return Frame(blending.blend(call.m, table, weights)) if table and weights else result
    table = _data(call)
    if table is None:
        return Unknown(
            call.marks()
            | (
                ranked(call.m, call.marks())
                if "m" in call.name[-3:] and "mean" not in call.name
                else NO_MARKS
            )
        )
    if call.name == "norm":
        table = blending.unsigned(table)
    rowwise = isinstance(axis, int) and axis != 0
    if (rowwise or (axis == 0 and blending.predicts(table))) and table.grain is None:
        result = Frame(statistics.across(table, call.name))
        if call.name == "max" and "axis" not in call.kwargs and blending.predicts(table):
            return Seq([result, Frame(statistics.across(table, "argmax"))], fixed=True)  # PyTorch's
        return result
    return Frame(statistics.reduce(call.m, table, call.name))


@function(_ARRAYS, "argsort argpartition")
def _argsort(call: Call) -> Value:
    table = _data(call)
    marks = ranked(call.m, call.marks())
    return Frame(table.computed(marks)) if table else Unknown(call.marks() | marks)


@function("numpy", "unique bincount histogram")
def _unique(call: Call) -> Value:
    table = _data(call)
    if table and call.name == "unique" and not call.kwargs:
        return Frame(table).method(call.onward("unique"))
    return Unknown()


@function("numpy scipy", "svd svds cov")
def _decompose(call: Call) -> Value:
    table = _data(call)
    if table is None or table.within_row or table.grain is not None:
        return Unknown(call.marks())
    marks = call.m.learn(Kind.TRANSFORMER, f"`{call.name}`", table.rows, call.site)
    if call.name == "cov":
        return Unknown(marks)
    left = Frame(table.unsure().computed(call.m.applied(marks, table.rows)))
    return Seq([left, Unknown(marks), Unknown(marks)], fixed=True)


@function("numpy", "corrcoef")
def _corrcoef(call: Call) -> Value:
    table = _data(call)
    return Frame(table).method(call.onward("corr", *call.args[1:2])) if table else Unknown()


@function("numpy", "isin in1d")
def _isin(call: Call) -> Value:
    table = _data(call)
    return Frame(masks.membership(table, call.arg(1) or NONE)) if table else Unknown(call.marks())


@function("numpy", "select")
def _select(call: Call) -> Value:
    conditions = _data(call)
    if conditions is None:
        return Unknown(call.marks())
    result = statistics.across(conditions, "")
    return Frame(
        blending.blend_all(call.m, result, (call.arg(1, "choicelist") or NONE).elements(call.m)[0])
    )


@function(_ARRAYS, "where nonzero flatnonzero argwhere")
def _where(call: Call) -> Value:
    mask = _data(call)
    if mask is None:
        tables = [table for value in call.args[1:] if (table := value.known_table())]
        return (
            Frame(blending.blend_all(call.m, tables[0], call.args))
            if tables
            else Unknown(call.marks())
        )
    if len(call.args) == 3:
        return Frame(blending.choose(call.m, mask, call.args[1], call.args[2]))
    if mask.grain is not None:
        return Frame(mask)
    picked = Frame(cutting.pick(call.m, splitting.positions(mask), Frame(mask)))
    return picked if call.name in ("flatnonzero", "argwhere") else Seq([picked], fixed=True)


@function(
    _ARRAYS, "concatenate concat cat vstack row_stack stack hstack column_stack dstack append"
)
@function("numpy", "c_[] r_[]")
def _stack(call: Call) -> Value:
    parts = Seq(call.args[:2]) if call.name == "append" else call.arg(0, "tup", "blocks") or NONE
    tables = stacking.tables_in(call.m, parts)
    real = [table for table in tables if table.grain is None]
    wide = call.name in ("column_stack", "dstack", "c_") or by_columns(
        call, 2 if call.name == "append" else 1
    )
    if call.name == "hstack":  # of one-dimensional arrays it is end to end
        wide = not (
            all(table.name for table in real)
            and any(t.rows.overlaps(real[0].rows) is False for t in real)
        )
    if (
        call.name in ("vstack", "stack")
        and len(real) > 1
        and all(t.name and t.rows == real[0].rows for t in real)
    ):
        wide = True
    table = stacking.beside(call.m, tables) if wide else stacking.below(call.m, tables, call.site)
    since = parts.since if isinstance(parts, Seq) else 0
    in_row = stacking.row_held(real, since)
    return Frame(table.but(array=True, within_row=in_row))


@function("numpy", "delete")
def _delete(call: Call) -> Value:
    table, gone = _data(call), call.arg(1, "obj") or NONE
    if table is None:
        return Unknown(call.marks())
    if by_columns(call, 2):
        return Frame(placed(call.m, table, Unknown(gone.all_marks())))
    rows = gone.known_table()
    return Frame(cutting.remove(call.m, table, rows.rows) if rows else cutting.obscurely(table))


@function("numpy", "setdiff1d")
def _setdiff(call: Call) -> Value:
    table, other = _data(call), _data(call, 1)
    if table and other and table.grain is None:
        return Frame(cutting.remove(call.m, table, other.rows))
    return (call.arg(0) or NONE).method(call.onward("difference", *call.args[1:2]))


class Chunks(Value):
    """Equal parts. Which of them the program takes each time cannot be told."""

    def __init__(self, table: Table) -> None:
        self.whole = table

    def something(self, m: Machine) -> Value:
        return Frame(cutting.obscurely(self.whole))

    def item(self, m: Machine, key: Value) -> Value:
        part = self.something(m)
        return Seq([part], exact=False) if isinstance(key, SliceValue) else part


@function("numpy", "split array_split")
def _split(call: Call) -> Value:
    table, borders = _data(call), call.arg(1) or NONE
    if table is None:
        return Unknown()
    if by_columns(call, 2):
        return Seq([Frame(table.unsure())], exact=False)
    if not (isinstance(borders, Seq) and borders.exact):
        return Chunks(table)
    edges = [NONE, *borders.items, NONE]
    slices = (SliceValue(*pair, NONE) for pair in pairwise(edges))
    return Seq(Frame(cutting.pick(call.m, table, part)) for part in slices)


def _counted(value: Value | None) -> Table | None:
    """The table whose number of rows a size or a shape gives."""
    if isinstance(value, Seq) and value.items:
        value = value.items[0]
    if isinstance(value, Shape):
        return value.of
    return value.hinted if isinstance(value, Number) and value.rows else None


@function(_ARRAYS, "zeros ones empty full zeros_like ones_like empty_like full_like")
def _blank(call: Call) -> Value:
    table = _data(call) if call.name.endswith("like") else _counted(call.arg(0, "shape"))
    if table is None:
        return Frame(stacking.loose_values(NO_MARKS).but(array=True))
    return Frame(Table(table.rows, {}, Column()).but(array=True, hints=table.hints, sure=Sure.NONE))


@function("numpy torch", "arange linspace logspace")
def _arange(call: Call) -> Value:
    table = _counted(call.args[-1]) if call.name == "arange" and 0 < len(call.args) < 3 else None
    return Frame(splitting.positions(table)) if table else Seq([Number(counter=2)], exact=False)


@function("numpy", "default_rng RandomState")
def _generator(call: Call) -> Value:
    return Library("numpy.random")


@function("numpy torch", "permutation randperm")
def _permutation(call: Call) -> Value:
    counted = _counted(call.arg(0))
    table = splitting.positions(counted) if counted else _data(call)
    return Frame(table.but(parts=()).hinted(shuffled=True)) if table else Unknown()


@function("numpy", "random.choice")
def _choice(call: Call) -> Value:
    counted = _counted(call.arg(0))
    table = splitting.positions(counted) if counted else _data(call)
    if table is None or table.rows is NOWHERE:
        return _noise(call)
    replace = call.constant(2, "replace", default=True) is not False
    return Frame(
        cutting.sample(
            call.m, table, "`choice`", call.site, replace=replace, size=call.arg(1, "size")
        )
    )


@function(
    "numpy torch",
    "rand randn random random_sample uniform normal standard_normal randint integers binomial "
    "poisson lognormal exponential gamma beta multivariate_normal",
)
def _noise(call: Call) -> Value:
    """Random numbers: for some table's rows, or the rows of a made-up data set."""
    sizes = [call.kwargs["size"]] if "size" in call.kwargs else call.args
    table = next(filter(None, map(_counted, sizes)), None)
    if table is None:
        if "size" not in call.kwargs and (not sizes or any(v.known_table() for v in call.values())):
            return Noise()
        size = (
            sizes[-1] if "size" in call.kwargs or call.name not in ("rand", "randn") else sizes[0]
        )
        key = "rows", (size.items[0] if isinstance(size, Seq) and size.items else size).text()
        table = Table.of(call.m.memory.setdefault(key, Source(made_up=True)))
    name = new_symbol()
    result = Table(table.rows, {name: Column(bases=frozenset({name}), form=Form.NOISE)})
    result.array = True
    if _skewed(call):
        evidence = Evidence(
            Basis.CODE, "the labels are drawn with a skewed probability", None, call.site
        )
        call.m.memory["skewed", name] = evidence
    return Frame(result)


def _skewed(call: Call) -> bool:
    chances = call.arg(1, "p") if call.name == "binomial" else call.arg(3, "p")
    shares = (
        [constant(item) for item in chances.items]
        if isinstance(chances, Seq)
        else [constant(chances)]
    )
    if not all(isinstance(share, float) for share in shares) or (
        call.name == "binomial" and call.constant(0, "n") != 1
    ):
        return False
    return is_skewed(shares)


def is_skewed(shares: list[float]) -> bool:
    if sum(shares) < 0.999:
        shares = [*shares, 1 - sum(shares)]
    return min(shares) <= 0.3 + 1e-9 if len(shares) == 2 else min(shares) < 0.5 / len(shares)


@function("numpy", "sliding_window_view")
@function("keras", "TimeseriesGenerator timeseries_dataset_from_array")
def _windows(call: Call) -> Value:
    table = call.table(0, "data")
    if table is None:
        return Unknown()
    return Frame(
        ordering.in_time(table.unsure(), "the rows are sliding windows", call.site).but(array=True)
    )


@function("numpy", "roll diff gradient cumsum repeat tile")
def _along(call: Call) -> Value:
    table = _data(call)
    if table is None:
        return Unknown(call.marks())
    return Frame(ordering.from_other_rows(table, call.name, own_row_too=False))


class Vectorized(Value):
    def __init__(self, function: Value) -> None:
        self.function = function

    def invoke(self, call: Call) -> Value:
        table = _data(call)
        if table is None or len(call.args) > 1:
            return self.function.invoke(call)
        return Frame(table).method(call.onward("map", self.function))


function("numpy", "vectorize")(lambda call: Vectorized(call.arg(0, "pyfunc") or NONE))
