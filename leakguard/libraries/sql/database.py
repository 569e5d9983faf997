"""What a query runs against."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Machine


class Database(NamedTuple):
    name: str = ""  # tables of one name in two databases have other rows
    dialect: str = ""  # as sqlglot calls it
    # The frames and views that it knows by name. They outrank its stored tables.
    tables: Callable[[str], Table | None] = lambda name: None

    def table(self, m: Machine, name: str) -> Table:
        """A table by its full name: a view, what the program has written, or else a source."""
        if known := self.tables(name):
            return known
        written = m.files.read(m, stored_name(name))
        if table := written and written.table(m):
            return table
        source = m.files.source(m, f"\0table {self.name.replace(chr(0), '')}\0/{name.lower()}")
        source.name, source.reading = name, None
        return Table.of(source)


def stored_name(table: str) -> str:
    """The name under which a table is handed from one program to the next, like a file."""
    return f"table {table.rpartition('.')[2].lower()}"
