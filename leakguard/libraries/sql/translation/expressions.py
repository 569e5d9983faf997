"""Expressions, conditions, aggregates and window functions."""

from __future__ import annotations

from functools import partial

from sqlglot import exp

from leakguard.evidence import names
from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.rows import By, side
from leakguard.interpreter.domain.symbols import is_known, new_symbol
from leakguard.interpreter.domain.table import Column, Form, RowHints, Table
from leakguard.interpreter.domain.values import NONE, Const, Value, constant
from leakguard.interpreter.events.event_windows import Via, window_steps
from leakguard.interpreter.python import operators
from leakguard.interpreter.tables import aggregation, elementwise, filtering, masks, timing, windows
from leakguard.interpreter.tables.frames import Frame
from leakguard.interpreter.tables.windows import Reach
from leakguard.libraries.aggregates import aggregate
from leakguard.libraries.sql.translation import dates
from leakguard.libraries.sql.translation.scopes import QueryScope

_COMPARISONS = {exp.LT: "<", exp.LTE: "<=", exp.GT: ">", exp.GTE: ">=", exp.EQ: "==", exp.NEQ: "!="}
_OPERATORS: dict[type, str] = {
    exp.Mul: "*",
    exp.Div: "/",
    exp.Mod: "%",
    exp.And: "&",
    exp.Or: "|",
    exp.DPipe: "+",
}
_AGGREGATES = {"avg": "mean", "countif": "sum", "stddev": "std", "stddevsamp": "std"}
_AGGREGATES |= {"variance": "var", "anyvalue": "first", "argmin": "first", "argmax": "last"}
_AGGREGATES |= {"logicalor": "any", "logicaland": "all", "approxdistinct": "nunique"}
_AGGREGATES |= dict.fromkeys(("percentilecont", "percentiledisc", "approxquantile"), "quantile")
_TRANSPARENT = (exp.Paren, exp.Alias, exp.Cast, exp.Ordered, exp.IgnoreNulls, exp.Where)
_ROW_NUMBER = "row number"  # among the bases of such a column, beside the keys of its groups
_RANKS = (exp.Rank, exp.DenseRank, exp.PercentRank, exp.CumeDist, exp.Ntile, exp.RowNumber)


def value_of(scope: QueryScope, node: exp.Expr) -> Value:
    m, value = scope.m, partial(value_of, scope)
    m.spend()
    kind = type(node)
    match node:
        case _ if isinstance(node, _TRANSPARENT):
            return value(node.this)
        case exp.Column():
            return _column(scope, node)
        case exp.Literal():
            return _literal(scope, node)
        case exp.Boolean() | exp.Null():
            return Const(node.this)
        case exp.Neg() | exp.Not():
            return operators.unary(m, "-" if kind is exp.Neg else "~", _operand(scope, node.this))
        case exp.Add() | exp.Sub():
            operator = "+" if kind is exp.Add else "-"
            return dates.added(m, operator, value(node.this), value(node.expression))
        case exp.And() | exp.Or():
            sides = _operand(scope, node.this), _operand(scope, node.expression)
            return operators.binary(m, _OPERATORS[kind], *sides)
        case _ if kind in _OPERATORS:
            return operators.binary(m, _OPERATORS[kind], value(node.this), value(node.expression))
        case _ if kind in _COMPARISONS:
            sides = value(node.this), value(node.expression)
            return operators.compare(m, _COMPARISONS[kind], *sides)
        case exp.Between():
            low = operators.compare(m, ">=", value(node.this), value(node.args["low"]))
            high = operators.compare(m, "<=", value(node.this), value(node.args["high"]))
            return operators.binary(m, "&", low, high)
        case exp.Is() if isinstance(node.expression, exp.Null):
            return _is_null(scope, node)
        case exp.In():
            query = node.args.get("query")
            options = value(query) if query else Seq(map(value, node.expressions))
            return Frame(masks.membership(m, table_of(scope, value(node.this)), options))
        case exp.Exists():
            found = timing.presence(m, scope.run(scope, node.this))
            return Frame(_blank(scope).computed(found))
        case exp.Subquery() | exp.Select():
            return Frame(scope.run(scope, node).collapsed())
        case exp.Case() | exp.If():
            return _case(scope, node)
        case exp.Coalesce() if (first := value(node.this)).known_table():
            result = table_of(scope, first)
            for other in node.expressions:
                result = elementwise.filled(m, result, value(other), "COALESCE")
            return Frame(timing.with_time(result, timing.time_of(first)))
        case exp.Rand():
            return Frame(_blank(scope).computed(form=Form.NOISE))
        case exp.Window():
            with scope.at(node):
                return Frame(_window(scope, node))
        case exp.AggFunc() | exp.Filter() | exp.WithinGroup():
            with scope.at(node):
                return Frame(_aggregate(scope.over(scope.ungrouped or scope.table), node))
    return dates.date_function(m, node, value) or _function(scope, node)


