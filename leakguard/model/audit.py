"""The audit of one evaluation, as plain records. In their text, code stands between backticks."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

from leakguard.model.findings import Caveat, Finding, Span

# Which rows, as seen from the evaluation's main split. "other" rows are in neither of its sides.
RowsSeen = Literal["training", "held-out", "both", "other", "unknown"]
Stage = Literal["before split", "after split", "after fit"]
CheckStatus = Literal["failed", "undecided", "passed"]


class AuditedSource(NamedTuple):
    name: str
    span: Span | None
    rows: RowsSeen


class AuditedStep(NamedTuple):
    name: str
    span: Span
    kind: str  # "transformer", "statistic", "tuning", "early stopping" and so on
    rows: RowsSeen  # those that it learned from, or was steered by
    stage: Stage
    row_count: int | None = None  # only a run can count rows; of folds, it counts the first


class AuditedSplit(NamedTuple):
    name: str
    span: Span
    folds: bool
    keeps_apart: tuple[Literal["time", "entity"], ...] | None  # None if that is not known
    rows: RowsSeen  # "training" if it lies within the main split; "other" if it lies around it
    row_count: int | None = None  # held out


class AuditedScore(NamedTuple):
    name: str
    span: Span
    metric: str
    rows: RowsSeen
    reported: bool  # False for a search's or a training loop's own score
    row_count: int | None = None


class AuditedCheck(NamedTuple):
    """One question about the evaluation, which one or more rules ask."""

    topic: str
    codes: tuple[str, ...]
    status: CheckStatus
    reason: str


class EvaluationAudit(NamedTuple):
    name: str
    span: Span  # the fit, or what stands in for it where no fit is in sight
    statement: Span
    trained: bool  # whether the fit is in sight
    sources: tuple[AuditedSource, ...] = ()
    label: tuple[str, ...] = ()  # the columns that it is computed from, where they have names
    steps: tuple[AuditedStep, ...] = ()
    splits: tuple[AuditedSplit, ...] = ()  # the main one first
    steering: tuple[AuditedStep, ...] = ()  # what decided its parameters and when to stop
    scores: tuple[AuditedScore, ...] = ()
    findings: tuple[Finding, ...] = ()
    accepted: tuple[Finding, ...] = ()  # suppressed, or held by a baseline
    gaps: tuple[Caveat, ...] = ()
    assumptions: tuple[Caveat, ...] = ()
    checks: tuple[AuditedCheck, ...] = ()
    row_count: int | None = None  # trained on

    @property
    def followed(self) -> bool:
        return not self.gaps

    @property
    def key(self) -> tuple[object, ...]:
        """The same as that of its `Trail`."""
        return *self.statement[:4], self.name


def merge_audits(audits: Iterable[EvaluationAudit]) -> list[EvaluationAudit]:
    """One audit for each fit in the code, however many runs reach it."""
    found: dict[object, EvaluationAudit] = {}
    for audit in audits:
        found[audit.key] = _merged(found[audit.key], audit) if audit.key in found else audit
    return list(found.values())


def _merged(one: EvaluationAudit, other: EvaluationAudit) -> EvaluationAudit:
    listed: dict[str, Any] = {
        field: tuple(dict.fromkeys(getattr(one, field) + getattr(other, field)))
        for field in ("sources", "label", "steps", "splits", "steering", "scores", "assumptions")
    }
    findings = {(it.code, it.statement): it for it in (*other.findings, *one.findings)}
    gaps = tuple(dict.fromkeys(one.gaps + other.gaps))
    # A check has passed only if it did in every run, and a run with a gap makes none.
    checks: dict[str, AuditedCheck] = {}
    for check in one.checks + other.checks:
        checks[check.topic] = min(checks.get(check.topic, check), check, key=_worst_first)
    kept = tuple(check for check in checks.values() if not gaps or check.status == "failed")
    return one._replace(**listed, findings=tuple(findings.values()), gaps=gaps, checks=kept)


def _worst_first(check: AuditedCheck) -> int:
    return ("failed", "undecided", "passed").index(check.status)
