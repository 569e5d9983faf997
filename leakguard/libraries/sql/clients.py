"""Connections, cursors and results: DB-API, SQLAlchemy, DuckDB, BigQuery, pandas and polars."""

from __future__ import annotations

import re

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.journal import Store
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown, through_unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.python.expressions import evaluate
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables import projection
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries import pandas
from leakguard.libraries.pandas.storage import with_read_options, write_frame
from leakguard.libraries.python.storage import read_table
from leakguard.libraries.sql import SPEC
from leakguard.libraries.sql.database import IN_MEMORY, Database, database_name
from leakguard.libraries.sql.queries import run_query
from leakguard.syntax import ir

# By the package that connects, or the start of SQLAlchemy's URL.
_DIALECTS = {"sqlite3": "sqlite", "sqlite": "sqlite", "duckdb": "duckdb", "snowflake": "snowflake"}
_DIALECTS |= dict.fromkeys(("psycopg", "psycopg2", "postgresql", "redshift_connector"), "postgres")
_DIALECTS |= {"pymysql": "mysql", "mysql": "mysql", "mssql": "tsql", "pymssql": "tsql"}
_DIALECTS |= {"bigquery": "bigquery", "trino": "trino", "databricks": "databricks", "pyodbc": ""}
_RUNNING = "execute executemany executescript exec_driver_sql sql query query_and_wait"
_AS_PANDAS = "df fetchdf fetch_df to_df to_dataframe toPandas to_pandas fetch_pandas_all"
_AS_ROWS = ("fetchall", "fetchmany", "all", "fetchnumpy")
_UNCHANGED = ("result", "mappings", "arrow", "to_arrow", "fetch_arrow_table", "collect", "execute")
_QUERY_ARGUMENTS = ("sql", "query", "statement", "operation", "query_or_table")
_PARAMETERS = ("params", "parameters", "job_config", "execute_options", "vars")
_STARTS_A_QUERY = re.compile(
    r"(?is)\b(select\s.*\sfrom|create\s+(or\s+replace\s+)?\w+|insert\s+into"
    r"|(alter|drop|rename|truncate)\s+table)\s"
)


class BoundQuery(Value):
    """SQLAlchemy's `text`."""

    def __init__(self, text: str, parameters: Value | None = None) -> None:
        self.symbol, self.parameters = text, parameters

    def method(self, call: Call) -> Value:
        if call.name in ("bindparams", "params") and call.kwargs:
            return BoundQuery(self.symbol, Dict(call.kwargs.items()))
        return self


class QueryResult(Value):
    """A cursor's rows, a DuckDB relation or a BigQuery job."""

    def __init__(self, table: Table, database: Database) -> None:
        self.rows, self.database = table, database

    def table(self, m: Machine) -> Table:
        return self.rows

    def attribute(self, m: Machine, name: str) -> Value:
        columns = projection.column_names(self.rows)
        if name == "description":
            return columns.like([Seq([each], fixed=True) for each in columns.items])
        return columns if name in ("columns", "column_names") else Unknown()

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        return [Frame(self.rows.one_row())], False

    def method(self, call: Call) -> Value:
        name, table = call.name, self.rows
        if name in _AS_PANDAS.split() or name == "pl":
            return Frame(table.replace(dialect="polars" if name == "pl" else "pandas"))
        if name in _AS_ROWS:
            return Frame(table.replace(array=True))
        if name in ("fetchone", "scalar", "first", "one"):
            return Frame(table.replace(array=True).one_row())
        if name == "keys":
            return self.attribute(call.m, "columns")
        if name in ("write_parquet", "write_csv", "to_parquet", "to_csv"):
            return write_frame(Frame(table), call)
        if name in ("create", "create_view", "to_table", "to_view"):
            self.database.store(call.m, (call.arg(0) or NONE).text(), table)
        elif name not in _UNCHANGED:
            table = through_unknown(call, table, table.all_marks(), f".{name}")
            return QueryResult(table, self.database)
        return self


class Connection(Value):
    """An engine, a connection or a cursor."""

    def __init__(self, name: str = "", dialect: str = "", views: Store | None = None) -> None:
        self.name, self.sql_dialect = name, dialect
        self.views = Store() if views is None else views
        self.store = Store(result=Unknown())  # of the last query

    def truth(self) -> bool:
        return True

    def database(self, m: Machine) -> Database:
        def known(name: str) -> Table | None:
            value: Value | None = self.views.get(name.lower())
            if value is None and self.sql_dialect == "duckdb" and name.isidentifier():
                value = _frame_named(m, name)
            return value.table(m) if value else None

        return Database(self.name, self.sql_dialect, known)

    def attribute(self, m: Machine, name: str) -> Value:
        result: Value = self.store["result"]
        return result.attribute(m, name)

    def elements(self, m: Machine) -> tuple[list[Value], bool]:
        result: Value = self.store["result"]
        return result.elements(m)

    def method(self, call: Call) -> Value:
        m, name, database = call.m, call.name, self.database(call.m)
        if name in _RUNNING.split():
            result = QueryResult(self.run(call, call.given(1, *_PARAMETERS)), database)
            m.put(self.store, "result", result)
            return result
        if name in ("cursor", "connect", "begin", "raw_connection", "execution_options"):
            return Connection(self.name, self.sql_dialect, self.views)
        if name == "register" and len(call.args) == 2:
            m.put(self.views, call.args[0].text().lower(), call.args[1])
            return self
        if name in ("table", "view", "list_rows"):
            return QueryResult(database.table(m, (call.arg(0) or NONE).text()), database)
        if name in ("read_csv", "read_parquet", "from_parquet"):
            return QueryResult(read_table(m, (call.arg(0) or NONE).text()), database)
        last: Value = self.store["result"]
        fetches = name in _AS_ROWS or name in _AS_PANDAS.split() or name.startswith(("fetch", "pl"))
        return last.method(call) if fetches else Unknown()

    def run(self, call: Call, parameters: Value | None) -> Table:
        query = call.arg(0, *_QUERY_ARGUMENTS, "table_name") or NONE
        text, database = query.text(), self.database(call.m)
        if is_known(text) and re.fullmatch(r"[\w.-]+(?<!\.sql)", text):
            schema = call.given(None, "schema")
            return database.table(call.m, f"{schema.text()}.{text}" if schema else text)
        bound = query.parameters if isinstance(query, BoundQuery) else None
        if isinstance(parameters, Dict) and "parameters" in parameters.store:  # polars nests them
            parameters = parameters.store["parameters"]
        return run_query(call, query, database, parameters or bound)


