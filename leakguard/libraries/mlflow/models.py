"""MLflow: models that are logged, loaded and evaluated."""

from __future__ import annotations

import os

from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Value
from leakguard.interpreter.events import scoring
from leakguard.libraries.mlflow import SPEC
from leakguard.libraries.python.builtins import snapshot
from leakguard.libraries.python.storage import write_file
from leakguard.model.events import Metric


@SPEC.function("mlflow", "log_model save_model")
def _log_model(call: Call) -> Value:
    model = call.arg(0, "sk_model", "xgb_model", "lgb_model", "cb_model", "model") or NONE
    name = (call.arg(1, "artifact_path", "name", "path") or Value()).text()
    write_file(call.m, _model_file(name), snapshot(model))
    return Unknown()


@SPEC.function("mlflow", "load_model")
def _load_model(call: Call) -> Value:
    written = call.m.files.read(call.m, _model_file((call.arg(0, "model_uri") or Value()).text()))
    return snapshot(written) if written else Unknown()


def _model_file(uri: str) -> str:
    """Runs differ in their ids, and keep a model under the same name."""
    return f"mlflow model {os.path.basename(uri)}"


@SPEC.function("mlflow", "evaluate")
def _evaluate(call: Call) -> Value:
    return Unknown(scoring.compare(call, Metric.OTHER, None, None))
