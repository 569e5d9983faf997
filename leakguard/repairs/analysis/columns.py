"""Whether a statement leaves some columns of a frame alone, and so can run before they change."""

from __future__ import annotations

import ast

from leakguard.repairs import syntax
from leakguard.repairs.analysis import values
from leakguard.repairs.analysis.scope import Unit
from leakguard.repairs.analysis.tables import is_column_attribute

Columns = frozenset[str] | None  # None: any of them


def avoids(name: ast.Name, moved: Columns, unit: Unit) -> bool:
    """Whether this one use of a frame neither reads nor writes the moved columns."""
    parent = unit.parents.get(name)
    outer = unit.parents.get(parent) if parent else None
    match parent:
        case ast.Subscript(value=frame, slice=chosen) if frame is name:
            return _apart(values.columns(chosen, unit), moved)
        case ast.Call() if syntax.called(parent) == "len":
            return True
        case ast.Attribute(attr="columns" | "shape" | "index"):
            return isinstance(parent.ctx, ast.Load)
        case ast.Attribute(attr="loc") if isinstance(outer, ast.Subscript):
            pair = outer.slice.elts if isinstance(outer.slice, ast.Tuple) else []
            return len(pair) == 2 and _apart(values.columns(pair[1], unit), moved)
        case ast.Attribute(attr=attribute):
            if not (isinstance(outer, ast.Call) and outer.func is parent):
                return is_column_attribute(attribute) and _apart(frozenset([attribute]), moved)
            if attribute == "pop":
                return _apart(values.columns(syntax.argument(outer, 0), unit), moved)
            if attribute == "drop" and syntax.in_place(outer):
                return _apart(values.dropped_columns(outer, unit), moved)
    return False


def carried(node: ast.expr, moved: Columns, unit: Unit) -> ast.Name | None:
    """The frame whose moved columns `node` holds too: all, untouched, under their names."""
    match node:
        case ast.Name():
            return node
        case ast.Subscript(value=frame, slice=ast.Compare() | ast.BinOp() as mask):
            keeps = _is_mask(mask) or _holds(mask, moved, unit)
        case ast.Subscript(value=frame, slice=chosen):
            keeps = _holds(chosen, moved, unit)
        case ast.Call(args=[frame, *_]) if syntax.called(node) == "get_dummies":
            keeps = _apart(values.columns(syntax.keyword(node, "columns"), unit), moved)
        case ast.Call(func=ast.Attribute(value=frame, attr=name)) if not syntax.in_place(node):
            if name == "drop":
                keeps = _apart(values.dropped_columns(node, unit), moved)
            elif name in ("sort_values", "dropna"):
                by = syntax.argument(node, 0 if name == "sort_values" else 9, "by", "subset")
                keeps = _apart(values.columns(by, unit), moved)
            else:
                keeps = name in ("copy", "reset_index")
        case _:
            return None
    return carried(frame, moved, unit) if keeps else None


def _holds(chosen: ast.expr, moved: Columns, unit: Unit) -> bool:
    single = isinstance(values.settled(chosen, unit)[0], ast.Constant)
    kept = values.columns(chosen, unit)
    return not single and moved is not None and kept is not None and moved <= kept


def _is_mask(node: ast.expr) -> bool:
    if isinstance(node, ast.BinOp):
        return _is_mask(node.left) and _is_mask(node.right)
    return isinstance(node, ast.Compare)


def _apart(touched: Columns, moved: Columns) -> bool:
    return touched is not None and moved is not None and touched.isdisjoint(moved)
