"""Shapes of expressions that several repairs look for."""

from __future__ import annotations

import ast
from collections.abc import Iterator

# They change a table's container or type, and neither its rows nor its meaning.
CONVERSIONS = frozenset(
    {"astype", "to_numpy", "copy", "ravel", "flatten", "tolist", "to_list", "squeeze", "to_frame"}
)
BINDERS = (ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_PARTS = (ast.expr, ast.arguments, ast.arg, ast.pattern)
RESAMPLES = frozenset({"fit_resample", "fit_sample"})
FITS = RESAMPLES | {"fit", "fit_transform", "fit_predict"}


def same(one: ast.AST | None, other: ast.AST | None) -> bool:
    """Whether both are the same code, be it read or written."""
    if one is None or other is None or type(one) is not type(other):
        return False
    if isinstance(one, ast.Name) and isinstance(other, ast.Name):
        return one.id == other.id
    return ast.unparse(one) == ast.unparse(other)


def is_located(code: str, node: ast.expr) -> bool:
    """Whether `code`, found by position, is the node's: before Python 3.12, f-strings may lie."""
    try:
        return same(ast.parse(f"({code})", mode="eval").body, node)
    except SyntaxError:
        return False


def called(node: ast.AST | None) -> str:
    """The last name of what a call calls."""
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return ""


def method(node: ast.AST | None) -> str:
    return called(node) if receiver(node) else ""


def receiver(node: ast.AST | None) -> ast.expr | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        return node.func.value
    return None


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((given.value for given in call.keywords if given.arg == name), None)


def argument(call: ast.Call, position: int, *names: str) -> ast.expr | None:
    if position < len(call.args):
        return call.args[position]
    return next((given.value for given in call.keywords if given.arg in names), None)


def grid(search: ast.Call) -> ast.expr | None:
    return argument(search, 1, "param_grid", "param_distributions", "search_spaces")


def arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(given.value for given in call.keywords)]


def unpacks(call: ast.Call) -> bool:
    return any(isinstance(given, ast.Starred) for given in call.args) or any(
        given.arg is None for given in call.keywords
    )


def constant(node: ast.AST | None) -> object:
    """A literal's value; `...` for anything else."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = constant(node.operand)
        return -value if isinstance(value, int | float) else ...
    return node.value if isinstance(node, ast.Constant) else ...


def in_place(node: ast.AST | None) -> bool:
    if not isinstance(node, ast.Call) or not (flag := keyword(node, "inplace")):
        return False
    return constant(flag) is not False


def base(node: ast.AST | None) -> ast.Name | None:
    """The variable that a chain of attributes, subscripts and method calls starts from."""
    while isinstance(node, ast.Attribute | ast.Subscript) or receiver(node):
        node = node.value if isinstance(node, ast.Attribute | ast.Subscript) else receiver(node)
    return node if isinstance(node, ast.Name) else None


def assignment(statement: ast.AST) -> tuple[ast.expr, ast.expr] | None:
    """The one target and the value."""
    match statement:
        case ast.Assign(targets=[target], value=value):
            return target, value
        case ast.AnnAssign(target=target, value=ast.expr() as value):
            return target, value
    return None


def assigned_pairs(statement: ast.AST) -> list[tuple[ast.expr, ast.expr]]:
    """Each target with its value: two for `a, b = c, d`."""
    match assignment(statement):
        case (ast.Tuple(elts=targets), ast.Tuple(elts=given)) if len(targets) == len(given):
            return list(zip(targets, given, strict=True))
        case (target, value):
            return [(target, value)]
    return []


def converted(node: ast.expr) -> ast.expr | None:
    """What `node` is a conversion of."""
    match node:
        case ast.Attribute(attr="values", value=inner):
            return inner
        case ast.Call(func=ast.Attribute(value=ast.Name(id="np" | "numpy")), args=[inner]):
            return inner if called(node) in ("array", "asarray", "ravel") else None
        case ast.Call(func=ast.Attribute(attr="reshape", value=inner), args=shape):
            sizes = shape[0].elts if len(shape) == 1 and isinstance(shape[0], ast.Tuple) else shape
            return inner if [constant(size) for size in sizes] in ([-1], [-1, 1]) else None
        case ast.Call(func=ast.Attribute(attr=name, value=inner)) if name in CONVERSIONS:
            return inner
    return None


def only_unwraps(conversion: ast.expr) -> bool:
    """Whether an estimator would see the same numbers, in the same shape, without it."""
    return called(conversion) in ("", "to_numpy", "copy", "array", "asarray")


def unconverted(node: ast.expr) -> ast.expr:
    while inner := converted(node):
        node = inner
    return node


def is_whole(node: ast.expr) -> bool:
    return isinstance(node, ast.Slice) and not (node.lower or node.upper or node.step)


def walk(node: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, less the contexts, in a third of its time."""
    found = [node]
    for each in found:
        for child in vars(each).values():
            if isinstance(child, _PARTS):
                found.append(child)
            elif type(child) is list:
                found += [item for item in child if isinstance(item, ast.AST)]
    return found


def calls(node: ast.AST) -> Iterator[ast.Call]:
    return (inner for inner in walk(node) if isinstance(inner, ast.Call))


def names(node: ast.AST) -> list[ast.Name]:
    """The variables in `node`, but for those that a lambda or a comprehension in it binds."""
    if isinstance(node, ast.Name):
        return [node]
    found = [name for child in ast.iter_child_nodes(node) for name in names(child)]
    if isinstance(node, ast.Lambda):
        bound = {it.arg for it in ast.walk(node.args) if isinstance(it, ast.arg)}
        outside = names(node.args)
    elif isinstance(node, ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp):
        bound = {name.id for clause in node.generators for name in names(clause.target)}
        outside = names(node.generators[0].iter)
    else:
        return found
    return [name for name in found if name.id not in bound or name in outside]


def identifiers(node: ast.AST) -> set[str]:
    return {name.id for name in names(node)}
