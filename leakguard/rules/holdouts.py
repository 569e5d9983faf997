"""Which rows of a log are held out, and from which model."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from leakguard.model.events import Kind, Log, Prediction, Rows, Score, Split, Step, Train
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


def with_bases(train: Train) -> list[Train]:
    """A model, and those whose predictions it was fitted on, as a calibrator or a stack is."""
    found = [train]
    for model in found:
        bases = {prediction.train for prediction in model.stacked_on}.difference(found)
        found += sorted(bases, key=lambda base: base.serial)
    return found


def steered_by(kind: Kind, score: Score, train: Train | None) -> list[Step]:
    """The choices or the checkpoints behind a score. A fit that stops early is a checkpoint."""
    models = with_bases(train) if train else []
    uses = score.lineage.union(*(model.lineage for model in models))
    steps = sorted({use.step for use in uses if use.step.kind is kind}, key=lambda s: s.serial)
    if kind is Kind.CHECKPOINT:
        steps[:0] = [
            Step(kind, m.name, m.site, rows, guess=m.stopping_guess)
            for m in models
            for rows in m.watched
        ]
    return steps


class Holdouts:
    def __init__(self, log: Log) -> None:
        self.log = log
        self._independent: dict[tuple[Rows, Train | None], bool] = {}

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

    def called(self, rows: Rows) -> str | None:
        """Whether the program calls these rows its "test" or its "validation" set."""
        alike = self._named_sets.around(rows)
        return alike[-1][0] if alike else None  # the latest name is that of the smallest part

    @cached_property
    def _named_sets(self) -> ContainmentIndex[str]:
        return ContainmentIndex(self.log.called.items())

    def is_held_out(self, rows: Rows) -> bool:
        return bool(self.split_holding_out(rows) or self.called(rows))

    def has_independent_test_score(self, rows: Rows, model: Train | None = None) -> bool:
        """Whether `rows` may steer `model`, as a test set apart from them has a reported score.

        A test set with a fault of its own counts too. That fault is reported by itself, so
        mending it changes no verdict on `rows`.
        """
        key = rows, model
        if key not in self._independent:
            self._independent[key] = any(
                self._stands_behind(other, scoring, rows, model)
                for other, scorings in self._test_scores.items()
                if self._may_be_apart(other, rows)
                for scoring in scorings
            )
        return self._independent[key]

    def _may_be_apart(self, test: Rows, rows: Rows) -> bool:
        """A test set of which too little is known gets the benefit of the doubt."""
        shared = test.overlaps(rows)
        return shared is False or (
            shared is None and self.called(test) == "test" and self.called(rows) != "test"
        )

    @cached_property
    def _test_scores(self) -> dict[Rows, list[Scoring | None]]:
        """The reported scores of each held-out set. None stands for a model out of sight."""
        found: dict[Rows, list[Scoring | None]] = {rows: [None] for rows in self._scored_labels}
        for scoring in self.scorings:
            score, prediction, seen = scoring
            if not score.internal and (seen is False or self.is_held_out(prediction.rows)):
                found.setdefault(prediction.rows, []).append(scoring)
        return found

    def _stands_behind(
        self, other: Rows, scoring: Scoring | None, steering: Rows, model: Train | None
    ) -> bool:
        """Whether `other` is a test set, for which the `steering` rows are validation rows."""
        models = with_bases(model) if model else []
        judged = with_bases(scoring.prediction.train) if scoring else []
        if {a.rows.overlaps(b.rows) for a in models for b in judged} == {False}:
            return False  # it belongs to another experiment
        if model and model not in judged and other.overlaps(models[-1].rows):
            return False  # a fold of the training rows
        if self._held_out_first(other, steering, models):
            return True
        ours, theirs = self.called(steering), self.called(other)
        if (ours, theirs) == ("test", "validation"):
            return False
        if self._held_out_first(steering, other, models) and not (
            ours == "validation" or theirs == "test"
        ):
            return False
        if (ours, theirs) == ("validation", "test"):
            return True
        # Neither set is plainly the test set, so two that both steer cannot excuse each other.
        return not any(
            step.rows.overlaps(other)
            for each in filter(None, self._test_scores[other])
            for kind in (Kind.CHOICE, Kind.CHECKPOINT)
            for step in steered_by(kind, each.score, each.prediction.train)
        )

    def _held_out_first(self, outer: Rows, inner: Rows, models: list[Train]) -> bool:
        """Whether a split held `outer` out, and left both `inner` and the training rows."""
        bases = [train for train in models or self.log.trains if not train.stacked_on]
        return any(
            inner.within(split.train) and any(train.rows.overlaps(split.train) for train in bases)
            for alike in self._test_sides.around(outer)
            for split in alike
        )

    @cached_property
    def _scored_labels(self) -> set[Rows]:
        """Held-out rows that a model out of sight is scored on."""
        return {
            score.rows
            for score in self.log.scores
            if score.rows
            and not (score.internal or score.predictions)
            and self.is_held_out(score.rows)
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
