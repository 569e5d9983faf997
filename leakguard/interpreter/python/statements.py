"""Running statements."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.journal import MISSING, Interned
from leakguard.interpreter.domain.marks import NO_MARKS, choices_in
from leakguard.interpreter.domain.merging import commit
from leakguard.interpreter.domain.paths import Exit, Turn
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.unknowns import Number
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Scope, Value, constant
from leakguard.interpreter.events import choices
from leakguard.interpreter.python import conditions, generators, imports
from leakguard.interpreter.python.branches import (
    NO_RETURN,
    Action,
    arrivals,
    depart,
    departures,
    either,
    on_condition,
    on_the_way_out,
    rejoin,
    reroute,
)
from leakguard.interpreter.python.decorators import decorate
from leakguard.interpreter.python.expressions import define, evaluate
from leakguard.interpreter.python.loops import in_any_round, note_carried, rounds
from leakguard.interpreter.python.objects import Class, Function, Instance, nested_definitions
from leakguard.interpreter.python.operators import update
from leakguard.interpreter.python.targets import assign, name_sides
from leakguard.syntax import ir, walking
from leakguard.syntax.unit_tests import EXPECTING_ERRORS

_CATCHING = Interned[Scope, list[ir.Statement]]()  # the open statements that have handlers


def run_module(m: Machine, scope: Scope, name: str) -> None:
    path = scope.module.path
    package = name if path.endswith("__init__.py") else name.rpartition(".")[0]
    scope.names.update(__name__=Const(name), __package__=Const(package), __file__=Const(path))
    if scope.module.gaps:
        m.log.complete = False
    before = m.scope, m.statement, m.arm, m.control, m.loop_starts, m.repeats
    m.scope, m.arm, m.control, m.loop_starts, m.repeats = scope, None, NO_MARKS, [], 1
    route, since = m.paths.route, len(departures(m))
    try:
        # A notebook goes on after a cell that raises, and so does the person who runs a script.
        for statement in scope.module.body:
            run_block(m, (statement,))
    finally:
        m.scope, m.statement, m.arm, m.control, m.loop_starts, m.repeats = before
        m.paths.route = route
        del departures(m)[since:]


def run_block(m: Machine, block: ir.Block) -> Exit | None:
    m.spend(len(block))
    for statement in block:
        m.statement = statement
        if ending := _RUNNERS[type(statement)](m, statement):
            return ending
    return None


def _evaluate(m: Machine, node: ir.Evaluate) -> Exit | None:
    # An end that is sure to come is more likely misjudged than what follows it to be dead.
    return Exit.END if evaluate(m, node.value) is NO_RETURN and m.arm else None


def _assign(m: Machine, node: ir.Assign) -> None:
    splits = len(m.log.splits)
    value = evaluate(m, node.value)
    for target in node.targets:
        assign(m, target, value)
    if len(m.log.splits) > splits:
        name_sides(m.log.splits[-1], m.here, node.targets[0])


def _declare(m: Machine, node: ir.Declare) -> None:
    if node.value:
        m.put(m.scope.names, node.name, evaluate(m, node.value))


def _update(m: Machine, node: ir.Update) -> None:
    current = evaluate(m, node.target)
    assign(m, node.target, update(m, node.operator, current, evaluate(m, node.value)))


def _delete(m: Machine, node: ir.Delete) -> None:
    for target in node.targets:
        if isinstance(target, ir.Subscript):
            evaluate(m, target.value).delete_item(m, evaluate(m, target.index))
        elif isinstance(target, ir.Sequence):
            _delete(m, ir.Delete(node.origin, target.items))


def _return(m: Machine, node: ir.Return) -> Exit:
    value = evaluate(m, node.value) if node.value else NONE
    return depart(m, Exit.RETURN, value.marked(m.control))


def _jump(m: Machine, node: ir.Jump) -> Exit:
    if node.kind == "raise":
        return depart(m, Exit.RAISE) if _CATCHING.get(m, m.scope) else Exit.RAISE
    if node.kind == "break":
        choices.keep_checkpoint(m, stops=True)
    return depart(m, Exit.BREAK if node.kind == "break" else Exit.CONTINUE)


def _if(m: Machine, node: ir.If) -> Exit | None:
    test = in_any_round(m, node.test) if m.loop_starts else evaluate(m, node.test)
    truth = conditions.truth(m, test)
    if truth is not None:
        if any(isinstance(it, ir.Assign) for it in (node.otherwise if truth else node.then)):
            m.paths.recall(test, m.here)  # it may be sure only because a merge left out a None
        return run_block(m, node.then if truth else node.otherwise)
    outer = m.control
    m.control = outer | choices.decided_by(m, test, node.test)
    then, otherwise = partial(run_block, m, node.then), partial(run_block, m, node.otherwise)
    try:
        return _exit(on_condition(m, node, test, then, otherwise))
    finally:
        m.control = outer


def _exit(result: object) -> Exit | None:
    return result if isinstance(result, Exit) else None


def _round(m: Machine, loop: ir.For | ir.While) -> Exit | None:
    """Run a loop's body. The result is an exit if no path leads to the next round."""
    route, since = m.paths.route, len(departures(m))
    ending = run_block(m, loop.body)
    m.statement = loop
    continued = arrivals(m, Exit.CONTINUE, since)
    rejoin(m, continued, reached=ending is None)
    if m.loop_starts or len(departures(m)) == since:
        m.paths.route = route
    # A check that is sure to raise is more likely misjudged than the program to be broken.
    return None if continued or ending in (Exit.RAISE, Exit.END) else ending


