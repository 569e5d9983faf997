"""statsmodels: a model is given its data when it is built."""

from __future__ import annotations

import re

from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Machine, Value
from leakguard.interpreter.events import scoring
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.sklearn.transformers import learned
from leakguard.libraries.statsmodels import SPEC
from leakguard.model.roles import Role

_SERIES_MODELS = "SARIMAX ARIMA AutoReg ExponentialSmoothing SimpleExpSmoothing Holt"


class Model(Value):
    def __init__(self, name: str, features: Value, labels: Value) -> None:
        self.estimator = Estimator(name, Role.MODEL, {})
        self.in_time = name in _SERIES_MODELS.split()
        self.features, self.labels = features, labels

    def method(self, call: Call) -> Value:
        if call.name.startswith("fit"):
            series = self.labels.table(call.m)
            own_past = Frame(series.uncertain()) if series else NONE
            features = own_past if self.features is NONE else self.features
            self.estimator.method(call.forwarded("fit", features, self.labels))
            return self
        if call.name.removeprefix("get_") in ("predict", "prediction", "forecast"):
            data = call.given(0 if "forecast" not in call.name else 1, "exog")
            if self.features is NONE or (self.in_time and call.given(None, "exog") is None):
                train = self.estimator.train
                return (
                    Unknown(
                        scoring.of_unnamed_rows(call.site, train, ahead="forecast" in call.name)
                    )
                    if train
                    else Unknown()
                )
            # A fit to all rows, looked at on those rows, is inference rather than evaluation.
            if (
                data
                and (table := data.known_table())
                and table.rows != (self.features.table(call.m) or table).rows
            ):
                return self.estimator.method(call.forwarded("predict", data))
        return Unknown()

    def attribute(self, m: Machine, name: str) -> Value:
        if name == "fittedvalues" and self.in_time and (train := self.estimator.train):
            return Unknown(scoring.of_unnamed_rows(m.here, train, ahead=False))
        return Unknown(learned(self.estimator, m)) if name in ("pvalues", "tvalues") else Unknown()


@SPEC.function(
    "statsmodels", "OLS WLS GLS GLM Logit Probit MNLogit Poisson RLM QuantReg " + _SERIES_MODELS
)
def _model(call: Call) -> Value:
    return Model(call.name, call.arg(1, "exog") or NONE, call.arg(0, "endog") or NONE)


@SPEC.function("statsmodels", "ols wls glm logit probit mnlogit poisson rlm quantreg from_formula")
def _formula_model(call: Call) -> Value:
    formula, table = (call.arg(0, "formula") or NONE).text(), call.table(1, "data")
    if table is None:
        return Unknown()
    label, _, terms = formula.partition("~")
    names = re.findall(r"[A-Za-z_]\w*(?![\w(.])", terms)
    features = table.select(names) if is_known(terms) and names else table.uncertain()
    return Model(call.name, Frame(features), Frame(table.select([label.strip()])))


@SPEC.function("statsmodels", "add_constant")
def _add_constant(call: Call) -> Value:
    return call.arg(0, "data") or NONE
