"""Explains the findings under the cursor, and how the model there was trained and scored."""

from __future__ import annotations

from collections.abc import Iterator

from lsprotocol import types

from leakguard import rules
from leakguard.config.settings import UsageError
from leakguard.frontends.server.monitor import Monitor
from leakguard.frontends.server.positions import overlaps
from leakguard.model.audit import EvaluationAudit
from leakguard.model.display.text import line_of, printable
from leakguard.model.findings import Finding
from leakguard.report.audit import markdown, outline
from leakguard.report.audit.outline import Remark

_MOST_MODELS = 3  # a helper's line may fit or score those of many programs

_Topic = tuple[str, dict[str, list[Remark]]]  # a title, and remarks under their headings


async def hover(
    monitor: Monitor, params: types.HoverParams, as_markdown: bool
) -> types.Hover | None:
    uri, cursor = params.text_document.uri, types.Range(params.position, params.position)
    if (path := monitor.path_of(uri)) is None or path not in monitor.results:
        return None
    found = await monitor.sightings_at(path, uri, cursor)
    topics = [_of_finding(sighting.finding) for sighting, _ in found]
    if not topics:
        topics = [_of_audit(audit) for audit in await _audits_at(monitor, path, uri, cursor)]
    if not topics:
        return None
    if as_markdown:
        text = "\n\n---\n\n".join("\n\n".join(_markdown(topic)) for topic in topics)
        return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text))
    text = "\n\n".join("\n".join(_plain(topic)) for topic in topics)
    return types.Hover(types.MarkupContent(types.MarkupKind.PlainText, text))


async def _audits_at(
    monitor: Monitor, path: str, uri: str, cursor: types.Range
) -> list[EvaluationAudit]:
    """Those of the models that are fitted or scored there. Audits cost too much to make ahead."""
    result, locator = monitor.results[path], monitor.locator
    if not result.evaluates:
        return []
    try:
        checked = await monitor.session.check(locator.buffers, path, result.sample, audit=True)
    except UsageError:  # the diagnostics report it
        return []
    return [
        audit
        for audit in checked.audits
        if any(
            overlaps(locator.locate(span, locator.buffers), uri, cursor)
            for span in (audit.statement, *(score.span for score in audit.scores))
        )
    ][:_MOST_MODELS]


def _of_finding(finding: Finding) -> _Topic:
    rule = rules.load(finding.code)
    sections = {
        "What it finds": [rule.what],
        "Why it matters": [finding.why or rule.why],
        "Evidence": finding.evidence,
        "Remedy": [finding.remedy],
    }
    title = f"{finding.code} {finding.name} ({finding.impact} impact)"
    return title, {
        heading: list(map(Remark, texts)) for heading, texts in sections.items() if any(texts)
    }


def _of_audit(audit: EvaluationAudit) -> _Topic:
    results = outline.results(audit)
    results.pop("Found right", None)  # too long for a pop-up; `leakguard explain` lists them
    return f"{audit.name}: {outline.verdict(audit)}", outline.facts(audit) | results


def _markdown(topic: _Topic) -> Iterator[str]:
    title, sections = topic
    yield f"### {markdown.prose(title)}"
    for heading, remarks in sections.items():
        first, *others = markdown.items(remarks)
        separator = "\n" if others else " "
        items = [first, *others] if others else [first.removeprefix("- ")]
        yield separator.join([f"**{heading}:**", *items])


def _plain(topic: _Topic) -> Iterator[str]:
    title, sections = topic
    yield printable(title)
    for heading, remarks in sections.items():
        for text, span, notes in remarks:
            yield printable(f"{heading}: {text}") + (f" ({line_of(span)})" if span else "")
            yield from (f"  {printable(note)}" for note in notes)
