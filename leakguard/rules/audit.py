"""The audit of each evaluation in a log, whether the analyzer or the runtime checker wrote it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from leakguard import rules
from leakguard.model.audit import (
    AuditedScore,
    AuditedSource,
    AuditedSplit,
    AuditedStep,
    EvaluationAudit,
    RowsSeen,
    Stage,
)
from leakguard.model.events import Guard, Kind, Log, Metric, Rows, Split, Step, Train
from leakguard.model.findings import Finding
from leakguard.rules.checklist import checks_of
from leakguard.rules.columns import LEARN_NOTHING
from leakguard.rules.coverage import Evaluation
from leakguard.rules.holdouts import with_bases
from leakguard.rules.study import Leak, Study, kind_of
from leakguard.rules.trails import caveats

_Counted = TypeVar("_Counted", AuditedStep, AuditedSplit, AuditedScore)
_KINDS = {Kind.CHOICE: "tuning", Kind.CHECKPOINT: "early stopping", Kind.LOOK_AHEAD: "look-ahead"}
_METRICS = {
    Metric.LABELS: "predicted classes",
    Metric.ROC: "ROC",
    Metric.PRECISION_RECALL: "precision and recall",
    Metric.PROBABILITY: "probabilities",
    Metric.REGRESSION: "regression error",
}
_UNSUPERVISED = ("LG101", "LG102", "LG107")  # a statement gets only the gravest of these
_UNKNOWN_TEXT = re.compile("\0[^\0]*\0")
_INLINE_DATA = re.compile(r"^\s*[\[{<]|\n")  # `read_json` takes the table itself, or its path
_URL_SECRETS = re.compile(r"(?<=://)[^/]*@|\?.*")


def audit(log: Log, codes: Collection[str]) -> list[EvaluationAudit]:
    return audit_study(Study(log), codes)


def audit_study(study: Study, codes: Collection[str]) -> list[EvaluationAudit]:
    """Folds, and the rounds of a loop, are one evaluation: that of their fit in the code."""
    alike: dict[object, list[Evaluation]] = {}
    for evaluation in study.evaluations:
        alike.setdefault((evaluation.site, evaluation.name), []).append(evaluation)
    codes = [code for code in codes if not code.startswith("LG0")]
    findings = rules.findings_in(study, codes) if alike else []
    return [_audit(_Focus(study, group), group, findings, codes) for group in alike.values()]


class _Focus(Study):
    """A study of one evaluation. A finding names only the first model that it reaches."""

    def __init__(self, whole: Study, evaluations: list[Evaluation]) -> None:
        scorings = [scoring for each in evaluations for scoring in each.scorings]
        trains = [each.train for each in evaluations if each.train]
        sites = {each.site for each in evaluations if not each.train}
        scores = [scoring.score for scoring in scorings]
        scores += [score for score in whole.log.scores if score.site in sites]
        predictions = [each for each in whole.log.predictions if each.train in trains]
        log = replace(
            whole.log,
            trains=trains,
            predictions=predictions,
            scores=list(dict.fromkeys(scores)),
            best_scores=[best for best in whole.log.best_scores if best.train in trains],
        )
        super().__init__(log)
        self._whole = whole
        self.scorings = scorings
        # The first is the main one: that of a reported score, and a hold-out set before folds.
        self.holdouts = sorted(
            (holdout for each in evaluations for holdout in each.holdouts),
            key=lambda it: (not it.scoring or it.scoring.score.internal, it.folds),
        )

    # Another model's test set may still stand behind this one's folds or tuning.
    def behind_outer_test(self, leak: Leak) -> bool:
        return self._whole.behind_outer_test(leak)

    def has_independent_test_score(self, rows: Rows, model: Train | None = None) -> bool:
        return self._whole.has_independent_test_score(rows, model)

    def which(self, rows: Rows) -> RowsSeen:
        if not self.holdouts:
            answers = {rows.overlaps(train.rows) for train in self.log.trains}
            return "training" if True in answers else "other" if answers == {False} else "unknown"
        main = self.holdouts[0]
        # Where a run logs each fold, one's training rows are another's held-out rows.
        for each in self.holdouts:
            if each.split and main.split and each.split.site == main.split.site:
                if rows == each.training_rows and rows.overlaps(each.rows) is False:
                    return "training"
                if rows == each.rows:
                    return "held-out"
        held_out, trained = rows.overlaps(main.rows), rows.overlaps(main.training_rows)
        if held_out is None or (trained is None and not held_out):
            return "unknown"
        if held_out:
            return "held-out" if trained is False or rows.within(main.rows) else "both"
        return "training" if trained else "other"


def _audit(
    focus: _Focus, group: list[Evaluation], reported: list[Finding], codes: Collection[str]
) -> EvaluationAudit:
    first = group[0]
    label = frozenset[str]().union(*(train.label for train in focus.log.trains))
    findings = _own_findings(focus, reported)
    gaps = caveats(gap for each in group for gap in each.gaps)
    assumptions = [guess for each in group for guess in each.assumptions]
    steps = _steps(focus)
    described = [_step(focus, step, label) for step in steps if step.kind not in LEARN_NOTHING]
    steers = ("tuning", "early stopping")
    return EvaluationAudit(
        first.name,
        first.site.span(),
        first.site.statement(),
        trained=first.train is not None,
        sources=tuple(dict.fromkeys(_sources(focus))),
        label=tuple(sorted(name for name in label if "\0" not in name)),
        steps=_distinct(step for step in described if step.kind not in steers),
        splits=_distinct(_splits(focus)),
        steering=_distinct([*(it for it in described if it.kind in steers), *_watched(focus)]),
        scores=_distinct(_scores(focus)),
        findings=tuple(findings),
        gaps=gaps,
        assumptions=caveats(assumptions),
        checks=tuple(checks_of(focus, steps, findings, codes, assumptions, followed=not gaps)),
        row_count=_count(first.train.rows) if first.train else None,
    )


def _count(rows: Rows) -> int | None:
    return rows.count_shared(rows)


def _distinct(items: Iterable[_Counted]) -> tuple[_Counted, ...]:
    """Folds differ only in their size, and the first stands for all."""
    found: dict[_Counted, _Counted] = {}
    for item in items:
        found.setdefault(item._replace(row_count=None), item)
    return tuple(found.values())


def _own_findings(focus: _Focus, reported: list[Finding]) -> list[Finding]:
    """Those of the program's findings that hold for this evaluation, with its own trace."""
    codes = {finding.code for finding in reported}
    if not codes.isdisjoint(_UNSUPERVISED):
        codes.update(_UNSUPERVISED)
    own = {_fault(it): it for code in sorted(codes) for it in rules.load(code).findings(focus)}
    return [
        finding._replace(trace=own[_fault(finding)].trace)
        for finding in reported
        if _fault(finding) in own
    ]


