"""One line for each finding."""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.model.display.effects import effect_text
from leakguard.model.display.style import Style
from leakguard.model.display.text import BOLD, CYAN, SEVERITY_COLORS, paint, place, printable
from leakguard.model.findings import Finding


def render(findings: Sequence[Finding], style: Style) -> str:
    return "".join(_line(finding, style) for finding in findings)


def _line(finding: Finding, style: Style) -> str:
    where = paint(place(finding.span, style.encoding), BOLD, style)
    code = paint(finding.code, SEVERITY_COLORS[finding.severity], style)
    fixable = f" [{paint('*', CYAN, style)}]" if finding.fix else ""
    effect = effect_text(finding)
    message = finding.message + (effect and f" [effect: {effect}]")
    return f"{where}: {code}{fixable} {printable(message, style.encoding)}\n"
