"""darts: models, backtests and metrics."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import CHECKPOINTS, Estimator
from leakguard.interpreter.domain.journal import Mapped
from leakguard.interpreter.domain.marks import NO_MARKS
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import (
    NONE,
    Call,
    Value,
)
from leakguard.interpreter.events import scoring
from leakguard.libraries.darts import SPEC
from leakguard.libraries.darts.series import like
from leakguard.libraries.forecasts import Forecaster, error_of, lagged
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.python.storage import path_in, write_file
from leakguard.libraries.steering import steered_on
from leakguard.model.events import Kind

METRICS = """
    ae ape arre coefficient_of_variation err mae mape marre mase merr mql mse msse ope qr ql
    r2_score rho_risk rmse rmsle rmsse sape se sle smape wmape
"""
_FIT = ["series", "past_covariates", "future_covariates", "val_series"]
_BEST_CHECKPOINT = Mapped[str, Value]()  # by class, the last model that was fitted with one


@SPEC.function("darts.models", "*")
class SeriesModel(Forecaster):
    def method(self, call: Call) -> Value:
        name = call.name
        if name == "predict":
            call = call.with_names(["n", *_FIT[:3]])
            given = call.given(None, "series") or self.parameter(None, "last series")
            return like(given, self.forecast(call, _inputs(call)))
        if name == "save":
            write_file(call.m, path_in(call), snapshot(self))
            return NONE
        if name == "gridsearch":
            return self._search(call.with_names(["parameters", *_FIT[:3]]))
        call = call.with_names(_FIT if name == "fit" else _FIT[:3])
        series = call.table(None, "series")
        if series and name == "fit":
            return self._fit(call, series)
        if series and name in ("historical_forecasts", "backtest"):
            return self._historical(call, series)
        return super().method(call)

    def _fit(self, call: Call, series: Table) -> Value:
        m = call.m
        m.put(
            self.store,
            "last series",
            Seq([]) if isinstance(call.arg(None, "series"), Seq) else NONE,
        )
        self.learn(call, series, _inputs(call))
        CHECKPOINTS.put(m, self, NO_MARKS)
        if table := call.table(None, "val_series"):
            # Validation series often start with the end of the training series, as its context.
            rows = scoring.later_part(table.rows, series.rows)
            kept = steered_on(call, Kind.CHECKPOINT, self.name, rows)
            _BEST_CHECKPOINT.put(m, self.name, self.twin().marked(kept))
            if any(map(_stops_early, self.parameters().values())):
                CHECKPOINTS.put(m, self, kept)
        return self

    def _historical(self, call: Call, series: Table) -> Value:
        if given := call.given(None, "historical_forecasts"):
            return error_of(call, series, given.table(call.m))
        if call.constant(None, "retrain") is False:
            truth, predicted = series, self.forecast(call, _inputs(call))
        else:
            start = (call.arg(None, "start") or NONE).text()
            truth, predicted = self.backtest(call, series, _inputs(call), start)
        if call.name == "backtest":
            return error_of(call, truth, predicted)
        return like(call.arg(None, "series"), predicted)

    def _search(self, call: Call) -> Value:
        series = call.table(None, "series")
        if series is None:
            return super().method(call)
        if truth := call.table(None, "val_series"):
            predicted = self.twin().learn(call, series, _inputs(call)).forecast(call)
        elif call.given(None, "forecast_horizon"):
            start = (call.arg(None, "start") or NONE).text()
            truth, predicted = self.backtest(call, series, _inputs(call), start)
        else:
            return Seq([self.twin(), Unknown(), Unknown()], fixed=True)
        error, choice = (
            error_of(call, truth, predicted, internal=True),
            self.tuned_on(call, truth.rows),
        )
        return Seq([self.twin().marked(choice), Unknown(choice), error], fixed=True)


def _inputs(call: Call) -> list[Table | None]:
    own, past, future = (call.table(None, name) for name in _FIT[:3])
    return [lagged(own), lagged(past), future]


def _stops_early(value: Value, depth: int = 0) -> bool:
    if isinstance(value, Dict | Seq) and depth < 3:
        parts = value.store.values() if isinstance(value, Dict) else value.items
        return any(_stops_early(part, depth + 1) for part in parts)
    return isinstance(value, Estimator) and value.name == "EarlyStopping"


def _class_of(call: Call) -> str:
    return call.subject or "The model"


@SPEC.function("darts", "gridsearch")
def _gridsearch(call: Call) -> Value:
    return SeriesModel(call.forwarded(_class_of(call))).method(call)


@SPEC.function("darts", "load_from_checkpoint")
def _from_checkpoint(call: Call) -> Value:
    best = _BEST_CHECKPOINT.get(call.m, _class_of(call))
    if best and call.constant(3, "best", default=True) is True:
        return best
    return SeriesModel(call.forwarded(_class_of(call)))


@SPEC.function("darts", "load")
def _load(call: Call) -> Value:
    return call.m.files.read(call.m, path_in(call)) or SeriesModel(call.forwarded(_class_of(call)))


@SPEC.function("darts", METRICS)
def _metric(call: Call) -> Value:
    return error_of(call, call.table(0, "actual_series"), call.table(1, "pred_series"))
