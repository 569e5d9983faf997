"""Choices and checkpoints that were steered by the very rows which then judge them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from leakguard.model.events import Kind, Rows, Score, Site, Step, Train
from leakguard.rules.holdouts import Holdouts, steered_by


class Steering(NamedTuple):
    step: Step
    score: Score
    rows: Rows  # that are scored
    train: Train | None  # None if the model is out of sight


def steered_scores(study: Holdouts, kind: Kind) -> Iterator[Steering]:
    """Each step of this kind whose rows score its result, with no test set behind them."""
    if not study.log.complete:
        return
    found: set[tuple[Site, Rows]] = set()
    for score, rows, train in _reported(study, kind):
        for step in steered_by(kind, score, train):
            if (
                (step.site, step.rows) not in found
                and step.rows.overlaps(rows)
                and not study.has_independent_test_score(step.rows, train)
            ):
                found.add((step.site, step.rows))
                yield Steering(step, score, rows, train)


def _reported(study: Holdouts, kind: Kind) -> Iterator[tuple[Score, Rows, Train | None]]:
    """The scores that claim to judge a model. A training score beside them does not."""
    validated = {
        s.prediction.train.name for s in study.scorings if s.seen is False and not s.score.internal
    }
    for score, prediction, seen in study.scorings:
        train, rows = prediction.train, prediction.rows
        training_score = (
            seen
            # A search that is scored on its own rows, and on no others, does claim to judge.
            and (kind is Kind.CHECKPOINT or (rows == train.rows and train.name in validated))
            and not (rows in study.log.called or study.split_holding_out(rows))
        )
        if not (score.internal or training_score):
            yield score, rows, train
    for score in study.log.scores:
        if score.rows and score.lineage and not (score.internal or score.predictions):
            yield score, score.rows, None
