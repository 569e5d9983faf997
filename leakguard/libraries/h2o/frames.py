"""H2O: its frames, where they differ from those of pandas."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Column, Form
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Value,
    constant,
)
from leakguard.interpreter.tables import (
    aggregation,
    assignment,
    combining,
    elementwise,
    projection,
)
from leakguard.interpreter.tables.frames import Frame, in_dialect
from leakguard.libraries import pandas
from leakguard.libraries.aggregates import aggregate
from leakguard.libraries.h2o import SPEC
from leakguard.libraries.pandas.storage import read_frame
from leakguard.libraries.partitions import random_parts
from leakguard.libraries.python.builtins import length_of


@SPEC.function("h2o", "import_file upload_file")
def _read(call: Call) -> Value:
    return in_dialect(
        read_frame(call.forwarded("read_csv", call.arg(0, "path") or Value())), SPEC.name
    )


@SPEC.function("h2o", "H2OFrame")
def _frame(call: Call) -> Value:
    table, names = call.table(0, "python_obj"), call.given(None, "column_names")
    if table is None:
        return Unknown()
    table = projection.renamed(table, names) if names else table
    return Frame(table.replace(dialect=SPEC.name, array=False))


@SPEC.method(Frame, "split_frame")
def _split(frame: Frame, call: Call) -> Value:
    ratios = call.given(0, "ratios") or Seq([Const(0.75)])
    if not (isinstance(ratios, Seq) and ratios.exact):
        return call.unknown(receiver=frame)
    sizes = [constant(ratio) for ratio in ratios.items]
    rest = Const(1 - sum(sizes)) if all(isinstance(size, float) for size in sizes) else NONE
    parts = random_parts(call, frame.now, [*ratios.items, rest], call.given(2, "seed"))
    return Seq((Frame(part.replace(dialect=SPEC.name)) for part in parts), fixed=True)


SPEC.method(Frame, "asfactor asnumeric ascharacter na_omit")(lambda frame, call: Frame(frame.now))
SPEC.method(Frame, "as_data_frame")(lambda frame, call: in_dialect(frame, pandas.SPEC.name))
SPEC.function("h2o", "as_list")(
    lambda call: in_dialect(call.arg(0, "data") or NONE, pandas.SPEC.name)
)
SPEC.attribute(Frame, "names col_names")(lambda frame, m: projection.column_names(frame.now))
SPEC.attribute(Frame, "nrow nrows")(lambda frame, m: length_of(frame.now))


@SPEC.method(Frame, "runif")
def _uniform(frame: Frame, call: Call) -> Value:
    name = new_symbol()
    return Frame(frame.now.only(name, Column(bases=frozenset({name}), form=Form.NOISE)))


@SPEC.method(Frame, "cbind rbind")
def _bind(frame: Frame, call: Call) -> Value:
    tables = [frame.now, *combining.tables_in(call.m, call.arg(0, "data") or NONE)]
    if call.name == "cbind":
        return Frame(combining.concat_columns(call.m, tables))
    return Frame(combining.concat_rows(call.m, tables, call.site))


@SPEC.method(Frame, "scale")
def _scale(frame: Frame, call: Call) -> Value:
    if any(not isinstance(value, Const) for value in call.values()):
        return Frame(elementwise.combine_all(call.m, frame.now, call.values()))
    statistic = aggregation.reduce(call.m, frame.now, aggregate("mean"))
    return Frame(elementwise.combine(call.m, frame.now, Frame(statistic)))


@SPEC.method(Frame, "impute")
def _impute(frame: Frame, call: Call) -> Value:
    m, key = call.m, call.arg(0, "column")
    named = key if key and not isinstance(constant(key), int) else None
    table = projection.columns(m, frame.now, named) if named else frame.now
    statistic = aggregate((call.arg(1, "method") or Const("mean")).text())
    value = call.given(None, "values") or Frame(aggregation.reduce(m, table, statistic))
    table = elementwise.filled(m, table, value, call.name)
    frame.change(m, assignment.assigned(m, frame.now, named, Frame(table)) if named else table)
    return value