def _frame_named(m: Machine, name: str) -> Value | None:
    """DuckDB reads the caller's variables, as if they were tables."""
    scope = m.scope
    while name not in scope.names and scope.parent:
        scope = scope.parent
    value = evaluate(m, ir.Name(name)) if name in scope.names else NONE
    unseen = type(value) is Unknown
    return value if unseen or isinstance(value, QueryResult) or value.known_table() else None


def _connector(package: str) -> None:
    @SPEC.function(package, "connect")
    def connect(call: Call) -> Value:
        dialect = _DIALECTS[package]
        first = 0 if dialect in ("sqlite", "duckdb", "postgres") else None  # elsewhere the host
        place = call.arg(first, "database", "dbname", "db", "dsn") or Const("")
        unseen = call.has_unknown_arguments and not place.text()
        return Connection("" if unseen else database_name(place.text(), dialect), dialect)


for _package in _DIALECTS.keys() - {"sqlite", "postgresql", "mssql", "bigquery"}:
    _connector(_package)


@SPEC.function("sqlalchemy", "create_engine")
def _engine(call: Call) -> Value:
    return _connection_to((call.arg(0, "url") or NONE).text())


def _connection_to(url: str) -> Connection:
    dialect = _DIALECTS.get(re.split("[+:]", url)[0], "")
    return Connection(database_name(url, dialect), dialect)


SPEC.function("google", "cloud.bigquery.Client")(lambda call: Connection(dialect="bigquery"))
SPEC.function("sqlalchemy", "text")(lambda call: BoundQuery((call.arg(0, "text") or NONE).text()))
SPEC.function("contextlib", "closing")(lambda call: call.arg(0) or NONE)


@SPEC.function("google", "ScalarQueryParameter ArrayQueryParameter")
def _bigquery_parameter(call: Call) -> Value:
    return Seq([call.arg(0, "name") or NONE, call.arg(2, "value", "values") or NONE], fixed=True)


@SPEC.function("google", "QueryJobConfig")
def _bigquery_parameters(call: Call) -> Value:
    given = call.given(None, "query_parameters")
    pairs = [item.parts() for item in given.items] if isinstance(given, Seq) else []
    return Dict((pair[0].text(), pair[1]) for pair in pairs if len(pair) == 2)


@SPEC.function("duckdb", "sql query execute register table read_csv read_parquet")
def _default_duckdb(call: Call) -> Value:
    views = call.m.store.setdefault(Connection, Store())
    return Connection(f"\0duckdb\0{IN_MEMORY}", "duckdb", views).method(call)


@SPEC.function("pandasql", "sqldf")
def _over_local_frames(call: Call) -> Value:
    database = Connection("", "duckdb").database(call.m)._replace(dialect="sqlite")
    return Frame(run_query(call, call.arg(0, "query") or NONE, database).replace(dialect="pandas"))


def _connection_in(call: Call) -> Connection:
    given = call.arg(1, "con", "connection", "uri")
    given = given.became if isinstance(given, Unknown) else given
    if isinstance(given, Const) and "://" in given.text():
        return _connection_to(given.text())
    if isinstance(given, Connection):
        return given
    return Connection(dialect="bigquery" if call.name == "read_gbq" else "")


def _read(call: Call, dialect: str) -> Table:
    return _connection_in(call).run(call, call.given(None, *_PARAMETERS)).replace(dialect=dialect)


@SPEC.function("pandas", "read_sql read_sql_query read_sql_table read_gbq")
@SPEC.function("pandas_gbq", "read_gbq")
def _read_pandas(call: Call) -> Value:
    frame = Frame(with_read_options(call, _read(call, "pandas")))
    return Seq([frame], exact=False) if call.given(None, "chunksize") else frame


SPEC.function("polars", "read_database read_database_uri")(
    lambda call: Frame(_read(call, "polars"))
)


@pandas.SPEC.method(Frame, "to_sql")
def write_table(frame: Frame, call: Call) -> Value:
    parts = call.given(None, "schema"), call.arg(0, "name", "table_name") or NONE
    name = ".".join(part.text() for part in parts if part)
    append = call.constant(None, "if_exists", "if_table_exists") == "append"
    _connection_in(call).database(call.m).store(call.m, name, frame.now, append=append)
    return NONE


@SPEC.method(Unknown, "cursor execute executemany executescript sql query")
def _unseen_connection(value: Unknown, call: Call) -> Value:
    """Whatever is given a query is a connection."""
    query = call.arg(0, *_QUERY_ARGUMENTS) or NONE
    is_query = not isinstance(query, Library) and _STARTS_A_QUERY.search(query.text())
    if is_query or call.name == "cursor":
        return value.become(Connection()).method(call)
    if call.name == "query":
        return value.as_frame(call.m).method(call)
    return call.unknown(value.marks, receiver=value)
