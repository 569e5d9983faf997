"""Spark: queries, and the tables and views that they name."""

from __future__ import annotations

import re
from collections.abc import Mapping

from leakguard.interpreter.domain.journal import Mapped
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.expressions import flattened
from leakguard.libraries.pandas.times import length_in
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.columns import SparkColumn, literal
from leakguard.libraries.spark.frames import gives_frame, spark_frame
from leakguard.libraries.sql.database import Database
from leakguard.libraries.sql.queries import run_query

THIS = "__THIS__"  # the frame at hand, as `SQLTransformer` calls it
_VIEWS = Mapped[str, Table]()
_INTERVAL = re.compile(r"(?i)\s*interval\s+'?([^\s']+)'?\s+(\w+?)s?\s*")


def database(m: Machine, frames: Mapping[str, Table] | None = None) -> Database:
    own = {name.lower(): table for name, table in (frames or {}).items()}

    def view(name: str) -> Table | None:
        name = name.lower().removeprefix("global_temp.")
        return own.get(name) or _VIEWS.get(m, name)

    return Database(dialect="spark", tables=view)


def query_of(call: Call, query: Value, table: Table) -> Table:
    return run_query(call, query, database(call.m, {THIS: table}))


@SPEC.method(
    Frame,
    "createOrReplaceTempView createTempView createOrReplaceGlobalTempView createGlobalTempView "
    "registerTempTable",
)
def _view(frame: Frame, call: Call) -> Value:
    _VIEWS.put(call.m, (call.arg(0, "name") or NONE).text().lower(), frame.now)
    return NONE


@SPEC.function("pyspark.session", "sql")
def _sql(call: Call) -> Value:
    text = (call.arg(0, "sqlQuery") or NONE).text()
    frames = {name: table for name, value in call.kwargs.items() if (table := value.known_table())}
    for name, value in call.kwargs.items():
        text = text.replace(f"{{{name}}}", name if name in frames else value.text())
    parameters = call.given(1, "args")
    return spark_frame(run_query(call, Const(text), database(call.m, frames), parameters))


@gives_frame("selectExpr")
def _select(table: Table, call: Call) -> Table:
    listed = ", ".join(value.text() for value in flattened(call.args))
    return query_of(call, Const(f"SELECT {listed} FROM {THIS}"), table)


def sql_column(call: Call, text: str) -> SparkColumn:
    if interval := _INTERVAL.fullmatch(text):
        return literal(Const(length_in(Const(interval[1]), interval[2].lower()).text()))

    def compute(table: Table) -> Value:
        result = query_of(call, Const(f"SELECT {text} FROM {THIS}"), table)
        if result.rows.sources == table.rows.sources:
            return Frame(result)
        name = new_symbol()
        return Frame(
            table.only(name, Column(bases=frozenset({name}))).with_caveats(*result.caveats)
        )

    alias = re.search(r"(?i)\sas\s+`?(\w+)`?\s*\Z", text)
    return SparkColumn(
        compute,
        alias[1] if alias else text.strip() if text.strip().isidentifier() else new_symbol(),
    )


SPEC.function("pyspark", "expr")(lambda call: sql_column(call, (call.arg(0, "str") or NONE).text()))
