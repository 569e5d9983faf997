"""Spark: column expressions, and the functions that build them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.merging import Alternatives
from leakguard.interpreter.domain.symbols import new_symbol, tick
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value, constant
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Bound
from leakguard.interpreter.tables import aggregation, elementwise, masks, timing
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.aggregates import aggregate
from leakguard.libraries.expressions import Expression, flattened, value_in, with_values
from leakguard.libraries.pandas.times import length_in
from leakguard.libraries.spark import SPEC

FUNCTIONS = "pyspark.sql.functions"
# Spark's aggregate functions, by the name that the other libraries have for each.
AGGREGATES = {
    alias: name
    for name, aliases in {
        "mean": "avg mean try_avg",
        "sum": "sum sumDistinct sum_distinct try_sum",
        "min": "min",
        "max": "max",
        "count": "count count_if",
        "nunique": "countDistinct count_distinct approx_count_distinct approxCountDistinct",
        "std": "std stddev stddev_pop stddev_samp",
        "var": "variance var_pop var_samp",
        "median": "median",
        "mode": "mode",
        "quantile": "percentile percentile_approx approx_percentile",
        "skew": "skewness",
        "kurtosis": "kurtosis",
        "any": "bool_and bool_or every some",
        "first": "first last first_value last_value any_value collect_list collect_set max_by "
        "min_by",
    }.items()
    for alias in aliases.split()
}
_OF_FIRST = """
    abs acos asin atan bround cbrt ceil cos degrees exp expm1 floor log10 log1p log2 radians rint
    round signum sin sqrt tan tanh ascii initcap length lower upper lpad rpad ltrim rtrim trim md5
    sha1 sha2 regexp_extract regexp_replace split substring substring_index translate instr reverse
    format_number size element_at array_contains array_distinct array_join array_remove sort_array
    array_max array_min flatten slice get_json_object from_json to_json year quarter month weekday
    weekofyear day dayofmonth dayofweek dayofyear hour minute second date_format unix_timestamp
    vector_to_array array_to_vector
"""
_OF_ALL = """
    array struct create_map concat greatest least hash xxhash64 months_between
    atan2 hypot log pow power try_divide array_union array_intersect array_except arrays_zip
"""
_TYPE_NAMES: dict[type, str] = {int: "int", float: "double", str: "string"}
_TIMES = """
    to_date to_timestamp try_to_timestamp from_unixtime from_utc_timestamp to_utc_timestamp
    last_day next_day trunc timestamp_seconds timestamp_millis
"""


class SparkColumn(Expression):
    descending = False
    compares: tuple[str, ...] = ()  # the operator, and the names of the two columns
    conjuncts: tuple[SparkColumn, ...] = ()
    copies_rows = False
    type_name: str | None = None  # as `dtypes` spells it
    aggregates = False  # it is made of aggregate functions

    def __init__(
        self, compute: Callable[[Table], Value], name: str | None, dialect: str = SPEC.name
    ) -> None:
        super().__init__(compute, name, dialect)

    def attribute(self, m: Machine, name: str) -> Value:
        return self.derived(self.compute)  # a field of a struct

    def item(self, m: Machine, key: Value) -> Value:
        return self.derived(self.compute)

    def method(self, call: Call) -> Value:
        name, first = call.name, call.arg(0) or NONE
        if name in ("alias", "name"):
            renamed = SparkColumn(self.compute, first.text())
            renamed.copies_rows, renamed.aggregates = self.copies_rows, self.aggregates
            return renamed
        if name == "over":
            return first.method(call.forwarded(name, self))
        if name.startswith(("asc", "desc")):
            ordered = self.derived(self.compute)
            ordered.descending = name.startswith("desc")
            return ordered
        if name == "eqNullSafe":
            return self.operator(call.m, "==", first, False)
        return on_column(self, self.name, lambda own, table: _apply(with_values(call, table), own))

    def operator(self, m: Machine, operator: str, other: Value | None, swapped: bool) -> Value:
        computed = column_of(super().operator(m, operator, other, swapped))
        result = SparkColumn(computed.compute, new_symbol())
        result.aggregates = self.aggregates
        if isinstance(other, SparkColumn) and operator == "&":
            result.conjuncts = (self.conjuncts or (self,)) + (other.conjuncts or (other,))
        elif isinstance(other, SparkColumn) and self.name and other.name:
            result.compares = operator, self.name, other.name
        return result


def _apply(call: Call, own: Table) -> Table:
    m, name = call.m, call.name
    if name in ("isNull", "isNotNull", "isNaN", "isnull", "isnotnull", "isnan"):
        return masks.missing(m, own, name, present="not" in name.lower())
    if name == "isin":
        return masks.membership(m, own, call.args[0] if len(call.args) == 1 else Seq(call.args))
    if name == "between":
        return masks.between(m, own, call.arg(0) or NONE, call.arg(1) or NONE)
    if name in ("cast", "astype", "try_cast"):
        kind = call.arg(0, "dataType") or NONE
        kind_name = kind.name if isinstance(kind, Library) else kind.text()
        return as_times(own) if kind_name.lower().startswith(("date", "timestamp")) else own
    return elementwise.combine_all(m, own.computed(), call.values())


def as_times(column: Table) -> Table:
    for source in column.rows.sources if column.name else ():
        source.times.add(column.name or "")
    return timing.with_time(column.computed(form=Form.TIMES), timing.time_of(Frame(column)))


def named(name: str) -> SparkColumn:
    if name == "*" or name.endswith(".*"):
        return SparkColumn(Frame, None)
    own = name.strip("`") if "`" in name else name.rpartition(".")[2]
    return SparkColumn(lambda table: Frame(table.select([resolved(table, name)])), own)


def resolved(table: Table, name: str) -> str:
    """Spark ignores case, and a name may start with a frame's alias."""
    if name in table.columns:
        return name
    name = name.strip("`") if "`" in name else name.rpartition(".")[2]
    return next((own for own in table.columns if own.lower() == name.lower()), name)


