"""What a guard raises, or warns of."""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.model.findings import Finding
from leakguard.report import render


class LeakageError(BaseException):
    """A leak was found; `findings` describes it.

    Like `KeyboardInterrupt` it is no `Exception`, because cross-validation turns any of those
    into a NaN score and carries on.
    """

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(tuple(findings))
        self.findings = tuple(findings)

    def __str__(self) -> str:
        return render(self.findings).rstrip()


class LeakageWarning(UserWarning):
    """A leak that was not to raise, one that the rest of the program may clear, or a gap."""