def _after_loop(
    m: Machine, loop: ir.For | ir.While, since: int, ending: Exit | None, *, exact: bool
) -> Exit | None:
    """The `else` block runs unless a `break` passes it. One round may not show every `break`."""
    broken = arrivals(m, Exit.BREAK, since)
    if ending is None and loop.otherwise:
        otherwise = partial(run_block, m, loop.otherwise)
        if exact:
            ending = otherwise()
        else:
            either(m, loop, [lambda: None, otherwise], steady=False)
    m.statement = loop
    rejoin(m, broken, reached=ending is None)
    return None if broken else ending


def _for(m: Machine, node: ir.For) -> Exit | None:
    with generators.consuming(m, node):
        return _walk(m, node, evaluate(m, node.source))


def _walk(m: Machine, node: ir.For, source: Value) -> Exit | None:
    route, since, depth = m.paths.route, len(departures(m)), len(m.loop_starts)
    ending, exact = None, True
    with closing(rounds(m, source)) as elements:
        for element in elements:
            m.statement, exact = node, len(m.loop_starts) == depth
            assign(m, node.target, element)
            if not exact:
                note_carried(m, node)
            # An element that may be absent, or that stands for many, ends no loop.
            if (left := _round(m, node)) and exact:
                ending = left
                break
    ending = _after_loop(m, node, since, ending, exact=exact)
    if len(departures(m)) == since:
        m.paths.route = route
    return ending


def _start_counters(m: Machine, node: ir.While) -> None:
    """A number that the body moves on by a known step stands for all of its values."""
    for statement in node.body:
        match statement:
            case ir.Update(operator="+", target=ir.Name() as name, value=ir.Name() | ir.Constant()):
                step = statement.value
                start, stride = constant(evaluate(m, name)), constant(evaluate(m, step))
                if type(start) is int and type(stride) is int and stride > 1:
                    counter = Number(counter=2)
                    counter.stride = stride
                    assign(m, name, counter)


def _while(m: Machine, node: ir.While) -> Exit | None:
    _start_counters(m, node)
    entered = conditions.truth(m, evaluate(m, node.test))
    if entered is False:
        return run_block(m, node.otherwise)
    since = len(departures(m))
    m.loop_starts.append(tick())
    try:
        note_carried(m, node)
        ending = _round(m, node)
    finally:
        m.loop_starts.pop()
    ending = _after_loop(m, node, since, ending if entered else None, exact=False)
    if isinstance(node.test, ir.Compare) and isinstance(node.test.left, ir.Name):
        outer = m.control  # a patience that a score resets decides when training ends
        m.control = choices_in(evaluate(m, node.test.left).all_marks())
        choices.keep_checkpoint(m, stops=True)
        m.control = outer
    return ending


def _with(m: Machine, node: ir.With) -> Exit | None:
    names = {_called_name(manager) for manager, _ in node.items}
    if not names.isdisjoint(EXPECTING_ERRORS):
        return None  # the block is meant to fail, so it evaluates nothing
    with generators.consuming(m, node):
        managers = [_enter(m, *item) for item in node.items]
        if "suppress" in names:
            ending = _guarded(m, node, node.body, (), ((),))
        else:
            ending = run_block(m, node.body)
    for manager in reversed(managers):
        if isinstance(manager, Instance):
            m.statement = node
            manager.special(m, "__exit__", NONE, NONE, NONE)
    return ending


def _called_name(node: ir.Expr) -> str:
    match node:
        case ir.CallExpr(function=ir.Attribute(name=name) | ir.Name(id=name)):
            return name
    return ""


def _enter(m: Machine, expression: ir.Expr, target: ir.Expr | None) -> Value:
    manager = value = evaluate(m, expression)
    if isinstance(manager, Instance):
        value = manager.special(m, "__enter__") or manager.special(m, "__aenter__") or manager
    if target:
        assign(m, target, value)
    return manager


