"""Decorators: those that say how a function is called, and the project's own wrappers."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

from leakguard.interpreter.domain.values import Call, Machine, Value
from leakguard.interpreter.python.expressions import evaluate
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Bound, Class, Decorated, Function, Instance
from leakguard.syntax import ir, walking

# What is given to a call of such a name is only shown, measured or used as a key.
_ONLY_LOOKS = frozenset(
    {"print", "len", "type", "isinstance", "repr", "str", "hash", "id", "format", "dump", "dumps"}
    | {"debug", "info", "warning", "warn", "error", "exception", "log"}
)


def decorate(m: Machine, definition: Function | Class, decorators: tuple[ir.Expr, ...]) -> Value:
    """What the definition's name stands for, once its decorators are applied."""
    replacement: Value | None = None
    for decorator in reversed(decorators):
        node = decorator.function if isinstance(decorator, ir.CallExpr) else decorator
        if isinstance(node, ir.Attribute) and node.name in ("setter", "deleter"):
            if isinstance(definition, Function):
                definition.binding = "setter"
        elif isinstance(value := evaluate(m, node), Library):
            replacement = _by_library(m, value, decorator, definition) or replacement
        elif _is_own(value):
            # It may file the definition in a registry, wrap it, or both.
            made = evaluate(m, decorator).invoke(Call(m, m.here, "", [definition], {}))
            if isinstance(definition, Function) and _changes_something(m, made, definition):
                definition = Decorated(definition, made)
    return replacement or definition


def _by_library(
    m: Machine, library: Library, decorator: ir.Expr, definition: Function | Class
) -> Bound | None:
    """What a library puts in the function's place, if anything."""
    if not (handler := m.libraries.function(f"{library.dotted}@")):
        return None
    call = Call(m, m.here, library.name, [definition], {})
    if isinstance(decorator, ir.CallExpr):
        call.args += [evaluate(m, arg) for arg in decorator.args]
        call.kwargs = {name: evaluate(m, arg) for name, arg in decorator.keywords if name}
    return result if isinstance(result := handler(call), Bound) else None


def _is_own(decorator: Value) -> bool:
    """Whether it is the project's, and may do more than write documentation."""
    if isinstance(decorator, Class | Instance):
        cls = decorator if isinstance(decorator, Class) else decorator.cls
        decorator = cls.find("__call__") or decorator
    text = (decorator.code or "") if isinstance(decorator, Function) else ""
    documents = "__doc__" in text and "regist" not in text.lower() and "__name__ =" not in text
    return isinstance(decorator, Function | Bound) and not documents


def _changes_something(m: Machine, wrapper: Value, wrapped: Function) -> bool:
    """A wrapper that only times, logs, caches or retries is left out, which costs nothing and
    keeps the function out of its loop."""
    if isinstance(wrapper, Instance):
        method = wrapper.cls.find("__call__")
        names = {name for name, value in wrapper.attributes.items() if value is wrapped}
    elif isinstance(wrapper, Function) and wrapper is not wrapped and wrapper.scope.parent:
        method, names = wrapper, set()
        scope = wrapper.scope
        while scope.parent:
            names |= {name for name, value in scope.names.items() if value is wrapped}
            scope = scope.parent
    else:
        return isinstance(wrapper, Bound)
    if not (names and isinstance(method, Function)):
        return False
    m.called.add(method.key)
    return isinstance(method.node, ir.Lambda) or not _only_forwards(method.node, frozenset(names))


@lru_cache(maxsize=1024)
def _only_forwards(wrapper: ir.FunctionDef, wrapped: frozenset[str]) -> bool:
    """Whether the arguments and the result of the function called `wrapped` pass untouched."""

    def is_forwarding(node: ir.Expr | None) -> bool:
        if not (isinstance(node, ir.CallExpr) and _last_name(node.function) in wrapped):
            return False
        by_place = [it.value if isinstance(it, ir.Starred) else it for it in node.args]
        return [_name(it) for it in by_place] == parameters[: len(by_place)] and all(
            _name(value) in parameters and keyword in (None, _name(value))
            for keyword, value in node.keywords
        )

    def touches(node: ir.Expr) -> bool:
        if isinstance(node, ir.FormattedString) or is_forwarding(node):
            return False
        if isinstance(node, ir.CallExpr) and _last_name(node.function) in wrapped:
            return True
        if isinstance(node, ir.CallExpr) and _last_name(node.function) in _ONLY_LOOKS:
            return any(map(may_compute, walking.children(node)[1:]))
        return _name(node) in carried or any(map(touches, walking.children(node)))

    def may_compute(node: ir.Expr) -> bool:
        """`print(result.score(X, y))` shows something, but scores too."""
        return any(isinstance(it, ir.CallExpr) and touches(it) for it in walking.walk(node))

    statements = list(_statements(wrapper.lowered().block))
    is_method = wrapper.name == "__call__"
    parameters = [parameter.name for parameter in wrapper.parameters[is_method:]]
    calls = [it for it in statements if isinstance(it, ir.Assign) and is_forwarding(it.value)]
    results = {name.id for call in calls for name in walking.targets(call)}
    carried = {*parameters, *results}
    for statement in statements:
        parts = walking.expressions(statement)
        if statement in calls:
            passes = not any(isinstance(it, ir.Sequence) for it in parts)
        elif isinstance(statement, ir.Return) and _name(statement.value) in results:
            passes = True
        elif _may_prepare_shared_rows(statement):
            passes = False
        elif isinstance(statement, ir.If):
            passes = not may_compute(statement.test)
        else:
            nested = (it for part in parts for it in walking.walk(part) if is_forwarding(it))
            passes = not any(map(touches, parts)) and all(it in parts for it in nested)
        if not passes:
            return False
    return True


def _may_prepare_shared_rows(statement: ir.Statement) -> bool:
    """Whether it rebinds a global, or computes a part of an object from that object."""
    if not isinstance(statement, ir.Assign) or isinstance(statement.targets[0], ir.Name):
        return isinstance(statement, ir.Outer) and statement.kind == "global"
    holder = _name(walking.root(statement.targets[0]))
    calls = (it for it in walking.walk(statement.value) if isinstance(it, ir.CallExpr))
    return any(_name(it) == holder != "" for call in calls for it in walking.walk(call))


def _statements(block: ir.Block) -> Iterator[ir.Statement]:
    for statement in block:
        yield statement
        for inner in walking.blocks(statement):
            yield from _statements(inner)


def _name(node: ir.Expr | None) -> str:
    return node.id if isinstance(node, ir.Name) else ""


def _last_name(node: ir.Expr) -> str:
    return node.name if isinstance(node, ir.Attribute) else _name(node)
