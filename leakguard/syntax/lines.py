"""Cuts a cell into logical lines, without comments, docstrings and IPython's own syntax.

libcst then parses less, never meets input that would crash it, and need not keep positions: each
statement is known by its logical line.
"""

from __future__ import annotations

import re

from leakguard.syntax import magics
from leakguard.syntax.document import Cell
from leakguard.syntax.limits import MAX_BRACKETS, MAX_INDENTS
from leakguard.syntax.nesting import (
    STRING,
    TOO_MANY_BRACKETS,
    BrokenCode,
    check_blocks,
    check_expression,
)
from leakguard.syntax.source import CellSource, Line

_NOT_FORMATTED = r"(?<![fFtT])(?<![fFtT][rR])"
_FLAT = rf"""(?:[^"'\#()\[\]{{}}\\\n]++ | {_NOT_FORMATTED}{STRING})"""
_FLAGS = re.VERBOSE | re.DOTALL

# Everything up to the next character that needs a decision. Most lines have none.
_PLAIN = re.compile(rf"(?:{_FLAT} | [(\[] {_FLAT}*+ [)\]] | \\\n)*+", _FLAGS)
_ONE_STRING = re.compile(STRING, _FLAGS)
_DOCSTRING = re.compile(rf"[rRuU]?{STRING}", _FLAGS)
_INDENT = re.compile(r"(?:[ \t\f]*+(?:\#[^\n]*+|\\)?\n)*+([ \t\f]*+)")
_FORMAT_PREFIX = re.compile(r"(?<!\w)(?:[rR]?[fFtT]|[fFtT][rR])\Z")
_IN_FORMAT = re.compile(r"""\\N\{[^{}\n]*\}|\\[^{}]|\{\{|[{"'\n]""")
_IN_FIELD = re.compile(r"""[()\[\]{}"':#]""")


def logical_lines(source: CellSource) -> list[Line]:
    """Raises `BrokenCode`."""
    text = source.cell.text + "\n"
    if text.startswith(magics.DATABRICKS_HEADER):
        text = magics.uncommented(text)
    notebook = source.cell.number is not None
    lines: list[Line] = []
    margin: str | None = None if notebook else ""
    position = 0
    while True:
        blank = _INDENT.match(text, position)
        assert blank
        start, indent = blank.end(), blank[1].rpartition("\f")[2]
        if start >= len(text):
            break
        if magic := magics.read_line(text, start, notebook):
            code, skipped, position = magic
            end = position
            if skipped:
                end, position = _end_of_line(text, start + skipped)
                code += text[start + skipped : end]
                start = end - len(code)
        else:
            end, position = _end_of_line(text, start)
            code = text[start:end]
            if (code.endswith(("'", '"')) and _DOCSTRING.fullmatch(code)) or (
                notebook and code.endswith("?")
            ):
                code = "pass"
        if margin is None and not (magic and code == "pass"):
            margin = indent  # IPython lets a whole cell be indented
        indent = indent.removeprefix(margin or "")
        if code == "pass" and (magic or not indent) and not (lines and lines[-1].code[-1] == ":"):
            continue
        if len(code) > MAX_BRACKETS:
            check_expression(code, start)
        line = Line(source, indent, start, end, code)
        if code.startswith("get_ipython()"):
            lines += _unquoted(line) or [line]
        elif code:
            lines.append(line)
    if len(lines) > MAX_INDENTS or "\t" in text:
        check_blocks(lines)
    return lines


def _unquoted(line: Line) -> list[Line]:
    try:
        lines = logical_lines(CellSource("", Cell(0, magics.exported_cell(line.code) or "")))
    except BrokenCode as error:
        raise BrokenCode(str(error), line.start) from error
    for inner in lines:
        inner.source, inner.start, inner.end = line.source, line.start, line.end
        inner.indent, inner.quoted = line.indent + inner.indent, True
    return lines


def _end_of_line(text: str, start: int) -> tuple[int, int]:
    """Where the code of a logical line ends, and where its last physical line does."""
    opened: list[int] = []
    position = start
    while True:
        position = _PLAIN.match(text, position).end()  # type: ignore[union-attr]
        character = text[position : position + 1]
        if character in ("\n", "#", ""):
            line_end = text.find("\n", position) if character else len(text)
            if not opened:
                return start + len(text[start:position].rstrip(" \t\f\n")), line_end
            if not character:
                raise BrokenCode(f"'{text[opened[-1]]}' is never closed", opened[-1])
            position = line_end + 1
        elif character in "\"'":
            position = _end_of_string(text, position, 0)
        else:
            if character in "([{":
                opened.append(position)
            elif character != "\\" and opened:
                opened.pop()
            position += 1


def _end_of_string(text: str, start: int, depth: int) -> int:
    if not _FORMAT_PREFIX.search(text, max(start - 2, 0), start):
        if string := _ONE_STRING.match(text, start):
            return string.end()
        raise BrokenCode("a string is never closed", start)
    # Since Python 3.12 a field may hold the string's own quotes, and line ends.
    quote = text[start] * 3 if text.startswith(text[start] * 3, start) else text[start]
    position = start + len(quote)
    while (mark := _IN_FORMAT.search(text, position)) and (mark[0] != "\n" or len(quote) == 3):
        if text.startswith(quote, mark.start()):
            return mark.start() + len(quote)
        position = _end_of_field(text, mark.end(), depth + 1) if mark[0] == "{" else mark.end()
    raise BrokenCode("a string is never closed", start)


def _end_of_field(text: str, start: int, depth: int) -> int:
    if depth > MAX_BRACKETS:
        raise BrokenCode(TOO_MANY_BRACKETS, start)
    brackets, position, in_format = 0, start, False
    while mark := _IN_FIELD.search(text, position):
        character, position = mark[0], mark.end()
        if character == "}" and not brackets:
            if position - start > MAX_BRACKETS:
                check_expression(text[start:position], start)
            return position
        if in_format:
            if character == "{":
                position = _end_of_field(text, position, depth + 1)
        elif character == "#":
            position = text.index("\n", position)
        elif character == ":":
            in_format = not brackets
        elif character in "\"'":
            position = _end_of_string(text, mark.start(), depth)
        else:
            brackets += 1 if character in "([{" else -1
    raise BrokenCode("a field of an f-string is never closed", start - 1)
