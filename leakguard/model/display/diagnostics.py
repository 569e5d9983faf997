"""A diagnostic for each cause: its findings, excerpts, evidence, reason and remedy."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from leakguard.model.display.effects import effect_text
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
from leakguard.model.findings import Finding, Span
from leakguard.model.priority import by_cause


def render_findings(findings: Sequence[Finding], style: Style = PLAIN) -> str:
    """The `full` output format."""
    return "".join("\n".join(_lines(group, style)) + "\n\n" for group in by_cause(findings))


def _lines(findings: list[Finding], style: Style) -> Iterator[str]:
    by_rule: dict[str, list[Finding]] = {}
    for finding in findings:
        by_rule.setdefault(finding.code, []).append(finding)
    for first, *others in by_rule.values():
        yield from _heading(first, len(others), style)
    marks = marks_of(findings)
    margin = len(str(max(mark.span.end_row for mark in marks)))
    by_place: dict[tuple[str, int | None], list[Underline]] = {}
    for mark in marks:
        by_place.setdefault((mark.span.filename, mark.span.cell), []).append(mark)
    for group in by_place.values():
        yield f"{' ' * margin}{paint('-->', BLUE, style)} {place(group[0].span, style.encoding)}"
        yield from draw(group, margin, style)
    for title, text, color in dict.fromkeys(_notes(findings, list(by_rule.values()))):
        if text:
            yield from _note(title, text, color, margin, style)


def _notes(findings: list[Finding], by_rule: list[list[Finding]]) -> Iterator[tuple[str, str, str]]:
    yield from (("effect", effect_text(finding), BOLD) for finding in findings)
    yield from (("evidence", text, BOLD) for finding in findings for text in finding.evidence)
    yield from (("why", first.why, BOLD) for first, *_ in by_rule)
    for first, *others in by_rule:
        differs = any(other.remedy != first.remedy for other in others)
        yield "help", first.remedy + (" Do the same for the rest." if differs else ""), CYAN
    fixes = [finding.fix.message for finding in findings if finding.fix]
    share = "" if len(fixes) == len(findings) else f" for {len(fixes)} of the {len(findings)}"
    yield from (("fix", f"{message} (`--fix` does this{share})", GREEN) for message in fixes)


def _heading(finding: Finding, others: int, style: Style) -> Iterator[str]:
    message = finding.message + (f" (and {others:,} more at the same split)" if others else "")
    title = f"{finding.severity}[{finding.code}]"
    indent = len(title) + 2
    first, *rest = wrap(printable(message, style.encoding), style.prose_width - indent)
    yield paint(title, SEVERITY_COLORS[finding.severity], style) + paint(f": {first}", BOLD, style)
    for line in rest:
        yield " " * indent + paint(line, BOLD, style)


def marks_of(findings: list[Finding]) -> list[Underline]:
    """The findings' own spans first. Labels that share a span share an underline."""
    colors: dict[object, str] = {
        finding.span[:6]: SEVERITY_COLORS[finding.severity] for finding in findings
    }
    spans: dict[tuple[object, ...], Span] = {it.span[:6]: it.span for it in findings}
    messages: dict[tuple[object, ...], list[str]] = {key: [] for key in spans}
    for finding in findings:
        for label in finding.trace:
            if label.role == "use" and label.span[:6] == finding.statement[:6]:
                continue  # the statement that holds the step plainly applies it
            spans.setdefault(label.span[:6], label.span)
            said = messages.setdefault(label.span[:6], [])
            message = "this is the evidence" if label.message in finding.evidence else label.message
            if message and message not in said:
                said.append(message)
    return [
        Underline(
            span, "; ".join(messages[key]), "^" if key in colors else "-", colors.get(key, BLUE)
        )
        for key, span in spans.items()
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
