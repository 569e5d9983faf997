"""Finding a line of a query in the file or the string that it was written in."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.values import Machine
from leakguard.model.findings import Span
from leakguard.syntax.document import Cell, Unreadable
from leakguard.syntax.source import CellSource

_SHORTEST_FRAGMENT = 12


@dataclass(frozen=True)
class QueryLine:
    """Text does not remember where it was written, so a finding has to search for it."""

    m: Machine = field(compare=False)
    call: Place
    query: str
    line: int  # from 0
    hint: str = field(compare=False, default="")  # the name that the construct starts with

    def span(self) -> Span:
        lines = [line.strip() for line in self.query.split("\n")]
        for fragment in _fragments(lines[self.line], self.hint):
            found = [
                (self._agreement(lines, source.cell, match.start()), source, match.span())
                for source in self._sources()
                for match in re.finditer(re.escape(fragment), source.cell.text)
            ]
            if found:
                _, source, offsets = max(found, key=lambda each: each[0])
                return source.span(*offsets)
        return self.call.span()

    def statement(self) -> Span:
        return self.span()

    def _agreement(self, lines: list[str], cell: Cell, offset: int) -> int:
        """How many lines of the query stand where they would if this were the right place."""
        shift, own = cell.text.count("\n", 0, offset) - self.line, cell.lines
        return sum(line in own[row] for row, line in enumerate(lines, shift) if 0 <= row < len(own))

    def _sources(self) -> Iterator[CellSource]:
        for path, text in self.m.files.sql.items():
            yield CellSource(path, Cell(None, text))
        code = [query[1] for query in self.m.project.queries if query[0] == "code"]
        for path in dict.fromkeys([self.call.module.path, *code]):
            try:
                cells = self.m.project.disk.document(path).cells
            except Unreadable:
                continue
            yield from (CellSource(path, cell) for cell in cells)


def _fragments(line: str, hint: str) -> list[str]:
    """The line, then parts of it: it may have been put together from several strings."""
    pieces = sorted(re.split("\0[^\0]*\0|'[^']*'", line), key=len, reverse=True)
    start = max(line.find(hint), 0)
    near = [line[start : start + size] for size in (40, 24, _SHORTEST_FRAGMENT)]
    parts = [part.strip() for part in (*near, *pieces) if len(part) >= _SHORTEST_FRAGMENT]
    return [fragment for fragment in (line, *parts) if fragment and "\0" not in fragment]
