"""Makes a fix's edits in a file's bytes, and leaves every other byte as it was."""

from __future__ import annotations

import codecs
import io
import json
import tokenize
from collections.abc import Iterator, Sequence
from itertools import groupby

from leakguard.model.findings import Edit
from leakguard.repairs.obstacles import Unsafe, require
from leakguard.syntax.document import Cell, is_notebook
from leakguard.syntax.lowering.parsing import parses
from leakguard.syntax.validity import python_accepts


def edited(path: str, content: bytes, edits: Sequence[Edit]) -> bytes:
    """Raises `Unsafe`."""
    notebook = is_notebook(path)
    encoding: str
    if notebook:
        encoding = json.detect_encoding(content)
    else:
        encoding, _ = tokenize.detect_encoding(io.BytesIO(content.replace(b"\r", b"\n")).readline)
    if encoding == "utf-16":  # that codec would write this machine's byte order
        encoding = "utf-16-le" if content.startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
    try:
        text = content.decode(encoding)
        if text.encode(encoding) != content:
            raise UnicodeError
        return (_edited_notebook if notebook else _edited_text)(text, edits).encode(encoding)
    except UnicodeError:
        raise Unsafe(f"the file cannot be written again as {encoding}") from None


def _lines(text: str) -> list[str]:
    """Unlike `splitlines`, this takes no form feed for a line end."""
    return io.StringIO(text, newline="").readlines()


def _edited_text(text: str, edits: Sequence[Edit]) -> str:
    original, lines = text, _lines(text)
    starts = [0]
    for line in lines:
        starts.append(starts[-1] + len(line))
    for edit in sorted(edits, key=lambda it: it.span[2:4], reverse=True):
        span = edit.span
        start = starts[span.row - 1] + span.column - 1
        end = starts[span.end_row - 1] + span.end_column - 1
        near = lines[max(span.row - 2, 0)]
        line_end = near[len(near.rstrip("\r\n")) :] or "\n"
        text = text[:start] + edit.content.replace("\n", line_end) + text[end:]
    # The next check would say so too, but only where LG001 is on.
    cell = Cell(edits[0].span.cell, text.replace("\r\n", "\n").replace("\r", "\n"))
    valid = python_accepts(text) or (not python_accepts(original) and parses(cell))
    require(valid, "the result would not parse")
    return text


def _edited_notebook(text: str, edits: Sequence[Edit]) -> str:
    sources = list(_sources(text))
    latest_first = sorted(edits, key=lambda it: it.span.cell or 0, reverse=True)
    for number, within in groupby(latest_first, key=lambda it: it.span.cell or 0):
        start, end = sources[number - 1]
        code = _edited_text("".join(json.loads(text[start:end])), list(within))
        text = text[:start] + _as_json(code, text, start, end) + text[end:]
    return text


def _as_json(code: str, text: str, start: int, end: int) -> str:
    """The new source, laid out and escaped like the old one at `text[start:end]`."""
    escaped = text.isascii()
    if text[start] == '"':
        return json.dumps(code, ensure_ascii=escaped)
    places = [place for _, place in _members(text, start)]
    spelled = {json.loads(text[first:last]): text[first:last] for first, last in places}
    lines = [spelled.get(it) or json.dumps(it, ensure_ascii=escaped) for it in _lines(code)]
    if not lines:
        return "[]"
    opening = text[start : places[0][0]]
    between = text[places[0][1] : places[1][0]] if len(places) > 1 else f",{opening[1:]}"
    return opening + between.join(lines) + text[places[-1][1] : end]


def _sources(text: str) -> Iterator[tuple[int, int]]:
    """Where each cell's source is in a notebook's JSON."""
    top = dict(_members(text, text.index("{")))
    sheets = [top]
    if "worksheets" in top:  # nbformat 3
        sheets = [dict(_members(text, at)) for _, (at, _) in _members(text, top["worksheets"][0])]
    for sheet in sheets:
        for _, (start, _) in _members(text, sheet["cells"][0]):
            cell = dict(_members(text, start))
            yield cell.get("source") or cell.get("input") or (start, start)


def _members(text: str, start: int) -> Iterator[tuple[object, tuple[int, int]]]:
    """Each key of the object at `start` (None in an array), and where its value is."""
    decode = json.JSONDecoder().raw_decode

    def skip(position: int) -> int:
        while text[position] in " \t\r\n,:":
            position += 1
        return position

    position = skip(start + 1)
    while text[position] not in "]}":
        key = None
        if text[start] == "{":
            key, position = decode(text, position)
            position = skip(position)
        _, end = decode(text, position)
        yield key, (position, end)
        position = skip(end)
