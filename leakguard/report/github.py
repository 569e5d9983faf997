"""Workflow commands, which GitHub Actions shows as annotations."""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.model.display.style import Style
from leakguard.model.display.text import place, printable
from leakguard.model.findings import Finding
from leakguard.report.repository import Repository, details

_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY = _MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def render(findings: Sequence[Finding], style: Style) -> str:
    repository = Repository()
    return "".join(_command(finding, repository) for finding in findings)


def _command(finding: Finding, repository: Repository) -> str:
    region = repository.region(finding.span)
    properties: dict[str, object] = {
        "title": f"leakguard ({finding.code} {finding.name})",
        "file": printable(repository.path(finding.span.filename)),
        "line": region.row,
        "endLine": region.end_row,
    }
    if region.row == region.end_row:  # GitHub takes columns only within one line
        properties |= {"col": region.column, "endColumn": region.end_column}
    listed = ",".join(
        f"{key}={str(value).translate(_PROPERTY)}" for key, value in properties.items()
    )
    # The job's log shows the message alone, so it repeats the place.
    heading = f"{place(finding.span)}: {finding.code} {printable(finding.message)}"
    message = "\n".join([heading, *details(finding)])
    return f"::{finding.severity} {listed}::{message.translate(_MESSAGE)}\n"
