"""SELECT, with its common table expressions, groups and set operations."""

from __future__ import annotations

from dataclasses import replace

from sqlglot import exp

from leakguard.evidence import names
from leakguard.interpreter.domain.rows import By, Source, side
from leakguard.interpreter.domain.symbols import is_known, new_symbol, tick
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.domain.times import time_in
from leakguard.interpreter.domain.values import Const
from leakguard.interpreter.tables import aggregation, assignment, combining, filtering, timing
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.sql.translation import expressions, sources
from leakguard.libraries.sql.translation.expressions import conjuncts, table_of, value_of
from leakguard.libraries.sql.translation.parsing import UnsupportedError
from leakguard.libraries.sql.translation.scopes import QueryScope


def run_select(outer: QueryScope, node: exp.Expr) -> Table:
    no_rows = Table.of(Source()).select(()).replace(grain=())
    scope = replace(outer.over(no_rows), relations=[], aliases={}, ctes={**outer.ctes}, outer=outer)
    clause = node.args.get("with_")
    for cte in clause.expressions if clause else ():
        scope.ctes[cte.alias.lower()] = named(run_select(scope, cte.this), cte.alias_column_names)
    if isinstance(node, exp.Subquery):
        return run_select(scope, node.this)
    if isinstance(node, exp.SetOperation):
        return _limited(scope, node, _combined(scope, node))
    if isinstance(node, exp.Values):
        return Table.of(Source())
    if not isinstance(node, exp.Select):
        raise UnsupportedError(f"it has a {node.key.upper()}")
    scope.windows = {window.name.lower(): window for window in node.args.get("windows") or ()}
    sources.read_from(scope, node)
    conditions = conjuncts(node.args.get("where"))
    matched = [key for each in conditions if (key := _correlated(scope, each))]
    conditions = [c for c in conditions if not (_correlated(scope, c) or _is_join(scope, c))]
    if matched:  # these rows stand beside each row of the outer query
        scope.table = scope.table.with_hints(events=(*scope.table.hints.events, scope.table.rows))
    scope.table = expressions.filtered(scope, conditions)
    grouped = node.args.get("group") or any(map(_aggregates, node.expressions))
    table = _grouped(scope, node, matched) if grouped else _projected(scope, node)
    return _limited(scope, node, _tidied(scope, node, table))


def named(table: Table, titles: list[str]) -> Table:
    """Its columns named anew, in order."""
    if not titles or table.rest or len(titles) != len(table.columns):
        return table
    return table.replace(columns=dict(zip(titles, table.columns.values(), strict=True)))


def _combined(scope: QueryScope, node: exp.SetOperation) -> Table:
    left, right = run_select(scope, node.this), run_select(scope, node.expression)
    if not isinstance(node, exp.Union):
        matched = side(By.VALUE, ("matched", right.rows))
        cut = matched.opposite() if isinstance(node, exp.Except) else matched
        return left.narrowed(left.rows.cut(cut)).computed(timing.presence(scope.m, right))
    if not node.args.get("by_name"):
        right = named(right, list(left.columns))
    return combining.concat_rows(scope.m, [left, right])


def _sides(scope: QueryScope, condition: exp.Expr) -> list[exp.Column]:
    sides = [condition.this, condition.expression] if isinstance(condition, exp.EQ) else []
    return sides if all(isinstance(each, exp.Column) and each.table for each in sides) else []


def _correlated(scope: QueryScope, condition: exp.Expr) -> str | None:
    """The column that an equality matches with one of the outer query."""
    own = [column for column in _sides(scope, condition) if scope.relation_of(column)]
    return scope.name_of(own[0]) if len(own) == 1 else None


def _is_join(scope: QueryScope, condition: exp.Expr) -> bool:
    return len({column.table for column in _sides(scope, condition)}) == 2


def _aggregates(node: exp.Expr) -> bool:
    """Whether it holds an aggregate of this query's own groups."""
    parts = node.walk(prune=lambda each: isinstance(each, exp.Window | exp.Query))
    return any(isinstance(each, exp.AggFunc) for each in parts)


def _title(scope: QueryScope, node: exp.Expr) -> str:
    plain = isinstance(node, exp.Alias | exp.Column | exp.Cast)
    return (plain and scope.script.restored(node.output_name)) or new_symbol()


def _projected(scope: QueryScope, select: exp.Select) -> Table:
    source = scope.table
    result = source.replace(columns={}, rest=None)
    for node in select.expressions:
        if node.is_star:
            result = _with_all(scope, node, result)
        elif isinstance(node, exp.Column) and scope.script.value_of(node.name):
            others = {name: own for name, own in source.columns.items() if not result.has(name)}
            result = result.assign(others).replace(rest=source.rest).uncertain()
        else:
            result = _with_output(scope, node, result)
    if result.rest is None:
        result = result.replace(dropped=frozenset())
    return result


