"""Attaches repairs to findings. The code that plans one is imported only when one is asked for."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from leakguard.interpreter.domain.recording import Evaluations
    from leakguard.model.findings import Finding
    from leakguard.model.requests import Requests


def with_fixes(
    findings: list[Finding],
    asked: Mapping[Evaluations, Requests],
    codes: frozenset[str],
) -> list[Finding]:
    """The findings, each with its repair if one is safe, or else with what stands in the way."""
    if not any(asked.values()):
        return findings
    from leakguard.repairs.dispatch import Planner

    planners = [Planner(recording, requests, codes) for recording, requests in asked.items()]
    return [
        next((it.planned(finding) for it in planners if it.is_asked(finding)), finding)
        for finding in findings
    ]
