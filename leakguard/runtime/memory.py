"""All that the checker remembers of a running program."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from leakguard.config.settings import Settings
from leakguard.model.events import Step, Train, Use
from leakguard.runtime import label_leaks
from leakguard.runtime.calls import Call
from leakguard.runtime.cells import CELL_LIMIT, Array, Cells, read, read_label
from leakguard.runtime.context import Contexts
from leakguard.runtime.estimators import Roles
from leakguard.runtime.journal import Journal
from leakguard.runtime.labels import Labels
from leakguard.runtime.store import Store
from leakguard.runtime.tables import Table


@dataclass(slots=True)
class Fitted:
    """What one fit left in an estimator."""

    table: weakref.ref[Table]
    steps: list[Step] = field(default_factory=list)  # as a transformer
    train: Train | None = None  # as a model
    labels: Labels | None = None
    settings: str = ""
    columns: list[int] | None = None  # those that reach the model
    first: Train | None = None  # the fit that this one goes on from
    unknown: Step | None = None  # for a transformer without a role, whose output tells what it is


class Memory:
    def __init__(self, settings: Settings, *, guarding: bool = False) -> None:
        self.settings = settings
        # A guard reads each fold anew, and has no subsets of columns to recognise.
        self._limit = CELL_LIMIT // 2 if guarding else None
        self.roles = Roles(settings.described)
        self.store = Store(one_layout=guarding)
        self.contexts = Contexts(self.store, settings.data, by_name=not guarding)
        self.saved: dict[int, Fitted | None] = {}  # by `state_of`; None if two models share one
        # Kept beside the estimators: an attribute would make one look fitted, and enter pickles.
        self._fitted: dict[int, tuple[weakref.ref[Any], Fitted]] = {}
        self.switch(Journal(), [])

    def switch(self, journal: Journal, inherited: list[Journal]) -> None:
        self.journal, self.inherited = journal, inherited
        self.store.own = journal.tables
        self.store.shared = [earlier.tables for earlier in inherited]

    def journals(self) -> Iterator[Journal]:
        yield self.journal
        yield from self.inherited

    def see(self, data: Any, labels: Any = None, ids: Array | None = None) -> Table | None:
        label = read_label(labels)

        def suspect(sample: Cells, rows: Array) -> list[int]:
            fits = label and label.bits.shape[1] > rows[-1]
            return label_leaks.suspects(sample, label.take(rows)) if label and fits else []

        cells = read(data, self._limit, suspect)
        if cells is None:
            if data is not None and not hasattr(data, "shape") and not isinstance(data, list):
                self.journal.notes[f"Data passed as `{type(data).__name__}` was not checked."] = (
                    None
                )
            return None
        if len(cells.bits) < cells.width:
            note = f"Of tables with over {CELL_LIMIT:,} cells, only some columns were followed."
            self.journal.notes[note] = None
        return self.store.see(cells, label, ids)

    def place(self, table: Table, data: Any, call: Call) -> None:
        """Look for the times and entities of the table's rows."""
        if "context" not in table.examined:
            table.examined.add("context")
            self.contexts.attach(table, data, call.caller.global_values())

    def uses(self, table: Table, columns: list[int] | None = None) -> frozenset[Use]:
        resamplings = (found for journal in self.journals() for found in journal.resamplings)
        shaping = (found.use for found in resamplings if found.shaped(table.rows))
        return table.uses_of(columns).union(shaping)

    def fitted(self, estimator: object) -> Fitted | None:
        entry = self._fitted.get(id(estimator))
        return entry[1] if entry and entry[0]() is estimator else None

    def remember(self, estimator: object, fitted: Fitted) -> None:
        key, records = id(estimator), self._fitted
        if type(estimator).__weakrefoffset__:
            records[key] = weakref.ref(estimator, lambda _: records.pop(key, None)), fitted

    def forget(self, estimator: object) -> None:
        self._fitted.pop(id(estimator), None)
