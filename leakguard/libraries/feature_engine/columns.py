"""feature-engine: transformers that add lags or drop columns."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Value, constant
from leakguard.interpreter.tables import projection, windows
from leakguard.libraries.feature_engine import SPEC
from leakguard.libraries.sklearn.transformers import RESHAPERS


def _with_lags(step: Estimator, call: Call, table: Table) -> Table:
    """The new columns come from earlier rows alone: each window is shifted by a row or more."""
    table = windows.along(table, step.name, call.site)
    if constant(step.parameter(None, "drop_original")) is True:
        return projection.dropped(table, step.parameter(None, "variables") or Unknown())
    return table


def _without_features(step: Estimator, call: Call, table: Table) -> Table:
    return projection.dropped(table, step.parameter(None, "features_to_drop") or Unknown())


RESHAPERS[SPEC.name, "DropFeatures"] = _without_features
for _name in ("ExpandingWindowFeatures", "LagFeatures", "WindowFeatures"):
    RESHAPERS[SPEC.name, _name] = _with_lags


@SPEC.method(Estimator, "transform_x_y")
def _transform_x_y(step: Estimator, call: Call) -> Value:
    features = step.method(call.forwarded("transform", call.arg(0, "X") or NONE))
    return Seq([features, call.arg(1, "y") or NONE], fixed=True)
