"""Follow a shell's cells, and show each finding once, under the cell that scores."""

from __future__ import annotations

import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from leakguard.config.lookup import Configuration
from leakguard.config.selection import parse_selection
from leakguard.frontends.ipython.history import CellHistory, CellRun
from leakguard.frontends.ipython.output import CellOutput
from leakguard.frontends.ipython.places import CellLocator, notebook_path
from leakguard.frontends.ipython.rescoring import ScoredVariables
from leakguard.frontends.ipython.review import Review, Reviewer
from leakguard.model.display.effects import totals
from leakguard.model.display.text import counted, printable
from leakguard.model.findings import Finding, Span
from leakguard.report import coverage
from leakguard.runtime.interactive import InteractiveAudit

_MODEL = ("split", "train")  # the stops of a trace that tell one model from another


class ShellWatcher:
    def __init__(self, shell: Any) -> None:
        """Raises `UsageError` if the project's configuration is wrong."""
        self._shell = shell
        self._history = history = CellHistory(notebook_path(shell))
        self._locator = CellLocator(shell, history)
        configuration = Configuration(parse_selection(None, (), ()))
        folder = os.path.dirname(history.path)
        self._audit = InteractiveAudit(configuration, folder, self._locator.site_of, _announce)
        self._reviewer = Reviewer(history, self._audit)
        self._shown: dict[object, CellRun] = {}  # with the run that each stands under
        self._standing: set[object] = set()  # what the last review had to show
        self._scored = ScoredVariables()
        self._failures: dict[str, None] = {}
        self._running: list[tuple[object, CellRun]] = []  # a magic can run a cell within a cell
        for count, text in enumerate(shell.history_manager.input_hist_raw[1:], 1):
            run = history.add(text, None)
            run.count, run.finished = count, run.valid
            history.replace(run)
            history.may_score(run)
            self._scored.update(run, analysed=False)
        self._loading: CellRun | None = history.runs[-1] if history.runs else history.add("", None)
        self._audit.begin_cell(len(history.runs))
        self._undo = ExitStack()
        self._undo.callback(history.close)
        self._undo.callback(self._reviewer.close)
        self._undo.enter_context(self._audit.watching())
        for event, callback in ("pre_run_cell", self._before), ("post_run_cell", self._after):
            shell.events.register(event, callback)
            self._undo.callback(shell.events.unregister, event, callback)

    def close(self) -> None:
        self._undo.close()

    def show_audit(self, *, measure: bool) -> None:
        with self._contained(asked=True):
            review = self._reviewer.review(measure=measure)
            failures = dict.fromkeys([*review.failures, *self._failures])
            remarks = [_verdict(review), *totals(review.findings), *failures, *review.notes]
            self._show(CellOutput(self._history, review.findings, (), review.gaps, remarks))

    def _before(self, info: Any) -> None:
        if self._running:
            return
        with self._contained():
            self._loading = None
            run = self._history.add(info.raw_cell, info.cell_id)
            self._running.append((info, run))
            self._audit.begin_cell(run.index)
            # JupyterLab names the cells that were deleted since its last request.
            metadata = getattr(self._shell, "parent_header", {}).get("metadata") or {}
            if retired := self._history.replace(run, metadata.get("deletedCells", ())):
                self._audit.retract({it.index for it in retired}, {it.filename for it in retired})
                self._shown = {key: it for key, it in self._shown.items() if not it.replaced}
                if any(it.text != run.text for it in retired):
                    self._scored.clear()

    def _after(self, result: Any) -> None:
        """A cell that is blank, or cancelled, has no result or has had no beginning."""
        if self._running and (result is None or result.info is self._running[0][0]):
            _, run = self._running.pop()
        elif self._loading and result:
            run, self._loading = self._loading, None
            run.cell_id = result.info.cell_id
        else:
            return
        with self._contained():
            if result:
                self._note_outcome(run, result)
            run.scored = self._audit.end_cell()
            wanted = (self._history.may_score(run) | run.scored) and not self._is_no_news(run)
            self._scored.update(run, analysed=wanted)
            if wanted:
                self._show_news(run, self._reviewer.review())
            elif self._audit.recording.tables:  # a scoring is likely to follow
                self._reviewer.warm_up()

    def _is_no_news(self, run: CellRun) -> bool:
        """A further score of one model on the same rows need not wait for the analyzer."""
        return (
            run.scored
            and self._scored.cover(run)
            and self._standing <= self._shown.keys()
            and self._reviewer.has_seen_nothing_new()
        )

    def _note_outcome(self, run: CellRun, result: Any) -> None:
        run.count = result.execution_count if result.info.store_history else None
        run.finished = result.success
        if error := result.error_before_exec or result.error_in_exec:
            row = self._locator.failing_row(error.__traceback__, run)
            # A loop that was interrupted has done part of its work.
            run.statements = [
                it
                for it in run.statements
                if it.rows.stop <= row or (it.rows.start < row and not it.replaces)
            ]

    def _show_news(self, run: CellRun, review: Review) -> None:
        def is_new(*key: object) -> bool:
            new = key not in self._shown
            self._shown.setdefault(key, run)
            return new

        self._standing = {
            *((it.code, self._place(it.statement)) for it in review.findings),
            *((self._place(it.span),) for it in review.gaps),
        }
        findings = [
            it
            for it in review.findings
            if self._belongs_under(it, run) and is_new(it.code, self._place(it.statement))
        ]
        remarks = [it for it in review.failures if it not in self._failures]
        self._failures.update(dict.fromkeys(review.failures))
        self._show(
            CellOutput(
                self._history,
                [it for it in findings if not it.provisional],
                [it for it in findings if it.provisional],
                [it for it in review.gaps if is_new(self._place(it.span))],
                remarks,
            )
        )

    def _belongs_under(self, finding: Finding, run: CellRun) -> bool:
        """After a mend, a finding lingers in other cells' old scores, which are not this cell's."""
        runs = {label: self._history.run_at(label.span) for label in finding.trace}
        scoring = [it for label, it in runs.items() if label.role == "score"]
        if not scoring:
            return run.scored or finding.code == "LG001" or any(it.scores for it in run.statements)
        outdated = any(it and it.replaced for label, it in runs.items() if label.role in _MODEL)
        return not outdated or any(it is run or not (it and it.scored) for it in scoring)

    def _place(self, span: Span) -> object:
        """The same for a statement in every run of its cell."""
        run = self._history.run_at(span)
        return run.first_index if run else span.filename, span.lines or span.row

    def _show(self, output: CellOutput) -> None:
        if output:
            self._shell.display_pub.publish(output.bundle())

    @contextmanager
    def _contained(self, *, asked: bool = False) -> Iterator[None]:
        """A failure is said once, and whenever the audit is `asked` for."""
        try:
            yield
        except (Exception, KeyboardInterrupt) as error:
            if os.environ.get("LEAKGUARD_DEBUG"):
                traceback.print_exc()
            failure = f"A check did not finish, so a leak could pass unseen: {error!r}"
            if asked or failure not in self._failures:
                self._failures[failure] = None
                print(f"leakguard: {printable(failure)}", file=sys.stderr)


def _announce(step: str) -> None:
    print(step, flush=True)


def _verdict(review: Review) -> str:
    followed = sum(trail.followed for trail in review.evaluations)
    scope = f"Followed {followed:,} of {counted(len(review.evaluations), 'evaluation')}"
    found = coverage.totals(review.findings)
    return f"{scope if review.evaluations else 'Saw no model evaluated'}: {found}."
