"""statsforecast and mlforecast: frames with a row for each series and date."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.symbols import new_symbol
from leakguard.interpreter.domain.table import Column, Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Const,
    Machine,
    Value,
)
from leakguard.interpreter.tables import (
    combining,
    windows,
)
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.forecasts import SERIES, Forecaster, error_of, lagged, predicted_columns
from leakguard.libraries.nixtla import SPEC

LOSSES = "bias mae mape mase mse msse rmae rmse rmsse smape"
_SIGNATURES = {
    "StatsForecast.predict": "h X_df",
    "StatsForecast.forecast": "h df X_df",
    "StatsForecast.cross_validation": "h df",
    "MLForecast.predict": "h",
    "MLForecast.fit": "df id_col time_col target_col",
    "MLForecast.preprocess": "df id_col time_col target_col",
}
_KEYS = {"id_col": "unique_id", "time_col": "ds"}


@SPEC.function("statsforecast", "StatsForecast")
@SPEC.function("mlforecast", "MLForecast")
class PanelForecaster(Forecaster):
    def method(self, call: Call) -> Value:
        name = call.name
        call = call.with_names(_SIGNATURES.get(f"{self.name}.{name}", "df").split())
        given = call.given(None, "df") or self.parameter(None, "df")
        table = given and given.table(call.m)
        if name in ("fit", "forecast", "fit_predict") and table:
            self.learn(call, *self._data(call, table))
        if name == "fit":
            return self
        if name in ("predict", "forecast", "fit_predict"):
            return self._named(call.m, self.forecast(call, [call.table(None, "X_df")]))
        if name == "forecast_fitted_values" and (series := SERIES.of(self)):
            return self._named(call.m, self.forecast(call, (), series.rows), series)
        if name == "cross_validation" and table:
            truth, predicted = self.backtest(call, *self._data(call, table))
            return self._named(call.m, predicted, truth)
        if name == "preprocess" and table:
            return Frame(windows.along(table, "a lag", call.site))
        return Unknown() if name == "plot" else super().method(call)

    def _data(self, call: Call, table: Table) -> tuple[Table, list[Table | None]]:
        target = (call.arg(None, "target_col") or Const("y")).text()
        keys = [(call.arg(None, key) or Const(name)).text() for key, name in _KEYS.items()]
        series, others = table.select([target]), table.drop([target, *keys])
        # Only some statistical models read the other columns.
        return series, [lagged(series), others if self.name == "MLForecast" else others.uncertain()]

    def _models(self, m: Machine) -> dict[str, Value]:
        given = self.parameter(0, "models") or Unknown()
        if isinstance(given, Dict):
            return {str(name): model for name, model in given.store.items()}
        return {
            (model.parameter(None, "alias") or Const(model.name)).text()
            if isinstance(model, Estimator)
            else new_symbol(): model
            for model in (given.items if isinstance(given, Seq) else [given])
        }

    def _named(self, m: Machine, predicted: Table, truth: Table | None = None) -> Value:
        """A column for each model."""
        keys = {key: Column(bases=frozenset({key})) for key in _KEYS.values()}
        forecasts = dict.fromkeys(self._models(m), predicted.merged())
        table = (truth or predicted.select([])).assign(keys | forecasts)
        return Frame(table.replace(dialect=""))

    def attribute(self, m: Machine, name: str) -> Value:
        if name in ("models", "models_") and self.name == "MLForecast":
            return Dict(self._models(m).items())
        return super().attribute(m, name)


@SPEC.function("utilsforecast", f"evaluate {LOSSES}")
def _evaluate(call: Call) -> Value:
    table, target = call.table(0, "df"), (call.arg(None, "target_col") or Const("y")).text()
    if table is None:
        return Unknown()
    error = error_of(call, table.select([target]), predicted_columns(table.drop([target])))
    return Frame(combining.rowless_values(error.marks))


SPEC.function("utilsforecast", "plot_series")(lambda call: Unknown())
SPEC.function("utilsforecast", "fill_gaps")(lambda call: call.arg(0, "df") or NONE)
