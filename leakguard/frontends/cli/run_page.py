"""The audit page of a run."""

from __future__ import annotations

from collections.abc import Sequence

from leakguard.model.display.style import PLAIN
from leakguard.model.findings import Finding
from leakguard.project.suppressions import unsuppressed
from leakguard.report.audit import html
from leakguard.report.audit.outline import AuditReport
from leakguard.rules.audit import audit_study
from leakguard.runtime.auditing import Audit
from leakguard.runtime.events.recording import study_of


def render_page(audit: Audit, findings: Sequence[Finding], *, finished: bool) -> str:
    """`findings` are those of the report, with their effects."""
    reported = {(finding.code, finding.statement): finding for finding in findings}
    audits = []
    for each in audit_study(study_of([audit.recording], finished=finished), audit.settings.codes):
        standing = unsuppressed(each.findings, audit.configuration)
        audits.append(
            each._replace(
                findings=tuple(reported.get((it.code, it.statement), it) for it in standing),
                accepted=tuple(it for it in each.findings if it not in standing),
            )
        )
    files = len({each.span.filename for each in audits}) or 1
    return html.render(AuditReport(audits, findings, files), PLAIN)