def _blank(scope: QueryScope) -> Table:
    name = new_symbol()
    return scope.table.only(name, Column(bases=frozenset({name})))


def table_of(scope: QueryScope, value: Value) -> Table:
    return value.known_table() or _blank(scope).computed(value.all_marks())


def _column(scope: QueryScope, node: exp.Column) -> Value:
    if given := scope.script.value_of(node.name):
        return given
    relation, name = scope.relation_of(node), scope.name_of(node)
    if relation and relation.values:
        return Frame(relation.values.select([name]))
    if relation is None and node.table and scope.outer:
        outer = table_of(scope.outer, value_of(scope.outer, node))
        return Frame(scope.table.only(outer.name or name, outer.merged()))
    if relation is None and name.lower() in scope.aliases:
        return scope.aliases[name.lower()]
    if scope.ungrouped and name not in scope.table.columns:
        return Frame(scope.table.only(name, scope.ungrouped.column(name)))
    return Frame(scope.table.select([name]))


def _literal(scope: QueryScope, node: exp.Literal) -> Value:
    if node.is_string:
        return Const(scope.script.restored(node.this))
    number = node.to_py()
    return Const(number if isinstance(number, int) else float(number))


def _function(scope: QueryScope, node: exp.Expr) -> Value:
    """Any other function works within each row."""
    values = [value_of(scope, each) for each in node.iter_expressions()]
    tables = [table for value in values if (table := value.known_table())]
    if not tables:
        return Const(f"\0{hash(scope.source_of(node))}\0")
    first, *others = sorted(tables, key=elementwise.granularity, reverse=True)
    return Frame(elementwise.combine_all(scope.m, first.computed(), map(Frame, others)))


def _operand(scope: QueryScope, node: exp.Expr) -> Value:
    """A value, which keeps rows of its own if it is used as a condition."""
    value = value_of(scope, node)
    table = value.known_table()
    if table is None or table.merged().test:
        return value
    columns = frozenset(scope.name_of(column) for column in node.find_all(exp.Column))
    test = (side(By.VALUE, ("about", columns, scope.source_of(node))),)
    return Frame(table.map(lambda column: column._replace(test=test)))


def conjuncts(node: exp.Expr | None) -> list[exp.Expr]:
    if isinstance(node, exp.Where | exp.Paren | exp.Having | exp.Qualify):
        return conjuncts(node.this)
    if isinstance(node, exp.And):
        return conjuncts(node.this) + conjuncts(node.expression)
    return [node] if node else []


def filtered(scope: QueryScope, conditions: list[exp.Expr]) -> Table:
    table = scope.table
    for condition in conditions:
        with scope.at(condition):
            mask = _operand(scope.over(table), condition)
            if (own := mask.known_table()) and own.merged().test:
                table = filtering.pick(scope.m, table, mask)
                bases = own.merged().bases
                if _ROW_NUMBER in bases and isinstance(condition, exp.EQ):
                    table = one_row_for(table, sorted(bases - {_ROW_NUMBER}))
            elif constant(mask) is not True:
                table = filtering.unknown_rows(scope.m, table, Const(scope.source_of(condition)))
    return table


