"""What a query runs against."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from leakguard.interpreter.domain.journal import Mapped
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import NONE, Machine
from leakguard.libraries.python.storage import write_rows

IN_MEMORY = ":memory:"
_UNKNOWN = "\0?\0"
_DEFAULT_SCHEMAS = ("", "main", "public", "dbo", "default")
_SCHEMA_CHANGED = Mapped[str, bool]()  # by the name of a database


class Database(NamedTuple):
    name: str = ""  # empty if it is not known
    dialect: str = ""  # as sqlglot calls it
    # The frames and views that it knows by name. They outrank its stored tables.
    tables: Callable[[str], Table | None] = lambda name: None

    def table(self, m: Machine, name: str) -> Table:
        """A table by its full name: a view, what the program has written, or else a source."""
        if known := self.tables(name):
            return known
        path = self._path(m, name)
        written = m.files.read(m, path)
        if table := written and written.table(m):
            return table
        source = m.files.source(m, path)
        source.name, source.reading = name, None
        return Table.of(source).with_caveats(*m.files.gaps(m, path))

    def store(self, m: Machine, name: str, table: Table, *, append: bool = False) -> None:
        write_rows(m, self._path(m, name), table, append=append)

    def forget(self, m: Machine, name: str) -> None:
        """The table is dropped or emptied."""
        m.files.write(m, self._path(m, name), NONE)

    def change_schema(self, m: Machine) -> None:
        """From here on, a table without a schema may lie in any."""
        _SCHEMA_CHANGED.put(m, self.name, True)

    def _path(self, m: Machine, full_name: str) -> str:
        """A table is handed on like a file, whose folders are its database and its schema.

        As with any path, a folder that is not known matches every other.
        """
        *_, catalog, schema, table = ["", "", *full_name.lower().split(".")]
        if self.dialect == "mysql":  # its schemas are its databases
            catalog, schema = schema, ""
        elif schema == self.name:
            schema = ""
        database = catalog or self.name or _UNKNOWN
        if self.name.endswith(IN_MEMORY) and not catalog:
            if schema in _DEFAULT_SCHEMAS:  # a name that no other program can match
                return f"table {table} {self.name}"
            database, schema = _UNKNOWN, _UNKNOWN  # it may be a database that was attached
        chosen = self.dialect in ("bigquery", "snowflake") or _SCHEMA_CHANGED.get(m, self.name)
        if chosen and not schema:
            schema = _UNKNOWN
        return f"{database}/{'default' if schema in _DEFAULT_SCHEMAS else schema}/table {table}"


def database_name(place: str, dialect: str) -> str:
    """The database in a path, a URL or a connection string; empty if that does not show it."""
    if dialect in ("sqlite", "duckdb"):
        file = place.replace("\\", "/").partition("?")[0].rpartition("/")[2]
        if file in ("", IN_MEMORY):
            return new_symbol() + IN_MEMORY
        return file.partition(".")[0].lower() if is_known(file) else ""
    found = re.search(r"(?i)(?:\b(?:dbname|database)=|://[^/]*/|\A)([\w-]+)(?:[\s;?/]|\Z)", place)
    return found[1].lower() if found else ""
