"""Prophet: a curve through the columns `ds` and `y`, and the regressors that are added."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.journal import Field
from leakguard.interpreter.domain.rows import Source, symbolic
from leakguard.interpreter.domain.table import Column, Form, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Machine,
    Value,
)
from leakguard.interpreter.events import scoring
from leakguard.interpreter.tables import (
    combining,
    projection,
)
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries import pandas
from leakguard.libraries.forecasts import Forecaster, error_of
from leakguard.libraries.prophet import SPEC
from leakguard.libraries.python.builtins import snapshot

REGRESSORS = Field[tuple[Value, ...]](())
HISTORY = Field[Table | None](None)


@SPEC.function("prophet fbprophet", "Prophet")
class Prophet(Forecaster):
    def regressors(self, m: Machine, table: Table) -> list[Table]:
        names = REGRESSORS.of(self)
        return [projection.columns(m, table, Seq(names))] if names else []

    def method(self, call: Call) -> Value:
        m, name = call.m, call.name
        if name == "add_regressor":
            REGRESSORS.put(m, self, (*REGRESSORS.of(self), call.arg(0, "name") or Unknown()))
        if name.startswith("add_"):
            return self
        if name == "fit" and (table := call.table(0, "df")):
            HISTORY.put(m, self, table)
            return self.learn(call, table.select(["y"]), self.regressors(m, table))
        if name == "make_future_dataframe":
            with_history = call.constant(2, "include_history") is not False
            return _dated(Table(scoring.ANY_DATES if with_history else scoring.LATER_DATES, {}))
        if name == "predict":
            return self._predict(call, call.table(0, "df") or HISTORY.of(self))
        return Unknown() if name.startswith("plot") else super().method(call)

    def _predict(self, call: Call, table: Table | None) -> Value:
        if table is None:
            return Unknown()
        apart = self.train and table.rows.overlaps(self.train.rows) is False
        held_out = (
            apart and table.rows.cuts and not set(table.rows.sources).isdisjoint(_sources(self))
        )
        own_dates = scoring.has_only_dates(table.rows) or held_out
        # Other rows are most often matched to the labels by date, so those say which are scored.
        rows = table.rows if own_dates else scoring.ANY_DATES
        predicted = self.forecast(call, self.regressors(call.m, table), rows)
        return _dated(predicted.only("yhat", predicted.merged()))


def _sources(model: Prophet) -> list[Source]:
    return symbolic(model.train.rows).sources if model.train else []


def _dated(table: Table) -> Frame:
    dates = Column(bases=frozenset({"ds"}), form=Form.TIMES)
    return Frame(table.assign({"ds": dates}).replace(dialect=pandas.SPEC.name))


@SPEC.function("prophet fbprophet", "cross_validation")
def _cross_validation(call: Call) -> Value:
    model = call.arg(0, "model")
    table = HISTORY.of(model) if isinstance(model, Prophet) else None
    if not (isinstance(model, Prophet) and table):
        return call.unknown()
    truth, predicted = model.backtest(call, table.select(["y"]), model.regressors(call.m, table))
    return _dated(truth.assign({"yhat": predicted.merged()}))


@SPEC.function("prophet fbprophet", "performance_metrics plot_cross_validation_metric")
def _performance(call: Call) -> Value:
    table = call.table(0, "df", "df_cv")
    error = error_of(call, table and table.select(["y"]), table and table.select(["yhat"]))
    return Frame(combining.rowless_values(error.marks))


SPEC.function("prophet fbprophet", "model_to_json model_from_json")(
    lambda call: snapshot(call.arg(0, "model", "model_json") or NONE)
)
SPEC.function(
    "prophet fbprophet",
    "plot_plotly plot_components_plotly add_changepoints_to_plot regressor_coefficients",
)(lambda call: Unknown())
