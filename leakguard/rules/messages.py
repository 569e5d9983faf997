"""Phrases and traces that several rules share."""

from __future__ import annotations

from collections.abc import Iterator

from leakguard.model.events import Kind, Prediction, Rows, Score, Step, Train, Use
from leakguard.rules.holdouts import Holdout
from leakguard.rules.rule import TraceStep
from leakguard.rules.study import Leak, Study

UNSEEN_SPLITTER = "The program"  # names a split that shows only in the rows, and may be a fold
BOTH_WAYS = (
    "To judge new entities in a later period, use leakguard.model_selection.GroupTimeSeriesSplit."
)


def learned_from(leak: Leak) -> str:
    """The rows that a step saw, with counts where a run gives them."""
    rows = leak.use.step.rows
    where = "held out in a fold" if leak.holdout.folds else "held out"
    total, shared = rows.count_shared(rows), rows.count_shared(leak.holdout.rows)
    if total and shared:
        return f"{total:,} rows, {shared:,} of which are {where}"
    return f"rows that are later {where}"


def shared(rows: Rows, other: Rows) -> str:
    count = rows.count_shared(other)
    return f"{count:,} rows" if count else "rows"


def sides(holdout: Holdout) -> tuple[str, str]:
    if holdout.split and holdout.split.names:
        train, test = holdout.split.names
        return f"`{train}`", f"`{test}`"
    return "the training rows", "the held-out rows"


def subject(step: Step) -> str:
    return f"`{step.subject}`" if step.subject else step.name


def in_pipeline(step: Step, holdout: Holdout) -> str:
    name = holdout.split.name if holdout.split else "the folds"
    return f"Put {subject(step)} in a Pipeline with the model, so each fold of {name} refits it."


def step_steps(use: Use, message: str) -> Iterator[TraceStep]:
    yield TraceStep("step", use.step.site, message, use.step.guess)
    if use.site != use.step.site and use.step.kind is not Kind.SELECTION:
        yield TraceStep("use", use.site, "its result is applied here")


def train_step(train: Train) -> TraceStep:
    action = "predicts here; its fit cannot be seen" if train.presumed else "is trained here"
    return TraceStep("train", train.site, f"{train.name} {action}")


def score_step(score: Score, message: str = "the held-out rows are scored here") -> TraceStep:
    return TraceStep("score", score.site, message)


def model_steps(study: Study, train: Train) -> Iterator[TraceStep]:
    """A fit, and its first score."""
    yield train_step(train)
    for scoring in study.scorings_of[train][:1]:
        yield score_step(scoring.score, "it is scored here")


def metric_steps(score: Score, message: str) -> Iterator[TraceStep]:
    for prediction in score.predictions[:1]:
        yield TraceStep("use", prediction.site, "the predictions are made here")
    yield score_step(score, message)


def prediction_step(prediction: Prediction) -> TraceStep:
    return TraceStep(
        "score", prediction.site, f"{prediction.train.name} predicts on them here", prediction.guess
    )


def holdout_steps(holdout: Holdout) -> Iterator[TraceStep]:
    split, train, scoring = holdout.split, holdout.train, holdout.scoring
    if split and split.guess:
        yield TraceStep("split", split.site, "the held-out rows arrive here", split.guess)
    elif split:
        action = "makes the folds" if split.folds else "holds rows out"
        yield TraceStep("split", split.site, f"{split.name} {action} here")
    if train and not (split and train.site == split.site):
        yield train_step(train)
    if scoring and not (split and scoring.score.site == split.site):
        yield score_step(scoring.score)._replace(guess=scoring.prediction.guess)


def leak_trace(leak: Leak, message: str) -> Iterator[TraceStep]:
    yield from step_steps(leak.use, message)
    yield from holdout_steps(leak.holdout)
