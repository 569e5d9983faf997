"""The exception and the warning that report a leak."""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.model.display.diagnostics import render_findings
from leakguard.model.findings import Finding


class LeakageError(BaseException):
    """A leak was found; `findings` describes it.

    Like `KeyboardInterrupt` it is no `Exception`, because cross-validation turns any of those
    into a NaN score and carries on.
    """

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(tuple(findings))
        self.findings = tuple(findings)

    def __str__(self) -> str:
        return render_findings(self.findings).rstrip()


class LeakageWarning(UserWarning):
    """A leak under `on_leak="warn"`, a provisional finding, or a call that was not checked."""
