"""Evaluating expressions."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from leakguard.interpreter.domain.containers import Dict, OtherColumns, Seq, entries_of
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.merging import join
from leakguard.interpreter.domain.recording import MOST_ENTRIES
from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.symbols import LONGEST_TEXT, tick
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Machine,
    Scope,
    SliceValue,
    Value,
    marks_of,
)
from leakguard.interpreter.events import choices, reporting
from leakguard.interpreter.python import conditions, operators
from leakguard.interpreter.python.branches import is_affirmative, on_condition
from leakguard.interpreter.python.imports import Lazy, Library, undefined
from leakguard.interpreter.python.loops import repeat, rounds
from leakguard.interpreter.python.objects import Function
from leakguard.interpreter.python.targets import assign, assign_name
from leakguard.interpreter.tables import elementwise, filtering
from leakguard.interpreter.tables.frames import Frame
from leakguard.syntax import ir


def evaluate(m: Machine, node: ir.Expr) -> Value:
    value = _EVALUATORS[type(node)](m, node)
    if len(entries := m.recording.entries) < MOST_ENTRIES:
        entries.append((node, value, value.known_table(), m.scope))
    return value


def _name(m: Machine, node: ir.Name) -> Value:
    name = node.id
    scope: Scope | None = m.scope
    while scope:
        value: Value | None = scope.names.get(name)
        if value is not None:
            return (value.resolve() or Unknown()) if type(value) is Lazy else value
        scope = scope.parent
    top = m.scope.top
    value = top.names[name] = undefined(m, top, name) or Unknown(name=name)
    return value


def _formatted(m: Machine, node: ir.FormattedString) -> Value:
    parts = [evaluate(m, part) for part in node.parts]
    reporting.report(m, parts)
    text = "".join(part.text() for part in parts)
    if len(text) > LONGEST_TEXT:
        return Unknown()
    return Const(text).marked(marks_of(part for part in parts if not part.known_table()))


def _slice(m: Machine, node: ir.Slice) -> Value:
    bounds = (node.lower, node.upper, node.step)
    return SliceValue(*(evaluate(m, bound) if bound else NONE for bound in bounds))


def _call(m: Machine, node: ir.CallExpr) -> Value:
    function = node.function
    is_method = isinstance(function, ir.Attribute)
    target = evaluate(m, function.value if isinstance(function, ir.Attribute) else function)
    args, exact = _items(m, node.args)
    call = Call(m, Place(m.scope.module, m.statement, node), "", args, {})
    call.has_unknown_arguments = not exact
    for name, argument in node.keywords:
        value = evaluate(m, argument)
        if name:
            call.kwargs[name] = value
            continue
        call.kwargs.update((str(key), item) for key, item in entries_of(value))
        if not (isinstance(value, Dict) and value.complete):
            call.has_unknown_arguments = True
            call.kwargs[value.text()] = value
    if isinstance(function, ir.Attribute):
        call.name = function.name
        call.subject = function.value.id if isinstance(function.value, ir.Name) else None
    if isinstance(target, Const) or (isinstance(target, Library | Unknown) and _shows(call, node)):
        reporting.report(m, [target, *map(Const, call.kwargs), *call.values()])
    return target.method(call) if is_method else target.invoke(call)


def _shows(call: Call, node: ir.CallExpr) -> bool:
    """Whether a call is made only to show or record its arguments, as `print` and a logger's are.

    A method that gets no text, such as an axis' limit, names no result. An f-string has been
    reported part by part.
    """
    statement = call.m.statement
    if not (isinstance(statement, ir.Evaluate) and statement.value is node):
        return False
    if any(isinstance(argument, ir.FormattedString) for argument in node.args):
        return False
    return not isinstance(node.function, ir.Attribute) or any(
        isinstance(value, Dict) or (isinstance(value, Const) and isinstance(value.value, str))
        for value in call.args[:1]
    )


def _items(m: Machine, nodes: tuple[ir.Expr, ...]) -> tuple[list[Value], bool]:
    items, exact = [], True
    for node in nodes:
        if isinstance(node, ir.Starred):
            value = evaluate(m, node.value)
            more, whole = value.elements(m)
            items += more
            exact = exact and (value.contents.exact if isinstance(value, Seq) else whole)
        else:
            items.append(evaluate(m, node))
    return items, exact


def _sequence(m: Machine, node: ir.Sequence) -> Value:
    items, exact = _items(m, node.items)
    return Seq(items, exact=exact, fixed=node.kind == "tuple", since=tick())


def _dictionary(m: Machine, node: ir.Dictionary) -> Value:
    dictionary = Dict()
    for key, entry in node.entries:
        value = evaluate(m, entry)
        if key:
            dictionary.store[Dict.key(evaluate(m, key))] = value
        elif isinstance(value, Dict):
            dictionary.store.update(entries_of(value))
            dictionary.exact = dictionary.exact and value.exact
        else:
            dictionary.exact = False
            dictionary.marks |= value.all_marks()
    return dictionary


def _unary(m: Machine, node: ir.Unary) -> Value:
    value = evaluate(m, node.value)
    result = operators.unary(m, node.operator, value)
    return conditions.negation(m, result, value) if node.operator == "not" else result


def _compare(m: Machine, node: ir.Compare) -> Value:
    left, right = evaluate(m, node.left), evaluate(m, node.right)
    result = operators.compare(m, node.operator, left, right)
    return conditions.comparison(m, result, node.operator, left, right)


def _logical(m: Machine, node: ir.Logical) -> Value:
    left = evaluate(m, node.left)
    truth = conditions.truth(m, left)
    settles = node.operator == "or"
    if truth is settles:
        return left
    right = evaluate(m, node.right)
    if truth is not None or (not settles and conditions.truth(m, right) is False):
        return right
    if isinstance(right, Const) and isinstance(right.value, bool):
        return right if right.value is settles else left
    result = join([left, right] if settles or left.known_table() else [right, left])
    return conditions.combination(m, result, node.operator, left, right)


def _conditional(m: Machine, node: ir.Conditional) -> Value:
    test = evaluate(m, node.test)
    truth = conditions.truth(m, test)
    if truth is not None:
        return evaluate(m, node.then if truth else node.otherwise)
    mask = test.known_table()
    if mask and (mask.row_scope or mask.grain):  # each row or group takes its own arm
        arms = [evaluate(m, node.then), evaluate(m, node.otherwise)]
        if all(isinstance(arm, Const) or arm.known_table() for arm in arms):
            return Frame(elementwise.choose(m, mask, *arms))
        value = join(arms if is_affirmative(node.test) else arms[::-1])
    else:
        then, otherwise = partial(evaluate, m, node.then), partial(evaluate, m, node.otherwise)
        result = on_condition(m, node, test, then, otherwise)
        assert isinstance(result, Value)
        value = result
    return value.marked(choices.decided_by(m, test, node.test))


class _Comprehension:
    def __init__(self, m: Machine, node: ir.Comprehension) -> None:
        self.m, self.node = m, node
        self.keys: list[Value] = []
        self.items: list[Value] = []
        self.exact = True
        self.marks = NO_MARKS
        self._may_be_left_out = False

    def run(self, depth: int) -> None:
        m, node = self.m, self.node
        if depth == len(node.clauses):
            m.spend()
            if node.key:
                self.keys.append(evaluate(m, node.key))
            self.items.append(self._kept(evaluate(m, node.element)))
            return
        clause = node.clauses[depth]
        source = evaluate(m, clause.source)
        if isinstance(source, Seq) and isinstance(node.element, ir.Name) and depth == 0:
            # A filter over column names is cheap, and is worth following name by name.
            names = [
                OtherColumns(item.excluded, all_of_them=item.all_of_them).marked(item.marks)
                if isinstance(item, OtherColumns)
                else item
                for item in source.elements(m)[0]
            ]
            self.exact = source.contents.exact
            elements = repeat(m, names, exact=True)
        else:
            elements = rounds(m, source)
        loops = len(m.loop_starts)
        for element in elements:
            self.exact = self.exact and len(m.loop_starts) == loops
            assign(m, clause.target, element)
            self._may_be_left_out = False
            if all(self._may_hold(condition) for condition in clause.conditions):
                self.run(depth + 1)

    def _kept(self, item: Value) -> Value:
        """Of tables that are picked by their keys, the one that is held out may be left out."""
        table = item.row_table() if self._may_be_left_out else None
        if table is None or table.row_scope:
            return item
        return item.with_table(filtering.unknown_rows(self.m, table))

    def _may_hold(self, condition: ir.Expr) -> bool:
        test = evaluate(self.m, condition)
        truth = test.truth()
        if truth is None:
            self.exact = False
            self._may_be_left_out |= isinstance(condition, ir.Compare) and not self.m.loop_starts
            self.marks |= choices.decided_by(self.m, test, condition)
        return truth is not False


def _comprehension(m: Machine, node: ir.Comprehension) -> Value:
    outer = m.scope
    m.scope = Scope(outer.module, outer, outer.prefix)
    m.scope.owner = outer.owner
    made, since = _Comprehension(m, node), tick()
    try:
        made.run(0)
    finally:
        m.scope = outer
    if not node.key:
        return Seq(made.items, exact=made.exact, marks=made.marks, since=since)
    dictionary = Dict(zip(map(Dict.key, made.keys), made.items, strict=True), exact=made.exact)
    return dictionary.marked(made.marks | marks_of(made.keys))


def _walrus(m: Machine, node: ir.Walrus) -> Value:
    value = evaluate(m, node.value)
    home = m.scope
    while home.parent and home.prefix == home.parent.prefix:  # that of a comprehension
        home = home.parent
    if home is not m.scope:
        m.scope.outer[node.name] = home.outer.get(node.name, home)
    assign_name(m, node.name, value)
    return value


def _yield(m: Machine, node: ir.Yield) -> Value:
    value = evaluate(m, node.value) if node.value else NONE
    m.scope.yielded += value.elements(m)[0] if node.delegates else [value]
    return Unknown()


def define(m: Machine, node: ir.FunctionDef | ir.Lambda) -> Function:
    defaults = {p.name: evaluate(m, p.default) for p in node.parameters if p.default}
    return Function(node, m.scope, m.statement, defaults)


_EVALUATORS: dict[type, Callable[[Machine, Any], Value]] = {
    ir.Name: _name,
    ir.Constant: lambda m, node: Const(node.value),
    ir.Opaque: lambda m, node: Unknown(),
    ir.FormattedString: _formatted,
    ir.Attribute: lambda m, node: evaluate(m, node.value).attribute(m, node.name),
    ir.Subscript: lambda m, node: evaluate(m, node.value).item(m, evaluate(m, node.index)),
    ir.Slice: _slice,
    ir.Starred: lambda m, node: evaluate(m, node.value),
    ir.CallExpr: _call,
    ir.Binary: lambda m, node: operators.binary(
        m, node.operator, evaluate(m, node.left), evaluate(m, node.right)
    ),
    ir.Unary: _unary,
    ir.Compare: _compare,
    ir.Logical: _logical,
    ir.Conditional: _conditional,
    ir.Sequence: _sequence,
    ir.Dictionary: _dictionary,
    ir.Comprehension: _comprehension,
    ir.Walrus: _walrus,
    ir.Yield: _yield,
    ir.Lambda: define,
}
