"""What the rules found right in one evaluation, and what they could not decide.

A rule is silent in both cases, so each question says here what it takes to pass.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator

from leakguard.model.audit import AuditedCheck, CheckStatus
from leakguard.model.events import Assumption, Guard, Kind, Metric, Premise, Rows, Step
from leakguard.model.findings import Finding
from leakguard.rules.holdouts import steered_by
from leakguard.rules.study import RANKING, Study, kind_of

_Answer = tuple[CheckStatus, str] | None  # None if the question does not arise
# Beside a finding of these neighbouring rules, a pass would read as its denial.
_NEIGHBOURS = {
    "separate rows": ("LG203", "LG208"),
    "label among features": ("LG104", "LG105", "LG304"),
    "time order": ("LG207",),
    "look-ahead": ("LG305",),
}
# What a pass rests on. If the analysis has only assumed that, the check is not decided.
_PREMISES = {
    "separate rows": Premise.ROWS_APART,
    "time order": Premise.ROWS_APART,
    "repeated entities": Premise.ROWS_APART,
    "preprocessing": Premise.STEPS_APART,
    "feature selection": Premise.STEPS_APART,
    "target encoding": Premise.STEPS_APART,
    "resampling": Premise.STEPS_APART,
    "stacking": Premise.ROWS_APART,
    "tuning and stopping": Premise.NO_STOPPING,
    "label among features": Premise.LABEL_LEFT_OUT,
}
_NO_HOLDOUT: _Answer = "undecided", "No held-out rows are in sight."


def checks_of(
    study: Study,
    steps: list[Step],
    findings: list[Finding],
    selected: Collection[str],
    assumptions: list[Assumption],
    *,
    followed: bool,
) -> Iterator[AuditedCheck]:
    """`study` holds one evaluation. Nothing passes unless its rows were followed."""
    questions, broken = _Questions(study, steps), {finding.code for finding in findings}
    for topic, listed, ask in (
        ("preprocessing", "LG101 LG102 LG106 LG107", questions.preprocessing),
        ("feature selection", "LG103", questions.selection),
        ("target encoding", "LG104 LG105", questions.encoding),
        ("time order", "LG201", questions.time_order),
        ("repeated entities", "LG202", questions.entities),
        ("resampling", "LG203 LG403", questions.resampling),
        ("separate rows", "LG204", questions.separate_rows),
        ("tuning and stopping", "LG205 LG206 LG209", questions.steering),
        ("label among features", "LG301", questions.label),
        ("look-ahead", "LG302", questions.look_ahead),
        ("stacking", "LG303", questions.stacking),
        ("rare labels", "LG401", questions.accuracy),
        ("metric inputs", "LG402 LG404", questions.metric_inputs),
        ("training-time effects", "LG405 LG406", questions.augmentation),
    ):
        codes = tuple(listed.split())
        if found := next((it for it in findings if it.code in codes), None):
            yield AuditedCheck(topic, codes, "failed", f"{found.message}.")
        elif followed and broken.isdisjoint(_NEIGHBOURS.get(topic, ())) and (answer := ask()):
            needed = _PREMISES.get(topic, Premise.NONE)
            if topic == "tuning and stopping" and questions.steering_rows():
                needed |= Premise.STEPS_APART
            guess = next((it for it in assumptions if it.premises & needed), None)
            if guess and answer[0] == "passed":
                answer = "undecided", f"Right only on the assumption that {guess.reason}."
            if off := [code for code in codes if code not in selected]:
                answer = "undecided", f"Not selected: {', '.join(off)}."
            yield AuditedCheck(topic, codes, *answer)


class _Questions:
    """Each is asked only once its rules have found nothing."""

    def __init__(self, study: Study, steps: list[Step]) -> None:
        self._study = study
        self._trains = study.log.trains
        label = frozenset[str]().union(*(train.label for train in self._trains))
        self._steps = [(kind_of(step, label), step) for step in steps]
        self._splits = [holdout.split for holdout in study.holdouts if holdout.split]
        self._reported = [it for it in study.scorings if it.seen is False and not it.score.internal]

    def _of_kind(self, *kinds: Kind) -> list[Step]:
        return [step for kind, step in self._steps if kind in kinds]

    def _kept_out(self, steps: list[Step], right: str) -> _Answer:
        if not self._study.holdouts:
            return _NO_HOLDOUT
        for step in steps:
            if any(step.rows.overlaps(holdout.rows) is None for holdout in self._study.holdouts):
                return "undecided", f"Whether {step.name} saw held-out rows cannot be told."
        return "passed", right

    def preprocessing(self) -> _Answer:
        steps = self._of_kind(Kind.TRANSFORMER, Kind.STATISTIC)
        right = "No transformer or statistic of the features leaks from held-out rows."
        return self._kept_out(steps, right) if steps else None

    def selection(self) -> _Answer:
        steps = self._of_kind(Kind.SELECTION)
        right = "The labels of the test rows take no part in choosing features."
        return self._kept_out(steps, right) if steps else None

    def encoding(self) -> _Answer:
        steps = self._of_kind(Kind.TARGET_ENCODING)
        right = "No row is encoded with its own label."
        return self._kept_out(steps, right) if steps else None

    def resampling(self) -> _Answer:
        steps = self._of_kind(Kind.OVERSAMPLING, Kind.UNDERSAMPLING)
        right = "Resampling neither copies the test rows nor changes their class ratio."
        return self._kept_out(steps, right) if steps else None

    def time_order(self) -> _Answer:
        if self._splits and all(Guard.TIME in split.guard for split in self._splits):
            return "passed", "The split keeps the rows in their order."
        if any(split.facts and split.facts.time_order() for split in self._splits):
            return "undecided", "The rows are ordered in time; the split is not known to go by it."
        return self._unguarded("that the rows are ordered in time", "time")

    def entities(self) -> _Answer:
        if self._splits and all(Guard.ENTITY in split.guard for split in self._splits):
            return "passed", "The split keeps each group of rows on one side."
        if any(split.facts and split.facts.repeated_entities() for split in self._splits):
            return "undecided", "Entities repeat, so the score may hold only for known ones."
        return self._unguarded("that one entity has several rows", "groups")

    def _unguarded(self, fact: str, setting: str) -> _Answer:
        if not self._splits:
            return "undecided", "The rows were split out of sight, or not at all."
        return (
            "undecided",
            f"Nothing shows {fact}; `{setting}` in `[tool.leakguard.data]` declares it.",
        )

    def separate_rows(self) -> _Answer:
        scorings = self._study.scorings
        if not any(it.seen is False for it in scorings):
            return "undecided", "No score on held-out rows is in sight."
        return "passed", "The model is scored on rows that it was not trained on."

    def steering_rows(self) -> list[Rows]:
        return [step.rows for step in self._of_kind(Kind.CHOICE, Kind.CHECKPOINT)] + [
            step.rows
            for score, prediction, _ in self._reported
            for kind in (Kind.CHOICE, Kind.CHECKPOINT)
            for step in steered_by(kind, score, prediction.train)
        ]

    def steering(self) -> _Answer:
        reported = self._reported
        if not reported:
            return None
        if not self._study.log.complete:
            return "undecided", "The program may choose or score out of sight."
        steering = self.steering_rows()
        if not steering:
            return "passed", "No score in the code steers this model's parameters or stopping."
        for _, prediction, _ in reported:
            if all(rows.overlaps(prediction.rows) is False for rows in steering):
                return "passed", "It is scored on rows that steered neither tuning nor stopping."
        model = reported[0].prediction.train
        if all(self._study.has_independent_test_score(rows, model) for rows in steering):
            return "passed", "Validation rows steer it, and a separate test set is scored."
        return "undecided", "Its scored rows may have steered it; rely on a separate test score."

    def label(self) -> _Answer:
        if not all(train.label for train in self._trains):
            return "undecided", "Which column is the label cannot be told."
        return "passed", "This code puts no row's own label among its features."

    def look_ahead(self) -> _Answer:
        if self._of_kind(Kind.LOOK_AHEAD):
            return (
                "undecided",
                "A feature reads later rows, which matters if they are in time order.",
            )
        # Rows that can be counted come from a run, which cannot see how a feature was built.
        if any(
            train.rows.count_shared(train.rows) is None and train.facts and train.facts.time_order()
            for train in self._trains
        ):
            return "passed", "No shift, fill or window reads later rows."
        return None

    def stacking(self) -> _Answer:
        stacked = [it for train in self._trains for it in train.stacked_on]
        if any(it.rows.overlaps(it.train.rows) is not False for it in stacked):
            return "undecided", "The base models may have seen the rows that they predict."
        return ("passed", "The base models predict rows they never saw.") if stacked else None

    def accuracy(self) -> _Answer:
        metrics = {score.metric for score in self._study.log.scores}
        if not metrics.isdisjoint((Metric.LABELS, *RANKING)):
            return "passed", "The model is judged by more than accuracy."
        if Metric.ACCURACY in metrics:
            return "undecided", "It is judged by accuracy, which misleads if a class is rare."
        return None

    def augmentation(self) -> _Answer:
        if not (self._of_kind(Kind.AUGMENTATION) and self._study.scorings):
            return None
        held_out = (it.prediction for it in self._study.scorings if not it.seen)
        if any(use.step.kind is Kind.AUGMENTATION for it in held_out for use in it.lineage):
            return "undecided", "Held-out rows are augmented, which is sound only if it is meant."
        return "passed", "Only the training rows are augmented."

    def metric_inputs(self) -> _Answer:
        if any(score.metric in (Metric.LABELS, *RANKING) for score in self._study.log.scores):
            return "passed", "No metric gets classes for scores, or predictions for the truth."
        return None
