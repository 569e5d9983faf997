"""The checker's state: recent tables, fitted estimators and the current recording."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any

from leakguard.config.settings import Settings
from leakguard.model.events import Use
from leakguard.runtime.detectors import label_leakage
from leakguard.runtime.detectors.time_and_entities import ContextFinder
from leakguard.runtime.estimators import EstimatorRoles
from leakguard.runtime.events.recording import Recording
from leakguard.runtime.events.records import FitRecord
from leakguard.runtime.fingerprints.hashing import CELL_LIMIT, Array, Fingerprints, read, read_label
from leakguard.runtime.fingerprints.store import TableStore
from leakguard.runtime.fingerprints.tables import TrackedTable
from leakguard.runtime.instrument.calls import WatchedCall


class RuntimeState:
    def __init__(self, settings: Settings, *, guarding: bool = False) -> None:
        self.settings, self.guarding = settings, guarding
        # A guard reads each fold anew, and has no subsets of columns to recognise.
        self._limit = CELL_LIMIT // 2 if guarding else CELL_LIMIT
        self.roles = EstimatorRoles(settings.described)
        self.store = TableStore(one_layout=guarding)
        self.contexts = ContextFinder(self.store, settings.data, by_name=not guarding)
        self.saved: dict[int, FitRecord | None] = {}  # by `state_of`; None if two models share one
        # Kept beside the estimators: an attribute would make one look fitted, and enter pickles.
        self._fitted: dict[int, tuple[weakref.ref[Any], FitRecord]] = {}
        self.switch(Recording(), [])

    def switch(self, recording: Recording, inherited: list[Recording]) -> None:
        self.recording, self.inherited = recording, inherited
        self.store.own = recording.tables
        self.store.shared = [earlier.tables for earlier in inherited]

    def recordings(self) -> Iterator[Recording]:
        yield self.recording
        yield from self.inherited

    def see(self, data: Any, labels: Any = None, ids: Array | None = None) -> TrackedTable | None:
        label = read_label(labels)

        def suspect(sample: Fingerprints, rows: Array) -> list[int]:
            fits = label and label.bits.shape[1] > rows[-1]
            return label_leakage.suspects(sample, label.take(rows)) if label and fits else []

        fingerprints = read(data, self._limit, suspect)
        if fingerprints is None:
            if data is not None and not hasattr(data, "shape") and not isinstance(data, list):
                self.recording.notes[f"Data passed as `{type(data).__name__}` was not checked."] = (
                    None
                )
            return None
        if len(fingerprints.bits) < fingerprints.width:
            note = f"Of tables with over {self._limit:,} cells, only some columns were followed."
            self.recording.notes[note] = None
        return self.store.see(fingerprints, label, ids)

    def place(self, table: TrackedTable, data: Any, call: WatchedCall) -> None:
        """Look for the times and entities of the table's rows."""
        if "context" not in table.checks_done:
            table.checks_done.add("context")
            self.contexts.attach(table, data, call.caller.global_values())

    def uses(self, table: TrackedTable, columns: list[int] | None = None) -> frozenset[Use]:
        resamplings = (found for recording in self.recordings() for found in recording.resamplings)
        shaping = (found.use for found in resamplings if found.shaped(table.rows))
        return table.uses_of(columns).union(shaping)

    def fitted(self, estimator: object) -> FitRecord | None:
        entry = self._fitted.get(id(estimator))
        return entry[1] if entry and entry[0]() is estimator else None

    def remember(self, estimator: object, fitted: FitRecord) -> None:
        key, records = id(estimator), self._fitted
        if type(estimator).__weakrefoffset__:
            records[key] = weakref.ref(estimator, lambda _: records.pop(key, None)), fitted

    def forget(self, estimator: object) -> None:
        self._fitted.pop(id(estimator), None)
