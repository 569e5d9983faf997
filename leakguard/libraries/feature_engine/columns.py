"""feature-engine: transformers that add or drop columns."""

from __future__ import annotations

from itertools import product

from leakguard.interpreter.domain.containers import Seq, names_in
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.symbols import is_known
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Value, constant, is_none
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


def _names(step: Estimator, parameter: str) -> list[str]:
    given = step.parameter(None, parameter)
    return names_in(given)[0] if given and not is_none(given) else []


def _with_combinations(step: Estimator, call: Call, table: Table) -> Table:
    """Each new column is computed from others of its row, and is named after them."""
    variables, references = _names(step, "variables"), _names(step, "reference")
    functions = _names(step, "func")
    if references:
        new = {f"{v}_{f}_{r}": [v, r] for v, f, r in product(variables, functions, references)}
    else:
        names = _names(step, "new_variables_names")
        new = dict.fromkeys(names or ["_".join([f, *variables]) for f in functions], variables)
    table = table.assign(
        {name: table.select(read).merged() for name, read in new.items() if is_known(name)}
    )
    drops = constant(step.parameter(None, "drop_original")) is True
    return table.drop(variables + references) if drops else table


RESHAPERS[SPEC.name, "MathFeatures"] = RESHAPERS[SPEC.name, "RelativeFeatures"] = _with_combinations
RESHAPERS[SPEC.name, "DropFeatures"] = _without_features
for _name in ("ExpandingWindowFeatures", "LagFeatures", "WindowFeatures"):
    RESHAPERS[SPEC.name, _name] = _with_lags


@SPEC.method(Estimator, "transform_x_y")
def _transform_x_y(step: Estimator, call: Call) -> Value:
    features = step.method(call.forwarded("transform", call.arg(0, "X") or NONE))
    return Seq([features, call.arg(1, "y") or NONE], fixed=True)
