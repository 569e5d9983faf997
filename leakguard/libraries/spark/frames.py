"""Spark: choosing, adding and filling a frame's columns."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from leakguard.interpreter.domain.containers import Dict, Seq, names_in
from leakguard.interpreter.domain.journal import Interned
from leakguard.interpreter.domain.marks import without_kind
from leakguard.interpreter.domain.rows import NOWHERE
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import Certainty, Column, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value, constant
from leakguard.interpreter.tables import assignment, elementwise, filtering, projection
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.expressions import flattened
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.columns import SparkColumn, column_of, named, resolved
from leakguard.model.events import Kind, Use

TableMethod = Callable[[Table, Call], Table]
_TYPES = Interned[tuple[str, Column], str]()  # of the columns that are made of constants


def spark_frame(table: Table) -> Frame:
    return Frame(table.replace(dialect=SPEC.name, array=False))


def gives_frame(names: str) -> Callable[[TableMethod], TableMethod]:
    """Register methods that make one frame of another."""

    def register(change: TableMethod) -> TableMethod:
        SPEC.method(Frame, names)(lambda frame, call: spark_frame(change(frame.now, call)))
        return change

    return register


def as_samples(table: Table) -> Table:
    """A summary whose rows are now used as any others. Their own aggregates leak nothing."""
    if not table.grain:
        return table
    marks = table.all_marks()
    own = frozenset(use for use in marks if isinstance(use, Use) and use.rows is NOWHERE)
    return table.map(lambda column: column._replace(marks=column.marks - own)).replace(grain=None)


def with_column(call: Call, table: Table, name: str, value: Value) -> Table:
    m = call.m
    if isinstance(value, Unknown) and not value.parent and not value.became:
        unseen = value.origin.name if value.origin else "an expression"
        reason = f"a column is computed by `{unseen}`, which is not known"
        column = Column(m.applied(value.marks, table.rows), frozenset({new_symbol()}))
        return table.assign({name: column}).with_caveats(m.gap(reason, call.site, unseen))
    expression = column_of(value)
    computed = expression.compute(table)
    result = assignment.assigned(m, table, Const(name), computed)
    if expression.type_name:
        _TYPES.setdefault(m, (name, result.columns[name]), expression.type_name)
    own = computed.known_table()
    if expression.copies_rows and not (own and own.merged().bases):
        return filtering.sample(m, result, "`explode`", call.site, replace=True, size=None)
    return result


def selected(call: Call, table: Table, values: Iterable[Value]) -> Table:
    values = list(values)
    items = list(flattened(values))
    lists = [value.contents for value in values if isinstance(value, Seq)]
    exact = not call.has_unknown_arguments and all(each.exact for each in lists)
    columns = [item for item in items if item.is_lazy or item.known_table() or _is_result(item)]
    stars = [item for item in items if item not in columns and item.text().endswith("*")]
    names = [_as_spelled(table, item) for item in items if item not in columns + stars]
    everything = bool(stars) or any(column_of(column).name is None for column in columns)
    made = {column_of(column).name or "": column for column in columns}
    made.pop("", None)
    if made and not (names or everything) and (summary := _summary(table, made)):
        return summary
    computed = table
    new: dict[str, Column] = {}
    for name, column in made.items():
        own = with_column(call, table, name, column)
        new[name] = own.columns[name]
        computed = computed.replace(
            hints=computed.hints.plus(own.hints),
            caveats=computed.caveats | own.caveats,
            marks=computed.marks | own.marks,
        )
    marks = Seq(values).all_marks()
    if everything:
        return computed.assign(new)
    if not names:
        kept = computed.select([]).replace(marks=without_kind(computed.marks, Kind.SELECTION))
    else:
        kept = projection.columns(call.m, computed, Seq(names, exact=exact, marks=marks))
    result = kept.assign(new)
    order = [column_of(item).name for item in items]
    in_order = {name: result.columns[name] for name in order if name and name in result.columns}
    result = result.replace(columns=in_order | dict(result.columns))
    sure = exact and all(is_known(name) for name in result.columns)
    return result if sure or not new else result.uncertain(Certainty.NAMED)


def _is_result(value: Value) -> bool:
    """What an unknown function gave back is a column, and no name."""
    return isinstance(value, Unknown) and bool(value.origin and "pyspark" in value.origin.name)


def _as_spelled(table: Table, name: Value) -> Value:
    return Const(resolved(table, name.text())) if isinstance(constant(name), str) else name


def _summary(table: Table, made: dict[str, Value]) -> Table | None:
    """`select` of aggregates alone gives one row."""
    if not all(isinstance(value, SparkColumn) and value.aggregates for value in made.values()):
        return None
    results = {name: column_of(value).compute(table).known_table() for name, value in made.items()}
    tables = [result for result in results.values() if result and result.grain == ()]
    if len(tables) < len(results):
        return None
    columns = {name: result.merged() for name, result in zip(results, tables, strict=True)}
    return tables[0].replace(columns=columns, rest=None)


gives_frame("select")(lambda table, call: selected(call, table, call.args))


@gives_frame("withColumn")
def _with_column(table: Table, call: Call) -> Table:
    name = resolved(table, (call.arg(0, "colName") or NONE).text())
    return with_column(call, table, name, call.arg(1, "col") or NONE)


@gives_frame("withColumns")
def _with_columns(table: Table, call: Call) -> Table:
    columns = call.arg(0)
    if not isinstance(columns, Dict):
        return with_column(call, table, new_symbol(), Unknown(call.marks()))
    for name, value in columns.store.items():
        table = with_column(call, table, str(name), value)
    return table


@gives_frame("withColumnRenamed withColumnsRenamed")
def _rename(table: Table, call: Call) -> Table:
    old, new = call.arg(0, "existing", "colsMap") or NONE, call.arg(1, "new") or NONE
    for own, value in old.store.items() if isinstance(old, Dict) else [(old.text(), new)]:
        name = resolved(table, str(own))
        if not is_known(name) and name not in table.columns:
            table = projection.renamed(table, Unknown())
        elif table.has(name) or table.grain is not None:
            column = table.column(name)
            table.mention([value.text()])
            table = table.drop([name]).assign({value.text(): column})
            if table.grain:
                table.grain = tuple(value.text() if key == name else key for key in table.grain)
    return table


@gives_frame("toDF")
def _to_frame(table: Table, call: Call) -> Table:
    names = Seq(flattened(call.args), exact=not call.has_unknown_arguments)
    return projection.renamed(table, names) if names.items else table


@gives_frame("drop")
def _drop(table: Table, call: Call) -> Table:
    # A column is dropped as an object when a join has left two of its name.
    twins = table.hints.joined or any(not is_known(name) for name in table.columns)
    names = [
        Const(column_of(item).name) if item.is_lazy else _as_spelled(table, item)
        for item in flattened(call.args)
        if not (item.is_lazy and twins)
    ]
    known = not call.has_unknown_arguments and len(names) == len(call.args)
    result = projection.dropped(table, Seq(names, exact=known, marks=call.marks()))
    # The names that the code uses for the raw columns may differ from these in case.
    spellings = {name.text().lower() for name in names}
    raw = (name for source in table.rows.sources for name in source.mentioned)
    return result.drop([name for name in raw if name.lower() in spellings])


@gives_frame("fillna")
def _fill(table: Table, call: Call) -> Table:
    value, subset = call.arg(0, "value") or NONE, call.given(1, "subset")
    if isinstance(value, Dict):
        for name, own in value.store.items():
            table = _filled(call, table, Const(resolved(table, str(name))), own)
        return table
    if subset:
        return _filled(call, table, subset, value)
    return elementwise.filled(call.m, table, value, "fillna")


def _filled(call: Call, table: Table, key: Value, value: Value) -> Table:
    columns = elementwise.filled(call.m, projection.columns(call.m, table, key), value, "fillna")
    return assignment.assigned(call.m, table, key, Frame(columns))


@gives_frame("replace")
def _replace(table: Table, call: Call) -> Table:
    new = Unknown(call.marks())
    return (
        _filled(call, table, subset, new)
        if (subset := call.given(2, "subset")) and new.marks
        else table
    )


@SPEC.method(Frame, "__getitem__")
def _item(frame: Frame, call: Call) -> Value:
    key = call.args[0]
    if key.is_lazy or isinstance(key, Seq):
        return frame.method(call.forwarded("select" if isinstance(key, Seq) else "filter", key))
    if isinstance(constant(key), int):
        return named(new_symbol())
    frame.now.mention([key.text()])
    return named(key.text())


@SPEC.method(Frame, "transform")
def _transform(frame: Frame, call: Call) -> Value:
    forwarded = call.forwarded("", frame, *call.args[1:])
    forwarded.kwargs = {key: value for key, value in call.kwargs.items() if key != "func"}
    return (call.arg(0, "func") or NONE).invoke(forwarded)


class Namespace(Value):
    """`na` or `stat`, whose methods the frame has too."""

    def __init__(self, frame: Frame) -> None:
        self.frame = frame

    def method(self, call: Call) -> Value:
        call.name = {"fill": "fillna", "drop": "dropna"}.get(call.name, call.name)
        return self.frame.method(call)


SPEC.attribute(Frame, "na stat")(lambda frame, m: Namespace(spark_frame(frame.now)))
SPEC.attribute(Unknown, "na")(lambda unseen, m: unseen.as_frame(m).attribute(m, "na"))
SPEC.attribute(Frame, "columns")(lambda frame, m: projection.column_names(frame.now))


def _type_of(m: Machine, table: Table | None, name: Value) -> Value:
    column = table.columns.get(name.text()) if table else None
    known = column and _TYPES.get(m, (name.text(), column))
    return Const(known) if known else Unknown()


@SPEC.attribute(Frame, "dtypes")
def _types(frame: Frame, m: Machine) -> Value:
    names = projection.column_names(frame.now)
    pairs = (Seq([name, _type_of(m, frame.now, name)], fixed=True) for name in names.items)
    return names.like(pairs, exact=False)


class DataType(Value):
    def __init__(self, name: Value) -> None:
        self.name = name

    def method(self, call: Call) -> Value:
        return self.name if call.name == "simpleString" else Unknown()

    def operator(
        self, m: Machine, operator: str, other: Value | None, swapped: bool
    ) -> Value | None:
        return Unknown()


class Schema(Value):
    def __init__(self, names: Seq, of: Table | None = None) -> None:
        self.names, self.of = names, of

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        return [
            Dict([("name", name), ("dataType", DataType(_type_of(m, self.of, name)))], exact=False)
            for name in self.names.items
        ], False

    def attribute(self, m: Machine, name: str) -> Value:
        return {"fields": self, "names": self.names}.get(name) or Unknown()

    def method(self, call: Call) -> Value:
        if call.name == "add":
            return Schema(self.names.like([*self.names.items, call.arg(0, "field") or Unknown()]))
        return self.names if call.name == "fieldNames" else Unknown()


SPEC.attribute(Frame, "schema")(
    lambda frame, m: Schema(projection.column_names(frame.now), frame.now)
)
SPEC.function("pyspark", "StructField")(lambda call: call.arg(0, "name") or Unknown())


@SPEC.function("pyspark", "StructType")
def _schema(call: Call) -> Value:
    fields = call.arg(0, "fields") or Seq([])
    return Schema(fields if isinstance(fields, Seq) else Seq([], exact=False))


def schema_names(schema: Value | None) -> Seq | None:
    """The names in a schema that is an object, a list or a text such as "id int, age int"."""
    if isinstance(text := constant(schema), str):
        fields = (field.replace(":", " ").split() for field in text.split(","))
        return Seq(Const(words[0].strip("`")) for words in fields if words)
    names = schema.names if isinstance(schema, Schema) else schema
    return names if isinstance(names, Seq) and names_in(names)[1] else None
