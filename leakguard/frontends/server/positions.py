"""Turns spans into the editor's ranges, in the text as it is now."""

from __future__ import annotations

from collections.abc import Sequence
from difflib import SequenceMatcher
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from leakguard.frontends.server.buffers import EditorText, Snapshot, split_lines
from leakguard.model.findings import Span

FILE_START = types.Range(types.Position(0, 0), types.Position(0, 0))


class SpanLocator:
    def __init__(self, buffers: Snapshot, codec: PositionCodec) -> None:
        self.buffers = buffers
        self._codec = codec
        self._texts = {text.uri: text for it in buffers.values() for text in it.texts.values()}
        self._moves: dict[tuple[str, str], tuple[dict[int, int], list[str]]] = {}

    def locate(self, span: Span, seen: Snapshot) -> types.Location | None:
        """Where a span of the `seen` buffers stands. None if its first line has been deleted."""
        if (buffer := seen.get(span.filename)) is None:
            return self._in_file(span)
        # A remark on a whole notebook stands in its first cell of code.
        code = (text for text in buffer.texts.values() if text.is_python)
        then = buffer.texts.get(span.cell) or next(code, None)
        if then is None or then.uri not in self._texts:
            return None
        rows, lines = self._moved(then, self._texts[then.uri])
        if (row := rows.get(span.row - 1)) is None:
            return None
        start = self._position(row, lines[row], span.column)
        end_row = rows.get(span.end_row - 1, row)
        end = self._position(end_row, lines[end_row], span.end_column)
        return types.Location(then.uri, types.Range(start, max(start, end)))

    def _in_file(self, span: Span) -> types.Location:
        """The cells of a notebook that is not open have no address."""
        uri = Path(span.filename).as_uri()
        if span.cell is not None or not span.lines:
            return types.Location(uri, FILE_START)
        start = self._position(span.row - 1, span.lines[0], span.column)
        end = self._position(span.end_row - 1, span.lines[-1], span.end_column)
        return types.Location(uri, types.Range(start, end))

    def _position(self, row: int, line: str, column: int) -> types.Position:
        return types.Position(row, self._codec.client_num_units(line.rstrip("\r\n")[: column - 1]))

    def _moved(self, then: EditorText, now: EditorText) -> tuple[dict[int, int], list[str]]:
        key = then.source, now.source
        if key not in self._moves:
            old, new = ([*text.lines, ""] for text in (then, now))
            self._moves[key] = _new_rows(old, new), new
        return self._moves[key]


def _new_rows(old: Sequence[str], new: Sequence[str]) -> dict[int, int]:
    if old == new:
        return {row: row for row in range(len(old))}
    return {
        row: min(new_start + row - start, new_end - 1)
        for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if new_start < new_end
        for row in range(start, end)
    }


def overlaps(location: types.Location | None, uri: str, wanted: types.Range) -> bool:
    return (
        location is not None
        and location.uri == uri
        and location.range.start <= wanted.end
        and wanted.start <= location.range.end
    )


def edits_between(source: str, changed: str, codec: PositionCodec) -> list[types.TextEdit]:
    """Only the lines that differ are replaced, so that the cursor and folds stay."""
    old, new = split_lines(source), split_lines(changed)

    def start_of(row: int) -> types.Position:
        if old and row == len(old) and not old[-1].endswith(("\r", "\n")):
            return types.Position(row - 1, codec.client_num_units(old[-1]))
        return types.Position(row, 0)

    return [
        types.TextEdit(types.Range(start_of(start), start_of(end)), "".join(new[first:last]))
        for kind, start, end, first, last in SequenceMatcher(None, old, new).get_opcodes()
        if kind != "equal"
    ]
