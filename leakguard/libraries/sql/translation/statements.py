"""The statements of a script: those that select rows, and those that store them."""

from __future__ import annotations

from sqlglot import exp

from leakguard.interpreter.domain.rows import Source
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Call, Value
from leakguard.interpreter.tables import combining
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python.storage import write_file
from leakguard.libraries.sql.database import Database, stored_name
from leakguard.libraries.sql.translation.parsing import ParsedQuery
from leakguard.libraries.sql.translation.scopes import QueryScope
from leakguard.libraries.sql.translation.selects import named, run_select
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
            else:
                _store(scope, statement)
    if not selected:  # this is seen only if the program goes on to use rows from it
        return result.with_caveats(call.m.gap("this query is no SELECT", call.site))
    return result.with_hints(events=result.hints.events if result.grain is None else ())


def _store(scope: QueryScope, statement: exp.Expr) -> None:
    m, database, target = scope.m, scope.database, statement.this
    if isinstance(statement, exp.Copy) and isinstance(target, exp.Subquery):
        for file in statement.args.get("files") or ():
            write_file(m, scope.script.restored(file.name), Frame(run_select(scope, target)))
        return
    titles = [each.name for each in target.expressions] if isinstance(target, exp.Schema) else []
    target = target.this if isinstance(target, exp.Schema) else target
    if not isinstance(target, exp.Table):
        return
    name = full_name(scope, target)
    if isinstance(statement, exp.Update | exp.Delete | exp.Merge):
        reason = f"what {statement.key.upper()} does to `{name}` is not followed"
        table = database.table(m, name).uncertain().with_caveats(m.gap(reason, scope.call.site))
    elif isinstance(statement, exp.Create | exp.Insert) and isinstance(
        statement.expression, exp.Query
    ):
        table = named(run_select(scope, statement.expression), titles)
        earlier = (
            m.files.recall(m, stored_name(name)) if isinstance(statement, exp.Insert) else None
        )
        if before := earlier and earlier.known_table():
            table = combining.concat_rows(m, [before, table])
    else:
        return
    write_file(m, stored_name(name), Frame(table))