def _try(m: Machine, node: ir.Try) -> Exit | None:
    since, body = len(departures(m)), node.body[: node.guarded]
    if node.handlers and not (_cannot_fail(m, body) or _never_raised(m, body, node.caught)):
        ending = _guarded(m, node, body, node.body[node.guarded :], node.handlers)
    else:
        ending = run_block(m, node.body)
    final = partial(run_block, m, node.final)
    if not node.final or (on_the_way_out(m, since, final) and ending):
        return ending
    return final() or ending


def _cannot_fail(m: Machine, body: ir.Block) -> bool:
    """An optional import is taken to succeed, and a kept object to be found again."""
    match body:
        case [ir.Assign(value=lookup) | ir.Return(value=lookup)] if lookup and _is_lookup(lookup):
            return isinstance(evaluate(m, lookup), Estimator | Instance)
    imports_any = any(isinstance(it, ir.Import | ir.ImportFrom) for it in body)
    values = (it.value for it in body if isinstance(it, ir.Assign))
    return imports_any and not any(isinstance(it, ir.CallExpr) and it.args for it in values)


def _never_raised(m: Machine, body: ir.Block, caught: tuple[str, ...]) -> bool:
    """A library may tell, from the objects that the body names, that its exception stays away."""
    judges = [m.libraries.function(f"except.{name}") for name in caught]
    if not all(judges):
        return False
    nodes = (node for statement in body for node in walking.nodes_in(statement))
    named = [evaluate(m, node) for node in nodes if _is_lookup(node)]
    call = Call(m, m.here, "", named, {})
    return all(judge and judge(call).truth() is False for judge in judges)


def _is_lookup(node: ir.Expr) -> bool:
    plain = ir.Name | ir.Attribute | ir.Subscript | ir.Constant
    return all(isinstance(it, plain) for it in walking.walk(node))


def _guarded(
    m: Machine, node: ir.Statement, body: ir.Block, then: ir.Block, handlers: tuple[ir.Block, ...]
) -> Exit | None:
    """A handler starts from what the whole body leaves, since any part of it may have run."""
    route, since, catching = m.paths.route, len(departures(m)), _CATCHING.setdefault(m, m.scope, [])
    catching.append(node)
    try:
        ending = run_block(m, body)
    finally:
        catching.pop()
    raised = arrivals(m, Exit.RAISE, since)
    reroute(m, since, route, Turn(node, 0))

    def handle(handler: ir.Block) -> Exit | None:
        if raised:
            commit(m, [*(arm.changes for arm in raised), {}])
        return run_block(m, handler)

    m.statement = node
    arms: list[Action] = [lambda: ending or run_block(m, then)]
    arms += [partial(handle, handler) for handler in handlers]
    return _exit(either(m, node, arms, steady=not m.loop_starts))


def _function(m: Machine, node: ir.FunctionDef) -> None:
    function = define(m, node)
    if m.stack:
        nested_definitions(m).append(function)
    value = decorate(m, function, node.decorators)
    is_setter = isinstance(value, Function) and value.binding == "setter"
    if not (is_setter and node.name in m.scope.names):
        m.put(m.scope.names, node.name, value)


def _class(m: Machine, node: ir.ClassDef) -> None:
    bases = [evaluate(m, base) for base in node.bases]
    outer = m.scope
    m.scope = body = Scope(outer.module, outer, f"{outer.prefix}{node.name}.")
    try:
        run_block(m, node.body)
    finally:
        m.scope = outer
    fields = [statement.name for statement in node.body if isinstance(statement, ir.Declare)]
    cls = Class(node.name, bases, body.names, fields)
    enumerates = any(isinstance(it, imports.Library) and it.name.endswith("Enum") for it in bases)
    cls.is_enumeration = enumerates and not any(cls.functions())
    for function in cls.functions():
        for layer in function.layers():
            if layer.scope is body:
                layer.owner, layer.scope = cls, outer
    if outer.parent:
        nested_definitions(m).append(cls)
    m.statement = node
    decorate(m, cls, node.decorators)
    m.put(outer.names, node.name, cls)


def _outer(m: Machine, node: ir.Outer) -> None:
    for name in node.names:
        home = m.scope.top if node.kind == "global" else m.scope.parent
        while home and home.parent and home.names.get(name, MISSING) is MISSING:
            home = home.parent
        if home and home is not m.scope:
            m.scope.outer[name] = home


_RUNNERS: dict[type, Callable[[Machine, Any], Exit | None]] = {
    ir.Evaluate: _evaluate,
    ir.Assign: _assign,
    ir.Declare: _declare,
    ir.Update: _update,
    ir.Delete: _delete,
    ir.Return: _return,
    ir.Jump: _jump,
    ir.If: _if,
    ir.For: _for,
    ir.While: _while,
    ir.With: _with,
    ir.Try: _try,
    ir.FunctionDef: _function,
    ir.ClassDef: _class,
    ir.Import: imports.run_import,
    ir.ImportFrom: imports.run_import_from,
    ir.Outer: _outer,
}
