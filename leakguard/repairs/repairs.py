"""Picks the repair for a finding, and gives it as edits."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from leakguard.model.findings import Edit, Finding, Fix, Span
from leakguard.repairs import syntax
from leakguard.repairs.analysis.scope import Unit, VariableScope
from leakguard.repairs.candidates import is_cut_by_library
from leakguard.repairs.script import Script, require
from leakguard.syntax.document import Cell, Document
from leakguard.syntax.source import CellSource

_IDLE_MAGIC = re.compile(r"\A\s*%%.*\s*\Z")  # IPython stops at a cell magic with no body
_WINDOW = 60
_ROWS_PLANNED = 100_000  # in one file: each plan costs a pass over it


class Repairs:
    """The repairs for one file."""

    def __init__(self, document: Document, codes: frozenset[str]) -> None:
        self._document = document
        self._codes = codes
        self._script = Script([cell.text for cell in document.cells], document.notebook)
        self._plans_left = _ROWS_PLANNED // len(self._script.lines)

    @cached_property
    def _module(self) -> VariableScope:
        return VariableScope(self._script, None, None)

    def fix_for(self, finding: Finding, neighbours: Sequence[Finding]) -> Fix:
        """`neighbours` are the findings on the same statement. Raises `Unsafe`."""
        self._plans_left -= 1
        require(self._plans_left >= 0, "the file has too many findings for its length")
        script, message = self._repair(finding, neighbours)
        script.require_valid(self._script)
        edits = [
            edit
            for cell, text in zip(self._document.cells, script.cells, strict=True)
            if text != cell.text
            for edit in _edits(self._document.path, cell, _IDLE_MAGIC.sub("", text))
        ]
        require(edits, "nothing would change")
        return Fix(message, tuple(edits))

    def _repair(self, finding: Finding, neighbours: Sequence[Finding]) -> tuple[Script, str]:
        if finding.code in ("LG201", "LG202") and any(it.code == "LG201" for it in neighbours):
            looped = finding.statement.lines[0].lstrip().startswith("for ")
            require(not looped or "sort_values" in self._script.text, "the rows are not sorted")
        unit = self._module.unit_at(self._offset(finding.span))
        call = self._call_at(unit, finding.span)
        if finding.code == "LG402":
            from leakguard.repairs.recipes.scores import use_scores

            require(call, "the metric is not called directly")
            assert call
            return use_scores(unit, call), "Pass the model's scores in place of its classes"
        if finding.code in ("LG201", "LG202"):
            require(call, "the split is not called directly")
            assert call
            return self._resplit(unit, call, neighbours)
        if finding.code == "LG105":
            from leakguard.repairs.recipes.crossfit import cross_fit

            return cross_fit(unit), "Encode the training rows out of fold"
        from leakguard.repairs.analysis import estimators

        require(not estimators.CANNOT_TRANSFORM.search(finding.message), "it cannot transform")
        if finding.code == "LG106":
            return self._refit(unit, call, finding)
        return _move(unit, finding)

    def _refit(self, unit: Unit, call: ast.Call | None, finding: Finding) -> tuple[Script, str]:
        if call and syntax.method(call) in syntax.FITS and call.args:
            from leakguard.repairs.recipes.refit import reuse_training_fit

            message = "Apply the object that was fitted on the training rows"
            return reuse_training_fit(unit, call), message
        from leakguard.repairs.recipes.statistics import reuse_training_statistic

        step = next(label.span for label in finding.trace if label.role == "step")
        require(step.filename == self._document.path, "the statistic is computed in another file")
        script = reuse_training_statistic(self._module.unit_at(self._offset(step)), unit)
        return script, "Apply the statistic of the training rows"

    def _resplit(
        self, unit: Unit, call: ast.Call, neighbours: Sequence[Finding]
    ) -> tuple[Script, str]:
        from leakguard.repairs.recipes import splitters

        # A split by time settles both findings, so each gets that one repair.
        found = {it.code: it for it in neighbours if it.code in ("LG201", "LG202")}
        require(len(found) < 2 or "LG507" not in self._codes, "it must respect time and entities")
        finding = found[min(found)]
        named = re.match(r"Sort by `([^`]+)`", finding.remedy) or re.search(
            r"of the same `([^`]+)`", finding.message
        )
        require(named, "the column is not known")
        assert named
        if finding.code == "LG202":
            script = splitters.split_by_entity(unit, call, named[1])
            return script, f"Keep the rows of each `{named[1]}` on one side"
        sortable = any("ISO dates" in text for text in finding.evidence)
        script = splitters.split_by_time(unit, call, named[1], sortable)
        return script, f"Hold out the latest rows by `{named[1]}`"

    def _offset(self, span: Span, end: bool = False) -> int:
        numbers = [cell.number for cell in self._document.cells]
        row, column = (span.end_row, span.end_column) if end else (span.row, span.column)
        rows_before = self._script.rows_before[numbers.index(span.cell)]
        return self._script.offset(rows_before + row) + column - 1

    def _call_at(self, unit: Unit, span: Span) -> ast.Call | None:
        start, end = self._offset(span), self._offset(span, end=True)
        script = self._script
        return next(
            (it for it in unit.calls if script.end(it) == end and script.start(it) >= start), None
        )


def _move(unit: Unit, finding: Finding) -> tuple[Script, str]:
    from leakguard.repairs.analysis import estimators
    from leakguard.repairs.moves.move import move
    from leakguard.repairs.recipes import crossfit, resampled

    if finding.code == "LG403" and (script := resampled.leave_as_is(unit)):
        return script, "Leave the held-out rows as they are"
    fits = [call for call in unit.calls if syntax.method(call) in syntax.FITS]
    if finding.code == "LG104":
        require(fits, "it is no target encoder of a known class")
        cross_fits = crossfit.cross_fits(estimators.fitted_object(fits[0]), unit)
    moved = move(unit, sole_reader=not is_cut_by_library(finding), located=finding.code == "LG104")
    script = moved.script
    if finding.code == "LG104":
        require(cross_fits or not moved.pipelined, "the encoder would see each row's own label")
        require(len(moved.steps) < 2, "the rows are split more than once")
        script = crossfit.cross_fit(moved.steps[0]) if moved.steps else script
    if moved.pipelined:
        message = "Run the step in a Pipeline, inside each fold"
    elif finding.code in ("LG203", "LG403"):
        message = "Split first, and resample the training part alone"
    else:
        message = "Split first, learn from the training part, and apply that to both"
    return script, message + ("; the old line stays for what else reads it" if moved.kept else "")


def _edits(path: str, cell: Cell, text: str) -> Iterator[Edit]:
    """One edit for each run of changed lines."""
    old, new = (re.findall(r"[^\n]*\n|[^\n]+", each) for each in (cell.text, text))
    source, start = CellSource(path, cell), 0
    for before, after in _aligned(old, new):
        end = start + sum(map(len, before))
        if before != after:
            yield Edit(source.span(start, end)._replace(lines=()), "".join(after))
        start = end


def _aligned(old: list[str], new: list[str]) -> Iterator[tuple[list[str], list[str]]]:
    """Matching is quadratic, so it sees only the lines that follow each difference."""
    i = j = 0
    while i < len(old) or j < len(new):
        before, after = old[i : i + 1], new[j : j + 1]
        if before != after:
            before, after = old[i : i + _WINDOW], new[j : j + _WINDOW]
            _, _, removed, _, added = SequenceMatcher(None, before, after, False).get_opcodes()[0]
            before, after = before[:removed], after[:added]
        yield before, after
        i, j = i + len(before), j + len(after)
