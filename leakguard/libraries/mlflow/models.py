"""MLflow: models that are logged, loaded and evaluated."""

from __future__ import annotations

import os

from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Const, Machine, Value
from leakguard.interpreter.events import scoring
from leakguard.interpreter.python.objects import Function
from leakguard.interpreter.tables import projection
from leakguard.interpreter.tables.frames import Frame
from leakguard.libraries.mlflow import SPEC
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.python.storage import write_file
from leakguard.model.events import Metric


class LoggedModel(Value):
    def __init__(self, name: str) -> None:
        self.name = name

    def attribute(self, m: Machine, name: str) -> Value:
        return Const(self.name) if name == "model_uri" else Unknown()


@SPEC.function("mlflow", "log_model save_model")
def _log_model(call: Call) -> Value:
    model = (
        call.arg(
            0, "sk_model", "xgb_model", "lgb_model", "cb_model", "spark_model", "pr_model", "model"
        )
        or NONE
    )
    name = (call.arg(1, "artifact_path", "name", "path") or Value()).text()
    write_file(call.m, _model_file(name), snapshot(model))
    return LoggedModel(name)


@SPEC.function("mlflow", "load_model")
def _load_model(call: Call) -> Value:
    written = call.m.files.read(call.m, _model_file((call.arg(0, "model_uri") or Value()).text()))
    return snapshot(written) if written else Unknown()


def _model_file(uri: str) -> str:
    """Runs differ in their ids, and keep a model under the same name."""
    return f"mlflow model {os.path.basename(uri)}"


class EvaluationData(Frame):
    """A table with the names of its columns of labels and predictions."""

    def __init__(self, table: Table, options: dict[str, Value]) -> None:
        super().__init__(table)
        self.options = options


@SPEC.function("mlflow", "from_pandas from_spark from_numpy")
def _dataset(call: Call) -> Value:
    table = call.table(0, "df", "features")
    return EvaluationData(table, call.kwargs) if table else Unknown()


@SPEC.function("mlflow", "evaluate")
def _evaluate(call: Call) -> Value:
    m, model, data = call.m, call.given(0, "model"), call.table(1, "data")
    dataset = call.arg(1, "data")
    options = (dataset.options if isinstance(dataset, EvaluationData) else {}) | call.kwargs
    targets, predictions = options.get("targets"), options.get("predictions")
    if data and predictions and not model:
        columns = (data.select([name.text()]) for name in (targets or Value(), predictions))
        return Unknown(scoring.compare(call, Metric.OTHER, *columns))
    if not (model and data and targets):
        return Unknown(scoring.compare(call, Metric.OTHER, None, None))
    if isinstance(model, Const):
        model = _load_model(call.forwarded("load_model", model))
    labels = targets.known_table()
    if labels is None:
        data, labels = data.drop([targets.text()]), data.select([targets.text()])
    if names := call.given(None, "feature_names"):
        data = data if data.array else projection.columns(m, data, names)
    if isinstance(model, Function):
        predicted = model.invoke(call.forwarded("", Frame(data)))
    else:
        predicted = model.method(call.forwarded("predict", Frame(data)))
    return Unknown(scoring.compare(call, Metric.OTHER, labels, predicted.table(m)))
