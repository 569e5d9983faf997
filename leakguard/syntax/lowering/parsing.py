"""From a document to its lowered module, with what could not be parsed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

import libcst as cst

from leakguard.model.findings import Span
from leakguard.syntax import ir
from leakguard.syntax.diagnosis import diagnose
from leakguard.syntax.document import Cell, Document
from leakguard.syntax.lines import logical_lines
from leakguard.syntax.lowering.deferral import cut_bodies, text_of
from leakguard.syntax.lowering.libcst_internals import parse_code
from leakguard.syntax.lowering.positions import locate
from leakguard.syntax.lowering.statements import Deferred, Statements
from leakguard.syntax.magics import Body, body_of
from leakguard.syntax.nesting import BrokenCode
from leakguard.syntax.source import CellSource, Line
from leakguard.syntax.validity import python_accepts

_PORTION = 200
_CLAUSES = ("elif", "else", "except", "finally")


def parse(
    document: Document, lowered: dict[Cell, ir.Block] | None = None
) -> tuple[ir.Module, list[tuple[Span, str]]]:
    """`lowered` has the cells of this notebook's last version, and is given the present ones."""
    lowered = {} if lowered is None else lowered
    for gone in lowered.keys() - document.cells:
        del lowered[gone]
    body: list[ir.Statement] = []
    problems: list[tuple[Span, str]] = []
    for cell in document.cells:
        kind = body_of(cell.text) if document.notebook else Body.PYTHON
        if kind is Body.OTHER:
            continue
        source = CellSource(document.path, cell)
        try:
            if (block := lowered.get(cell)) is None:
                later = None if document.notebook else problems
                block = lowered[cell] = _lower_cell(logical_lines(source), later)
        except BrokenCode as error:
            if kind is not Body.UNKNOWN:
                problems.append(diagnose(source, error))
            continue
        if kind is Body.SCRIPT and block:  # as a function that nothing calls, it keeps its names
            suite = ir.Suite(block, generator=False)
            block = (ir.FunctionDef(block[0].origin, f"<cell {cell.number}>", (), (), suite),)
        body += block
    return ir.Module(
        document.path, tuple(body), document.notebook, locate, bool(problems)
    ), problems


def parses(cell: Cell) -> bool:
    """Whether a script or a cell is valid, with its magics and with the newest syntax."""
    try:
        _lower_cell(logical_lines(CellSource("", cell)), None)
    except BrokenCode:
        return False
    return True


def _lower_cell(lines: list[Line], problems: list[tuple[Span, str]] | None) -> ir.Block:
    """With a list for the `problems` that may turn up later, functions are lowered on demand."""
    deferred: Deferred = {}
    if problems is not None:
        outside, bodies = cut_bodies(lines)
        if bodies and all(python_accepts(text_of(portion)) for portion in _portions(lines)):
            lines = outside
            deferred = {
                header: (partial(_lower_body, body, problems), text_of(body))
                for header, body in bodies.items()
            }
    portions = (_lower(portion, deferred) for portion in _portions(lines))
    return tuple(chain.from_iterable(portions))


def _lower_body(lines: list[Line], problems: list[tuple[Span, str]]) -> ir.Suite:
    header = Line(lines[0].source, "", lines[0].start, lines[0].start, "def _():")
    try:
        (function,) = _lower([header, *lines], {})
    except BrokenCode as error:  # libcst refuses what Python took
        problems.append(diagnose(header.source, error))
        return ir.Suite((), generator=False)
    assert isinstance(function, ir.FunctionDef)
    return function.lowered()


def _portions(lines: list[Line]) -> Iterator[list[Line]]:
    """Whole statements, a few hundred lines at a time: libcst's tree takes 7 kB a line."""
    start = 0
    for end in range(_PORTION, len(lines)):
        line = lines[end]
        if end - start < _PORTION or line.indent or line.code.startswith(_CLAUSES):
            continue
        if not lines[end - 1].code.startswith("@"):
            yield lines[start:end]
            start = end
    if lines:
        yield lines[start:]


def _lower(lines: list[Line], deferred: Deferred) -> ir.Block:
    code = "".join([f"{line.indent}{line.code}{'0' * (line in deferred)}\n" for line in lines])
    try:
        module = parse_code(code)
    except cst.ParserSyntaxError as error:
        raise _syntax_error(lines, code, (error.raw_line, error.raw_column)) from error
    except (SyntaxError, UnicodeError) as error:
        raise _syntax_error(lines, code, (1, 0)) from error
    return Statements(lines, deferred).block(module.body)


def _syntax_error(lines: list[Line], code: str, place: tuple[int, int]) -> BrokenCode:
    """Python's own words are the clearer, unless it stops early, at syntax newer than itself."""
    import ast
    import warnings

    cause, (row, column) = "invalid syntax", place
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(code)
    except SyntaxError as python:
        if python.lineno and python.lineno >= row - 1:
            cause, row, column = python.msg, python.lineno, (python.offset or 1) - 1
    except (ValueError, RecursionError, MemoryError):
        pass
    cause = re.sub(r" (on|\(detected at) line \d+\)?", "", cause)  # `code` has rows of its own
    for line in lines:
        rows = f"{line.indent}{line.code}".split("\n")
        if row <= len(rows):
            within = sum(len(text) + 1 for text in rows[: row - 1]) + column - len(line.indent)
            return BrokenCode(cause, min(line.start + max(within, 0), line.end))
        row -= len(rows)
    return BrokenCode(cause, lines[-1].start)
