"""Running statements."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum, auto
from itertools import chain, repeat
from typing import Any

from leakguard.interpreter.domain.journal import MISSING, Changes
from leakguard.interpreter.domain.marks import NO_MARKS, choices_in
from leakguard.interpreter.domain.merging import arms_conflict, commit
from leakguard.interpreter.domain.rows import By, side
from leakguard.interpreter.domain.symbols import tick
from leakguard.interpreter.domain.unknowns import Number
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Scope, constant
from leakguard.interpreter.events import choices
from leakguard.interpreter.python import imports
from leakguard.interpreter.python.expressions import define, evaluate, is_affirmative
from leakguard.interpreter.python.loops import rounds
from leakguard.interpreter.python.objects import Bound, Class, Function, nested_definitions
from leakguard.interpreter.python.operators import update
from leakguard.interpreter.python.targets import assign, name_sides
from leakguard.syntax import ir
from leakguard.syntax.unit_tests import EXPECTING_ERRORS


class Exit(Enum):
    ROUND = auto()  # `continue` or `break`
    RETURN = auto()
    RAISE = auto()


def run_module(m: Machine, scope: Scope, name: str) -> None:
    path = scope.module.path
    package = name if path.endswith("__init__.py") else name.rpartition(".")[0]
    scope.names.update(__name__=Const(name), __package__=Const(package), __file__=Const(path))
    if scope.module.gaps:
        m.log.complete = False
    before = m.scope, m.statement, m.arm, m.control, m.loop_starts, m.repeats
    m.scope, m.arm, m.control, m.loop_starts, m.repeats = scope, None, NO_MARKS, [], 1
    try:
        # A notebook goes on after a cell that raises, and so does the person who runs a script.
        for statement in scope.module.body:
            run_block(m, (statement,))
    finally:
        m.scope, m.statement, m.arm, m.control, m.loop_starts, m.repeats = before


def run_block(m: Machine, block: ir.Block) -> Exit | None:
    m.spend(len(block))
    for statement in block:
        m.statement = statement
        if ending := _RUNNERS[type(statement)](m, statement):
            return ending
    return None


def _evaluate(m: Machine, node: ir.Evaluate) -> None:
    evaluate(m, node.value)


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
    function = m.stack[-1] if m.stack else None
    if not (isinstance(function, ir.FunctionDef) and function.lowered().generator):
        m.scope.results.append(value.marked(m.control))
    return Exit.RETURN


def _jump(m: Machine, node: ir.Jump) -> Exit:
    if node.kind == "break":
        choices.keep_checkpoint(m, stops=True)
    return Exit.RAISE if node.kind == "raise" else Exit.ROUND


def _if(m: Machine, node: ir.If) -> Exit | None:
    test = evaluate(m, node.test)
    truth = test.truth()
    if truth is not None:
        return run_block(m, node.then if truth else node.otherwise)
    outer = m.control
    m.control = outer | choices.decided_by(m, test, node.test)
    blocks = [node.then, node.otherwise]
    if is_affirmative(node.test) == m.reverse_arms:
        blocks.reverse()
    try:
        return _either(m, *blocks, exclusive=True)
    finally:
        m.control = outer


def _either(m: Machine, *blocks: ir.Block, exclusive: bool = False) -> Exit | None:
    """Run each block from the same state. Of `exclusive` ones that conflict, the first goes on."""
    arms: list[Changes] = []
    endings = []
    outer, first = m.arm, side(By.VALUE, (m.statement,))
    for block, arm in zip(blocks, chain([first], repeat(first.opposite())), strict=False):
        m.journal.open()
        m.arm = arm
        try:
            ending = run_block(m, block)
        finally:
            m.arm = outer
            changes = m.journal.undo()
        endings.append(ending)
        if ending is Exit.RETURN:  # its locals are gone, but what it did to objects lasts
            lasting = {p: c for p, c in changes.items() if c[0] is not m.scope.names}
            m.scope.early_returns.append(lasting)
        elif ending is not Exit.RAISE:
            arms.append(changes)
    if exclusive and not any(endings) and not m.loop_starts and arms_conflict(arms):
        m.arm_order_matters = True
        del arms[1:]
    if arms:
        commit(m, arms)
    if None in endings:
        return None
    return min((ending for ending in endings if ending), key=lambda ending: ending.value)


def _for(m: Machine, node: ir.For) -> Exit | None:
    for element in rounds(m, evaluate(m, node.source)):
        m.statement = node
        assign(m, node.target, element)
        run_block(m, node.body)
    return _either(m, (), node.otherwise) if node.otherwise else None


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


def _while(m: Machine, node: ir.While) -> None:
    _start_counters(m, node)
    evaluate(m, node.test)
    m.loop_starts.append(tick())
    try:
        run_block(m, node.body)
    finally:
        m.loop_starts.pop()
    if isinstance(node.test, ir.Compare) and isinstance(node.test.left, ir.Name):
        outer = m.control  # a patience that a score resets decides when training ends
        m.control = choices_in(evaluate(m, node.test.left).all_marks())
        choices.keep_checkpoint(m, stops=True)
        m.control = outer


def _with(m: Machine, node: ir.With) -> Exit | None:
    for manager, target in node.items:
        match manager:
            case ir.CallExpr(function=ir.Attribute(name=name) | ir.Name(id=name)) if (
                name in EXPECTING_ERRORS
            ):
                return None  # the block is meant to fail, so it evaluates nothing
        value = evaluate(m, manager)
        if target:
            assign(m, target, value)
    return run_block(m, node.body)


def _try(m: Machine, node: ir.Try) -> Exit | None:
    ending = run_block(m, node.body)
    if ending is Exit.RAISE and node.handlers:
        ending = run_block(m, node.handlers[0])
    elif node.handlers and not any(isinstance(s, ir.Import | ir.ImportFrom) for s in node.body):
        _either(m, (), *node.handlers)
    return run_block(m, node.final) or ending


def _function(m: Machine, node: ir.FunctionDef) -> None:
    function = define(m, node)
    if m.stack:
        nested_definitions(m).append(function)
    wrapped = [_decorate(m, function, decorator) for decorator in node.decorators]
    if not (function.binding == "setter" and node.name in m.scope.names):
        m.put(m.scope.names, node.name, next(filter(None, wrapped), function))


def _decorate(m: Machine, function: Function | Class, decorator: ir.Expr) -> Bound | None:
    """Most decorators leave the data flow as it is; a few say how the function is called.

    The result is what a library puts in the function's place, if anything.
    """
    node = decorator.function if isinstance(decorator, ir.CallExpr) else decorator
    if (
        isinstance(function, Function)
        and isinstance(node, ir.Attribute)
        and node.name in ("setter", "deleter")
    ):
        function.binding = "setter"
        return None
    value = evaluate(m, node)
    if isinstance(value, Function | Bound) and not _only_documents(value):
        # The project's own decorator may file it in a registry.
        evaluate(m, decorator).invoke(Call(m, m.here, "", [function], {}))
    if isinstance(value, imports.Library) and (handler := m.libraries.function(f"{value.dotted}@")):
        call = Call(m, m.here, value.name, [function], {})
        if isinstance(decorator, ir.CallExpr):
            call.args += [evaluate(m, arg) for arg in decorator.args]
            call.kwargs = {name: evaluate(m, arg) for name, arg in decorator.keywords if name}
        if isinstance(result := handler(call), Bound):
            return result
    return None


def _only_documents(decorator: Function | Bound) -> bool:
    text = (decorator.code or "") if isinstance(decorator, Function) else ""
    return "__doc__" in text and "regist" not in text.lower()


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
    for function in cls.functions():
        if function.scope is body:
            function.owner, function.scope = cls, outer
    if outer.parent:
        nested_definitions(m).append(cls)
    m.statement = node
    for decorator in node.decorators:
        _decorate(m, cls, decorator)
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