def one_row_for(table: Table, keys: list[str]) -> Table:
    return table.replace(hints=RowHints(unique=tuple(keys), events=table.hints.events))


def _is_null(scope: QueryScope, node: exp.Is) -> Value:
    table = table_of(scope, value_of(scope, node.this))
    relation = scope.relation_of(node.this) if isinstance(node.this, exp.Column) else None
    if relation and relation.optional and relation.presence:
        table = table.map(lambda column: column._replace(marks=relation.presence))
    present = bool(node.args.get("negate"))
    return Frame(masks.missing(scope.m, table, "IS NULL", present=present))


def _branches(node: exp.Expr) -> tuple[list[exp.Expr], exp.Expr | None]:
    if isinstance(node, exp.If):
        return [node], node.args.get("false")
    return (
        (node.args["ifs"], node.args.get("default")) if isinstance(node, exp.Case) else ([], None)
    )


def _case(scope: QueryScope, node: exp.Expr) -> Value:
    branches, default = _branches(node)
    result = value_of(scope, default) if default else NONE
    for branch in reversed(branches):
        test = value_of(scope, branch.this)
        if isinstance(node, exp.Case) and node.this:
            test = operators.compare(scope.m, "==", value_of(scope, node.this), test)
        then = value_of(scope, branch.args["true"])
        result = Frame(elementwise.choose(scope.m, table_of(scope, test), then, result))
    return result


def _aggregate(scope: QueryScope, node: exp.Expr) -> Table:
    """The summary of `scope.table` by its groups."""
    conditions: list[exp.Expr] = []
    order = node.expression if isinstance(node, exp.WithinGroup) else None
    while isinstance(node, exp.Filter | exp.WithinGroup | exp.IgnoreNulls):
        conditions += conjuncts(node.expression) if isinstance(node, exp.Filter) else []
        node = node.this
    name = _AGGREGATES.get(node.key, node.key)
    argument = order.expressions[0] if order and order.expressions else node.this
    if isinstance(argument, exp.Distinct):
        argument, name = argument.expressions[0], "nunique" if name == "count" else name
    if not isinstance(argument, exp.Expr):
        argument = exp.Star()
    columns = [c for each in (argument, *conditions) for c in each.find_all(exp.Column)]
    scope = scope.over(_with_own_events(scope, columns))
    branches, default = _branches(argument)
    counts_only_matches = default is None or constant(value_of(scope, default)) in (None, 0)
    if len(branches) == 1 and counts_only_matches and _bounds_time(scope, branches[0].this):
        conditions, argument = conditions + conjuncts(branches[0].this), branches[0].args["true"]
        name = "any" if name == "max" and isinstance(argument, exp.Literal) else name
    elif isinstance(node, exp.CountIf) and _bounds_time(scope, argument):
        conditions, argument = conditions + conjuncts(argument), exp.Star()
    scope = scope.over(filtered(scope, conditions))
    rows = _blank(scope) if isinstance(argument, exp.Star) else None
    table = rows or table_of(scope, value_of(scope, argument))
    # The other columns show which filters concern time.
    own = table.name or new_symbol()
    table = scope.table.replace(rest=None).assign({own: table.merged()})
    return aggregation.reduce_column(scope.m, table, own, aggregate(name))


def _bounds_time(scope: QueryScope, condition: exp.Expr) -> bool:
    steps = window_steps(value_of(scope, condition).all_marks())
    return any(step.window.via is Via.CONDITION for step in steps)


def _with_own_events(scope: QueryScope, columns: list[exp.Column]) -> Table:
    """The condition of one outer join does not bound the columns of another."""
    relations = [scope.relation_of(column) for column in columns]
    if not relations or None in relations:
        return scope.table
    others = {
        rows for r in scope.relations if r.optional and r not in relations for rows in r.events
    }
    events = tuple(rows for rows in scope.table.hints.events if rows not in others)
    return scope.table.with_hints(events=events)


