"""The statements that store, change, rename and drop tables."""

from __future__ import annotations

import re

from sqlglot import exp

from leakguard.interpreter.domain.values import Value
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.python.storage import write_file
from leakguard.libraries.sql.translation.scopes import QueryScope
from leakguard.libraries.sql.translation.selects import named, run_select
from leakguard.libraries.sql.translation.sources import full_name

_RELATIONS = ("TABLE", "VIEW")
_SETS_SCHEMA = re.compile(r"(?i)\bsearch_path\b|\bschema\b")


def run_change(scope: QueryScope, statement: exp.Expr, parameters: Value | None) -> None:
    m, database, target = scope.m, scope.database, statement.this
    match statement:
        case exp.Copy() if isinstance(target, exp.Subquery):
            for file in statement.args.get("files") or ():
                write_file(m, scope.script.restored(file.name), Frame(run_select(scope, target)))
        case exp.Drop() | exp.TruncateTable():
            if (statement.args.get("kind") or "TABLE") in _RELATIONS:
                for table in statement.find_all(exp.Table):
                    database.forget(m, full_name(scope, table))
        case exp.Use():
            database.change_schema(m)
        case exp.Set() | exp.Command():
            _run_text(scope, scope.source_of(statement))
        case exp.Execute() if statement.name.lower().endswith("sp_rename"):
            names = [scope.script.restored(each.name) for each in statement.expressions]
            if len(names) == 2:
                _rename(scope, *names)
        case _:
            titles = (
                [it.name for it in target.expressions] if isinstance(target, exp.Schema) else []
            )
            target = target.this if isinstance(target, exp.Schema) else target
            if isinstance(target, exp.Table):
                _change(scope, statement, full_name(scope, target), titles, parameters)


def _change(
    scope: QueryScope, statement: exp.Expr, name: str, titles: list[str], parameters: Value | None
) -> None:
    m, database = scope.m, scope.database
    match statement:
        case exp.Create() | exp.Insert() if isinstance(statement.expression, exp.Query):
            table = named(run_select(scope, statement.expression), titles)
            adds = isinstance(statement, exp.Insert) and not statement.args.get("overwrite")
            database.store(m, name, table, append=adds)
        case exp.Create() if clone := statement.args.get("clone"):
            database.store(m, name, database.table(m, full_name(scope, clone.this)))
        case exp.Create() if statement.kind in _RELATIONS and not statement.args.get("exists"):
            database.forget(m, name)
        case exp.Insert() if parameters and (parameters.row_table() or parameters.all_marks()):
            _lose(scope, name, "INSERT")
        case exp.Delete() if not statement.args.get("where"):
            database.forget(m, name)
        case exp.Update() | exp.Delete() | exp.Merge():
            _lose(scope, name, statement.key.upper())
        case exp.Alter():
            for action in statement.args.get("actions") or ():
                _alter(scope, name, action)


def _alter(scope: QueryScope, name: str, action: exp.Expr) -> None:
    m, database = scope.m, scope.database
    if isinstance(action, exp.AlterRename) and isinstance(action.this, exp.Table):
        _rename(scope, name, full_name(scope, action.this))
    elif isinstance(action, exp.SwapTable):
        names = name, full_name(scope, action.this)
        for own, table in zip(names[::-1], [database.table(m, it) for it in names], strict=True):
            database.store(m, own, table)
    elif isinstance(action, exp.RenameColumn):
        old, new = (scope.script.restored(it.name) for it in (action.this, action.args["to"]))
        table = database.table(m, name)
        database.store(m, name, table.drop([old]).assign({new: table.column(old)}))
    elif isinstance(action, exp.Drop) and action.args.get("kind") == "COLUMN":
        gone = [scope.script.restored(it.name) for it in action.find_all(exp.Column)]
        database.store(m, name, database.table(m, name).drop(gone))


def _run_text(scope: QueryScope, text: str) -> None:
    """The statements that sqlglot keeps as text."""
    text = re.sub(r'["`]', "", text)
    if re.match(r"(?i)rename\s+table\s|alter\s+table\s+\S+\s+rename\s+to\s", text):
        for old, new in re.findall(r"(?i)([^\s,]+)\s+(?:rename\s+)?to\s+([^\s,;]+)", text):
            _rename(scope, old, new)
    elif moved := re.fullmatch(r"(?i)alter\s+\w+\s+(\S+)\s+set\s+schema\s+(\S+)", text):
        _rename(scope, moved[1], f"{moved[2]}.{moved[1].rpartition('.')[2]}")
    elif text.upper().startswith("SET") and _SETS_SCHEMA.search(text):
        scope.database.change_schema(scope.m)


def _rename(scope: QueryScope, old: str, new: str) -> None:
    """A table stays in its schema, unless the new name has another."""
    m, database = scope.m, scope.database
    table = database.table(m, old)
    database.forget(m, old)
    database.store(m, new if "." in new else "".join(old.rpartition(".")[:2]) + new, table)


def _lose(scope: QueryScope, name: str, verb: str) -> None:
    m = scope.m
    gap = m.gap(f"what {verb} does to `{name}` is not followed", scope.call.site)
    scope.database.store(m, name, scope.database.table(m, name).uncertain().with_caveats(gap))
