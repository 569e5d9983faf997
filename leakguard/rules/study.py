"""The questions that rules ask of a log: which rows are held out, from which model."""

from __future__ import annotations

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple

from leakguard.events import (
    Evidence,
    Guard,
    Kind,
    Log,
    Metric,
    Prediction,
    Rows,
    Score,
    Site,
    Split,
    Step,
    Train,
    Trait,
    Use,
)
from leakguard.rules.nesting import Nesting

# Correlations and resampled groups matter only where the column that they go by is the label.
_ABOUT_THE_LABEL = (Kind.SELECTION, Kind.OVERSAMPLING, Kind.UNDERSAMPLING)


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


class Leak(NamedTuple):
    """A step that learned from held-out rows, and on which the judged model depends."""

    use: Use
    holdout: Holdout
    kind: Kind
    trained_on: bool  # False if only the held-out rows received its result


def kind_of(step: Step, label: frozenset[str]) -> Kind | None:
    """What a step amounts to for a model of `label`; None if it is harmless."""
    reads_label = not step.reads.isdisjoint(label)
    if step.kind is Kind.STATISTIC and reads_label:
        return None if Trait.OWN_COLUMN in step.traits else Kind.TARGET_ENCODING
    if step.kind in _ABOUT_THE_LABEL and step.reads and not reads_label:
        return None
    return step.kind


def in_order(lineage: frozenset[Use]) -> list[Use]:
    """Sets iterate by address, and results must not depend on that."""
    ordered = []
    for _, group in groupby(sorted(lineage, key=_serial), _serial):
        tied = list(group)
        ordered += sorted(tied, key=_place) if len(tied) > 1 else tied
    return ordered


def _serial(use: Use) -> int:
    return use.step.serial


def _place(use: Use) -> tuple[object, ...]:
    span = use.site.statement()
    return span.filename, span.cell or 0, span.row, use.step.name


