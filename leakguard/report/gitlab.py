"""GitLab's Code Quality report."""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.model.display.style import Style
from leakguard.model.findings import Finding
from leakguard.project.fingerprints import fingerprints
from leakguard.report.json import dump
from leakguard.report.repository import Repository, headline

_SEVERITIES = {"error": "major", "warning": "minor"}


def render(findings: Sequence[Finding], style: Style) -> str:
    repository = Repository()
    issues = []
    for finding, fingerprint in zip(findings, fingerprints(findings, repository.path), strict=True):
        region = repository.region(finding.span)
        issues.append(
            {
                "check_name": finding.code,
                "description": f"{finding.code}: {headline(finding.span, finding.message)}",
                "severity": _SEVERITIES[finding.severity],
                "fingerprint": fingerprint,
                "location": {
                    "path": repository.path(finding.span.filename),
                    "lines": {"begin": region.row, "end": region.end_row},
                },
            }
        )
    return dump(issues)
