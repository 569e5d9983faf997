"""What estimators keep between calls, beside what the interpreter knows of."""

from __future__ import annotations

from collections.abc import Hashable, Sequence

from leakguard.interpreter.domain.journal import Field, Mapped
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.values import Call, Value
from leakguard.model.events import Metric

FITTED_ON = Field[Table | None](None)
FITTED_PARTS = Field[tuple[Value, ...]](())  # a union's own copies of its transformers
MONITORED = Field[Sequence[Metric]](())  # what it computes on validation rows
OWN_SCORES = Field(NO_MARKS)  # of a search's folds, or of the rows that a fit watched
BEST_MODEL = Field[Value | None](None)
BEST_PARAMETERS = Field(NO_MARKS)
FOLDS_MADE_AT = Mapped[Hashable, int]()  # the tick at which each set of folds was cut
LAST_FIT = Field[Call | None](None)  # of a selector that can predict
