"""The variables that a cell's statements read and write, and whether they score a model."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SCOPES = (*_DEFINITIONS, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_ASSIGNMENTS = (ast.Assign, ast.AnnAssign, ast.Import, ast.ImportFrom, ast.Delete, *_DEFINITIONS)
_SCORES = re.compile(r"(.*_)?(score|error|evaluate|accuracy|auc)|cross_validate|classification_.*")
_PREDICTS = re.compile(r"predict.*|decision_function|forecast|no_grad|inference_mode")
PRINTERS = frozenset({"print", "display", "round", "float"})
# Enough to pass variables to a metric and print the result, and not to compare or compute.
_PLAIN = (
    *(ast.Expr, ast.Assign, ast.Call, ast.keyword, ast.Name, ast.Attribute, ast.Constant),
    *(ast.Subscript, ast.Slice, ast.Tuple, ast.JoinedStr, ast.FormattedValue, ast.expr_context),
)


class TopLevelStatement(NamedTuple):
    rows: range
    reads: frozenset[str]
    replaces: frozenset[str]  # the variables whose earlier values are surely gone
    binds: frozenset[str]  # those too that only a branch or a loop assigns
    changes: frozenset[str]  # those whose objects it may change in place
    defines: bool  # it is a function or a class, which reads its variables later
    scores: bool
    predicts: bool
    imports: bool
    only_scores: bool  # it does no more than predict, call metrics and print


def statements_in(code: str) -> list[TopLevelStatement]:
    """Raises `SyntaxError`."""
    return [_summary(statement) for statement in ast.parse(code).body]


def _summary(statement: ast.stmt) -> TopLevelStatement:
    nodes = list(ast.walk(statement))
    first = min(it.lineno for it in [statement, *getattr(statement, "decorator_list", [])])
    binds = frozenset(_bound(statement))
    reads = {it.id for it in nodes if isinstance(it, ast.Name) and isinstance(it.ctx, ast.Load)}
    reads.update(_root(it.target) for it in nodes if isinstance(it, ast.AugAssign))
    called = [_last_name(it.func) for it in nodes if isinstance(it, ast.Call)]
    defines = isinstance(statement, _DEFINITIONS)
    return TopLevelStatement(
        range(first, (statement.end_lineno or first) + 1),
        frozenset(reads),
        binds if isinstance(statement, _ASSIGNMENTS) else frozenset(),
        binds,
        frozenset(() if defines else (name for node in nodes for name in _changed(node))) - {""},
        defines,
        any(map(_SCORES.fullmatch, called)),
        any(map(_PREDICTS.fullmatch, called)),
        isinstance(statement, ast.Import | ast.ImportFrom),
        all(map(_is_plain, nodes)) and all(map(_only_reports, called)),
    )


def _is_plain(node: ast.AST) -> bool:
    stores = isinstance(node, ast.Subscript | ast.Attribute) and isinstance(node.ctx, ast.Store)
    return isinstance(node, _PLAIN) and not stores


def _only_reports(function: str) -> bool:
    measures = _SCORES.fullmatch(function) or function in ("confusion_matrix", "log_loss")
    return bool(measures or _PREDICTS.fullmatch(function)) or function in PRINTERS


def _bound(statement: ast.stmt) -> Iterator[str]:
    waiting: list[ast.AST] = [statement]
    while waiting:
        node = waiting.pop()
        if isinstance(node, _DEFINITIONS):
            yield node.name
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            yield node.id
        elif not isinstance(node, _SCOPES):
            waiting += ast.iter_child_nodes(node)


def _changed(node: ast.AST) -> Iterator[str]:
    match node:
        case ast.Subscript(ctx=ast.Store() | ast.Del()) | ast.Attribute(ctx=ast.Store()):
            yield _root(node)
        case ast.Call(func=ast.Attribute(attr=name)) if "fit" in name or name == "pop":
            yield _root(node)
        case ast.Expr(value=ast.Call(func=ast.Name(id="print" | "display"))):
            pass
        case ast.Expr(value=ast.Call(func=ast.Name(), args=arguments)):
            yield from (it.id for it in arguments if isinstance(it, ast.Name))
        case ast.Expr(value=ast.Call(func=ast.Attribute(attr=name)) as call):
            if not _SCORES.fullmatch(name):
                yield _root(call)


def _root(node: ast.AST) -> str:
    """`df` for `df.loc[rows].fillna(0)`."""
    while isinstance(node, ast.Subscript | ast.Attribute | ast.Call):
        node = node.func if isinstance(node, ast.Call) else node.value
    return node.id if isinstance(node, ast.Name) else ""


def _last_name(node: ast.expr) -> str:
    return node.attr if isinstance(node, ast.Attribute) else getattr(node, "id", "")
