"""What `leakguard explain` writes: one module for each format, imported when it is asked for."""

from __future__ import annotations

from importlib import import_module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from leakguard.model.display.style import Style
    from leakguard.report.audit.outline import AuditReport

FORMATS = ("text", "json", "markdown", "html")


def render(report: AuditReport, output_format: str, style: Style) -> str:
    text: str = import_module(f"{__name__}.{output_format}").render(report, style)
    return text
