"""Splitting a frame at random into several parts, as Spark and H2O do."""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Call, Value, constant
from leakguard.interpreter.events import splitting
from leakguard.libraries.sklearn.splitters import side_of, sides
from leakguard.model.events import Guard


def random_parts(
    call: Call, table: Table, weights: Sequence[Value], seed: Value | None
) -> list[Table]:
    """The largest part is taken for the training side, and the last is held out first."""
    sizes = [size for weight in weights if isinstance(size := constant(weight), int | float)]
    largest = sizes.index(max(sizes)) if len(sizes) == len(weights) else 0
    key = seed and (seed.text(), *(weight.text() for weight in weights))
    parts: dict[int, Table] = {}
    for place in reversed(range(len(weights))):
        if place != largest:
            event = splitting.split(
                call.m,
                call.name,
                call.site,
                table,
                None,
                guard=Guard.NOTHING,
                folds=False,
                seed=key,
            )
            table, parts[place] = (side_of(table, rows, event.guard) for rows in sides(event))
    parts[largest] = table
    return [parts[place] for place in sorted(parts)]
