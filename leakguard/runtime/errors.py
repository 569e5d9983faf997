"""The exception and the warning that report a leak."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from leakguard.model.display.diagnostics import render_findings
from leakguard.model.findings import Finding
from leakguard.runtime.sites import stack
from leakguard.runtime.sklearn_internals import is_recording_failure


class LeakageError(Exception):
    """A leak was found; `findings` describes it."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        super().__init__(tuple(findings))
        self.findings = tuple(findings)

    def __str__(self) -> str:
        return render_findings(self.findings).rstrip()

    def __getattribute__(self, name: str) -> Any:
        # Cross-validation catches every `Exception`, formats its traceback and scores the fold as
        # NaN. Formatting reads this attribute, so raising here takes the error out of that handler.
        if name == "__suppress_context__" and is_recording_failure(stack()):
            raise self
        return super().__getattribute__(name)


class LeakageWarning(UserWarning):
    """A leak under `on_leak="warn"`, a provisional finding, or a call that was not checked."""
