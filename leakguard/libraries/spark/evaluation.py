"""Spark ML: evaluators and summaries, and the columns that they read."""

from __future__ import annotations

from leakguard.interpreter.domain.state import Place
from leakguard.interpreter.domain.table import Table
from leakguard.interpreter.domain.unknowns import Unknown
from leakguard.interpreter.domain.values import Call, Const, Machine, Value, constant
from leakguard.interpreter.events import scoring
from leakguard.interpreter.tables import elementwise, projection
from leakguard.libraries.spark import SPEC
from leakguard.libraries.spark.stages import Stage
from leakguard.model.events import Metric

# The default metric of each, and the parameter that names the column of predictions.
EVALUATORS = {
    "BinaryClassificationEvaluator": ("areaUnderROC", "rawPredictionCol"),
    "MulticlassClassificationEvaluator": ("f1", "predictionCol"),
    "MultilabelClassificationEvaluator": ("f1Measure", "predictionCol"),
    "RegressionEvaluator": ("rmse", "predictionCol"),
}
_METRICS = {
    name: metric
    for metric, names in {
        Metric.ACCURACY: "accuracy",
        Metric.ROC: "areaUnderROC roc",
        Metric.PRECISION_RECALL: "areaUnderPR pr precisionByThreshold recallByThreshold "
        "fMeasureByThreshold",
        Metric.PROBABILITY: "logLoss",
        Metric.REGRESSION: "rmse mse r2 r2adj mae var rootMeanSquaredError meanSquaredError "
        "meanAbsoluteError explainedVariance",
        Metric.LABELS: "f1 precision recall fMeasure confusionMatrix hammingLoss",
    }.items()
    for name in names.split()
}
_OF_SCORES = (Metric.ROC, Metric.PRECISION_RECALL, Metric.PROBABILITY)


def _metric(name: str) -> Metric | None:
    by_class = name.startswith("weighted") or name.endswith(("ByLabel", "PositiveRate"))
    return Metric.LABELS if by_class else _METRICS.get(name)


def _score(m: Machine, name: str, site: Place, metric: Metric, label: Table, own: Table) -> Value:
    return Unknown(scoring.score(m, name, site, metric, own.merged(), label, caveats=own.caveats))


@SPEC.function("pyspark", " ".join(EVALUATORS))
class Evaluator(Stage):
    def method(self, call: Call) -> Value:
        table = call.table(0, "dataset") if call.name == "evaluate" else None
        if table is None:
            return super().method(call)
        own, (default, column) = self.with_parameters(call.arg(1, "params")), EVALUATORS[self.name]
        name = constant(own.parameter(None, "metricName"), default)
        metric = (_metric(name) if isinstance(name, str) else None) or Metric.OTHER
        if metric is Metric.OTHER and default == "areaUnderROC":
            metric = Metric.ROC  # it has only metrics of scores
        if self.has_unknown_arguments and own.parameter(None, "metricName") is None:
            metric = Metric.OTHER
        column = "probabilityCol" if metric is Metric.PROBABILITY else column
        label, predicted = (table.select([own.column_name(n, table)]) for n in ("labelCol", column))
        return _score(call.m, self.name, call.site, metric, label, predicted)


SPEC.function("pyspark", "ClusteringEvaluator")(lambda call: Unknown())


class Summary(Value):
    """A score is logged when it is read."""

    def __init__(self, label: Table, scores: Table, classes: Table, frame: Value) -> None:
        self.label, self.scores, self.classes, self.frame = label, scores, classes, frame

    def attribute(self, m: Machine, name: str) -> Value:
        if metric := _metric(name):
            own = self.scores if metric in _OF_SCORES else self.classes
            return _score(m, f"`{name}`", m.here, metric, self.label, own)
        return self.frame if name == "predictions" else Unknown()

    def method(self, call: Call) -> Value:
        return self.attribute(call.m, call.name)


@SPEC.function("pyspark", "BinaryClassificationMetrics MulticlassMetrics RegressionMetrics")
def _metrics(call: Call) -> Value:
    pairs = call.table(0, "scoreAndLabels", "predictionAndLabels", "predictionAndObservations")
    if pairs is None:
        return call.unknown()
    own, label = (projection.by_position(call.m, pairs, Const(place)) for place in (0, 1))
    if not elementwise.predicts(own):
        own, label = label, own
    return Summary(label, own, own, Unknown())
