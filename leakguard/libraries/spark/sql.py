"""Spark: queries, and the tables and views that they name."""

from __future__ import annotations

import re
from collections.abc import Mapping

from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.table import RowHints, Table
from leakguard.interpreter.domain.unknowns import Unknown, through_unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.python import operators
from leakguard.libraries.python.storage import read_table, write_file
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.columns import named
from leakguard.libraries.spark.frames import gives_frame, spark_frame

_COMPARISON = re.compile(r"\s*`?(\w+)`?\s*(<=|>=|==?|!=|<>|<|>)\s*([\w.]+|'[^']*'|\0[^\0]*\0)\s*")


def store_table(m: Machine, name: str, table: Table) -> None:
    write_file(m, f"table {name}", spark_frame(table))


def named_table(m: Machine, name: str) -> Table:
    return read_table(m, f"table {name}")


def run_query(call: Call, query: Value, tables: Mapping[str, Table] | None = None) -> Table:
    """The query is not read, so its rows are those of the first table that it names."""
    m, text = call.m, query.text()
    names = re.findall(r"(?i)\bfrom\s+([\w.]+)", text)
    known = (tables or {}).get(names[-1]) if names else None
    table = known or (named_table(m, names[-1]) if names else Table.of(Source(opaque=True)))
    if re.fullmatch(r"(?i)\s*select\s+\*\s+from\s+[\w.]+[\s;]*", text):
        return table
    result = through_unknown(call, table, table.all_marks(), "a query")
    return result.replace(hints=RowHints(unique=()))


@SPEC.function("pyspark.session", "sql")
def _sql(call: Call) -> Value:
    return spark_frame(run_query(call, call.arg(0, "sqlQuery") or NONE))


@gives_frame("selectExpr")
def _select(table: Table, call: Call) -> Table:
    return through_unknown(call, table, table.all_marks(), ".selectExpr")


def sql_column(call: Call, text: str) -> Value:
    """A condition made of comparisons."""
    result: Value | None = None
    for clause in re.split(r"(?i)\band\b", text):
        if not (found := _COMPARISON.fullmatch(clause)):
            return Unknown()
        name, operator, bound = found.groups()
        other: Value = Const(bound.strip("'"))
        if bound[0].isdigit():
            other = Const(float(bound) if bound.replace(".", "", 1).isdigit() else bound)
        elif bound.isidentifier():
            other = named(bound)
        operator = {"=": "==", "<>": "!="}.get(operator, operator)
        test = operators.compare(call.m, operator, named(name), other)
        result = operators.binary(call.m, "&", result, test) if result else test
    return result or Unknown()
