"""Findings as the protocol's diagnostics, sent only where something has changed."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from leakguard.frontends.server.buffers import Buffer, Snapshot
from leakguard.frontends.server.positions import SpanLocator
from leakguard.frontends.server.results import Sighting
from leakguard.model.display.text import printable
from leakguard.model.findings import Span

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


class Publisher:
    def __init__(self, server: LanguageServer) -> None:
        self._server = server
        self._sent: dict[str, types.PublishDiagnosticsParams] = {}

    def show_buffer(
        self, buffer: Buffer, sightings: Iterable[Sighting], locator: SpanLocator
    ) -> None:
        own = (it for it in sightings if it.finding.span.filename == buffer.path)
        found = _by_uri(own, locator)
        for text in buffer.texts.values():
            if text.is_python or None in buffer.texts or text.uri in self._sent:
                self._send(text.uri, found.get(text.uri, []), text.version)

    def show_other_files(self, sightings: Iterable[Sighting], locator: SpanLocator) -> None:
        """A leak may have its cause in a file that is not open. Closed buffers are cleared."""
        buffers = locator.buffers
        found = _by_uri(
            (it for it in sightings if it.finding.span.filename not in buffers), locator
        )
        still_open = {text.uri for buffer in buffers.values() for text in buffer.texts.values()}
        for uri in self._sent.keys() - still_open - found.keys():
            self._send(uri, [])
            del self._sent[uri]
        for uri, diagnostics in found.items():
            self._send(uri, diagnostics)

    def _send(self, uri: str, found: list[types.Diagnostic], version: int | None = None) -> None:
        params = types.PublishDiagnosticsParams(uri, found, version)
        if self._sent.get(uri) != params:
            self._sent[uri] = params
            self._server.text_document_publish_diagnostics(params)


def _by_uri(
    sightings: Iterable[Sighting], locator: SpanLocator
) -> Mapping[str, list[types.Diagnostic]]:
    """Several checks may have found the same leak; the first of them is shown."""
    found: dict[str, dict[object, types.Diagnostic]] = {}
    for sighting in sightings:
        if place := locator.locate(sighting.finding.span, sighting.seen):
            start, shown = place.range.start, diagnostic(sighting, place, locator)
            key = shown.code, start.line, start.character, shown.message
            found.setdefault(place.uri, {}).setdefault(key, shown)
    return {uri: list(distinct.values()) for uri, distinct in found.items()}


def diagnostic(sighting: Sighting, place: types.Location, locator: SpanLocator) -> types.Diagnostic:
    finding, seen, is_hint = sighting
    trace = [
        types.DiagnosticRelatedInformation(stop, _message(label.message, label.span, seen))
        for label in finding.trace
        if label.message and (stop := locator.locate(label.span, seen))
    ]
    return types.Diagnostic(
        place.range,
        _message(finding.message, finding.span, seen),
        severity=types.DiagnosticSeverity.Hint if is_hint else _SEVERITIES[finding.severity],
        code=finding.code,
        source="leakguard",
        related_information=trace or None,
    )


def _message(text: str, span: Span, seen: Snapshot) -> str:
    has_address = span.cell is None or span.filename in seen
    return printable(text if has_address else f"cell {span.cell}, line {span.row}: {text}")
