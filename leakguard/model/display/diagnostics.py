"""Each finding with its excerpts, its evidence, why it matters and the remedy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from leakguard.model.display.excerpt import Underline, draw
from leakguard.model.display.style import PLAIN, Style
from leakguard.model.display.text import (
    BLUE,
    BOLD,
    CYAN,
    GREEN,
    SEVERITY_COLORS,
    paint,
    paint_code,
    place,
    printable,
    wrap,
)
from leakguard.model.findings import Finding


def render_findings(findings: Sequence[Finding], style: Style = PLAIN) -> str:
    """The `full` output format."""
    return "".join("\n".join(_lines(finding, style)) + "\n\n" for finding in findings)


def _lines(finding: Finding, style: Style) -> Iterator[str]:
    yield from _heading(finding, style)
    marks = _marks(finding)
    margin = len(str(max(mark.span.end_row for mark in marks)))
    by_place: dict[tuple[str, int | None], list[Underline]] = {}
    for mark in marks:
        by_place.setdefault((mark.span.filename, mark.span.cell), []).append(mark)
    for group in by_place.values():
        yield f"{' ' * margin}{paint('-->', BLUE, style)} {place(group[0].span, style.encoding)}"
        yield from draw(group, margin, style)
    notes = [("evidence", text, BOLD) for text in finding.evidence]
    notes += [("why", finding.why, BOLD), ("help", finding.remedy, CYAN)]
    if finding.fix:
        notes.append(("fix", f"{finding.fix.message} (`--fix` does this)", GREEN))
    for title, text, color in notes:
        if text:
            yield from _note(title, text, color, margin, style)


def _heading(finding: Finding, style: Style) -> Iterator[str]:
    title = f"{finding.severity}[{finding.code}]"
    indent = len(title) + 2
    first, *rest = wrap(printable(finding.message, style.encoding), style.prose_width - indent)
    yield paint(title, SEVERITY_COLORS[finding.severity], style) + paint(f": {first}", BOLD, style)
    for line in rest:
        yield " " * indent + paint(line, BOLD, style)


def _marks(finding: Finding) -> list[Underline]:
    """The finding's own span first. Labels that share a span share an underline."""
    messages: dict[tuple[object, ...], list[str]] = {finding.span[:6]: []}
    spans = {finding.span[:6]: finding.span}
    for label in finding.trace:
        if label.role == "use" and label.span[:6] == finding.statement[:6]:
            continue  # the statement that holds the step plainly applies it
        spans.setdefault(label.span[:6], label.span)
        said = messages.setdefault(label.span[:6], [])
        message = "this is the evidence" if label.message in finding.evidence else label.message
        if message and message not in said:
            said.append(message)
    color = SEVERITY_COLORS[finding.severity]
    return [
        Underline(span, "; ".join(messages[key]), *(("-", BLUE) if index else ("^", color)))
        for index, (key, span) in enumerate(spans.items())
    ]


def _note(title: str, text: str, color: str, margin: int, style: Style) -> Iterator[str]:
    indent = margin + len(f" = {title}: ")
    lines = [
        line
        for paragraph in text.split("\n")
        for line in wrap(printable(paragraph, style.encoding), style.prose_width - indent)
    ]
    first, *rest = paint_code(lines, style)
    yield f"{' ' * margin} {paint('=', BLUE, style)} {paint(title, color, style)}: {first}"
    for line in rest:
        yield (" " * indent + line).rstrip()
