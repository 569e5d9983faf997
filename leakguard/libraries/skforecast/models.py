"""skforecast: forecasters, backtests and searches."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Number, Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Value,
)
from leakguard.interpreter.tables import (
    filtering,
)
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.forecasts import Forecaster, error_of, lagged
from leakguard.libraries.skforecast import SPEC
from leakguard.libraries.sklearn.transformers import learned

FORECASTERS = """
    ForecasterAutoreg ForecasterAutoregCustom ForecasterAutoregDirect ForecasterAutoregMultiSeries
    ForecasterAutoregMultiVariate ForecasterDirect ForecasterDirectMultiVariate ForecasterSarimax
    ForecasterEquivalentDate ForecasterRecursive ForecasterRecursiveMultiSeries ForecasterStats
"""
_SUFFIXES = ("forecaster", "forecaster_multiseries", "sarimax", "stats")
_SEARCHES = ("grid_search", "random_search", "bayesian_search")
_BY_PLACE = ["forecaster", "y", "cv"]


@SPEC.function("skforecast", FORECASTERS)
class LagForecaster(Forecaster):
    def method(self, call: Call) -> Value:
        if call.name.startswith("predict"):
            return Frame(self.forecast(call, [call.table(None, "exog")]))
        call = call.with_names(["y", "exog"])
        if call.name == "fit" and (series := call.table(None, "y", "series")):
            return self.learn(call, series, _inputs(call, series))
        if call.name == "get_feature_importances":
            return Unknown(learned(self, call.m))
        return super().method(call)


def _inputs(call: Call, series: Table) -> list[Table | None]:
    return [lagged(series), call.table(None, "exog")]


@SPEC.function(
    "skforecast",
    " ".join(f"{verb}_{suffix}" for verb in ("backtesting", *_SEARCHES) for suffix in _SUFFIXES),
)
def _backtest(call: Call) -> Value:
    m, call = call.m, call.with_names(_BY_PLACE)
    model, series = call.arg(None, "forecaster"), call.table(None, "y", "series")
    if not (isinstance(model, Forecaster) and series):
        return call.unknown()
    folds, inputs = call.arg(None, "cv"), _inputs(call, series)
    start = call.arg(None, "initial_train_size") or (
        folds.parameter(1, "initial_train_size") if isinstance(folds, Estimator) else None
    )
    if isinstance(start, Number) and start.rows and series.rows != start.rows:
        # The length of an earlier part says exactly where the forecasts begin.
        future = filtering.remove(m, series, start.rows)
        past = series.narrowed(series.rows.at(start.rows))
        truth = future
        predicted = model.twin().learn(call, past, inputs).forecast(call, inputs, future.rows)
    else:
        truth, predicted = model.backtest(call, series, inputs, (start or NONE).text())
    searches = call.name.startswith(_SEARCHES)
    error = error_of(call, truth, predicted, internal=searches)
    if not searches:
        return Seq([error, Frame(predicted)], fixed=True)
    choice = Unknown(model.tuned_on(call, truth.rows))
    if call.constant(None, "return_best", default=True) is True:
        m.put(model.store, "best parameters", choice)
        model.learn(call, series, inputs)
    return choice
