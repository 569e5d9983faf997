"""Code actions, which repair a finding or suppress it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from leakguard.config.settings import UsageError
from leakguard.frontends.server.buffers import Buffer, EditorText
from leakguard.frontends.server.diagnostics import diagnostic
from leakguard.frontends.server.monitor import Monitor
from leakguard.frontends.server.positions import edits_between
from leakguard.model.display.text import printable
from leakguard.model.findings import Finding
from leakguard.syntax.document import Cell
from leakguard.syntax.lines import logical_lines
from leakguard.syntax.nesting import BrokenCode
from leakguard.syntax.source import CellSource

_NOT_SUPPRESSED = ("LG001", "LG002")  # the remedy is to mend the code, or to drop a comment

_Sources = Mapping[int | None, str]  # the new text of a script, or of cells by their numbers


async def code_actions(
    server: LanguageServer, monitor: Monitor, params: types.CodeActionParams
) -> list[types.CodeAction]:
    uri, kinds = params.text_document.uri, params.context.only
    if (path := monitor.path_of(uri)) is None or path not in monitor.results:
        return []
    if kinds and not {types.CodeActionKind.QuickFix, ""} & set(kinds):
        return []
    buffer = monitor.locator.buffers[path]
    actions = []
    for sighting, place in await monitor.sightings_at(path, uri, params.range):
        finding = sighting.finding
        if sighting.seen.get(path) != buffer:  # it was kept from an older text
            continue
        offers = {}
        if finding.fix and (repaired := await _repaired(monitor, buffer, finding)):
            offers[f"Repair {finding.code}: {finding.fix.message}"] = repaired
        if finding.code not in _NOT_SUPPRESSED and (commented := _suppressed(buffer, finding)):
            offers[f"Suppress {finding.code} for this statement"] = commented
        actions += [
            types.CodeAction(
                printable(title),
                kind=types.CodeActionKind.QuickFix,
                diagnostics=[diagnostic(sighting, place, monitor.locator)],
                edit=_workspace_edit(server, buffer, sources),
            )
            for title, sources in offers.items()
        ]
    return actions


async def _repaired(monitor: Monitor, buffer: Buffer, finding: Finding) -> _Sources | None:
    with suppress(UsageError):  # the diagnostics report it
        if content := await monitor.session.repaired(monitor.locator.buffers, finding):
            if None in buffer.texts:
                return {None: content}
            cells = json.loads(content)["cells"]
            return {number: cell["source"] for number, cell in enumerate(cells, 1)}
    return None


def _suppressed(buffer: Buffer, finding: Finding) -> _Sources | None:
    """The comment goes above the statement, where no formatter moves it."""
    cell = finding.statement.cell
    lines = buffer.texts[cell].lines
    row = _first_row(buffer.texts[cell], cell, finding.statement.row)
    if row is None or lines[row - 1].startswith("%%"):  # a cell magic must stay the first line
        return None
    line = lines[row - 1]
    indent = line[: len(line) - len(line.lstrip(" \t"))]
    line_end = "\r\n" if lines[0].endswith("\r\n") else "\n"
    lines.insert(row - 1, f"{indent}# leakguard: ignore[{finding.code}]{line_end}")
    return {cell: "".join(lines)}


def _first_row(text: EditorText, cell: int | None, row: int) -> int | None:
    """That of the logical line, since a statement may follow a backslash or a long string."""
    source = CellSource("", Cell(cell, "\n".join(line.rstrip("\r\n") for line in text.lines)))
    try:
        starts = (source.span(line.start, line.start).row for line in logical_lines(source))
    except BrokenCode:
        return None
    return max((start for start in starts if start <= row), default=None)


def _workspace_edit(
    server: LanguageServer, buffer: Buffer, sources: _Sources
) -> types.WorkspaceEdit:
    """With versions where the editor takes them, so that it can refuse a text that has changed."""
    codec = server.workspace.position_codec
    edits = {
        text: edits_between(text.source, source, codec)
        for cell, source in sources.items()
        if (text := buffer.texts[cell]).source != source
    }
    workspace = server.client_capabilities.workspace
    support = workspace.workspace_edit if workspace else None
    if not (support and (support.document_changes or support.resource_operations)):
        return types.WorkspaceEdit(changes={text.uri: found for text, found in edits.items()})
    return types.WorkspaceEdit(
        document_changes=[
            types.TextDocumentEdit(
                types.OptionalVersionedTextDocumentIdentifier(text.uri, text.version), found
            )
            for text, found in edits.items()
        ]
    )
