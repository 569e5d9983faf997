"""Findings as text: one module for each output format, imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module

from leakguard.model.display.style import LOG_WIDTH, Style
from leakguard.model.findings import Finding

TEXT_FORMATS = ("full", "concise")
FORMATS = (*TEXT_FORMATS, "json", "sarif", "github", "gitlab", "junit")


def render(
    findings: Sequence[Finding],
    output_format: str = "full",
    *,
    color: bool = False,
    width: int = LOG_WIDTH,
    encoding: str = "utf-8",
) -> str:
    """The findings in one of `FORMATS`, without a summary."""
    if output_format not in FORMATS:
        raise ValueError(f"unknown format {output_format!r}; expected one of {', '.join(FORMATS)}")
    if not findings and output_format in TEXT_FORMATS:
        return ""
    module = import_module(f"{__name__}.{output_format}")
    text: str = module.render(findings, Style(color, width, encoding))
    return text
