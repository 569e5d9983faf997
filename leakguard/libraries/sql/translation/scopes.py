"""The names that a part of a query can see."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sqlglot import ErrorLevel, exp

from leakguard.interpreter.domain.marks import NO_MARKS, Marks
from leakguard.interpreter.domain.rows import RowSet
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Call, Machine, Value
from leakguard.libraries.sql.database import Database
from leakguard.libraries.sql.locating import QueryLine
from leakguard.libraries.sql.translation.parsing import ParsedQuery


@dataclass
class Relation:
    """One entry of a FROM clause, once it is joined."""

    alias: str
    names: dict[str, str]  # its columns in lower case, and their names in the joined table
    is_open: bool  # it has columns that the query does not name
    events: tuple[RowSet, ...] = ()  # what its join added to `RowHints.events`
    values: Table | None = None  # it has a single row, so its columns are lone values
    optional: bool = False  # an outer join keeps the rows that have no match in it
    presence: Marks = NO_MARKS  # of whether a row has a match in it


@dataclass
class QueryScope:
    call: Call
    text: str
    script: ParsedQuery
    database: Database
    table: Table
    run: Callable[[QueryScope, exp.Expr], Table]  # a subquery
    ctes: dict[str, Table] = field(default_factory=dict)
    relations: list[Relation] = field(default_factory=list)
    aliases: dict[str, Value] = field(default_factory=dict)  # the outputs so far
    windows: dict[str, exp.Expr] = field(default_factory=dict)
    ungrouped: Table | None = None  # what aggregates read, where `table` has a row for each group
    outer: QueryScope | None = None

    @property
    def m(self) -> Machine:
        return self.call.m

    def over(self, table: Table) -> QueryScope:
        return replace(self, table=table, ungrouped=None)

    def relation_of(self, column: exp.Column) -> Relation | None:
        alias, name = column.table.lower(), column.name.lower()
        found = [r for r in self.relations if (r.alias == alias if alias else name in r.names)]
        return found[0] if found else None

    def name_of(self, column: exp.Column) -> str:
        relation = self.relation_of(column)
        name = self.script.restored(column.name)
        return relation.names.get(name.lower(), name) if relation else name

    def source_of(self, node: exp.Expr) -> str:
        """A construct as text, with its parameters filled in."""
        return self.script.restored(node.sql(unsupported_level=ErrorLevel.IGNORE))

    @contextmanager
    def at(self, node: exp.Expr) -> Iterator[Place]:
        """What is logged meanwhile stands on the call, and points at the line of `node`."""
        m, outer = self.m, self.m.in_query
        placed = [each for each in node.walk() if "line" in each.meta]
        if placed:
            first = min(placed, key=lambda each: each.meta["start"])
            line = min(first.meta["line"] - 1, self.text.count("\n"))
            hint = first.name if isinstance(first, exp.Identifier) else first.key.upper()
            site = self.call.site
            m.in_query = site._replace(query=QueryLine(m, site, self.text, line, hint))
        try:
            yield m.here
        finally:
            m.in_query = outer
