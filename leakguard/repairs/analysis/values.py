"""What the code shows about a variable's value: its columns, its container or its class."""

from __future__ import annotations

import ast
from typing import Literal

from leakguard.libraries import role_of
from leakguard.model.roles import Role
from leakguard.repairs import syntax
from leakguard.repairs.analysis.scope import Unit, VariableScope

Container = Literal["pandas", "numpy"]

_KEEPS_CONTAINER = frozenset({
    "drop", "copy", "astype", "fillna", "dropna", "reset_index", "sort_values", "sort_index", "map",
    "replace", "rename", "select_dtypes", "pop", "drop_duplicates", "set_index", "assign", "merge",
    "query", "sample", "clip", "apply", "reshape", "ravel", "flatten", "shift",
})  # fmt: skip
_MAKES_FRAMES = ("read_", "DataFrame", "Series", "get_dummies", "concat", "merge")


def settled(node: ast.expr, at: Unit) -> tuple[ast.expr, Unit]:
    """Follow a variable to the expression that gave it its present, unchanged value."""
    while isinstance(node, ast.Name) and (found := lookup(node, at)):
        scope = found[1].scope
        later = (
            scope.between(found[1], at, node.id) if scope is at.scope else scope.touching(node.id)
        )
        if any(unit is not found[1] and unit.changes(node.id) for unit in later):
            break
        node, at = found
    return node, at


def lookup(node: ast.Name, at: Unit) -> tuple[ast.expr, Unit] | None:
    """As `VariableScope.source`, but a function also sees a global that is bound only once."""
    scope: VariableScope = at.scope
    if not scope.outer or scope.is_local(node.id):
        return scope.source(node, at)
    while scope.outer and not scope.is_local(node.id):
        scope = scope.outer
    match [unit for unit in scope.touching(node.id) if unit.binds(node.id)]:
        case [unit] if (parts := syntax.assignment(unit.node)) and syntax.same(parts[0], node):
            return parts[1], unit
    return None


def columns(node: ast.expr | None, at: Unit) -> frozenset[str] | None:
    """The column or columns that an expression names."""
    if node is None:
        return None
    node, at = settled(node, at)
    if isinstance(name := syntax.constant(node), str):
        return frozenset([name])
    if isinstance(node, ast.List):
        parts = [columns(item, at) for item in node.elts]
    elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        sides = [settled(side, at)[0] for side in (node.left, node.right)]
        if any(isinstance(side, ast.Constant) for side in sides):
            return None
        parts = [columns(node.left, at), columns(node.right, at)]
    else:
        return None
    return None if None in parts else frozenset(name for part in parts for name in part or ())


def dropped_columns(call: ast.Call, at: Unit) -> frozenset[str] | None:
    """What a call of `drop` drops, if that is known columns."""
    if named := syntax.keyword(call, "columns"):
        return None if syntax.argument(call, 0, "index", "labels") else columns(named, at)
    if syntax.constant(syntax.argument(call, 1, "axis")) in (1, "columns"):
        return columns(syntax.argument(call, 0, "labels"), at)
    return None


def split_input(node: ast.expr, at: Unit) -> tuple[ast.expr, Unit] | None:
    """The array that `train_test_split` cut a variable from."""
    unit = at.scope.binding(node.id, at) if isinstance(node, ast.Name) else None
    match unit and syntax.assignment(unit.node):
        case (ast.Tuple(elts=parts), ast.Call(args=arrays) as call) if unit and (
            at.scope.script.callee(call) == "train_test_split" and len(parts) == 2 * len(arrays)
        ):
            return next(
                (arrays[n // 2], unit) for n, it in enumerate(parts) if syntax.same(it, node)
            )
    return None


def container(node: ast.expr, at: Unit) -> Container | None:
    script = at.scope.script
    match node:
        case ast.Name():
            found = lookup(node, at) or split_input(node, at)
            return container(*found) if found else None
        case ast.Attribute(attr="values") | ast.Call(func=ast.Attribute(attr="to_numpy")):
            return "numpy"
        case ast.Subscript(value=ast.Attribute(attr="loc" | "iloc")):
            return "pandas"
        case ast.Subscript(value=inner) | ast.Attribute(value=inner):
            return container(inner, at)
        case ast.Call(func=function):
            package, name = script.dotted(function).partition(".")[0], syntax.called(node)
            if package == "pandas":
                return "pandas" if name.startswith(_MAKES_FRAMES) else None
            if package == "numpy":
                return "numpy" if name in ("array", "asarray", "hstack", "column_stack") else None
            if name in _KEEPS_CONTAINER and (owner := syntax.receiver(node)):
                return container(owner, at)
    return None


def constructor(node: ast.expr, at: Unit) -> tuple[ast.Call, Unit] | None:
    """The call that made an estimator, and where it stands."""
    while True:
        if syntax.method(node) in ("fit", "set_output") and (owner := syntax.receiver(node)):
            node = owner
        elif isinstance(node, ast.Name) and (found := lookup(node, at)):
            node, at = found
        else:
            return (node, at) if isinstance(node, ast.Call) else None


def role(call: ast.Call, at: Unit) -> Role | None:
    return role_of(at.scope.script.dotted(call.func))


def description(node: ast.AST, at: Unit, depth: int = 4) -> str:
    """An expression's code, with that of the variables in it: what an estimator is made of."""
    text = ast.unparse(node)
    for name in syntax.names(node) if depth else ():
        if found := lookup(name, at):
            text += " " + description(*found, depth - 1)
    return text