def column_of(value: Value) -> SparkColumn:
    """A column, its name, or a column that was taken of a frame of unknown origin."""
    if isinstance(value, Alternatives):
        return column_of(value.options[0])
    if isinstance(value, SparkColumn):
        return value
    if isinstance(value, Unknown) and value.name and not value.origin and value.parent:
        return named(value.parent[1])
    if table := value.known_table():
        raw = table.name and table.grain is None and table.merged().bases == {table.name}
        return named(table.name) if table.name and raw else literal(value, table.name)
    return named(value.text())


def literal(value: Value, name: str | None = None) -> SparkColumn:
    return SparkColumn(lambda table: value_in(table, value), name or new_symbol())


def on_column(
    column: Value, name: str | None, change: Callable[[Table, Table], Table]
) -> SparkColumn:
    """`change` is given the column's own table, and then that of the frame."""
    given = column_of(column)

    def compute(table: Table) -> Value:
        value = given.compute(table)
        own = value.known_table()
        return Frame(change(own, table)) if own else value

    result = SparkColumn(compute, name)
    result.aggregates = given.aggregates
    return result


def _of_several(m: Machine, values: Sequence[Value], table: Table) -> Table:
    given = [column_of(value).compute(table) for value in values]
    own = next(filter(None, (value.row_table() for value in given)), None)
    own = own or next(filter(None, (value.known_table() for value in given)), None)
    blank = table.only(new_symbol(), Column())
    return elementwise.combine_all(m, (own or blank).computed(), given)


def _columns_in(call: Call) -> list[Value]:
    return [v for v in flattened(call.args) if not isinstance(constant(v), int | float)]


@SPEC.function("pyspark", "col column")
def _col(call: Call) -> Value:
    return named((call.arg(0, "col") or NONE).text())


SPEC.function("pyspark", "lit")(lambda call: literal(call.arg(0, "col") or NONE))
SPEC.function("pyspark", "broadcast")(lambda call: call.arg(0, "df") or NONE)
for _name in ("sum", "min", "max", "abs", "round", "pow", "hash", "slice", "ascii"):
    SPEC.constants[f"{FUNCTIONS}.{_name}"] = Library(f"{FUNCTIONS}.{_name}")


@SPEC.function("pyspark", "DateType TimestampType")
def _time_type(call: Call) -> Value:
    return Library(f"pyspark.sql.types.{call.name}")


@SPEC.function(
    "pyspark", "asc desc asc_nulls_first asc_nulls_last desc_nulls_first desc_nulls_last"
)
@SPEC.function("pyspark", "isnull isnotnull isnan")
def _as_method(call: Call) -> Value:
    return column_of(call.arg(0, "col") or NONE).method(call.forwarded(call.name))


@SPEC.function("pyspark", f"{_OF_FIRST} {_TIMES} date_trunc")
def _of_first(call: Call) -> Value:
    def change(own: Table, table: Table) -> Table:
        if call.name in _TIMES.split() or call.name == "date_trunc":
            return as_times(own)
        if call.name == "round" and not call.constant(1) and own.merged().form is Form.SCORES:
            return own.computed(form=Form.THRESHOLDED)
        if own.merged().form is Form.TIMES:
            return own.computed(form=Form.PLAIN)
        return elementwise.unsigned(own) if call.name == "abs" else own.computed()

    place = 1 if call.name == "date_trunc" else 0
    return on_column(call.arg(place, "col", "str", "timestamp") or NONE, new_symbol(), change)


@SPEC.function("pyspark", f"{_OF_ALL} concat_ws format_string")
def _of_all(call: Call) -> Value:
    values = _columns_in(call)[1 if call.name in ("concat_ws", "format_string") else 0 :]

    def compute(table: Table) -> Value:
        result = _of_several(call.m, values, table)
        if call.name.startswith("pow"):
            return Frame(elementwise.unsigned(result))
        return Frame(result.computed(form=Form.PLAIN))

    return SparkColumn(compute, new_symbol())


@SPEC.function("pyspark", "date_add dateadd date_sub add_months")
def _moved_date(call: Call) -> Value:
    amount = call.arg(1, "days", "months") or Unknown()
    length = length_in(amount, "month" if call.name == "add_months" else "day")
    operator = "-" if call.name == "date_sub" else "+"
    start = on_column(call.arg(0, "start") or NONE, new_symbol(), lambda own, _: as_times(own))
    return start.operator(call.m, operator, Const(length.text()), False)


