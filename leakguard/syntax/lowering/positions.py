"""Finds a statement or a call in the source, by parsing its one logical line again."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

import libcst as cst
from libcst.metadata import CodePosition

from leakguard.model.findings import Span
from leakguard.syntax import ir
from leakguard.syntax.lowering.libcst_internals import parse_code, ranges_of
from leakguard.syntax.lowering.statements import Statements
from leakguard.syntax.source import Line

# What must stand before a line, and after it, for it to parse alone.
_SURROUNDINGS = (
    (r"el(if|se)\b", "if 0:0\n", ""),
    (r"except\b|finally\b", "try:0\n", ""),
    (r"try\b", "", "\nfinally:0"),
    (r"@", "", "\ndef f():0"),
)


class _Offsets(NamedTuple):
    calls: list[tuple[int, int]]
    parts: list[tuple[int, int]]


def locate(statement: ir.Statement, call: ir.CallExpr | None) -> Span:
    origin = (call or statement).origin
    line = origin[0] if isinstance(origin, tuple) else origin
    assert isinstance(line, Line)
    if line.quoted or not isinstance(origin, tuple):
        return line.source.span(line.start, line.end)
    offsets = _offsets(line)
    if call is not None:
        start, end = offsets.calls[origin[1]]
    elif origin[1] >= 0:
        start, end = offsets.parts[origin[1]]
    else:
        start, end = 0, len(line.code[: offsets.parts[0][0]].rstrip())
    return line.source.span(line.start + start, line.start + end)


class _Recorder(Statements):
    """Lowers one line in its surroundings, and keeps that line's nodes."""

    def __init__(self, line: Line, rank: int) -> None:
        super().__init__([line] * 4)
        self._lines_to_go = rank + 1
        self.nodes: tuple[list[cst.Call], list[cst.BaseSmallStatement]] | None = None

    def next_line(self) -> None:
        self.keep()
        self._lines_to_go -= 1
        self.parts = ()
        super().next_line()

    def keep(self) -> None:
        if self._lines_to_go == 0:
            self.nodes = (self.calls, list(self.parts))


@lru_cache(maxsize=256)
def _offsets(line: Line) -> _Offsets:
    before, module = parse_alone(line.code)
    recorder = _Recorder(line, before.count("\n"))
    recorder.block(module.body)
    recorder.keep()
    assert recorder.nodes
    ranges = ranges_of(module)
    starts = [0, *(end.end() for end in re.finditer("\n", before + line.code))]

    def offset(position: CodePosition) -> int:
        return starts[position.line - 1] + position.column - len(before)

    calls, parts = (
        [(offset(ranges[node].start), offset(ranges[node].end)) for node in nodes]
        for nodes in recorder.nodes
    )
    return _Offsets(calls, parts)


def parse_alone(code: str) -> tuple[str, cst.Module]:
    before, after = next(
        ((before, after) for start, before, after in _SURROUNDINGS if re.match(start, code)),
        ("", ""),
    )
    if code.endswith(":"):
        after = ("\n case _:0" if re.match(r"match\b", code) else "0") + after
    try:
        return before, parse_code(f"{before}{code}{after}\n")
    except cst.ParserSyntaxError:  # only the parser can tell an arm from a variable named `case`
        before = "match 0:\n "
        return before, parse_code(f"{before}{code}{after}\n")
