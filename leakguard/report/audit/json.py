"""An audit for scripts. Places and findings are as in the JSON of `leakguard check`."""

from __future__ import annotations

from typing import Any

from leakguard.model.display.style import Style
from leakguard.model.findings import Finding, Span
from leakguard.report.audit.outline import AuditReport
from leakguard.report.json import as_dict, dump, position_fields

_LEFT_OUT = ("span", "statement", "row_count")  # only a run counts rows, for its page


def render(report: AuditReport, style: Style) -> str:
    return dump(
        {
            "files": report.files,
            "followed": report.followed,
            "evaluations": [_plain(it) | {"followed": it.followed} for it in report.audits],
            "other_findings": [as_dict(finding) for finding in report.others],
        }
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Finding):
        return as_dict(value)
    if not hasattr(value, "_asdict"):
        return [_plain(item) for item in value] if isinstance(value, tuple) else value
    fields = value._asdict()
    plain = {name: _plain(it) for name, it in fields.items() if name not in _LEFT_OUT}
    if "span" not in fields:
        return plain
    span: Span | None = fields["span"]
    nowhere = dict.fromkeys(("filename", "cell", "location", "end_location"))
    return (position_fields(span) if span else nowhere) | plain
