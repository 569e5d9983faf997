"""Note the held-out rows that are copies of training rows."""

from __future__ import annotations

import numpy as np

from leakguard.model.events import Prediction
from leakguard.runtime.detectors.inputs import ObservedInputs, find_duplicates, may_have_twins
from leakguard.runtime.events.state import RuntimeState
from leakguard.runtime.fingerprints.hashing import Array, Fingerprints
from leakguard.runtime.fingerprints.rows import RowBitset
from leakguard.runtime.fingerprints.tables import TrackedTable


def between_tables(
    state: RuntimeState,
    prediction: Prediction,
    trained: TrackedTable,
    judged: TrackedTable,
    columns: list[int],
) -> None:
    if not ("LG208" in state.settings.codes and trained.label and judged.label):
        return
    one, other = trained.fingerprints, judged.fingerprints
    alike = trained.has_layout_of(judged) and len(one.bits) == len(other.bits)
    if alike and may_have_twins(one, other, columns):
        held_out = np.arange(trained.size + judged.size) >= trained.size
        label = trained.label.stacked(judged.label)
        _note(prediction, one.stacked(other), columns, label, held_out)


def within_table(
    state: RuntimeState, folds: list[Prediction], table: TrackedTable, columns: list[int]
) -> None:
    """The first fold stands for all."""
    features = table.fingerprints
    if not (folds and "LG208" in state.settings.codes and table.label):
        return
    if may_have_twins(features, features, columns):
        train, test = folds[0].train.rows, folds[0].rows
        assert isinstance(train, RowBitset) and isinstance(test, RowBitset)
        held_out = np.isin(table.ids, test.ids())
        rows = np.flatnonzero(held_out | np.isin(table.ids, train.ids()))
        _note(folds[0], features.take(rows), columns, table.label.take(rows), held_out[rows])


def _note(
    prediction: Prediction,
    features: Fingerprints,
    columns: list[int],
    label: Fingerprints,
    held_out: Array,
) -> None:
    inputs = prediction.train.inputs
    if isinstance(inputs, ObservedInputs) and (
        evidence := find_duplicates(features, columns, label, held_out)
    ):
        inputs.twins[prediction.rows] = evidence
