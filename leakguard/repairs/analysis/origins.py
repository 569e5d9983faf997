"""Finds the frame that holds a column for the very rows of an array, in their order."""

from __future__ import annotations

import ast
from typing import NamedTuple

from leakguard.repairs import syntax
from leakguard.repairs.analysis import values
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.script import Unsafe, require

_SAME_ROWS = frozenset({"fillna", "select_dtypes", "assign", "map", "replace", "clip", "pop"})
_SAME_COLUMNS = frozenset({
    "sort_values", "reset_index", "dropna", "drop_duplicates", "copy", "fillna", "query", "assign",
    "ffill", "sample",
})  # fmt: skip


class Origin(NamedTuple):
    frame: str
    is_sorted: bool  # by the column, earliest first
    is_parsed: bool  # into times


def origin_of(rows: ast.expr, column: str, user: Unit) -> Origin:
    """The nearest frame that `rows` was taken from and that still has the column."""
    node, at = rows, user
    while True:
        if not isinstance(node, ast.Name):
            node = _taken_from(node, at)
            continue
        binding = at.scope.binding(node.id, at)
        changes = (
            [it for it in at.scope.between(binding, user) if it.changes(node.id)] if binding else []
        )
        require(all(_keeps_rows(it, node.id) for it in changes), f"`{node.id}` changes its rows")
        if binding and (found := _history(node.id, column, user)):
            return found
        source = at.scope.source(node, at)
        if not source:
            raise Unsafe(f"no frame in reach has `{column}` for these rows")
        node, at = source


def _taken_from(node: ast.expr, at: Unit) -> ast.expr:
    """What has the same rows as `node`."""
    match node:
        case _ if inner := syntax.converted(node):
            return inner
        case ast.Subscript(value=frame, slice=chosen) if values.columns(chosen, at) is not None:
            return frame
        case ast.Subscript(value=ast.Attribute(value=frame), slice=ast.Tuple(elts=[rows, _])):
            if syntax.is_whole(rows):
                return frame
        case ast.Call(args=[frame, *_]) if syntax.called(node) == "get_dummies":
            return frame
        case ast.Call(func=ast.Attribute(value=frame, attr=name)):
            if name in _SAME_ROWS or (name == "drop" and _drops_columns(node)):
                return frame
    raise Unsafe("the rows cannot be traced to a frame")


def _drops_columns(call: ast.Call) -> bool:
    by_axis = syntax.constant(syntax.argument(call, 1, "axis")) in (1, "columns")
    return by_axis or bool(syntax.keyword(call, "columns") and not syntax.keyword(call, "index"))


def _keeps_rows(unit: Unit, frame: str) -> bool:
    if unit.binds(frame) or unit.reaches(frame, "changes"):
        return False
    return all(
        syntax.method(call) == "fillna" or (syntax.method(call) == "drop" and _drops_columns(call))
        for call in unit.calls
        if syntax.in_place(call)
    ) and not any(unit.scope.may_mutate_arguments(call) for call in unit.calls)


def _history(frame: str, column: str, user: Unit) -> Origin | None:
    """Go back to where the frame was made; None if the column may be missing from it."""
    order: bool | None = None
    parsed = False
    name = frame
    for unit in reversed(user.scope.units[: user.index]):
        if not unit.changes(name):
            continue
        target, value = syntax.assignment(unit.node) or (None, getattr(unit.node, "value", None))
        if not isinstance(value, ast.expr) or not unit.dominates(user):
            if isinstance(target, ast.Subscript) and column not in unit.text:
                continue
            return None
        if isinstance(target, ast.Subscript):
            if column in (values.columns(target.slice, unit) or ()):
                parsed = parsed or syntax.called(value) == "to_datetime"
            continue
        if any(syntax.method(it) == "pop" and _pops(it, name, column, unit) for it in unit.calls):
            return None
        if not (syntax.same(target, ast.Name(name)) or syntax.in_place(value)):
            if any(syntax.method(call) == "pop" for call in unit.calls):
                continue
            return None
        while not isinstance(value, ast.Name):
            if made := _made_with(value, column, unit):
                return Origin(frame, bool(order), parsed or made == "parsed")
            method, inner = syntax.method(value), syntax.receiver(value)
            if isinstance(value, ast.Call) and method == "drop":
                dropped = values.dropped_columns(value, unit)
                inner = inner if dropped is not None and column not in dropped else None
            elif isinstance(value, ast.Subscript) and isinstance(value.slice, ast.Compare):
                inner = value.value
            elif method not in _SAME_COLUMNS:
                inner = None
            if (
                order is None
                and method in ("sort_values", "sample")
                and isinstance(value, ast.Call)
            ):
                order = method == "sort_values" and _sorts_by(value, column, unit)
            if inner is None:
                return None
            value = inner
        name = value.id
    return None


def _pops(call: ast.Call, frame: str, column: str, unit: Unit) -> bool:
    popped = values.columns(syntax.argument(call, 0), unit)
    return syntax.same(syntax.receiver(call), ast.Name(frame)) and (not popped or column in popped)


def _sorts_by(call: ast.Call, column: str, unit: Unit) -> bool:
    by, _ = values.settled(syntax.argument(call, 0, "by") or call, unit)
    first = by.elts[0] if isinstance(by, ast.List) and by.elts else by
    ascending = syntax.keyword(call, "ascending")
    return values.columns(first, unit) == frozenset([column]) and (
        not ascending or syntax.constant(ascending) is True
    )


def _made_with(node: ast.expr, column: str, unit: Unit) -> str | None:
    """Whether this call makes a frame with the column: "plain", or "parsed" into times."""
    if not isinstance(node, ast.Call) or syntax.unpacks(node):
        return None
    if not unit.scope.script.dotted(node.func).startswith("pandas."):
        return None
    if syntax.called(node) == "DataFrame" and node.args and isinstance(node.args[0], ast.Dict):
        for key, value in zip(node.args[0].keys, node.args[0].values, strict=True):
            if syntax.constant(key) == column:
                text = values.description(value, unit)
                return "parsed" if "date_range" in text or "to_datetime" in text else "plain"
    narrowed = any(syntax.keyword(node, it) for it in ("usecols", "columns", "index_col"))
    if not syntax.called(node).startswith("read_") or narrowed:
        return None
    parsed = values.columns(syntax.keyword(node, "parse_dates"), unit) or ()
    return "parsed" if column in parsed else "plain"
