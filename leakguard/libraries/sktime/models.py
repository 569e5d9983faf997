"""sktime: forecasters, their searches and their metrics."""

from __future__ import annotations

from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Machine,
    Value,
)
from leakguard.interpreter.events import scoring
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.tables import (
    windows,
)
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.forecasts import Forecaster, error_of, lagged
from leakguard.libraries.sktime import SPEC
from leakguard.model.roles import Role

SPLITTERS = """
    CutoffSplitter ExpandingGreedySplitter ExpandingWindowSplitter SingleWindowSplitter
    SlidingWindowSplitter TemporalTrainTestSplitter
"""
METRICS = """
    mean_absolute_error mean_absolute_percentage_error mean_absolute_scaled_error
    mean_squared_error mean_squared_percentage_error mean_squared_scaled_error
    median_absolute_error median_absolute_percentage_error median_squared_error
"""
TRANSFORMERS = "BoxCoxTransformer ConditionalDeseasonalizer Deseasonalizer Detrender"

SPEC.function("sktime", SPLITTERS)(lambda call: Estimator.made_by(call, Role.TIME_SPLITTER))
SPEC.function("sktime", TRANSFORMERS)(lambda call: Estimator.made_by(call, Role.TRANSFORMER))
SPEC.function("sktime", "TabularToSeriesAdaptor")(lambda call: call.arg(0, "transformer") or NONE)
SPEC.function("sktime", "plot_series plot_windows plot_correlations")(lambda call: Unknown())


@SPEC.function("sktime", METRICS)
def _metric(call: Call) -> Value:
    return error_of(call, call.table(0, "y_true"), call.table(1, "y_pred"))


SPEC.function("sktime.performance_metrics.forecasting", "*")(
    lambda call: Library("sktime.performance_metrics.forecasting.mean_absolute_error")
)


@SPEC.function("sktime", "load_airline load_lynx load_shampoo_sales load_solar load_PBS_dataset")
def _dataset(call: Call) -> Value:
    table = Table.of(call.m.files.source(call.m, call.name)).select(["y"])
    return Frame(windows.in_time(table, "the rows are a time series", call.site))


@SPEC.function("sktime", "ForecastingHorizon")
class Horizon(Value):
    """The rows whose dates it was made of, if it was."""

    def __init__(self, call: Call) -> None:
        self.dates = (call.arg(0, "values") or NONE).row_table()

    def method(self, call: Call) -> Value:
        return self


@SPEC.function("sktime.forecasting", "*")
@SPEC.function("sktime", "make_reduction")
class HorizonForecaster(Forecaster):
    def method(self, call: Call) -> Value:
        name = call.name
        call = call.with_names(["fh", "X"] if name.startswith("predict") else ["y", "X", "fh"])
        series = call.table(None, "y")
        if name in ("fit", "fit_predict") and series:
            self._fit(call, series)
        elif name in ("clone", "set_params"):
            return self.twin().marked(call.marks())
        elif name == "score" and series:
            return error_of(call, series, self._predict(call))
        elif not name.startswith("predict"):
            return super().method(call)
        return self if name == "fit" else Frame(self._predict(call))

    def _fit(self, call: Call, series: Table) -> None:
        inputs = _inputs(call, series)
        if self.name.endswith("SearchCV"):
            search = call.forwarded(self.name)
            truth, predicted = self.backtest(search, series, inputs)
            error_of(search, truth, predicted, internal=True)
            call.m.put(self.store, "best_params_", Unknown(self.tuned_on(search, series.rows)))
        if horizon := call.given(None, "fh"):
            call.m.put(self.store, "fh", horizon)
        self.learn(call, series, inputs)

    def _predict(self, call: Call) -> Table:
        horizon = call.given(None, "fh") or self.parameter(None, "fh")
        dates = horizon.dates if isinstance(horizon, Horizon) else horizon and horizon.row_table()
        inputs = [call.table(None, "X")]
        return self.forecast(call, inputs, scoring.ANY_DATES if dates else scoring.LATER_DATES)

    def attribute(self, m: Machine, name: str) -> Value:
        return self if name == "best_forecaster_" else super().attribute(m, name)

    def operator(
        self, m: Machine, operator: str, other: Value | None, swapped: bool
    ) -> Value | None:
        return self  # a pipeline, whose steps are fitted with it


def _inputs(call: Call, series: Table) -> list[Table | None]:
    return [lagged(series), call.table(None, "X")]


@SPEC.function("sktime.forecasting.model_evaluation", "evaluate")
def _evaluate(call: Call) -> Value:
    call = call.with_names(["forecaster", "cv", "y", "X"])
    model, series = call.arg(None, "forecaster"), call.table(None, "y")
    if not (isinstance(model, Forecaster) and series):
        return call.unknown()
    return error_of(call, *model.backtest(call, series, _inputs(call, series)))
