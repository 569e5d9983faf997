"""Findings as text: one module for each output format, imported only when it is asked for."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

from leakguard.model.findings import Finding

TEXT_FORMATS = ("full", "concise")
FORMATS = (*TEXT_FORMATS, "json", "sarif", "github", "gitlab", "junit")
LOG_WIDTH = 140  # where no terminal sets the width


class Style(NamedTuple):
    color: bool = False
    width: int = LOG_WIDTH  # source lines are cut to fit it
    encoding: str = "utf-8"  # characters that it lacks are shown as escapes

    @property
    def prose_width(self) -> int:
        return min(self.width, 100)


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
