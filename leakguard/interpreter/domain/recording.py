"""What each expression of a run came to. It is only appended to; `trace/` indexes it on demand."""

from __future__ import annotations

from typing import Any

from leakguard.interpreter.domain.table import Table
from leakguard.syntax import ir

MOST_ENTRIES = 200_000  # a longer run is not recorded to its end, and gets no repairs


class Evaluations:
    def __init__(self) -> None:
        # The expression or target, its value, that value's table at the time, and the scope.
        self.entries: list[tuple[ir.Expr, Any, Table | None, Any]] = []
        self.writes: set[int] = set()  # the entries that are assignments

    @property
    def complete(self) -> bool:
        return len(self.entries) < MOST_ENTRIES
