"""The questions that rules ask of a log: which steps learned from held-out rows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, groupby
from typing import NamedTuple

from leakguard.model.events import (
    Evidence,
    Guard,
    Kind,
    LateEvents,
    Metric,
    Prediction,
    Rows,
    Score,
    Site,
    Step,
    Train,
    Trait,
    Use,
)
from leakguard.model.requests import LearnFromTraining
from leakguard.rules.columns import columns_by_site
from leakguard.rules.coverage import Coverage
from leakguard.rules.holdouts import Holdout

# Correlations and resampled groups matter only where the column that they go by is the label.
_ABOUT_THE_LABEL = (Kind.SELECTION, Kind.OVERSAMPLING, Kind.UNDERSAMPLING)
RANKING = (Metric.ROC, Metric.PRECISION_RECALL, Metric.PROBABILITY)  # they need scores, not classes


class Leak(NamedTuple):
    """A step that learned from held-out rows, and on which the judged model depends."""

    use: Use
    holdout: Holdout
    kind: Kind
    trained_on: bool  # False if only the held-out rows received its result


def kind_of(step: Step, label: frozenset[str]) -> Kind | None:
    """What a step amounts to for a model of `label`; None if it is harmless."""
    if Trait.SIMULATION in step.traits:
        return None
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


class Study(Coverage):
    @cached_property
    def columns(self) -> dict[Site, set[str]]:
        return columns_by_site(self.log)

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

    def learn_from_training(self, leak: Leak) -> LearnFromTraining:
        """The repair of a leak, which must mend all that are reported in the same place."""
        alike = self._leaks_by_site[reported_site(leak.use), leak.kind]
        return LearnFromTraining(
            tuple(dict.fromkeys(it.use for it in alike)),
            tuple(dict.fromkeys(it.holdout.split for it in alike)),
        )

    @cached_property
    def _leaks_by_site(self) -> dict[tuple[Site, Kind], list[Leak]]:
        found: dict[tuple[Site, Kind], list[Leak]] = {}
        for leak in self.leaks:
            found.setdefault((reported_site(leak.use), leak.kind), []).append(leak)
        return found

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
            rows.overlaps(leak.use.step.rows) is False and not rows.overlaps(split.train)
            for rows in chain(followed, self._scored_labels)
        )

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
                    and (Trait.FAR not in step.traits or _prepared_alike(train, step))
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
                    and (use.step.kind is not Kind.STATISTIC or self._prepares(use.step))
                    and use.step.rows.within(holdout.rows)
                    and use.rows.within(holdout.rows)
                ]
        return found

    def _prepares(self, statistic: Step) -> bool:
        """Where a model was lost, a statistic of each side may as well be part of a metric."""
        lost = self.log.trains or self.log.scores or Trait.IN_METRIC in statistic.traits
        return Trait.OWN_COLUMN in statistic.traits and not lost

    @cached_property
    def unsupervised_leaks(self) -> list[tuple[Leak, bool]]:
        """Each statement's gravest unsupervised leak, and whether it stays within inner folds."""
        on_test = {use.step for use, _ in self.fitted_on_test}
        # The counts that smooth a target encoding are part of that more specific fault.
        encodings = {leak.use.site for leak in self.leaks_of(Kind.TARGET_ENCODING)}
        late = {events.step.site for events, _ in self.late_events}
        found: dict[object, tuple[Leak, bool]] = {}
        for leak in self.leaks_of(Kind.TRANSFORMER, Kind.STATISTIC):
            step, split = leak.use.step, leak.holdout.split
            if not leak.trained_on or step in on_test or _out_of_fold(leak):
                continue
            if leak.kind is Kind.STATISTIC and (leak.use.site in encodings or step.site in late):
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

    @cached_property
    def late_events(self) -> list[tuple[LateEvents, Train]]:
        held_out = {holdout.train: holdout.rows for holdout in reversed(self.holdouts)}
        return [
            (late, train)
            for train in self.judged_trains()
            if train.timing
            for late in train.timing.late_events(held_out.get(train))
        ]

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


def _prepared_alike(train: Train, statistic: Step) -> bool:
    """Deep in a library, a statistic of held-out rows may as well perturb them on purpose."""
    steps = (use.step for use in train.lineage)
    return any(
        step.name == statistic.name or any(map(str.isidentifier, step.reads & statistic.reads))
        for step in steps
    )


def _kept_apart(use: Use, kind: Kind, holdout: Holdout) -> bool:
    """A statistic by group crosses no border if the split keeps each group on one side."""
    split, step = holdout.split, use.step
    if kind is not Kind.STATISTIC:
        return False
    if Trait.BY_UNIQUE_ID in step.traits:
        return True
    return split is not None and (
        split.column in step.keys
        or (Guard.ENTITY in split.guard and Trait.PER_ENTITY in step.traits)
    )


def _out_of_fold(leak: Leak) -> bool:
    use = leak.use
    return leak.holdout.folds and (
        Trait.CROSS_FITTED in use.step.traits or use.rows.overlaps(use.step.rows) is False
    )
