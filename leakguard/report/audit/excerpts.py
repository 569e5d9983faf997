"""The lines of code that the page quotes beneath a diagram."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from leakguard.model.audit import EvaluationAudit
from leakguard.model.display.text import relative_path
from leakguard.model.findings import Span
from leakguard.report.audit import outline

_MOST_ROWS, _MOST_CHARACTERS = 6, 200  # of one span, and of one line


@dataclass
class QuotedLine:
    row: int
    text: str
    notes: dict[str, str] = field(default_factory=dict)  # each with its tone
    tone: str = ""  # "finding" or none


def excerpts(audit: EvaluationAudit) -> dict[str, list[QuotedLine]]:
    """The lines of each file or cell, by its name."""
    places: dict[tuple[str, int], dict[int, QuotedLine]] = {}
    for span, note, tone in _annotations(audit):
        for row, text in enumerate(span.lines[:_MOST_ROWS], span.row):
            quoted = places.setdefault((span.filename, span.cell or 0), {})
            cut = len(text) > _MOST_CHARACTERS or span.row + _MOST_ROWS - 1 == row < span.end_row
            shown = text[:_MOST_CHARACTERS].expandtabs(4) + (" …" if cut else "")
            line = quoted.setdefault(row, QuotedLine(row, shown))
            line.tone = tone or line.tone
        if span.lines:
            line.notes[note] = tone
    files = list(dict.fromkeys(filename for filename, _ in places))
    return {
        relative_path(filename) + (f", cell {cell}" if cell else ""): [
            line for _, line in sorted(places[filename, cell].items())
        ]
        for filename, cell in sorted(places, key=lambda it: (files.index(it[0]), it[1]))
    }


def _annotations(audit: EvaluationAudit) -> Iterator[tuple[Span, str, str]]:
    """Sources and unknown calls are not quoted: they may spell out cells, or a password."""
    for step in outline.condensed(audit.steps + audit.steering):
        yield step.span, f"{step.name} {outline.step_role(step)}", ""
    for split in audit.splits:
        yield split.span, f"{split.name} {outline.split_role(split)}", ""
    if audit.trained:
        yield audit.span, f"{audit.name} {outline.fit_role(audit)}", ""
    for score in audit.scores:
        yield score.span, f"{score.name} {outline.score_role(score)}", ""
    for finding in audit.findings + audit.accepted:
        yield finding.span, f"{finding.code}: {finding.message}", "finding"
