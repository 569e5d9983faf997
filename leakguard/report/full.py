"""Each finding with its excerpts, as an audit and a guard also show it."""

from leakguard.model.display.diagnostics import render_findings as render

__all__ = ["render"]