def _with_output(scope: QueryScope, node: exp.Expr, result: Table) -> Table:
    title = _title(scope, node)
    with scope.at(node):
        value = timing.as_stamp(title, value_of(scope, node))
        result = assignment.assigned(scope.m, result, Const(title), value)
    if result.grain == () and isinstance(value, Const):
        moment = time_in(value.text())
        result = result.assign({title: result.columns[title]._replace(time=moment)})
    if isinstance(node, exp.Alias):
        own = Frame(result.only(title, result.columns[title]))
        scope.aliases[title.lower()] = own if value.known_table() else value
    return result


def _with_all(scope: QueryScope, node: exp.Expr, result: Table) -> Table:
    source, star = scope.table, node.find(exp.Star) or node
    relation = scope.relation_of(node) if isinstance(node, exp.Column) else None
    own = [*relation.names.values(), *source.unnamed] if relation else list(source.columns)
    left_out = {each.name.lower(): each.name for each in star.args.get("except_") or ()}
    columns = {}
    for name in own:
        alias, _, title = name.rpartition(".")
        renamed = any(each.alias == alias for each in scope.relations)
        if (title if renamed else name).lower() not in left_out and name in source.columns:
            columns[title if renamed else name] = source.columns[name]
            if renamed and (not relation or title in result.columns):  # the first one stays
                columns[title] = result.columns.get(title) or source.columns[title]
    rest = source.rest if relation is None or relation.is_open else None
    result = result.assign(columns).replace(rest=result.rest or rest)
    result = result.replace(dropped=result.dropped.union(left_out.values()))
    for replacement in star.args.get("replace") or ():
        result = _with_output(scope, replacement, result)
    return result


def _group_keys(scope: QueryScope, select: exp.Select) -> list[exp.Expr]:
    group, outputs = select.args.get("group"), select.expressions
    if group and group.args.get("all"):
        return [node for node in outputs if not _aggregates(node)]
    keys = []
    for key in group.expressions if group else ():
        if key.is_int and 0 < key.to_py() <= len(outputs):
            key = outputs[key.to_py() - 1]
        elif isinstance(key, exp.Column) and not scope.relation_of(key):
            key = next((node for node in outputs if node.alias == key.name), key)
        keys.append(next((node for node in outputs if node.unalias() == key), key))
    return keys


def _grouped(scope: QueryScope, select: exp.Select, matched: list[str]) -> Table:
    m, table = scope.m, scope.table
    columns: dict[str, Column] = {}
    for key in _group_keys(scope, select):
        if (value := value_of(scope, key)).known_table():
            columns[_title(scope, key)] = table_of(scope, value).merged()
    keys = (*columns, *matched)
    if any(is_known(key) and names.is_entity_name(key) for key in keys):
        # The other keys are there so that an entity's attributes may be selected.
        keys = (
            tuple(key for key in keys if names.says_id(key) or names.may_concern_time(key)) or keys
        )
    table.mention(matched)
    scope.ungrouped = table.replace(group=keys)
    scope.table = aggregation.summary(m, table, columns, None, keys)
    result = _projected(scope, select)
    return aggregation.summary(m, result, dict(result.columns), None, keys)


def _tidied(scope: QueryScope, select: exp.Select, table: Table) -> Table:
    """HAVING, QUALIFY, DISTINCT and ORDER BY."""
    for clause in filter(None, map(select.args.get, ("having", "qualify"))):
        table = table.narrowed(table.rows.cut(side(By.VALUE, ("matched", scope.source_of(clause)))))
    numbered = next(
        (w for w in select.find_all(exp.Window) if isinstance(w.this, exp.RowNumber)), None
    )
    distinct = select.args.get("distinct")
    if numbered and select.args.get("qualify"):
        keys = expressions.names_of(scope, numbered.args.get("partition_by") or [])
        table = expressions.one_row_for(table, keys)
    elif distinct and (on := distinct.args.get("on")):  # its ORDER BY only picks the row
        return expressions.one_row_for(table, expressions.names_of(scope, on.expressions))
    elif distinct:
        table = filtering.distinct(table, None)
    order = select.args.get("order")
    if order and order.find(exp.Rand):
        return filtering.shuffled(table)
    if order:
        with scope.at(order):
            plain = replace(scope.over(table), aliases={})
            return expressions.ordered(plain, order)
    return table


def _limited(scope: QueryScope, node: exp.Expr, table: Table) -> Table:
    clauses = [node.args[key] for key in ("limit", "offset", "sample") if node.args.get(key)]
    if not clauses or table.grain == ():
        return table
    which = tick() if table.hints.shuffled else " ".join(map(scope.source_of, clauses))
    return filtering.unknown_rows(scope.m, table, Const(which))
