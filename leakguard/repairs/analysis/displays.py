"""The statements that only show a value, directly or by way of other variables."""

from __future__ import annotations

import ast
import re

from leakguard.repairs import syntax
from leakguard.repairs.analysis.scope import Unit

_HARMLESS = frozenset({
    "print", "display", "pprint", "len", "type", "round", "str", "list", "dict", "zip", "sorted",
    "format", "Counter", "DataFrame", "Series", "head", "tail", "describe", "info", "mean", "std",
    "min", "max", "sum", "median", "var", "cumsum", "isna", "isnull", "isnan", "any", "all",
    "value_counts", "unique", "nunique", "bincount", "corr", "hist", "plot", "boxplot", "toarray",
    "get_support", "get_feature_names_out", "get_feature_names", "tolist", "debug", "sample",
    "log_params", "skew", "kurt", "kurtosis", "sort_values", "sort_index", "groupby", "count",
    "size", "abs", "range", "enumerate", "items", "keys", "values", "int", "float", "astype",
    "transpose", "duplicated", "notna", "notnull", "dropna", "drop", "quantile", "nlargest",
    "nsmallest", "select_dtypes", "to_frame", "to_string", "reset_index", "bar", "barh", "pie",
    "scatter", "cov", "mode", "crosstab", "most_common", "todense", "argsort", "join",
})  # fmt: skip
_PLOTTING = re.compile(
    r"(?:matplotlib|seaborn|plotly|missingno|pylab)\.(?!load_dataset|.*\bdata\.)"
)
_PURE_NUMPY = re.compile(r"numpy\.(?!save|random|set|put|place|copyto|fill_diagonal|memmap)\w+")
_MOST_STATEMENTS = 40


def only_displays(unit: Unit) -> bool:
    return isinstance(unit.node, ast.Expr) and _is_harmless(unit)


def ending_in_displays(start: Unit) -> list[Unit]:
    """The statement and all that depend on it, if together they do nothing but display."""
    found = [start]
    for unit in found:
        plain = isinstance(unit.node, ast.Expr | ast.Assign | ast.For | ast.If)
        if not plain or len(found) > _MOST_STATEMENTS or not _is_harmless(unit):
            return []
        if unit.bound & unit.scope.shared or unit in unit.scope.definitions:
            return []
        dependent = unit.scope.units[unit.index + 1 : unit.last + 1]
        dependent += [it for name in sorted(unit.bound) for it in unit.scope.readers(name, unit)]
        found += [it for it in dict.fromkeys(dependent) if it not in found]
    return found


def _is_harmless(unit: Unit) -> bool:
    return all(_changes_nothing(call, unit) for call in unit.calls) and not unit.mutated


def _changes_nothing(call: ast.Call, unit: Unit) -> bool:
    name = syntax.called(call)
    if name in _HARMLESS:
        return name not in unit.scope.functions
    return bool(_PURE_NUMPY.fullmatch(unit.scope.script.dotted(call.func))) or _draws(call, unit)


def _draws(call: ast.Call, unit: Unit) -> bool:
    """Whether it calls a plotting library, or a figure or an axis that one has made."""
    owner = syntax.base(call)
    made = unit.scope.binding(owner.id, unit) if owner else None
    calls = [call, *(made.calls[:1] if made else ())]
    return any(_PLOTTING.match(unit.scope.script.dotted(it.func)) for it in calls)
