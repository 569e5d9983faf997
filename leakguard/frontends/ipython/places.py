"""Which cell and row a running frame belongs to, and which notebook the kernel serves."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from types import FrameType, TracebackType
from typing import Any

from leakguard.frontends.ipython.history import CellHistory, CellRun
from leakguard.model.findings import Finding, Span
from leakguard.runtime.sites import Caller, CallSite
from leakguard.syntax.document import is_notebook


def notebook_path(shell: Any) -> str:
    """VS Code and Jupyter Server each tell the kernel. Otherwise a name is made up."""
    told = shell.user_ns.get("__vsc_ipynb_file__") or os.environ.get("JPY_SESSION_NAME", "")
    if is_notebook(told) and os.path.isfile(told):
        return os.path.abspath(told)
    return os.path.abspath("IPython session.ipynb")


def with_spans(finding: Finding, convert: Callable[[Span], Span]) -> Finding:
    return finding._replace(
        span=convert(finding.span),
        statement=convert(finding.statement),
        trace=tuple(label._replace(span=convert(label.span)) for label in finding.trace),
    )


class CellLocator:
    """IPython's file names do not tell runs apart: equal cells share one, as do all timed ones."""

    def __init__(self, shell: Any, history: CellHistory) -> None:
        self._shell, self._history = shell, history

    def site_of(self, caller: Caller) -> CallSite | None:
        """None for a call that is made in a file."""
        frames = caller.frames
        if not frames or not self._in_cell(frames[0]):
            return None
        run = self._run_of(frames[0])
        site = Caller(frames).site
        if _is_under_line_magic(frames, run):
            row = frames[1].f_lineno + _skipped_rows(run)
            return CallSite(run.filename, row, row, 0, None)
        skipped = _skipped_rows(run)
        return site._replace(
            filename=run.filename, row=site.row + skipped, end_row=site.end_row + skipped
        )

    def failing_row(self, traceback: TracebackType | None, run: CellRun) -> int:
        """The row at the top level of the cell that raised, or 0 if none was run."""
        rows = []
        while traceback:
            frame = traceback.tb_frame
            if self._in_cell(frame) and frame.f_code.co_name == "<module>":
                rows.append(traceback.tb_lineno + _skipped_rows(run))
            traceback = traceback.tb_next
        return rows[-1 if _has_cell_magic(run) else 0] if rows else 0

    def _in_cell(self, frame: FrameType) -> bool:
        filename = frame.f_code.co_filename
        return frame.f_globals is self._shell.user_global_ns and bool(
            filename.startswith("<") or self._shell.compile.format_code_name(filename)
        )

    def _run_of(self, frame: FrameType) -> CellRun:
        """A function belongs to the latest run that defines it at that row."""
        code, runs = frame.f_code, self._history.runs
        name = code.co_qualname.partition(".")[0]
        if name.startswith("<"):
            named = self._shell.compile.format_code_name(code.co_filename)
            if name == "<module>" or not named:
                return runs[-1]
            return next((it for it in runs if named[1] == f"In[{it.count}]"), runs[-1])
        for run in reversed(runs):
            if name in run.binds:
                row = code.co_firstlineno + _skipped_rows(run)
                if any(name in it.binds and row in it.rows for it in run.statements):
                    return run
        return runs[-1]


def _has_cell_magic(run: CellRun) -> bool:
    return run.text.lstrip().startswith("%%")


def _is_under_line_magic(frames: Sequence[FrameType], run: CellRun) -> bool:
    code = frames[0].f_code
    timed = code.co_filename.startswith(("<timed ", "<magic-", "<string>"))
    return timed and len(frames) > 1 and not _has_cell_magic(run)


def _skipped_rows(run: CellRun) -> int:
    """IPython counts rows from the first line of code, after blank lines and a cell magic."""
    body = run.text.lstrip()
    if body.startswith("%%"):
        body = body.partition("\n")[2].lstrip()
    return run.text.count("\n", 0, len(run.text) - len(body))
