"""The statements of a script: those that select rows, and those that change tables."""

from __future__ import annotations

from sqlglot import exp

from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Call, Value
from leakguard.libraries.sql.database import Database
from leakguard.libraries.sql.translation.changes import run_change
from leakguard.libraries.sql.translation.parsing import ParsedQuery
from leakguard.libraries.sql.translation.scopes import QueryScope
from leakguard.libraries.sql.translation.selects import run_select
from leakguard.libraries.sql.translation.sources import full_name


def run_script(call: Call, text: str, database: Database, parameters: Value | None) -> Table:
    script = ParsedQuery(text, database.dialect, parameters)
    result = Table.of(Source(site=call.site))
    scope = QueryScope(call, text, script, database, result, run_select)
    selected = False
    for statement in script.statements:
        with scope.at(statement):
            if isinstance(statement, exp.Query):
                result, selected = run_select(scope, statement), True
                if (into := statement.args.get("into")) and isinstance(into.this, exp.Table):
                    database.store(call.m, full_name(scope, into.this), result)
            else:
                run_change(scope, statement, parameters)
    if not selected:  # this is seen only if the program goes on to use rows from it
        return result.with_caveats(call.m.gap("this query is no SELECT", call.site))
    return result.with_hints(events=result.hints.events if result.grain is None else ())
