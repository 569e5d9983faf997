"""An audit for the terminal."""

from __future__ import annotations

from collections.abc import Iterator

from leakguard.model.display.style import Style
from leakguard.model.display.text import (
    BLUE,
    BOLD,
    GREEN,
    RED,
    YELLOW,
    line_of,
    paint,
    paint_code,
    printable,
    width_of,
    wrap,
)
from leakguard.report.audit import outline
from leakguard.report.audit.outline import AuditReport, Remark

_COLORS = {"high": RED, "clear": GREEN}
_INDENT = len("  Assumptions  ")


def render(report: AuditReport, style: Style) -> str:
    lines: list[str] = []
    for audit in report.audits:
        title = f"{printable(audit.name, style.encoding)} at {line_of(audit.span, style.encoding)}"
        color = _COLORS.get(outline.standing(audit), YELLOW)
        lines.append(f"{paint(title, BOLD, style)}: {paint(outline.verdict(audit), color, style)}")
        for heading, remarks in (outline.facts(audit) | outline.results(audit)).items():
            lines += _section(heading, remarks, style)
        lines.append("")
    if report.others:
        lines.append(paint("Outside these evaluations", BOLD, style))
        lines += [*_section("Findings", list(map(outline.of_finding, report.others)), style), ""]
    return "\n".join([*lines, report.summary, ""])


def _section(heading: str, remarks: list[Remark], style: Style) -> Iterator[str]:
    margin = paint(f"  {heading}".ljust(_INDENT), BOLD, style)
    for remark in remarks:
        for line in _lines(remark, style):
            yield margin + line
            margin = " " * _INDENT


def _lines(remark: Remark, style: Style) -> list[str]:
    room = style.prose_width - _INDENT - 2
    plain = wrap(printable(remark.text, style.encoding), room)
    lines = paint_code(plain, style)
    if remark.span:
        place = f"[{line_of(remark.span, style.encoding)}]"
        if width_of(f"{plain[-1]} {place}") <= room:
            lines[-1] += f" {paint(place, BLUE, style)}"
        else:
            lines.append(paint(place, BLUE, style))
    for note in remark.notes:
        lines += paint_code(wrap(printable(note, style.encoding), room), style)
    return [lines[0], *(f"  {line}" for line in lines[1:])]
