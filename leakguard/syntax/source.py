"""A cell's text and its logical lines, each of which knows its place in the file."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

from leakguard.model.findings import Span
from leakguard.syntax.document import Cell


class CellSource:
    """A cell in its file, which turns offsets into spans."""

    __slots__ = ("_starts", "cell", "path")

    def __init__(self, path: str, cell: Cell) -> None:
        self.path = path
        self.cell = cell
        self._starts: list[int] = []

    def span(self, start: int, end: int) -> Span:
        text = self.cell.text
        if not self._starts:
            self._starts = [0, *accumulate([len(line) + 1 for line in self.cell.lines])]
        starts = self._starts
        row = bisect_right(starts, min(start, len(text)))
        end_row = bisect_right(starts, min(end, len(text)))
        lines = tuple(text[starts[row - 1] : starts[end_row] - 1].split("\n"))
        column, end_column = start - starts[row - 1] + 1, end - starts[end_row - 1] + 1
        return Span(self.path, self.cell.number, row, column, end_row, end_column, lines)


class Line:
    """A logical line. An offset in `code` is the same offset from `start` in the cell's text."""

    __slots__ = ("code", "end", "indent", "quoted", "source", "start")

    def __init__(self, source: CellSource, indent: str, start: int, end: int, code: str) -> None:
        self.source = source
        self.indent = indent
        self.start = start
        self.end = end
        self.code = code
        self.quoted = False  # it was taken out of a string, and only that string's place is known
