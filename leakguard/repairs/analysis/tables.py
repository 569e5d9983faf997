"""What pandas and numpy expressions mean: a statistic of rows, or a column of a frame."""

from __future__ import annotations

import ast

from leakguard.repairs import syntax

_STATISTICS = frozenset({
    "mean", "median", "std", "var", "min", "max", "mode", "quantile", "percentile", "nanmean",
    "nanmedian", "nanstd", "nanmin", "nanmax", "ptp",
})  # fmt: skip
_WINDOWS = frozenset({"groupby", "rolling", "expanding", "ewm", "resample"})
_FRAME_ATTRIBUTES = frozenset({
    "values", "T", "loc", "iloc", "at", "iat", "style", "plot", "index", "columns", "shape", "size",
    "dtypes", "ndim", "empty", "axes", "attrs", "sparse", "str", "dt", "cat",
})  # fmt: skip


def summarised(node: ast.expr) -> ast.expr | None:
    """The rows that `node` is a statistic of, as in `x.mean()`, `x.mode()[0]` or `np.std(x)`."""
    if isinstance(node, ast.Subscript) and syntax.constant(node.slice) == 0:
        inner = node.value
        if isinstance(inner, ast.Attribute) and inner.attr in ("iloc", "values", "iat"):
            inner = inner.value
        return summarised(inner) if syntax.method(inner) == "mode" else None
    if not isinstance(node, ast.Call) or syntax.method(node) not in _STATISTICS:
        return None
    subject, options = syntax.receiver(node), node.args
    if isinstance(subject, ast.Name) and subject.id in ("np", "numpy") and options:
        subject, *options = options
    given = [*options, *(it.value for it in node.keywords)]
    by_position = None if syntax.called(node) in ("quantile", "percentile") else options[:1]
    axis = syntax.keyword(node, "axis") or next(iter(by_position or ()), None)
    if ... in map(syntax.constant, given) or (axis and syntax.constant(axis) not in (0, None)):
        return None
    if subject and syntax.method(subject) == "dropna":
        subject = syntax.receiver(subject)
    grouped = subject and any(syntax.called(it) in _WINDOWS for it in syntax.calls(subject))
    return None if grouped else subject


def is_column_attribute(name: str) -> bool:
    return name not in _FRAME_ATTRIBUTES
