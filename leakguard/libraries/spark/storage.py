"""Spark: the session, and reading and writing tables."""

from __future__ import annotations

from typing import Literal

from leakguard.interpreter.domain.containers import names_in
from leakguard.interpreter.domain.file_refs import ReadOptions
from leakguard.interpreter.domain.rows import NOWHERE, Source
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Machine, Value, constant
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables import projection
from leakguard.interpreter.tables.frames import Frame, in_dialect
from leakguard.libraries import pandas
from leakguard.libraries.pandas.storage import read_frame
from leakguard.libraries.python.storage import path_in, read_table, write_file
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.frames import schema_names, spark_frame
from leakguard.libraries.spark.sql import database

SESSION = Library("pyspark.session")
_FORMATS = ("csv", "parquet", "json", "orc", "text", "xml")


class SessionBuilder(Value):
    def attribute(self, m: Machine, name: str) -> Value:
        return self

    def method(self, call: Call) -> Value:
        return SESSION if call.name in ("getOrCreate", "create") else self

    def invoke(self, call: Call) -> Value:
        return self


class Reader(Value):
    def __init__(self, options: dict[str, Value]) -> None:
        self.options = options

    def method(self, call: Call) -> Value:
        name, first = call.name, call.arg(0) or NONE
        if name in ("format", "schema"):
            return Reader(self.options | {name: first})
        if name in ("option", "options"):
            given = {first.text(): call.args[1]} if len(call.args) > 1 else call.kwargs
            return Reader(self.options | {key.lower(): value for key, value in given.items()})
        if name == "table":
            return _table(call)
        return spark_frame(self._read(call, self.options | call.kwargs))

    def _read(self, call: Call, options: dict[str, Value]) -> Table:
        kind = constant(options.get("format"), "parquet") if call.name == "load" else call.name
        place = call.given(0, "path") or options.get("dbtable") or options.get("query") or Value()
        path = (call.arg(1, "table") or place).text() if call.name == "jdbc" else place.text()
        headed = str(constant(options.get("header"))).lower() == "true"
        names = schema_names(options.get("schema") or (call.arg(1) if kind == "csv" else None))
        # Only a file whose first line names its columns is asked for evidence.
        format: Literal["csv", "parquet"] | None = "parquet" if kind == "parquet" else None
        if str(kind).endswith("csv") and headed and names is None:
            format = "csv"
        separator = constant(options.get("sep") or options.get("delimiter"), ",")
        table = read_table(
            call.m, path, format, ReadOptions({"sep": separator} if format == "csv" else {})
        )
        table.mention(names_in(names)[0] if names else ())
        return table


class Writer(Value):
    def __init__(self, table: Table) -> None:
        self.written = table

    def method(self, call: Call) -> Value:
        if call.name in ("saveAsTable", "insertInto"):
            name = (call.arg(0, "name", "tableName") or NONE).text()
            database(call.m).store(call.m, name, self.written)
        elif call.name in ("save", *_FORMATS) and call.given(0, "path"):
            write_file(call.m, path_in(call), Frame(self.written))
        return self


SPEC.constants["pyspark.session.read"] = Reader({})
SPEC.attribute(Frame, "write")(lambda frame, m: Writer(frame.now))
for _module in ("pyspark.sql", "pyspark.sql.session"):
    SPEC.constants[f"{_module}.SparkSession.builder"] = SessionBuilder()
SPEC.constants["databricks.connect.DatabricksSession.builder"] = SessionBuilder()
SPEC.function("pyspark", "SparkSession SQLContext HiveContext getActiveSession newSession")(
    lambda call: SESSION
)
SPEC.function("pyspark", "read_csv read_parquet read_delta")(
    lambda call: in_dialect(read_frame(call), pandas.SPEC.name)
)


@SPEC.function("pyspark.session", "table")
def _table(call: Call) -> Value:
    return spark_frame(database(call.m).table(call.m, (call.arg(0, "tableName") or Value()).text()))


@SPEC.function("pyspark.session", "range")
def _range(call: Call) -> Value:
    return spark_frame(Table.of(Source(site=call.site)).select(["id"]))


@SPEC.function("pyspark", "createDataFrame")
def _create(call: Call) -> Value:
    table, names = call.table(0, "data"), schema_names(call.arg(1, "schema"))
    if table is None or (table.rows is NOWHERE and not table.all_marks()):
        table = Table.of(Source(site=call.site))
    return spark_frame(projection.renamed(table, names) if names else table)


SPEC.method(Unknown, "createDataFrame")(lambda session, call: _create(call))
