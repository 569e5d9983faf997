"""`leakguard.audit()` and its report."""

from __future__ import annotations

import html
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from leakguard.config.lookup import Configuration
from leakguard.config.selection import parse_selection
from leakguard.model.display.effects import totals
from leakguard.model.effects import DEFAULT_BUDGET, MeasureOptions, checked_budget
from leakguard.model.findings import Caveat, Finding
from leakguard.report import coverage, render
from leakguard.runtime.auditing import Audit, AuditResult, callers_folder
from leakguard.runtime.errors import LeakageError


class Report:
    """Read inside the `with` block, it tells of the program so far."""

    def __init__(self, outcome: Callable[[], AuditResult]) -> None:
        self._outcome = outcome

    def close(self, outcome: AuditResult) -> None:
        self._outcome = lambda: outcome

    @property
    def findings(self) -> list[Finding]:
        return list(self._outcome().findings)

    @property
    def fits(self) -> int:
        """The fits that were checked: the program's own calls, and one for each fold."""
        return self._outcome().fits

    @property
    def scorings(self) -> int:
        return self._outcome().scorings

    @property
    def notes(self) -> list[str]:
        """What could be checked only in part."""
        return list(self._outcome().notes)

    @property
    def gaps(self) -> list[Caveat]:
        """The scores that could not be traced to a model and its rows, each with a `reason`."""
        return list(self._outcome().traced.gaps)

    def render(self, output_format: str = "full") -> str:
        """The findings in any format of `leakguard check`."""
        return render(self.findings, output_format)

    def raise_for_findings(self) -> None:
        if findings := self.findings:
            raise LeakageError(findings)

    def __repr__(self) -> str:
        outcome = self._outcome()
        verdict = f"{scope_of(outcome)}: {coverage.totals(outcome.findings)}."
        gaps = outcome.traced.gaps
        lost = coverage.lost_track(gaps, "utf-8", every=True) if gaps else []
        return render(outcome.findings) + "\n".join([verdict, *lost, *remarks_on(outcome)])

    def _repr_html_(self) -> str:
        return f'<pre style="line-height: 1.3">{html.escape(repr(self))}</pre>'


def scope_of(outcome: AuditResult) -> str:
    """The opening of a summary, as `leakguard check` words it."""
    trails = outcome.traced.evaluations
    if not trails:
        return "Saw no model evaluated"
    files = {file for trail in trails for file in trail.files}
    return coverage.scope(sum(trail.followed for trail in trails), len(trails), len(files))


def remarks_on(outcome: AuditResult) -> list[str]:
    return [f"Checked {outcome.scope}.", *totals(outcome.findings), *outcome.notes]


@contextmanager
def audit(
    *,
    select: Iterable[str] | None = None,
    extend_select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    config: str | os.PathLike[str] | None = None,
    measure: bool = False,
    budget: float = DEFAULT_BUDGET,
    progress: Callable[[str], object] | None = None,
) -> Iterator[Report]:
    """Check every fit and scoring inside the `with` block. Nothing is printed or raised.

    The options are those of `leakguard check`. With `measure`, each finding gets its `effect` on
    the score, from replays that take at most `budget` seconds and are announced to `progress`.
    """
    options = MeasureOptions(checked_budget(budget), progress) if measure else None
    selection = parse_selection(select, extend_select, ignore)
    file = None if config is None else os.fspath(config)
    watcher = Audit(Configuration(selection, file=file), callers_folder(), options)
    report = Report(watcher.outcome)
    finished = False
    try:
        with watcher.watching():
            yield report
        finished = True
    finally:
        report.close(watcher.outcome(finished=finished))
