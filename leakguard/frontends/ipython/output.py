"""What is shown under a cell, as HTML and as text."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

import jinja2

from leakguard.frontends.ipython.history import CellHistory
from leakguard.frontends.ipython.places import with_spans
from leakguard.model.display.diagnostics import marks_of, render_findings
from leakguard.model.display.effects import effect_text
from leakguard.model.display.style import Style
from leakguard.model.display.text import printable, relative_path
from leakguard.model.findings import Caveat, Finding, Span
from leakguard.model.priority import by_cause
from leakguard.report import coverage
from leakguard.report.audit.html import templates_of

_MOST_ROWS = 6  # of one span


class ExcerptRow(NamedTuple):
    place: str
    row: int
    before: str
    marked: str
    after: str
    note: str
    at_fault: bool


class CellOutput:
    """`undecided` findings are those that a later cell can still clear."""

    def __init__(
        self,
        history: CellHistory,
        findings: Sequence[Finding] = (),
        undecided: Sequence[Finding] = (),
        gaps: Sequence[Caveat] = (),
        remarks: Sequence[str] = (),
    ) -> None:
        self._history = history
        self._groups = by_cause(map(self._named, findings))
        self._undecided = list(map(self._named, undecided))
        gaps = [gap._replace(span=self._span(gap.span)) for gap in gaps]
        self._remarks = [*remarks, *(coverage.lost_track(gaps, "utf-8") if gaps else [])]

    def __bool__(self) -> bool:
        return bool(self._groups or self._undecided or self._remarks)

    def bundle(self) -> dict[str, str]:
        html = _template().render(
            groups=self._groups, undecided=self._undecided, remarks=self._remarks
        )
        return {"text/plain": self._text(), "text/html": html}

    def _text(self) -> str:
        lines = [
            f"{it.code}, unless a later cell clears it: {it.message} "
            f"({relative_path(it.span.filename)}:{it.span.row})."
            for it in self._undecided
        ]
        findings = [finding for group in self._groups for finding in group]
        remarks = (f"leakguard: {printable(line)}" for line in lines + self._remarks)
        return (render_findings(findings, Style(width=100)) + "\n".join(remarks)).rstrip()

    def _span(self, span: Span) -> Span:
        run = self._history.run_at(span)
        return span._replace(filename=run.label, cell=None) if run else span

    def _named(self, finding: Finding) -> Finding:
        return with_spans(finding, self._span)


@cache
def _template() -> jinja2.Template:
    environment = templates_of(__package__)
    environment.globals.update(effect_text=effect_text, excerpt=_excerpt)
    return environment.get_template("cell.html")


def _excerpt(findings: list[Finding]) -> Iterator[ExcerptRow]:
    for span, message, stroke, _ in marks_of(findings):
        lines = span.lines[:_MOST_ROWS] or ("",)
        for row, line in enumerate(lines, span.row):
            start = span.column - 1 if row == span.row else len(line) - len(line.lstrip())
            end = span.end_column - 1 if row == span.end_row else len(line)
            parts = (it.expandtabs(4) for it in (line[:start], line[start:end], line[end:]))
            before, marked, after = parts
            place = relative_path(span.filename) if row == span.row else ""
            note = message if row == span.row + len(lines) - 1 else ""
            yield ExcerptRow(place, row, before, marked, after, note, stroke == "^")
