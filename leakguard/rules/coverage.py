"""Which evaluations a log holds, and which of them were followed from source to score."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from leakguard.model.events import Assumption, Caveats, Gap, Kind, Rows, Score, Site, Train
from leakguard.rules.holdouts import Holdout, Holdouts, Scoring


class Evaluation(NamedTuple):
    """A model and its scores. Without `train`, a score or an unknown call that stands alone."""

    train: Train | None
    site: Site
    name: str
    holdouts: tuple[Holdout, ...] = ()
    scorings: tuple[Scoring, ...] = ()
    gaps: tuple[Gap, ...] = ()
    assumptions: tuple[Assumption, ...] = ()

    @property
    def followed(self) -> bool:
        return not self.gaps


class Coverage(Holdouts):
    @cached_property
    def evaluations(self) -> list[Evaluation]:
        """A fit whose rows are known, and that is neither scored nor behind a split, is none."""
        holdouts: dict[Train | None, list[Holdout]] = defaultdict(list)
        for holdout in self.holdouts:
            holdouts[holdout.train].append(holdout)
        found = [self._of_model(train, holdouts[train]) for train in self.log.trains]
        found = [each for each in found if each.scorings or each.holdouts or each.gaps]
        found += self._unconnected_scores()
        known = {gap.site for each in found for gap in each.gaps}
        return found + [
            Evaluation(None, gap.site, gap.name or "A model", gaps=(gap,))
            for gap in self.log.gaps
            if gap.evaluates and gap.site not in known
        ]

    def _of_model(self, train: Train, holdouts: list[Holdout]) -> Evaluation:
        scorings = self.scorings_of[train]
        caveats = train.caveats.union(*(s.prediction.caveats for s in scorings))
        caveats |= {c for s in scorings for c in s.score.caveats if isinstance(c, Assumption)}
        for holdout in holdouts if self._assumed_cuts else ():
            caveats |= {guess for rows, guess in self._assumed_cuts if holdout.rows.within(rows)}
        gaps, assumptions = self._in_order(caveats)
        gaps = tuple(gap for gap in gaps if _may_hide_a_leak(gap, train, holdouts))
        if scorings and all(scoring.seen for scoring in scorings):
            gaps = gaps or self._unseen_splits[:1]
        gaps = gaps or tuple(islice(_undecided(train, holdouts, scorings), 1))
        return Evaluation(
            train, train.site, train.name, tuple(holdouts), tuple(scorings), gaps, assumptions
        )

    def _unconnected_scores(self) -> list[Evaluation]:
        """Several metrics of the same labels are one evaluation."""
        found: dict[object, Evaluation] = {}
        for score in self.log.scores:
            if not (score.predictions or score.internal or _only_defined(score)):
                gaps, assumptions = self._in_order(score.caveats)
                own = Gap(score.site, f"the model that {score.name} scores cannot be seen")
                lost = Evaluation(
                    None, score.site, score.name, (), (), gaps[-1:] or (own,), assumptions
                )
                found.setdefault(score.rows or score.site, lost)
        return list(found.values())

    @cached_property
    def _assumed_cuts(self) -> set[tuple[Rows, Assumption]]:
        return {(split.test, split.assumption) for split in self.log.splits if split.assumption}

    @cached_property
    def _unseen_splits(self) -> tuple[Gap, ...]:
        return tuple(gap for gap in self.log.gaps if gap.splits)

    def may_hide_a_split(self, train: Train) -> bool:
        """Whether rows that look like its training rows may have been set apart out of sight."""
        gaps = [gap for gap in self._of_model(train, []).gaps if not (gap.steps or gap.columns)]
        # Wherever a table with a named label comes from, scoring all of it holds nothing out.
        whole = any(name.isidentifier() for name in train.label) and all(
            scoring.prediction.rows == train.rows for scoring in self.scorings_of[train]
        )
        plain = whole and not self._unseen_splits
        return any(gap.splits or not (gap.no_caller or (gap.origin and plain)) for gap in gaps)

    @cached_property
    def _places(self) -> dict[Gap | Assumption, int]:
        caveats: list[Gap | Assumption] = [*self.log.gaps, *self.log.assumptions]
        return {caveat: place for place, caveat in enumerate(caveats)}

    def _in_order(self, caveats: Caveats) -> tuple[tuple[Gap, ...], tuple[Assumption, ...]]:
        ordered = sorted(caveats, key=self._places.__getitem__)
        return (
            tuple(caveat for caveat in ordered if isinstance(caveat, Gap)),
            tuple(caveat for caveat in ordered if isinstance(caveat, Assumption)),
        )


def _may_hide_a_leak(gap: Gap, train: Train, holdouts: list[Holdout]) -> bool:
    """A lost statistic of the training rows alone cannot, nor a lost column that is no label."""
    if not (gap.steps or gap.columns) or not gap.columns.isdisjoint(train.label):
        return True
    return any(
        step.kind is Kind.LOOK_AHEAD or step.rows.overlaps(holdout.rows) is not False
        for step in gap.steps
        if step.kind in (*_LEARNING, Kind.LOOK_AHEAD)
        for holdout in holdouts
    )


def _undecided(train: Train, holdouts: list[Holdout], scorings: list[Scoring]) -> Iterator[Gap]:
    """The questions about rows that the rules would ask, and that have no answer."""
    for score, prediction, seen in scorings:
        if seen is None and not score.internal:
            yield Gap(
                prediction.site, f"whether {train.name} was trained on these rows cannot be told"
            )
    if train.wrapped and scorings and all(scoring.seen for scoring in scorings):
        yield Gap(train.site, f"whether the class around {train.name} holds rows out is unknown")
    for holdout in holdouts:
        steps = [use.step for use in train.lineage if use.step.kind in _LEARNING]
        for step in sorted(steps, key=lambda step: step.serial):
            if step.rows.overlaps(holdout.rows) is None:
                yield Gap(step.site, f"whether {step.name} saw held-out rows cannot be told")


_LEARNING = (
    Kind.TRANSFORMER,
    Kind.STATISTIC,
    Kind.SELECTION,
    Kind.TARGET_ENCODING,
    Kind.OVERSAMPLING,
)


def _only_defined(score: Score) -> bool:
    """A function that scores its own parameters, and that nothing calls, only defines a metric."""
    gaps = [caveat for caveat in score.caveats if isinstance(caveat, Gap)]
    return bool(gaps) and all(gap.no_caller for gap in gaps)