def names_of(scope: QueryScope, nodes: list[exp.Expr]) -> list[str]:
    return [table_of(scope, value_of(scope, node)).name or new_symbol() for node in nodes]


def ordered(scope: QueryScope, order: exp.Expr) -> Table:
    descending = [bool(each.args.get("desc")) for each in order.expressions]
    keys = names_of(scope, order.expressions)
    times = {
        key: scope.table.column(key).computed(form=Form.TIMES)
        for key in keys
        if is_known(key) and names.names_a_moment(key)
    }
    table = windows.sorted_by(scope.m, scope.table.assign(times), keys, scope.m.here, descending)
    return table.replace(columns=scope.table.columns)


def _window(scope: QueryScope, node: exp.Window) -> Table:
    m, site, function = scope.m, scope.m.here, node.this
    named = scope.windows.get(node.alias.lower())
    clauses = (named.args if named else {}) | {key: own for key, own in node.args.items() if own}
    keys = tuple(names_of(scope, clauses.get("partition_by") or []))
    whole, order = scope.table, clauses.get("order")
    whole.mention(keys)
    table = (ordered(scope, order) if order else whole).replace(group=keys)
    while isinstance(function, exp.IgnoreNulls | exp.Filter) and order:
        function = function.this

    def argument(node: exp.Expr | None) -> Table:
        known = isinstance(node, exp.Expr) and not isinstance(node, exp.Star)
        own = table_of(scope, value_of(scope, node)) if node and known else _blank(scope)
        return table.only(own.name or new_symbol(), own.merged())

    if isinstance(function, exp.Lag | exp.Lead):
        offset = value_of(scope, function.args.get("offset") or exp.Literal.number(1))
        if isinstance(function, exp.Lead):
            offset = operators.unary(m, "-", offset)
        name = function.key.upper()
        result = windows.lag(m, argument(function.this), name, site, offset, own_row_too=False)
    elif isinstance(function, _RANKS) and order:
        result = _rank(scope, table, function, argument(order.expressions[0]))
        result = result.replace(hints=whole.hints)  # ranks often serve to pick one row of each
    elif order:
        own, reach = argument(function.this), _reach(clauses.get("spec"))
        if isinstance(function, exp.FirstValue):
            reach = Reach.ABOVE
        elif isinstance(function, exp.Count):
            reach &= ~Reach.OWN
        name, undone_by = f"{function.key.upper()} OVER", "-" * isinstance(function, exp.Sum)
        result = windows.cumulative(m, own, name, site, reach, undone_by=undone_by)
    else:
        summary = _aggregate(scope.over(table), function)
        result = aggregation.broadcast(m, table, summary)
        result = windows.per_entity(result, "a window function is computed", site)
    return result.replace(group=()).with_hints(order=whole.hints.order)


def _rank(scope: QueryScope, table: Table, function: exp.Expr, by: Table) -> Table:
    if isinstance(function, exp.RowNumber) or timing.time_of(Frame(by)):
        bases = frozenset({*table.group, _ROW_NUMBER})
        return table.only(new_symbol(), Column(bases=bases))
    statistic = aggregate("quantile" if isinstance(function, exp.Ntile) else "rank")
    return elementwise.combine(scope.m, by, Frame(aggregation.reduce(scope.m, by, statistic)))


def _reach(frame: exp.Expr | None) -> Reach:
    start, end = (frame.text(f"{edge}_side").upper() if frame else "" for edge in ("start", "end"))
    reach = Reach.BELOW if "FOLLOWING" in (start, end) else Reach(0)
    if start == "PRECEDING" or frame is None:
        reach |= Reach.ABOVE
    if end != "PRECEDING" and start != "FOLLOWING" and not (frame and frame.text("exclude")):
        reach |= Reach.OWN
    return reach
