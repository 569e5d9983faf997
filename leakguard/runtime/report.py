"""What an audit found."""

from __future__ import annotations

import html
from collections.abc import Callable, Sequence
from typing import NamedTuple

from leakguard.model.display.text import counted
from leakguard.model.findings import Finding
from leakguard.report import render
from leakguard.runtime.errors import LeakageError


class Outcome(NamedTuple):
    findings: Sequence[Finding] = ()
    fits: int = 0
    scorings: int = 0
    notes: Sequence[str] = ()


class Report:
    """Read inside the `with` block, it tells of the program so far."""

    def __init__(self, outcome: Callable[[], Outcome]) -> None:
        self._outcome = outcome

    def close(self, outcome: Outcome) -> None:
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

    def render(self, output_format: str = "full") -> str:
        """The findings in any format of `leakguard check`."""
        return render(self.findings, output_format)

    def raise_for_findings(self) -> None:
        if findings := self.findings:
            raise LeakageError(findings)

    def __repr__(self) -> str:
        outcome = self._outcome()
        verdict = counted(len(outcome.findings), "finding") if outcome.findings else "no findings"
        summary = f"Checked {scope(outcome)}: {verdict}."
        return render(outcome.findings) + "\n".join([summary, *outcome.notes])

    def _repr_html_(self) -> str:
        return f'<pre style="line-height: 1.3">{html.escape(repr(self))}</pre>'


def scope(outcome: Outcome) -> str:
    return f"{counted(outcome.fits, 'fit')} and {counted(outcome.scorings, 'scoring')}"
