"""The checker's state: recent tables, fitted estimators and the current recording."""

from __future__ import annotations

import weakref
from collections.abc import Iterator
from typing import Any, Generic, TypeVar

from leakguard.config.settings import Settings
from leakguard.model.events import Use
from leakguard.runtime.detectors import arithmetic, label_leakage
from leakguard.runtime.detectors.time_and_entities import ContextFinder
from leakguard.runtime.estimators import EstimatorRoles
from leakguard.runtime.events.recording import Recording
from leakguard.runtime.events.records import FitRecord
from leakguard.runtime.fingerprints.hashing import (
    CELL_LIMIT,
    SPARSE_COLUMNS,
    Array,
    Fingerprints,
    is_wide_sparse,
    library_of,
    read,
    read_label,
)
from leakguard.runtime.fingerprints.store import TableStore
from leakguard.runtime.fingerprints.tables import TrackedTable
from leakguard.runtime.instrument.calls import WatchedCall

_Value = TypeVar("_Value")


class _ByIdentity(Generic[_Value]):
    """Values kept beside objects: an attribute would make one look fitted, and enter pickles."""

    def __init__(self) -> None:
        self._entries: dict[int, tuple[weakref.ref[Any], _Value]] = {}

    def get(self, owner: object) -> _Value | None:
        entry = self._entries.get(id(owner))
        return entry[1] if entry and entry[0]() is owner else None

    def put(self, owner: object, value: _Value) -> None:
        key, entries = id(owner), self._entries
        if type(owner).__weakrefoffset__:
            entries[key] = weakref.ref(owner, lambda _: entries.pop(key, None)), value

    def drop(self, owner: object) -> None:
        self._entries.pop(id(owner), None)


class RuntimeState:
    def __init__(self, settings: Settings, *, guarding: bool = False) -> None:
        self.settings, self.guarding = settings, guarding
        # A guard reads each fold anew, and has no subsets of columns to recognise.
        self._limit = CELL_LIMIT // 2 if guarding else None
        self.roles = EstimatorRoles(settings.described)
        self.store = TableStore(one_layout=guarding)
        self.contexts = ContextFinder(self.store, settings.data, by_name=not guarding)
        self.saved: dict[int, FitRecord | None] = {}  # by `state_of`; None if two models share one
        self._fitted = _ByIdentity[FitRecord]()
        self.data_sets = _ByIdentity[TrackedTable]()
        self.switch(Recording(), [])

    def switch(self, recording: Recording, inherited: list[Recording]) -> None:
        self.recording, self.inherited = recording, inherited
        self.store.own = recording.tables
        self.store.shared = [earlier.tables for earlier in inherited]

    def recordings(self) -> Iterator[Recording]:
        yield self.recording
        yield from self.inherited

    def see(self, data: Any, labels: Any = None, ids: Array | None = None) -> TrackedTable | None:
        if table := self.data_sets.get(data):
            return self.store.keep(table)
        label = read_label(labels)

        def suspect(sample: Fingerprints, rows: Array) -> list[int]:
            fits = label and label.bits.shape[1] > rows[-1]
            return label_leakage.suspects(sample, label.take(rows)) if label and fits else []

        fingerprints = read(data, self._limit, suspect)
        if fingerprints is None:
            known = isinstance(data, list) or (library_of(data) and hasattr(data, "shape"))
            if data is not None and not known:
                self.recording.notes[f"Data passed as `{type(data).__name__}` was not checked."] = (
                    None
                )
            return None
        if len(fingerprints.bits) < fingerprints.width:
            limit = self._limit or CELL_LIMIT
            note = f"Of tables with over {limit:,} cells, only some columns were followed."
            self.recording.notes[note] = None
        if label and is_wide_sparse(data):
            note = f"Sparse matrices of over {SPARSE_COLUMNS} columns were followed only by row."
            self.recording.notes[note] = None
        table = self.store.see(fingerprints, label, ids)
        if "arithmetic" not in table.checks_done:
            table.checks_done.add("arithmetic")
            arithmetic.follow(self.store, table, self.recording.notes)
        return table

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
        return self._fitted.get(estimator)

    def remember(self, estimator: object, fitted: FitRecord) -> None:
        self._fitted.put(estimator, fitted)

    def forget(self, estimator: object) -> None:
        self._fitted.drop(estimator)
