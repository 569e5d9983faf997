"""The FROM clause: tables, files, subqueries and joins."""

from __future__ import annotations

import re

from sqlglot import exp

from leakguard.interpreter.domain.rows import By, Source, side
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.tables import filtering, joins, timing, windows
from leakguard.libraries.python.storage import read_table
from leakguard.libraries.sql.translation.expressions import conjuncts, filtered
from leakguard.libraries.sql.translation.parsing import UnsupportedError
from leakguard.libraries.sql.translation.scopes import QueryScope, Relation

_FILE = re.compile(r".*\.(csv|tsv|parquet|json)(\.gz)?", re.IGNORECASE)


def full_name(scope: QueryScope, node: exp.Table) -> str:
    return scope.script.restored(".".join(part.name for part in node.parts))


def _table(scope: QueryScope, node: exp.Expr) -> Table:
    m, inner = scope.m, node.this
    if node.args.get("pivots") or node.args.get("joins"):
        raise UnsupportedError("it has a PIVOT, or joins in brackets")
    if isinstance(node, exp.Subquery | exp.Lateral) and isinstance(inner, exp.Query):
        table = scope.run(scope, inner)
    elif isinstance(node, exp.Table) and isinstance(inner, exp.Identifier | exp.Dot):
        name = full_name(scope, node)
        file = _FILE.fullmatch(name)
        table = scope.ctes.get(name.lower()) or (
            _file(scope, name) if file else scope.database.table(m, name)
        )
    elif isinstance(inner, exp.Func) and "read" in (inner.name + inner.key).lower():
        path = inner.find(exp.Literal, exp.Column)
        table = _file(scope, scope.script.restored(path.name if path else ""))
    else:  # VALUES, UNNEST or a series of dates
        table = Table.of(Source(site=m.here))
        named = node.alias_column_names
        return table.select(named) if named else table
    if node.args.get("sample"):
        table = filtering.sample(m, table, "TABLESAMPLE", m.here, replace=False, size=None)
    return table.replace(array=False, row_scope=0, group=())


def _file(scope: QueryScope, path: str) -> Table:
    ending = path.rpartition(".")[2]
    return read_table(
        scope.m, path, "csv" if ending == "csv" else "parquet" if ending == "parquet" else None
    )


def _relation(
    scope: QueryScope, select: exp.Expr, node: exp.Expr, taken: Table | None
) -> tuple[Relation, Table]:
    """The columns that the query takes from it are named, and renamed if another has the name."""
    table, alias = _table(scope, node), node.alias_or_name.lower()
    known = {name.lower(): name for name in table.columns}
    for column in select.find_all(exp.Column):
        name = scope.script.restored(column.name)
        if column.table.lower() == alias and not column.is_star and name.lower() not in known:
            known[name.lower()] = name
            table = table.assign({name: table.column(name)})
    new = {
        name: f"{alias}.{name}" if taken and name in taken.columns else name
        for name in table.columns
    }
    renamed = table.replace(columns={new[name]: own for name, own in table.columns.items()})
    names = {lower: new[name] for lower, name in known.items()}
    relation = Relation(alias, names, table.rest is not None)
    relation.values = renamed if table.grain == () else None
    return relation, renamed


def read_from(scope: QueryScope, select: exp.Expr) -> None:
    """Set the scope's table and relations."""
    clause = select.args.get("from_")
    if clause is None:
        return
    first, scope.table = _relation(scope, select, clause.this, None)
    scope.relations = [first]
    for join in select.args.get("joins") or ():
        with scope.at(join):
            _join(scope, select, join)


def _join(scope: QueryScope, select: exp.Expr, join: exp.Join) -> None:
    m, left = scope.m, scope.table
    relation, right = _relation(scope, select, join.this, left)
    scope.relations.append(relation)
    if left.grain == () or right.grain == ():
        scope.table = right if left.grain == () else left
        scope.table = filtered(scope, conjuncts(join.args.get("on")))
        return
    keys = [scope.script.restored(name.name) for name in join.args.get("using") or ()]
    conditions = conjuncts(join.args.get("on")) + conjuncts(join.args.get("match_condition"))
    if not (keys or conditions):  # the condition of a join by commas stands in WHERE
        pairs = (_key(scope, relation, each) for each in conjuncts(select.args.get("where")))
        keys = [key for key in pairs if key]
    keys += [key for each in conditions if (key := _key(scope, relation, each))]
    others = [each for each in conditions if not _key(scope, relation, each)]
    right.mention(key for key in keys if key.lower() not in relation.names)
    # The other conditions pick, for each row on the left, among the rows on the right.
    right = right.narrowed(filtered(scope.over(right.assign(_beside(left, right))), others).rows)
    if right.rows.sources == left.rows.sources and any(map(_shifts_a_date, conditions)):
        left = windows.in_time(left, "the rows are joined to those of other dates", m.here)
        right = windows.from_other_rows(right, "another date", own_row_too=False)
    relation.optional = join.side in ("LEFT", "FULL")
    paired = right.with_hints(events=(*right.hints.events, right.rows)) if others else right
    relation.presence = timing.presence(m, paired)
    as_of = "ASOF JOIN" if join.method == "ASOF" else None
    forward = bool(as_of) and any(_looks_forward(scope, relation, each) for each in others)
    table = joins.join_on(m, left, right, keys, m.here, as_of=as_of, forward=forward)
    relation.events = table.hints.events[len(left.hints.events) :]
    if not relation.optional and (keys or others):  # only the rows with a match are left
        cut = side(By.VALUE, ("matched", right.rows))
        table = table.narrowed(table.rows.cut(cut.opposite() if join.kind == "ANTI" else cut))
    scope.table = table


def _shifts_a_date(condition: exp.Expr) -> bool:
    moves = (exp.DateAdd, exp.DateSub, exp.TsOrDsAdd, exp.AddMonths, exp.Interval)
    return isinstance(condition, exp.EQ) and condition.find(*moves) is not None


def _beside(left: Table, right: Table) -> dict[str, Column]:
    return {name: own for name, own in left.columns.items() if name not in right.columns}


def _key(scope: QueryScope, relation: Relation, condition: exp.Expr) -> str | None:
    """The left column of an equality between both sides of a join."""
    if not isinstance(condition, exp.EQ):
        return None
    sides = [
        next(side.find_all(exp.Column), None) for side in (condition.this, condition.expression)
    ]
    own = [c for c in sides if c and scope.relation_of(c) is relation]
    other = [c for c in sides if c and scope.relation_of(c) not in (relation, None)]
    return scope.name_of(other[0]) if own and other else None


def _looks_forward(scope: QueryScope, relation: Relation, condition: exp.Expr) -> bool:
    if not isinstance(condition, exp.GT | exp.GTE | exp.LT | exp.LTE):
        return False
    later = condition.this if isinstance(condition, exp.GT | exp.GTE) else condition.expression
    return any(scope.relation_of(column) is relation for column in later.find_all(exp.Column))
