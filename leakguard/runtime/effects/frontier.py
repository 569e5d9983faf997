"""The columns that are still unexplained, while a model's inputs are traced backwards."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from leakguard.runtime.effects.columns import (
    NamedValues,
    Snapshot,
    Variable,
    covers,
    digest,
    join,
    positions_of,
)
from leakguard.runtime.effects.stages import TableLayout
from leakguard.runtime.fingerprints.hashing import Array


@dataclass
class Frontier:
    variables: list[Variable]
    parts: list[Array]  # the rows of the training and the held-out table, or of one for both
    labels: Variable
    _digests: dict[tuple[Variable, bytes], int] = field(default_factory=dict)

    @property
    def ids(self) -> Array:
        ids: Array = pd.unique(np.concatenate(self.parts))
        return ids

    def find(
        self, columns: Sequence[NamedValues], among: Array, ids: Array
    ) -> list[Variable | None]:
        """For each of a table's columns, the variable that has its values in the rows `ids`."""
        if not (len(ids) and covers(among, ids)):
            return [None] * len(columns)
        waiting: dict[int, list[Variable]] = defaultdict(list)
        rows = ids.tobytes()
        for variable in self.variables:
            if (variable, rows) not in self._digests and covers(variable.ids, ids):
                self._digests[variable, rows] = digest(variable.at(ids).values)
            waiting[self._digests.get((variable, rows), 0)].append(variable)
        positions = positions_of(ids, among)
        equal = (waiting[digest(column.values[positions])] for column in columns)
        return [found.pop(0) if found else None for found in equal]

    def replace(self, explained: Sequence[Variable | None], inputs: Sequence[Variable]) -> None:
        gone = set(explained)
        self.variables = [it for it in self.variables if it not in gone] + list(inputs)


def layout_of(tables: Sequence[Snapshot], parts: Sequence[Array]) -> TableLayout:
    """New variables for the columns of these tables, each of which gives the rows of one part."""
    # Equal rows on two sides may share a number. The last one is found, so training rows go last.
    tables, parts = tables[::-1], parts[::-1]
    ids = np.concatenate(parts)
    taken = [(it, positions_of(part, it.ids)) for it, part in zip(tables, parts, strict=True)]
    pieces = ([column.take(at) for column in table.columns] for table, at in taken)
    variables = [Variable(ids, join(column)) for column in zip(*pieces, strict=True)]
    index = None
    if all(isinstance(table.data, pd.DataFrame | pd.Series) for table in tables):
        index = Variable(ids, join([NamedValues(None, it.data.index[at]) for it, at in taken]))
    return TableLayout(variables, tables[-1].data, index)
