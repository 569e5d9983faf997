"""Which rows of a log are held out, and from which model."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from leakguard.model.events import Log, Prediction, Rows, Score, Split, Step, Train
from leakguard.rules.containment import ContainmentIndex


class Scoring(NamedTuple):
    """One model's share in a score."""

    score: Score
    prediction: Prediction
    seen: bool | None  # whether the model was trained on rows that it is scored on


class Holdout(NamedTuple):
    """Rows that a model, or whatever follows a split, is judged on."""

    rows: Rows
    split: Split | None
    train: Train | None
    scoring: Scoring | None

    @property
    def folds(self) -> bool:
        return self.split is not None and self.split.folds

    @property
    def fitted(self) -> Train | Split:
        """What stands for the training side."""
        side = self.train or self.split
        assert side is not None
        return side

    @property
    def training_rows(self) -> Rows:
        side = self.fitted
        return side.rows if isinstance(side, Train) else side.train


class Holdouts:
    def __init__(self, log: Log) -> None:
        self.log = log

    @cached_property
    def scorings(self) -> list[Scoring]:
        return [
            Scoring(score, prediction, prediction.rows.overlaps(prediction.train.rows))
            for score in self.log.scores
            for prediction in score.predictions
        ]

    @cached_property
    def scorings_of(self) -> dict[Train, list[Scoring]]:
        found: dict[Train, list[Scoring]] = defaultdict(list)
        for scoring in self.scorings:
            found[scoring.prediction.train].append(scoring)
        return found

    @cached_property
    def _training_sides(self) -> ContainmentIndex[Split]:
        return ContainmentIndex((split.train, split) for split in self.log.splits)

    @cached_property
    def _test_sides(self) -> ContainmentIndex[Split]:
        return ContainmentIndex((split.test, split) for split in self.log.splits)

    def split_holding_out(self, rows: Rows) -> Split | None:
        return next((alike[0] for alike in self._test_sides.around(rows)), None)

    def on_a_training_side(self, rows: Rows) -> bool:
        return bool(self._training_sides.around(rows))

    @cached_property
    def holdouts(self) -> list[Holdout]:
        found = [holdout for train in self.log.trains for holdout in self._holdouts_of(train)]
        used = {holdout.split.train for holdout in found if holdout.split}
        alone = [s for s in self.log.splits if s.train not in used and self._unused(s)]
        found += [Holdout(split.test, split, None, None) for split in alone]
        # A hold-out set says more than a fold, and a scored one more than an unscored one.
        return sorted(found, key=lambda holdout: (holdout.folds, holdout.scoring is None))

    def _holdouts_of(self, train: Train) -> Iterator[Holdout]:
        honest = [scoring for scoring in self.scorings_of[train] if scoring.seen is False]
        covered: list[Rows] = []
        for alike in self._training_sides.around(train.rows):
            # Of splits that cut alike, the last one before the model is the one that fed it.
            before = bisect(alike, train.serial, key=lambda split: split.serial)
            split = alike[max(before - 1, 0)]
            if split.test not in covered:
                scoring = next((s for s in honest if s.prediction.rows.overlaps(split.test)), None)
                covered.append(split.test)
                yield Holdout(split.test, split, train, scoring)
        for scoring in honest:
            rows = scoring.prediction.rows
            if not any(rows.within(other) for other in covered):
                covered.append(rows)
                yield Holdout(rows, None, train, scoring)

    def _unused(self, split: Split) -> bool:
        """Whether no model is in sight behind the split."""
        if self.split_holding_out(split.train):
            return False
        if split.folds and any(
            use.rows.within(split.test) and use.step.rows.within(split.train)
            for use in self.log.applied
        ):
            return False  # the folds of a hand-written encoder
        trains = [train for train in self.log.trains if train.rows.overlaps(split.train)]
        if any(s.seen and s.prediction.rows.within(split.test) for s in self.scorings):
            return True  # the model ignores the split, so only the split shows what it was given
        return not any(train.serial > split.serial for train in trains) and not any(
            prediction.rows.within(split.test) or prediction.rows.within(split.train)
            for prediction in self.log.predictions
        )

    @cached_property
    def _reported(self) -> dict[tuple[Rows, bool], Scoring]:
        """The last reported score of each held-out set, by its rows and whether it is sound."""
        found = {}
        for scoring in self.scorings:
            score, prediction, seen = scoring
            rows = prediction.rows
            if not score.internal and (seen is False or self.split_holding_out(rows)):
                watched = any(map(rows.overlaps, prediction.train.watched))
                found[rows, seen is False and not watched] = scoring
        return found

    def has_independent_test_score(
        self, rows: Rows, model: Train | None = None, choice: Step | None = None
    ) -> bool:
        """True if a reported score uses held-out rows that are disjoint from `rows`.

        Behind a `model`, folds of its own training rows do not count, unless they judge the
        `choice`. Behind a choice, a set that was trained on or watched counts all the same: that
        is a fault of its own.
        """
        for (other, sound), (score, prediction, _) in self._reported.items():
            if not (sound or choice) or other.overlaps(rows) is not False:
                continue
            related = model is None or prediction.train.rows.overlaps(model.rows) is not False
            if related and (
                model is None
                or prediction.train is model
                or other.overlaps(model.rows) is not True
                or any(use.step is choice for use in score.lineage | prediction.train.lineage)
            ):
                return True
        return any(
            other.overlaps(rows) is False and (model is None or other.overlaps(model.rows) is False)
            for other in self._scored_labels
        )

    @cached_property
    def _scored_labels(self) -> set[Rows]:
        """Held-out rows that a model out of sight is scored on."""
        return {
            score.rows
            for score in self.log.scores
            if score.rows
            and not (score.internal or score.predictions)
            and self.split_holding_out(score.rows)
        }

    def judged_splits(self) -> Iterator[Holdout]:
        """One holdout for each split that a model is trained behind."""
        seen = set()
        for holdout in self.holdouts:
            if holdout.split and holdout.train and holdout.split not in seen:
                seen.add(holdout.split)
                yield holdout

    def judged_trains(self) -> Iterator[Train]:
        judged = {holdout.train for holdout in self.holdouts}
        return (t for t in self.log.trains if t in judged or self.scorings_of[t])