class Study:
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
    def _training_sides(self) -> Nesting[Split]:
        return Nesting((split.train, split) for split in self.log.splits)

    @cached_property
    def _test_sides(self) -> Nesting[Split]:
        return Nesting((split.test, split) for split in self.log.splits)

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
    def leaks(self) -> list[Leak]:
        found: dict[tuple[Step, object, Kind, Rows, bool], Leak] = {}
        for holdout in self.holdouts:
            fitted = holdout.fitted
            judged = holdout.scoring.prediction.lineage if holdout.scoring else frozenset()
            for use in in_order(fitted.lineage | judged):
                kind = kind_of(use.step, fitted.label)
                if (
                    kind
                    and use.step.rows.overlaps(holdout.rows)
                    and not _kept_apart(use, kind, holdout)
                ):
                    trained_on = use in fitted.lineage and (
                        use.rows.overlaps(holdout.training_rows) is not False
                    )
                    key = use.step, use.site, kind, holdout.rows, trained_on
                    found.setdefault(key, Leak(use, holdout, kind, trained_on))
        return list(found.values())

    def leaks_of(self, *kinds: Kind) -> Iterator[Leak]:
        return (leak for leak in self.leaks if leak.kind in kinds)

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

    def untouched(self, rows: Rows, model: Train | None = None, choice: Step | None = None) -> bool:
        """Whether a reported held-out score has none of `rows` in it.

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
        return False

    def behind_outer_test(self, leak: Leak) -> bool:
        """Whether the leak reaches inner folds only, with a safe scored test set around them."""
        split = leak.holdout.split
        if split is None or not (split.folds or split.monitor):
            return False
        followed = (
            rows
            for (rows, _), scoring in self._reported.items()
            if scoring.seen is False
            and scoring.prediction.train.rows.overlaps(split.train) is not False
        )
        return any(
            rows.overlaps(leak.use.step.rows) is False and rows.overlaps(split.train) is False
            for rows in chain(followed, self._scored_labels)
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

    @cached_property
    def fitted_on_test(self) -> list[tuple[Use, Prediction]]:
        """Unsupervised steps that learned from predicted rows alone, and were applied to them."""
        found = []
        for prediction in self.log.predictions:
            train = prediction.train
            if prediction.rows.overlaps(train.rows) is not False:
                continue
            for use in in_order(prediction.lineage):
                step = use.step
                if (
                    kind_of(step, train.label) in (Kind.TRANSFORMER, Kind.STATISTIC)
                    and Trait.PER_ENTITY not in step.traits
                    and step.rows.overlaps(train.rows) is False
                    and step.rows.overlaps(prediction.rows)
                ):
                    found.append((use, prediction))
        return found

    @cached_property
    def refitted_without_model(self) -> list[tuple[Use, Holdout]]:
        """The same with no model in sight: each side of a split gets a fit of its own."""
        found = []
        for holdout in self.holdouts:
            if holdout.train is None:
                side, applied = holdout.training_rows, self.log.applied
                twins = {use.step.name for use in applied if use.step.rows.within(side)}
                found += [
                    (use, holdout)
                    for use in applied
                    if use.step.name in twins
                    and use.step.rows.within(holdout.rows)
                    and use.rows.within(holdout.rows)
                ]
        return found

    @cached_property
    def unsupervised_leaks(self) -> list[tuple[Leak, bool]]:
        """Each statement's gravest unsupervised leak, and whether it stays within inner folds."""
        on_test = {use.step for use, _ in self.fitted_on_test}
        # The counts that smooth a target encoding are part of that more specific fault.
        encodings = {leak.use.site for leak in self.leaks_of(Kind.TARGET_ENCODING)}
        found: dict[object, tuple[Leak, bool]] = {}
        for leak in self.leaks_of(Kind.TRANSFORMER, Kind.STATISTIC):
            step, split = leak.use.step, leak.holdout.split
            if not leak.trained_on or step in on_test or _out_of_fold(leak):
                continue
            if leak.kind is Kind.STATISTIC and leak.use.site in encodings:
                continue
            inner = self.behind_outer_test(leak)
            if inner and split and split.monitor:
                continue
            site = reported_site(leak.use)
            if site not in found or (found[site][1] and not inner):
                found[site] = leak, inner
        return list(found.values())

    @cached_property
    def label_leaks(self) -> list[Leak]:
        """Target encodings that read labels of held-out rows."""
        return [
            leak
            for leak in self.leaks_of(Kind.TARGET_ENCODING)
            if not (leak.holdout.folds and (_out_of_fold(leak) or is_prior(leak.use.step)))
        ]

    @cached_property
    def copied_across(self) -> list[Leak]:
        """Oversampling whose copies land on both sides."""
        return [
            leak
            for leak in self.leaks_of(Kind.OVERSAMPLING)
            if leak.trained_on and leak.use.step.rows.overlaps(leak.holdout.training_rows)
        ]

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

    def uses_in_models(self, kind: Kind) -> Iterator[tuple[Use, Train]]:
        for train in self.judged_trains():
            for use in in_order(train.lineage):
                if kind_of(use.step, train.label) is kind:
                    yield use, train

    def only_measures(self, metric: Metric) -> bool:
        return self.log.complete and all(
            score.metric in (metric, Metric.LOSS) for score in self.log.scores
        )

    def never_measures(self, *metrics: Metric) -> bool:
        return self.log.complete and not any(
            score.metric in (*metrics, Metric.OTHER) for score in self.log.scores
        )

    def imbalanced(self, *metrics: Metric) -> Iterator[tuple[Score, Evidence]]:
        for score in self.log.scores:
            if score.metric in metrics and score.labels and (evidence := score.labels.imbalance()):
                yield score, evidence


def reported_site(use: Use) -> Site:
    """A statistic is reported where it is applied, anything else where it is fitted."""
    return use.site if use.step.kind is Kind.STATISTIC else use.step.site


def is_prior(step: Step) -> bool:
    return step.kind is Kind.STATISTIC and Trait.GROUPED not in step.traits


def _kept_apart(use: Use, kind: Kind, holdout: Holdout) -> bool:
    """A statistic by group crosses no border if the split keeps each group on one side."""
    split, step = holdout.split, use.step
    if split is None or kind is not Kind.STATISTIC:
        return False
    return split.column in step.keys or (
        Guard.ENTITY in split.guard and Trait.PER_ENTITY in step.traits
    )


def _out_of_fold(leak: Leak) -> bool:
    use = leak.use
    return leak.holdout.folds and (
        Trait.CROSS_FITTED in use.step.traits or use.rows.overlaps(use.step.rows) is False
    )
