"""The cells as they were run, and the one program that explains the kernel's present state."""

from __future__ import annotations

import json
import linecache
import re
import warnings
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import cached_property

from leakguard.frontends.ipython.names import TopLevelStatement, statements_in
from leakguard.model.findings import Span
from leakguard.runtime.notebooks import python_of
from leakguard.runtime.sites import SESSION_CELLS
from leakguard.syntax.document import Cell

# Without cell ids: how many words a cell shares with the one that it is an edit of.
_ALIKE, _ALIKE_WITHOUT_VARIABLES = 0.5, 0.8
_RECENT_CELLS = 50


@dataclass(eq=False)
class CellRun:
    index: int  # from 1; its cell number in the notebook that the analyzer is given
    text: str
    cell_id: str | None
    filename: str  # under which `linecache` has its Python
    statements: list[TopLevelStatement] = field(default_factory=list)  # those that finished
    count: int | None = None  # the `n` of `In [n]`
    first_index: int = 0  # that of the same cell's first run
    valid: bool = False  # it parses
    finished: bool = False
    replaced: bool = False
    scored: bool = False

    @property
    def label(self) -> str:
        return f"In [{self.count}]" if self.count else f"Unnumbered cell {self.index}"

    @cached_property
    def binds(self) -> set[str]:
        return {name for statement in self.statements for name in statement.binds}

    @cached_property
    def reads(self) -> set[str]:
        return {name for statement in self.statements for name in statement.reads}

    @cached_property
    def words(self) -> list[str]:
        return re.findall(r"\w+", re.sub(r"#.*", "", self.text))


class CellHistory:
    def __init__(self, path: str) -> None:
        self.path = path
        self.runs: list[CellRun] = []
        self._by_filename: dict[str, CellRun] = {}
        self._results: set[str] = set()  # variables that hold predictions, or make them

    def add(self, text: str, cell_id: str | None) -> CellRun:
        """A cell that is not valid Python runs nothing, and has no statements."""
        index = len(self.runs) + 1
        text = text.replace("\r\n", "\n")
        run = CellRun(index, text, cell_id, f"<run {index} of {id(self):x}>", first_index=index)
        self.runs.append(run)
        self._by_filename[run.filename] = run
        try:
            with warnings.catch_warnings(action="ignore"):  # IPython gives them, once
                code, _ = python_of(self.path, Cell(index, text))
                run.statements = statements_in(code)
        except (SyntaxError, ValueError):
            return run
        run.valid = True
        linecache.cache[run.filename] = 0, None, [f"{it}\n" for it in code.split("\n")], ""
        SESSION_CELLS[run.filename] = None
        return run

    def replace(self, run: CellRun, deleted: Iterable[str] = ()) -> list[CellRun]:
        """Retire the earlier run of this cell, and the runs of cells that were deleted."""
        live = [it for it in self.runs if not it.replaced and it is not run]
        same = []
        if run.valid:  # a slip of the keyboard takes nothing back
            same = [it for it in live if it.cell_id and it.cell_id == run.cell_id]
            same = same or _edited(run, [it for it in live if not (it.cell_id and run.cell_id)])
        if same:
            run.first_index = same[0].first_index
        gone = set(deleted)
        retired = same + [it for it in live if it.cell_id in gone and it not in same]
        for earlier in retired:
            earlier.replaced = True
            SESSION_CELLS.pop(earlier.filename, None)
        return retired

    def may_score(self, run: CellRun) -> bool:
        """Whether the code looks like a scoring, even by hand or by an unwatched library."""
        found = False
        for statement in run.statements:
            uses_result = not self._results.isdisjoint(statement.reads)
            found |= not statement.defines and (statement.scores or uses_result)
            self._results -= statement.replaces
            if statement.predicts or (statement.defines and statement.scores):
                self._results |= statement.binds
                found |= not statement.defines and not statement.replaces
        return found

    def run_at(self, span: Span) -> CellRun | None:
        """For a span of either checker. None if it lies in a file."""
        if span.filename == self.path and span.cell:
            return self.runs[span.cell - 1]
        return self._by_filename.get(span.filename)

    def notebook(self) -> str:
        """The runs in order. Of a replaced run, only the statements that a later one built on."""
        live = (it for run in self.runs if not run.replaced for it in run.statements)
        read_later = {name for statement in live if statement.defines for name in statement.reads}
        needed: set[str] = set()
        sources = []
        for run in reversed(self.runs):
            kept = []
            for statement in reversed(run.statements):
                if not run.replaced or needed & (statement.binds | statement.changes):
                    kept.append(statement)
                    read_later -= statement.replaces - statement.reads
                    needed = (needed - statement.replaces) | statement.reads | read_later
            sources.append(run.text if run.finished and not run.replaced else _only(run, kept))
        cells = [{"cell_type": "code", "source": source} for source in reversed(sources)]
        return json.dumps({"nbformat": 4, "cells": cells})

    def close(self) -> None:
        for filename in self._by_filename:
            linecache.cache.pop(filename, None)
            SESSION_CELLS.pop(filename, None)


def _only(run: CellRun, kept: list[TopLevelStatement]) -> str:
    """The other lines are left blank, so that rows stay as they are. Comments may suppress."""
    rows = {row for statement in kept for row in statement.rows}
    return "\n".join(
        line if row in rows or _is_kept_anyway(line, run) else ""
        for row, line in enumerate(run.text.split("\n"), 1)
    )


def _is_kept_anyway(line: str, run: CellRun) -> bool:
    if line.startswith("#"):
        return not run.replaced or not re.search("ignore-file|file-ignore", line)
    return line.startswith("%run ") and run.finished


def _edited(run: CellRun, earlier: list[CellRun]) -> list[CellRun]:
    """The run that this one repeats, or else the one that it is most plainly an edit of."""
    if same := [it for it in earlier if it.words == run.words]:
        return same
    likeness = {}
    for other in earlier[: -_RECENT_CELLS - 1 : -1]:
        if other.binds:
            # A cell that builds on the other's variables comes after it, and not in its place.
            related = 2 * len(other.binds & run.binds) > len(other.binds)
            related &= not other.binds & (run.reads - run.binds)
        else:
            related = not run.binds and run.reads == other.reads
        least = _ALIKE if other.binds else _ALIKE_WITHOUT_VARIABLES
        if related and (ratio := SequenceMatcher(None, other.words, run.words).ratio()) >= least:
            likeness[other] = ratio
    return [max(likeness, key=likeness.__getitem__)] if likeness else []
