"""The aggregate functions of numpy and the data frame libraries, in the table algebra's terms."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Value
from leakguard.interpreter.tables import aggregation, combining, elementwise
from leakguard.interpreter.tables.aggregation import Aggregate, Reduction
from leakguard.interpreter.tables.frames import Frame

_KINDS = {
    Reduction.COUNT: "count size value_counts len cumcount",
    Reduction.DISTINCT_COUNT: "nunique",
    Reduction.MEAN: "mean",
    Reduction.SUM: "sum",
    Reduction.EXTREME: "min max nanmax",
    Reduction.PLACE_OF_MAXIMUM: "argmax idxmax nanargmax",
    Reduction.PLACE_OF_MINIMUM: "argmin idxmin",
    Reduction.QUANTILE: "quantile percentile nanquantile nanpercentile",
    Reduction.LOGICAL: "any all",
    Reduction.PICK: "first last unique",
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names.split()}
_SPOKEN = {
    "std": "standard deviation",
    "var": "variance",
    "min": "minimum",
    "max": "maximum",
    "nunique": "number of distinct values",
    "value_counts": "frequency",
    "size": "count",
    "describe": "summary",
    "ptp": "range",
}


def aggregate(name: str) -> Aggregate:
    spoken = _SPOKEN.get(name, name.removeprefix("nan"))
    return Aggregate(spoken, _KIND_OF.get(name, Reduction.OTHER))


def reduce_list(call: Call, sequence: Seq, *, over_items: bool) -> Value:
    """A mean or sum of a list of arrays blends them, row for row."""
    tables = combining.tables_in(call.m, sequence)
    if over_items and not any(table.row_scope or table.grain is not None for table in tables):
        blended = elementwise.combine_all(call.m, tables[0], map(Frame, tables[1:]))
        return Frame(aggregation.across(blended, aggregate(call.name)))
    table = sequence.table(call.m)
    return Frame(aggregation.reduce(call.m, table, aggregate(call.name))) if table else Unknown()
