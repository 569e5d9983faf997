"""Places and messages as a code host needs them: by repository path and by line of the file."""

from __future__ import annotations

import json
import os
import re
from typing import NamedTuple

from leakguard.model.display.text import place, printable
from leakguard.model.findings import Finding, Span
from leakguard.project.discovery import ancestors

_CELL_SOURCE = re.compile(r'\s*"(source|input)": ')


class Region(NamedTuple):
    row: int
    column: int
    end_row: int
    end_column: int


class Repository:
    """The checkout around the working directory."""

    def __init__(self) -> None:
        self.root = _checkout(os.getcwd())
        self._notebooks: dict[str, tuple[list[str], list[int]]] = {}

    def path(self, filename: str) -> str:
        """With forward slashes; absolute for a file outside the checkout."""
        return filename.removeprefix(os.path.join(self.root, "")).replace(os.sep, "/")

    def region(self, span: Span) -> Region:
        """In a notebook, the line of its JSON that holds the code, which is what a diff shows."""
        if span.cell is None:
            return Region(span.row, span.column, span.end_row, span.end_column)
        lines, cells = self._notebook(span.filename)
        if span.lines and span.cell <= len(cells):
            row = cells[span.cell - 1] + span.row
            if row < len(lines) and _holds(lines[row], span.lines[0]):
                return Region(row + 1, 1, row + 1, len(lines[row].rstrip("\n")) + 1)
        return Region(1, 1, 1, 1)

    def _notebook(self, filename: str) -> tuple[list[str], list[int]]:
        if filename not in self._notebooks:
            try:
                with open(filename, encoding="utf-8", errors="replace") as file:
                    lines = file.readlines()
            except OSError:  # it came from standard input
                lines = []
            cells = [index for index, line in enumerate(lines) if _CELL_SOURCE.match(line)]
            self._notebooks[filename] = lines, cells
        return self._notebooks[filename]


def _holds(json_line: str, code: str) -> bool:
    try:
        return str(json.loads(json_line.strip().rstrip(","))).rstrip() == code.rstrip()
    except ValueError:
        return False


def _checkout(start: str) -> str:
    return next((it for it in ancestors(start) if os.path.exists(os.path.join(it, ".git"))), start)


def headline(span: Span, message: str) -> str:
    """The message, with the cell that a host's line number cannot express."""
    cell = "" if span.cell is None else f" (cell {span.cell}, line {span.row})"
    return printable(message) + cell


def details(finding: Finding) -> list[str]:
    """What the `full` format shows below its heading, as plain lines."""
    lines = [f"{place(label.span)}: {printable(label.message)}" for label in finding.trace]
    notes = [("Evidence", text) for text in finding.evidence]
    notes += [("Why", finding.why), ("Help", finding.remedy)]
    return lines + [
        f"{title}: {printable(' '.join(text.split()))}" for title, text in notes if text
    ]
