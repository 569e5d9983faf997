"""What an audit says, and in which order, for every format that people read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from os.path import basename
from typing import Literal, NamedTuple

from leakguard.model.audit import (
    AuditedScore,
    AuditedSource,
    AuditedSplit,
    AuditedStep,
    EvaluationAudit,
    RowsSeen,
)
from leakguard.model.display.text import counted, relative_path
from leakguard.model.findings import Finding, Span
from leakguard.model.priority import urgency
from leakguard.report import coverage

Standing = Literal["high", "lost", "low", "accepted", "clear"]
_STANDINGS: tuple[Standing, ...] = ("high", "lost", "low", "accepted", "clear")
_ROWS: dict[RowsSeen, str] = {
    "training": "training rows",
    "held-out": "held-out rows",
    "both": "training and held-out rows",
    "other": "separate rows",
    "unknown": "rows that were not followed",
}
_VERBS = {
    "tuning": "tunes on",
    "early stopping": "stops early by",
    "oversampling": "multiplies",
    "undersampling": "thins out",
    "look-ahead": "reads ahead in",
    "augmentation": "randomly changes",
    "row filter": "drops rows by a statistic of",
}


class AuditReport:
    """The audits, with what matters most first, and the findings that belong to none."""

    def __init__(
        self, audits: Sequence[EvaluationAudit], findings: Sequence[Finding], files: int
    ) -> None:
        self.audits = sorted(audits, key=_rank)
        self.files = files
        self.followed = sum(audit.followed for audit in audits)
        placed = {(it.code, it.statement): it for audit in audits for it in audit.findings}
        others = [it for it in findings if (it.code, it.statement) not in placed]
        self.others = [it for it in others if it.code != "LG003"]  # it repeats a gap
        self.findings = [*placed.values(), *self.others]
        self.measured = any(it.effect or it.unmeasured for it in self.findings)

    @property
    def summary(self) -> str:
        scope = coverage.scope(self.followed, len(self.audits), self.files)
        text = f"{scope}: {coverage.totals(self.findings)}."
        if unchecked := {it.span.filename for it in self.others if it.code == "LG001"}:
            text += f" {counted(len(unchecked), 'file')} could not be checked in full (LG001)."
        return text


class Remark(NamedTuple):
    text: str
    span: Span | None = None
    notes: tuple[str, ...] = ()


def _rank(audit: EvaluationAudit) -> tuple[object, ...]:
    span, worst = audit.span, min(map(urgency, audit.findings), default=())
    return _STANDINGS.index(standing(audit)), worst, span.filename, span.cell or 0, span.row


def standing(audit: EvaluationAudit) -> Standing:
    if any(finding.impact == "high" for finding in audit.findings):
        return "high"
    if audit.gaps:
        return "lost"
    return "low" if audit.findings else "accepted" if audit.accepted else "clear"


def verdict(audit: EvaluationAudit) -> str:
    high = sum(finding.impact == "high" for finding in audit.findings)
    counts = {"high-impact": high, "low-impact": len(audit.findings) - high}
    counts["accepted"] = len(audit.accepted)
    parts = [counted(count, f"{kind} finding") for kind, count in counts.items() if count]
    return ", ".join([*parts, *(["not followed"] if audit.gaps else [])]) or "no findings"


def condensed(steps: Sequence[AuditedStep]) -> list[AuditedStep]:
    """A statement that learns the same thing of each column is named once."""
    alike: dict[AuditedStep, list[str]] = {}
    for step in steps:
        by_column = step.kind in ("statistic", "target encoding")
        alike.setdefault(step._replace(name="") if by_column else step, []).append(step.name)
    return [
        step._replace(name=first + (f" (and {len(others)} more)" if others else ""))
        for step, (first, *others) in alike.items()
    ]


def spelled_out(span: Span, home: str = "") -> str:
    """A place for readers who are not at a terminal. The folder of the `home` file is left out."""
    path = basename(home) if span.filename == home else relative_path(span.filename)
    return (
        f"{path}:{span.row}" if span.cell is None else f"{path}, cell {span.cell}, line {span.row}"
    )


def _rows(rows: RowsSeen, count: int | None) -> str:
    return _ROWS[rows] if count is None else f"{count:,} {_ROWS[rows]}"


def fit_role(audit: EvaluationAudit) -> str:
    if audit.row_count is None:
        return "is trained"
    folds = " in the first fold" if audit.splits and audit.splits[0].folds else ""
    return f"is trained on {counted(audit.row_count, 'row')}{folds}"


def step_role(step: AuditedStep) -> str:
    return f"{_VERBS.get(step.kind, 'learns from')} {_rows(step.rows, step.row_count)}"


def split_role(split: AuditedSplit) -> str:
    size = "" if split.row_count is None else counted(split.row_count, "row")
    action = (
        f"makes folds{size and f' of about {size}'}"
        if split.folds
        else f"holds {size or 'rows'} out"
    )
    if split.rows == "training":
        action += " within the training rows"
    elif split.rows == "other":
        action = "sets other rows aside"
    if split.keeps_apart is None:
        return f"{action}; what it keeps apart is not known"
    apart = " and ".join({"time": "times", "entity": "entities"}[it] for it in split.keeps_apart)
    return f"{action}, keeping {apart or 'nothing'} apart"


def score_role(score: AuditedScore) -> str:
    measure = "" if score.metric == "other" else f" ({score.metric})"
    use = "" if score.reported else ", for its own use"
    return f"scores {_rows(score.rows, score.row_count)}{measure}{use}"


def source_name(source: AuditedSource) -> str:
    return f"`{relative_path(source.name)}`" if source.name.strip("*") else "Unnamed data"


def source_role(source: AuditedSource) -> str:
    return f"gives the {_ROWS[source.rows]}"


def facts(audit: EvaluationAudit) -> dict[str, list[Remark]]:
    """How the model was trained and judged. An absence is stated only if the rows were followed."""
    label = ", ".join(f"`{name}`" for name in audit.label) or "has no name in the code"
    sections = {
        "Data": [Remark(f"{source_name(it)} {source_role(it)}", it.span) for it in audit.sources],
        "Label": [Remark(label, audit.span)] if audit.trained else [],
        "Steps": [Remark(f"{it.name} {step_role(it)}", it.span) for it in condensed(audit.steps)],
        "Split": [Remark(f"{it.name} {split_role(it)}", it.span) for it in audit.splits],
        "Steering": [Remark(f"{it.name} {step_role(it)}", it.span) for it in audit.steering],
        "Metrics": [Remark(f"{it.name} {score_role(it)}", it.span) for it in audit.scores],
    }
    absent = {"Steps": "none that learns from rows", "Steering": "no tuning or early stopping"}
    for title, found in sections.items():
        if not found:
            text = absent.get(title, "none in sight") if audit.followed else "not known"
            found.append(Remark(text))
    return sections


def results(audit: EvaluationAudit) -> dict[str, list[Remark]]:
    """What the check made of it. Empty sections are left out."""
    sections = {
        "Findings": [of_finding(it) for it in sorted(audit.findings, key=urgency)],
        "Accepted": [of_finding(it)._replace(notes=()) for it in audit.accepted],
        "Gaps": [Remark(it.reason, it.span, (it.remedy,)) for it in audit.gaps],
        "Assumptions": [Remark(it.reason, it.span) for it in audit.assumptions],
        "Found right": list(_checks(audit, "passed")),
        "Not decided": list(_checks(audit, "undecided")),
    }
    return {title: found for title, found in sections.items() if found}


def of_finding(finding: Finding) -> Remark:
    text = f"{finding.code} ({finding.impact} impact): {finding.message}"
    notes = [*(f"Evidence: {it}" for it in finding.evidence), finding.remedy]
    return Remark(text, finding.span, tuple(filter(None, notes)))


def _checks(audit: EvaluationAudit, status: str) -> Iterator[Remark]:
    for check in audit.checks:
        if check.status == status:
            yield Remark(f"{check.topic.capitalize()}: {check.reason} ({', '.join(check.codes)})")
