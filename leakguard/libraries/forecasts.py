"""What forecasting libraries share: a model learns from a series, and predicts later dates."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from copy import copy
from typing import Self

from leakguard.interpreter.domain.estimators import CHECKPOINTS, Estimator
from leakguard.interpreter.domain.journal import Field, Store
from leakguard.interpreter.domain.marks import Marks, without_kind
from leakguard.interpreter.domain.rows import RowSet
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Machine, Value
from leakguard.interpreter.events import scoring, splitting, training
from leakguard.interpreter.tables import windows
from leakguard.libraries.named_inputs import train_on
from leakguard.libraries.sklearn.splitters import side_of, sides
from leakguard.libraries.steering import steered_on
from leakguard.model.events import Guard, Kind, Metric, Trait
from leakguard.model.roles import Role

SERIES = Field[Table | None](None)  # of the last fit


class Forecaster(Estimator):
    """A subclass reads its library's arguments in `method`."""

    def __init__(self, call: Call) -> None:
        positional = {str(place): value for place, value in enumerate(call.args)}
        super().__init__(call.name, Role.MODEL, positional | call.kwargs)
        self.marks = call.m.control

    def twin(self) -> Self:
        twin = copy(self)
        twin.store = Store(self.store)
        return twin

    def learn(self, call: Call, series: Table, inputs: Sequence[Table | None]) -> Self:
        """`inputs` are the features, of which the series' own past may be one."""
        m, features = call.m, _side_by_side(series, series.rows, inputs)
        features = windows.in_time(features, f"{self.name} forecasts them", call.site)
        train_on(self, call, features, series)
        SERIES.put(m, self, series)
        return self

    def forecast(
        self, call: Call, inputs: Sequence[Table | None] = (), rows: RowSet = scoring.LATER_DATES
    ) -> Table:
        name = new_symbol()
        blank = Table(rows, {name: Column(bases=frozenset({name}))})
        if self.train is None:
            return blank
        settings = self.marks | CHECKPOINTS.of(self)
        features = _side_by_side(blank, rows, inputs)
        predicted = training.predict(call.m, self.train, call.site, features, Form.PLAIN, settings)
        return predicted.replace(array=False)

    def backtest(
        self, call: Call, series: Table, inputs: Sequence[Table | None], start: Hashable = ""
    ) -> tuple[Table, Table]:
        """The later part of the series, and a copy's forecasts of it. One origin stands for all."""
        event = splitting.split(
            call.m, call.name, call.site, series, None, guard=Guard.TIME, folds=False, seed=start
        )
        event.folds = True
        past, future = (side_of(series, rows, Guard.TIME) for rows in sides(event))
        return future, self.twin().learn(call, past, inputs).forecast(call, inputs, future.rows)

    def tuned_on(self, call: Call, rows: RowSet) -> Marks:
        return steered_on(call, Kind.CHOICE, call.name, rows, Trait.SEARCH)

    def attribute(self, m: Machine, name: str) -> Value:
        return self.parameter(None, name) or Unknown(self.marks)

    def method(self, call: Call) -> Value:
        return call.unknown(self.marks, receiver=self)


def lagged(table: Table | None) -> Table | None:
    """Its earlier values. A lag may well take back all that a column looked ahead."""
    if table is None:
        return None
    moved = windows.from_other_rows(table, "lags", own_row_too=False)
    return moved.map(lambda c: c._replace(marks=without_kind(c.marks, Kind.LOOK_AHEAD)))


def _side_by_side(series: Table, rows: RowSet, inputs: Sequence[Table | None]) -> Table:
    """The libraries match covariates to a series by their dates, however far they reach."""
    result = series.select([]).replace(rows=rows, grain=None, row_scope=0)
    for table in filter(None, inputs):
        own = table.narrowed(table.rows.at(rows)) if table.rows.overlaps(rows) else table
        result = result.assign(own.columns).uncertain(own.certainty).with_caveats(*own.caveats)
        if own.rest:
            result = result.replace(rest=own.rest, dropped=result.dropped | own.dropped)
        result = result.replace(marks=result.marks | own.marks)
    return result


def error_of(
    call: Call, truth: Table | None, predicted: Table | None, *, internal: bool = False
) -> Value:
    with call.m.scoring_as(None, internal=internal):
        return Unknown(scoring.compare(call, Metric.REGRESSION, truth, predicted))


def predicted_columns(table: Table) -> Table:
    """All the forecasts in a frame, as one column."""
    marks = table.all_marks()
    return table.only(new_symbol(), Column(marks, frozenset({new_symbol()})))
