"""The parts of the small tree's nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from leakguard.syntax import ir

_Parts = dict[type, Callable[[Any], Sequence[ir.Expr | None]]]

_CHILDREN: _Parts = {
    ir.FormattedString: lambda node: node.parts,
    ir.Subscript: lambda node: (node.value, node.index),
    ir.Slice: lambda node: (node.lower, node.upper, node.step),
    ir.CallExpr: lambda node: (node.function, *node.args, *[it for _, it in node.keywords]),
    ir.Conditional: lambda node: (node.test, node.then, node.otherwise),
    ir.Sequence: lambda node: node.items,
    ir.Dictionary: lambda node: [part for entry in node.entries for part in entry],
    ir.Comprehension: lambda node: (
        *(part for it in node.clauses for part in (it.source, it.target, *it.conditions)),
        node.key,
        node.element,
    ),
    ir.Lambda: lambda node: (*(it.default for it in node.parameters), node.value),
    **dict.fromkeys((ir.Binary, ir.Logical, ir.Compare), lambda node: (node.left, node.right)),
    **dict.fromkeys(
        (ir.Attribute, ir.Starred, ir.Unary, ir.Walrus, ir.Yield), lambda node: (node.value,)
    ),
}
_EXPRESSIONS: _Parts = {
    ir.Assign: lambda node: (node.value, *node.targets),
    ir.Update: lambda node: (node.target, node.value),
    ir.Delete: lambda node: node.targets,
    ir.For: lambda node: (node.source, node.target),
    ir.With: lambda node: [part for item in node.items for part in item],
    ir.FunctionDef: lambda node: (*node.decorators, *(it.default for it in node.parameters)),
    ir.ClassDef: lambda node: (*node.decorators, *node.bases),
    **dict.fromkeys((ir.Evaluate, ir.Declare, ir.Return), lambda node: (node.value,)),
    **dict.fromkeys((ir.If, ir.While), lambda node: (node.test,)),
}


def children(node: ir.Expr) -> list[ir.Expr]:
    parts = _CHILDREN.get(type(node))
    return [part for part in parts(node) if part] if parts else []


def walk(node: ir.Expr) -> Iterator[ir.Expr]:
    """The node and all below it, each before its children."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(children(node))


def expressions(statement: ir.Statement) -> list[ir.Expr]:
    """Of a compound statement, those of its header."""
    parts = _EXPRESSIONS.get(type(statement))
    return [part for part in parts(statement) if part] if parts else []


def nodes_in(statement: ir.Statement) -> list[ir.Expr]:
    return [node for expression in expressions(statement) for node in walk(expression)]


def blocks(statement: ir.Statement) -> Sequence[ir.Block]:
    if isinstance(statement, ir.If):
        return statement.then, statement.otherwise
    if isinstance(statement, ir.For | ir.While):
        return statement.body, statement.otherwise
    if isinstance(statement, ir.Try):
        return statement.body, *statement.handlers, statement.final
    if isinstance(statement, ir.FunctionDef):
        return (statement.lowered().block,)
    return (statement.body,) if isinstance(statement, ir.With | ir.ClassDef) else ()


def targets(statement: ir.Statement) -> Iterator[ir.Name]:
    """The names that an assignment, a loop, a `with` or a `del` binds."""
    pending: list[ir.Expr | None] = []
    if isinstance(statement, ir.Assign | ir.Delete):
        pending += statement.targets
    elif isinstance(statement, ir.Update | ir.For):
        pending.append(statement.target)
    elif isinstance(statement, ir.With):
        pending += [target for _, target in statement.items]
    while pending:
        target = pending.pop()
        if isinstance(target, ir.Name):
            yield target
        elif isinstance(target, ir.Sequence | ir.Starred):
            pending += children(target)


def root(node: ir.Expr) -> ir.Expr:
    """The `df` of `df.loc[rows].mean()`."""
    while isinstance(node, ir.Attribute | ir.Subscript | ir.CallExpr):
        node = node.function if isinstance(node, ir.CallExpr) else node.value
    return node


def argument(call: ir.CallExpr, position: int | None, *names: str) -> ir.Expr | None:
    if position is not None and position < len(call.args):
        return call.args[position]
    return next((value for name, value in call.keywords if name in names), None)


def unpacks(call: ir.CallExpr) -> bool:
    starred = any(isinstance(it, ir.Starred) for it in call.args)
    return starred or any(name is None for name, _ in call.keywords)
