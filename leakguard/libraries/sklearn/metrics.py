"""Metrics, scorers and the displays that compute one."""

from __future__ import annotations

from leakguard.interpreter.domain.containers import Dict, Seq
from leakguard.interpreter.domain.estimators import Estimator
from leakguard.interpreter.domain.marks import Marks
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import NONE, Call, Machine, Value
from leakguard.interpreter.events import scoring
from leakguard.interpreter.python.imports import Library
from leakguard.interpreter.python.objects import Function
from leakguard.libraries.sklearn import SPEC
from leakguard.model.events import Metric
from leakguard.model.role_events import METRICS
from leakguard.model.roles import Role

_DISPLAYS = {
    "ConfusionMatrixDisplay": Metric.LABELS,
    "RocCurveDisplay": Metric.ROC,
    "DetCurveDisplay": Metric.ROC,
    "PrecisionRecallDisplay": Metric.PRECISION_RECALL,
    "PredictionErrorDisplay": Metric.REGRESSION,
}
_OLD_PLOTS = {
    "plot_confusion_matrix": Metric.LABELS,
    "plot_roc_curve": Metric.ROC,
    "plot_precision_recall_curve": Metric.PRECISION_RECALL,
}


@SPEC.role_function(*METRICS)
def _metric_function(library: Library, role: Role, call: Call) -> Value:
    measured = Unknown(metric_call(call, METRICS[role]))
    if library.name in ("roc_curve", "precision_recall_curve", "det_curve"):
        # The thresholds are only candidates, until one is picked by the other two.
        return Seq([measured, Unknown(measured.marks), Unknown()], fixed=True)
    return measured


def metric_named(name: str) -> Metric:
    name = name.lower()
    if name in ("accuracy", "acc", "error", "merror", "binary_error", "multi_error") or (
        name.endswith("accuracy") and "balanced" not in name
    ):
        return Metric.ACCURACY
    for fragments, metric in (
        (("average_precision", "aucpr", "pr_auc"), Metric.PRECISION_RECALL),
        (("auc",), Metric.ROC),
        (("f1", "precision", "recall", "balanced"), Metric.LABELS),
        (("log_loss", "logloss", "brier"), Metric.PROBABILITY),
        (("error", "r2", "mse", "mae"), Metric.REGRESSION),
    ):
        if any(fragment in name for fragment in fragments):
            return metric
    return Metric.OTHER


def metrics_in(m: Machine, value: Value) -> list[Metric]:
    """What a `scoring` or `metrics` argument measures."""
    if isinstance(value, Seq | Dict):
        items = value.items if isinstance(value, Seq) else list(value.store.values())
        return [metric for item in items if item is not value for metric in metrics_in(m, item)]
    if isinstance(value, Library):
        return [METRICS.get(value.role(m) or Role.MODEL, Metric.OTHER)]
    return [metric_named(value.name if isinstance(value, Estimator | Function) else value.text())]


class OfClasses(Library):
    """A scorer that hands its metric what `predict` gives."""


@SPEC.function("sklearn", "make_scorer get_scorer")
def _scorer(call: Call) -> Value:
    metric = call.arg(0, "score_func") or NONE
    asks_for_scores = call.constant(None, "response_method") not in (None, "predict") or any(
        call.constant(None, name) for name in ("needs_proba", "needs_threshold")
    )
    plain = call.name == "make_scorer" and not asks_for_scores and not call.has_unknown_arguments
    return OfClasses(metric.dotted) if plain and isinstance(metric, Library) else metric


def _from_estimator(call: Call, metric: Metric) -> Value:
    model, data = call.arg(0, "estimator") or NONE, call.arg(1, "X") or NONE
    method = "predict" if metric in (Metric.LABELS, Metric.REGRESSION) else "predict_proba"
    predicted = model.method(call.forwarded(method, data))
    return Unknown(
        metric_call(call.forwarded(call.name, call.arg(2, "y") or NONE, predicted), metric)
    )


def _register(display: str, metric: Metric) -> None:
    SPEC.function("sklearn.metrics", f"{display}.from_estimator")(
        lambda call: _from_estimator(call, metric)
    )
    SPEC.function("sklearn.metrics", f"{display}.from_predictions")(
        lambda call: Unknown(metric_call(call, metric))
    )


for _display, _metric in _DISPLAYS.items():
    _register(_display, _metric)
SPEC.function("sklearn", " ".join(_OLD_PLOTS))(
    lambda call: _from_estimator(call, _OLD_PLOTS[call.name])
)
SPEC.function("sklearn", "auc")(lambda call: Unknown(call.marks()))
SPEC.function(
    "sklearn",
    "silhouette_score calinski_harabasz_score davies_bouldin_score "
    "plot_tree export_graphviz export_text check_is_fitted",
)(lambda call: Unknown())


def metric_call(call: Call, metric: Metric) -> Marks:
    truth = call.table(0, "y_true", "y", "target")
    predicted = call.table(1, "y_pred", "y_score", "y_prob", "y_proba", "probas_pred")
    return scoring.compare(call, metric, truth, predicted)