def _fault(finding: Finding) -> object:
    if finding.code == "LG401":
        return finding.code  # it stands on a program's first accuracy, and is about them all
    return _UNSUPERVISED if finding.code in _UNSUPERVISED else finding.code, finding.statement


def _sources(focus: _Focus) -> Iterator[AuditedSource]:
    trained = [origin for train in focus.log.trains for origin in train.rows.origins()]
    held_out = [origin for holdout in focus.holdouts[:1] for origin in holdout.rows.origins()]
    scored = [origin for it in focus.scorings for origin in it.prediction.rows.origins()]
    for origin in dict.fromkeys([*trained, *held_out, *scored]):
        rows: RowsSeen = "held-out"
        if origin in trained:
            rows = "both" if origin in held_out else "training"
        name = "" if _INLINE_DATA.search(origin.name) else origin.name
        name = _URL_SECRETS.sub("", name) if "://" in name else name
        yield AuditedSource(
            _UNKNOWN_TEXT.sub("*", name), origin.site.span() if origin.site else None, rows
        )


def _steps(focus: _Focus) -> list[Step]:
    lineages = [train.lineage for train in focus.log.trains]
    lineages += [prediction.lineage for prediction in focus.log.predictions]
    for score, prediction, _ in focus.scorings:
        lineages += [prediction.lineage, score.lineage]
    steps = {use.step for lineage in lineages for use in lineage}
    steps.update(best.choice for best in focus.log.best_scores)
    return sorted(steps, key=lambda step: step.serial)


def _step(focus: _Focus, step: Step, label: frozenset[str]) -> AuditedStep:
    kind = kind_of(step, label) or step.kind
    rows = focus.which(step.rows)
    split = focus.holdouts[0].split if focus.holdouts else None
    stage: Stage = "after split"
    if all(step.serial > train.serial for train in focus.log.trains):
        stage = "after fit"
    elif rows in ("both", "unknown") and (split is None or step.serial < split.serial):
        stage = "before split"
    name = _UNKNOWN_TEXT.sub("*", step.name)
    words = _KINDS.get(kind, kind.name.lower().replace("_", " "))
    count = None if kind is Kind.OVERSAMPLING else _count(step.rows)  # which include its copies
    return AuditedStep(name, step.site.span(), words, rows, stage, count)


def _watched(focus: _Focus) -> Iterator[AuditedStep]:
    for train in (base for each in focus.log.trains for base in with_bases(each)):
        for rows in map(focus.which, train.watched):
            yield AuditedStep(train.name, train.site.span(), "early stopping", rows, "after split")


def _splits(focus: _Focus) -> Iterator[AuditedSplit]:
    for holdout in focus.holdouts:
        if holdout.split:
            main = focus.holdouts[0]
            is_main = main.split is not None and main.split.site == holdout.split.site
            rows = "both" if is_main else focus.which(holdout.rows)
            yield _split(holdout.split, rows if rows in ("training", "other") else "both")
    # A model that ignores its split has no holdout, though it is scored as if it had.
    for scoring in () if focus.holdouts else focus.scorings:
        if scoring.seen and (split := focus.split_holding_out(scoring.prediction.rows)):
            yield _split(split, "both")


def _split(split: Split, rows: RowsSeen) -> AuditedSplit:
    audited = AuditedSplit(
        split.name, split.site.span(), split.folds, None, rows, _count(split.test)
    )
    if Guard.UNKNOWN in split.guard:
        return audited
    return audited._replace(
        keeps_apart=(
            *(("time",) if Guard.TIME in split.guard else ()),
            *(("entity",) if Guard.ENTITY in split.guard else ()),
        )
    )


def _scores(focus: _Focus) -> Iterator[AuditedScore]:
    sides: dict[bool | None, RowsSeen] = {False: "held-out", None: "unknown"}
    rows = {
        score: sides.get(seen)
        or ("training" if prediction.rows.within(prediction.train.rows) else "both")
        for score, prediction, seen in focus.scorings
    }
    for score in focus.log.scores:
        metric = _METRICS.get(score.metric, score.metric.name.lower())
        seen = rows.get(score, "unknown")
        count = sum(_count(it) or 0 for it in {each.rows for each in score.predictions}) or None
        yield AuditedScore(score.name, score.site.span(), metric, seen, not score.internal, count)
