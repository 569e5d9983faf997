"""Recognise a cell that only scores again what the analyzer has already seen scored."""

from __future__ import annotations

from leakguard.frontends.ipython.history import CellRun
from leakguard.frontends.ipython.names import PRINTERS


class ScoredVariables:
    """The variables of the plain scorings that were analysed, for as long as they are unchanged."""

    def __init__(self) -> None:
        self._names: set[str] = set()
        self._imported = set(PRINTERS)
        self._functions: set[str] = set()

    def cover(self, run: CellRun) -> bool:
        """Whether the cell only scores, and reads no other variable. A comment may suppress."""
        known = self._names | self._imported
        for statement in run.statements:
            if not (statement.only_scores and statement.reads <= known):
                return False
            known |= statement.binds
        return run.finished and "leakguard" not in run.text

    def update(self, run: CellRun, *, analysed: bool) -> None:
        for statement in run.statements:
            own_code = not self._functions.isdisjoint(statement.reads)
            known = analysed or statement.reads <= self._names | self._imported
            self._imported -= statement.binds
            if statement.only_scores and known and not own_code:
                self._names |= statement.reads | statement.binds
            elif own_code:  # a function can change any variable
                self.clear()
            else:
                self._names -= statement.binds | statement.changes
            self._imported |= statement.binds if statement.imports else set()
            self._functions |= statement.binds if statement.defines else set()
        if not run.finished:
            self.clear()

    def clear(self) -> None:
        self._names.clear()
