"""An array of objects, in ruff's shape plus the trace, the evidence and the remedy."""

from __future__ import annotations

import json
from collections.abc import Sequence

from leakguard.model.display.effects import effect_text
from leakguard.model.display.style import Style
from leakguard.model.display.text import LOG_COMMANDS
from leakguard.model.effects import Effect
from leakguard.model.findings import Finding, Fix, Span


def render(findings: Sequence[Finding], style: Style) -> str:
    return dump([as_dict(finding) for finding in findings])


def dump(value: object) -> str:
    """ASCII, which any console prints, and with nothing that a CI log would obey."""
    text = json.dumps(value, indent=2) + "\n"
    for command in LOG_COMMANDS:
        text = text.replace(command, "\\u0023" + command[1:])
    return text


def as_dict(finding: Finding) -> dict[str, object]:
    return {
        "code": finding.code,
        "name": finding.name,
        "severity": finding.severity,
        "impact": finding.impact,
        "message": finding.message,
        **position_fields(finding.span),
        "trace": [
            {"role": label.role, "message": label.message, **position_fields(label.span)}
            for label in finding.trace
        ],
        "evidence": list(finding.evidence),
        "why": finding.why,
        "remedy": finding.remedy,
        "fix": finding.fix and _fix(finding.fix),
        **(_measurement(finding) if finding.effect or finding.unmeasured else {}),
    }


def _measurement(finding: Finding) -> dict[str, object]:
    effect = finding.effect and _effect(finding.effect)
    return {"effect": effect, "effect_text": effect_text(finding)}


def _effect(effect: Effect) -> dict[str, object]:
    return {
        **effect.change._asdict(),
        "model": effect.model,
        "method": effect.method,
        "other_metrics": [change._asdict() for change in effect.other_metrics],
        "all_mended": effect.all_mended and effect.all_mended._asdict(),
    }


def _fix(fix: Fix) -> dict[str, object]:
    edits = [{"content": edit.content, **position_fields(edit.span)} for edit in fix.edits]
    return {"message": fix.message, "edits": edits}


def position_fields(span: Span) -> dict[str, object]:
    return {
        "filename": span.filename,
        "cell": span.cell,
        "location": {"row": span.row, "column": span.column},
        "end_location": {"row": span.end_row, "column": span.end_column},
    }
