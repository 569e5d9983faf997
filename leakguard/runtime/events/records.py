"""What is kept of one call, for later calls to be matched against."""

from __future__ import annotations

import weakref
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from leakguard.model.events import Kind, Prediction, Score, Site, Step, Train, Use
from leakguard.runtime.detectors.class_balance import ClassCounts
from leakguard.runtime.fingerprints.hashing import Array
from leakguard.runtime.fingerprints.rows import RowBitset
from leakguard.runtime.fingerprints.tables import TrackedTable
from leakguard.runtime.sites import CallSite

_MAX_TIES = 16


@dataclass(slots=True)
class FitRecord:
    """What one fit left in an estimator."""

    table: weakref.ref[TrackedTable]
    steps: list[Step] = field(default_factory=list)  # as a transformer
    train: Train | None = None  # as a model
    labels: ClassCounts | None = None
    settings: str = ""
    columns: list[int] | None = None  # those that reach the model
    first: Train | None = None  # the fit that this one continues
    unknown: Step | None = None  # for a transformer without a role, whose output tells what it is


class SweepCandidate(NamedTuple):
    settings: str
    cut: int | None = None  # the number of rows that the program's own threshold marks positive
    stage: Train | None = None  # the latest fit of an incrementally trained model
    first: Train | None = None  # where that training began
    between: tuple[float, float] | None = None  # the scores on either side of the threshold


@dataclass(slots=True)
class Sweep:
    """The scores of one statement on one set of rows."""

    step: Step
    path: tuple[CallSite, ...]
    last: SweepCandidate
    best: list[SweepCandidate] = field(default_factory=list)
    value: float = -np.inf
    first_score: Score | None = None  # until there is a second candidate
    decisive: bool = False  # several candidates were scored, and not all the same
    several_models: bool = False  # and not only several thresholds
    curve: Array | None = None  # the scores behind a curve, highest first, if few are equal

    def count(self, candidate: SweepCandidate, value: float | None) -> None:
        self.several_models |= candidate.settings != self.last.settings
        if candidate != self.last:
            if candidate.first and candidate.first is (self.last.first or self.last.stage):
                self.step.kind = Kind.CHECKPOINT
            if self.first_score:  # it was one of several, not the choice
                self.first_score.lineage, self.first_score = frozenset(), None
        if value is not None:
            rival = candidate[:2] != self.last[:2] or self.step.kind is Kind.CHECKPOINT
            self.decisive |= rival and value != self.value
            if value >= self.value:
                ties = self.best[:_MAX_TIES] if value == self.value else []
                self.best, self.value = [*ties, candidate], value
        self.last = candidate


class ModelOutput(NamedTuple):
    """What a `predict` returned, for finding it again among a metric's arguments."""

    table: TrackedTable
    predictions: tuple[Prediction, ...]
    candidate: SweepCandidate
    fitted: FitRecord | None
    asked: weakref.ref[TrackedTable]


class Resampling(NamedTuple):
    use: Use
    marked: RowBitset  # the rows that it made, or else those that it kept
    dropped: RowBitset | None = None

    def shaped(self, rows: RowBitset) -> bool:
        """Whether these rows come from its result rather than from what it was given."""
        if self.dropped is None:
            return rows.overlaps(self.marked)
        expected = rows.count_shared(self.marked) * len(self.dropped) / len(self.marked)
        return expected >= 5 and not rows.overlaps(self.dropped)


class RowSample(NamedTuple):
    """A call of `resample` or `sample`, kept until labels show its effect on the classes."""

    name: str
    site: Site
    source: TrackedTable
    drawn: RowBitset
    size: int  # with repeats


class ColumnRanking(NamedTuple):
    step: Step
    source: TrackedTable
    scores: Array  # for each column; a selector's mask; or a matrix of correlations