@SPEC.function("pyspark", "datediff date_diff")
def _days_between(call: Call) -> Value:
    end, start = column_of(call.arg(0, "end") or NONE), column_of(call.arg(1, "start") or NONE)
    return end.operator(call.m, "-", start, False)


@SPEC.function("pyspark", "coalesce nanvl nvl ifnull")
def _coalesce(call: Call) -> Value:
    first, *others = list(flattened(call.args)) or [NONE]

    def change(own: Table, table: Table) -> Table:
        for other in others:
            own = elementwise.filled(call.m, own, column_of(other).compute(table), call.name)
        return own

    return on_column(first, new_symbol(), change)


@SPEC.function("pyspark", "rand randn monotonically_increasing_id current_date current_timestamp")
def _made_up(call: Call) -> Value:
    form = Form.NOISE if call.name.startswith("rand") else Form.PLAIN
    name = new_symbol()
    column = Column(bases=frozenset({name}), form=form)
    return SparkColumn(lambda table: Frame(table.only(name, column)), name)


@SPEC.function("pyspark", "array_repeat sequence")
def _repeated(call: Call) -> Value:
    return literal(Unknown())


@SPEC.function("pyspark", "explode explode_outer posexplode")
def _explode(call: Call) -> Value:
    exploded = SparkColumn(column_of(call.arg(0, "col") or NONE).compute, "col")
    exploded.copies_rows = True
    return exploded


@SPEC.function("pyspark", " ".join(AGGREGATES))
def aggregated(call: Call) -> SparkColumn:
    given = call.arg(0, "col") or NONE
    column = named("*") if isinstance(constant(given), int) else column_of(given)
    statistic = aggregate(AGGREGATES[call.name])

    def compute(table: Table) -> Value:
        own = column.compute(table).known_table()
        if own is None or column.name is None:
            own = table.only(new_symbol(), Column())
        return Frame(aggregation.reduce(call.m, own, statistic))

    function = "avg" if call.name == "mean" else call.name
    result = SparkColumn(compute, f"{function}({column.name or 1})")
    result.aggregates = True
    return result


class Cases(SparkColumn):
    """`when(...).when(...)`, with or without its `otherwise`."""

    def __init__(self, m: Machine, cases: Sequence[tuple[Value, Value]], rest: Value) -> None:
        super().__init__(self._choose, new_symbol())
        self.m, self.cases, self.rest = m, cases, rest
        kinds = {type(constant(value)) for _, value in cases}
        self.type_name = _TYPE_NAMES.get(kinds.pop()) if len(kinds) == 1 else None

    def derived(self, compute: Callable[[Table], Value]) -> SparkColumn:  # type: ignore[override]
        return SparkColumn(compute, self.name)

    def _choose(self, table: Table) -> Value:
        result = value_in(table, self.rest)
        for condition, value in reversed(self.cases):
            mask = value_in(table, condition).known_table() or table.only(new_symbol(), Column())
            result = Frame(elementwise.choose(self.m, mask, value_in(table, value), result))
        return result

    def method(self, call: Call) -> Value:
        if call.name == "when":
            case = call.arg(0, "condition") or NONE, call.arg(1, "value") or NONE
            return Cases(self.m, [*self.cases, case], self.rest)
        if call.name == "otherwise":
            return Cases(self.m, self.cases, call.arg(0, "value") or NONE)
        return super().method(call)


SPEC.function("pyspark", "when")(lambda call: Cases(call.m, [], NONE).method(call))


class UserFunction(Value):
    """A function of the project that Spark calls for each row."""

    def __init__(self, function: Value) -> None:
        self.function = function

    def invoke(self, call: Call) -> Value:
        return SparkColumn(lambda table: self._compute(call, table), new_symbol())

    def _compute(self, call: Call, table: Table) -> Value:
        m, columns = call.m, [column_of(value) for value in call.args]
        result = _of_several(m, columns, table)
        row = table.replace(grain=None, row_scope=tick())
        value = self.function.invoke(call.forwarded("", *(c.compute(row) for c in columns)))
        # What it brings in from outside the row, such as a statistic, is put into the column.
        outside = Unknown(value.all_marks() - result.all_marks())
        result = elementwise.combine(m, result, outside)
        if result.merged().form is not Form.SCORES:
            return Frame(result.computed(form=Form.PLAIN) if len(columns) > 1 else result)
        own = value.known_table()
        cut = own.merged().form is Form.THRESHOLDED if own else isinstance(value, Alternatives)
        return Frame(result.computed(form=Form.THRESHOLDED if cut else None))


@SPEC.function("pyspark", "udf pandas_udf UserDefinedFunction")
def _udf(call: Call) -> Value:
    return UserFunction(call.arg(0, "f") or NONE)


@SPEC.function("pyspark", "udf@ pandas_udf@")
def _decorated(call: Call) -> Value:
    return Bound(UserFunction(call.args[0]), [])
