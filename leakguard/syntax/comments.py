"""Find the suppression comments in a cell or a script, and the lines that each one covers."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from leakguard.model.findings import Span
from leakguard.syntax.document import Cell
from leakguard.syntax.tokens import tokens

_OURS = re.compile(
    r"#\s*leakguard:\s*(?:(?P<file>ignore-file|file-ignore)|ignore)\b"
    r"(?:\s*\[(?P<words>[^\]#]*)\](?P<reason>[^#]*))?"
)
_NOQA = re.compile(r"#\s*(?i:noqa)\s*:(?P<words>(?:[\s,]*+[A-Z]+[0-9]+\b)+)(?P<reason>[^#]*)")
_RUNTIME = re.compile(r"\brun[- ]?time\b", re.IGNORECASE)
_FIT = re.compile(r"\.fit\(|\bcross_val")


class Suppression(NamedTuple):
    span: Span
    words: tuple[str, ...]  # the codes and names, as they were typed
    rows: range | None  # of the statement that it stands on or above; None for the whole file
    for_runtime: bool
    at_fit: bool
    callable_elsewhere: bool

    def covers(self, statement: Span) -> bool:
        return self.rows is None or (
            statement.cell == self.span.cell
            and statement.row < self.rows.stop
            and self.rows.start <= statement.end_row
        )


def suppressions_in(path: str, cell: Cell) -> Iterator[Suppression]:
    lines = cell.lines
    for rows, comments in _commented_statements(cell.text):
        at_fit = any(_FIT.search(lines[row - 1]) for row in rows)
        indented = bool(rows) and lines[rows.start - 1][:1].isspace()
        for row, comment in comments:
            line = lines[row - 1]
            for match, words in _directives(line, len(line) - len(comment)):
                end = match.start() + len(match[0].rstrip())
                whole_file = bool(match.groupdict().get("file"))
                yield Suppression(
                    Span(path, cell.number, row, match.start() + 1, row, end + 1, (line,)),
                    tuple(words),
                    None if whole_file else range(min(row, rows.start), max(row + 1, rows.stop)),
                    for_runtime=bool(_RUNTIME.search(match["reason"] or "")),
                    at_fit=at_fit or whole_file,
                    callable_elsewhere=indented or whole_file,
                )


def _directives(line: str, start: int) -> Iterator[tuple[re.Match[str], list[str]]]:
    for match in _OURS.finditer(line, start):
        yield match, (match["words"] or "").replace(",", " ").split()
    for match in _NOQA.finditer(line, start):
        if codes := re.findall(r"\bLG[0-9]+", match["words"]):
            yield match, codes


def _commented_statements(text: str) -> Iterator[tuple[range, list[tuple[int, str]]]]:
    """The rows of each logical line that has comments on it or right above it, with those."""
    row, depth = 1, 0
    first: int | None = None  # the row on which the logical line began
    comments: list[tuple[int, str]] = []
    for token in tokens(text + "\n\n"):
        kind, word = token.lastgroup, token[0]
        if kind == "comment":
            comments.append((row, word))
        elif kind != "newline":
            first = first or row
            if kind == "symbol" and word in "([{)]}":
                depth = max(0, depth + (1 if word in "([{" else -1))
        elif word == "\n" and not depth and (first or not comments or comments[-1][0] < row):
            if comments:
                yield range(first, row + 1) if first else range(row, row), comments
            first, comments = None, []
        row += word.count("\n")
    if comments:  # a bracket or a string was never closed
        yield range(comments[0][0], comments[-1][0] + 1), comments
