"""An audit for a pull request, in GitHub's Markdown."""

from __future__ import annotations

import re
from collections.abc import Iterator

from leakguard.model.display.style import Style
from leakguard.model.display.text import line_of, printable
from leakguard.model.findings import Span
from leakguard.report.audit import outline
from leakguard.report.audit.outline import AuditReport, Remark

# An underscore within a word does nothing. Colons and dots make links and emoji.
_MARKUP = re.compile(r"[\\`*\[\]<>&|~$]|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|\.(?=\w)")
_REFERENCE = re.compile(r"[@#](?=\w)")  # no backslash stops a mention
_BLOCK_START = re.compile(r"^(\s*\d*)([-+#=.)])")


def render(report: AuditReport, style: Style) -> str:
    lines = ["## Evaluation audit", "", report.summary, ""]
    if report.audits:
        lines += ["| | Model | Place | Result |", "| --- | --- | --- | --- |"]
        lines += [
            f"| {number} | {prose(it.name)} | {_place(it.span)} | {outline.verdict(it)} |"
            for number, it in enumerate(report.audits, 1)
        ]
        lines.append("")
    for number, audit in enumerate(report.audits, 1):
        lines += [f"### {number}. {prose(audit.name)} at {_place(audit.span)}", ""]
        lines += [f"<details><summary>{outline.verdict(audit)}</summary>", ""]
        for heading, remarks in (outline.facts(audit) | outline.results(audit)).items():
            lines += [f"**{heading}**", "", *items(remarks), ""]
        lines += ["</details>", ""]
    if report.others:
        lines += ["### Outside these evaluations", ""]
        lines += [*items(list(map(outline.of_finding, report.others))), ""]
    return "\n".join(lines)


def items(remarks: list[Remark]) -> Iterator[str]:
    for text, span, notes in remarks:
        yield f"- {prose(text)}" + (f" ({_place(span)})" if span else "")
        yield from (f"  - {prose(note)}" for note in notes)


def _place(span: Span) -> str:
    return _code(line_of(span))


def prose(text: str) -> str:
    parts = printable(text).split("`")
    joined = "".join(_code(part) if i % 2 else _escaped(part) for i, part in enumerate(parts))
    return _BLOCK_START.sub(r"\1\\\2", joined)


def _code(text: str) -> str:
    """A bar would end a table's cell even between backticks."""
    plain = text.strip() and "`" not in text and "|" not in text
    return f"`{text}`" if plain else f"<code>{_escaped(text)}</code>"


def _escaped(text: str) -> str:
    return _REFERENCE.sub(r"\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", text))
