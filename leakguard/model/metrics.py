"""What a metric of each role measures."""

from leakguard.model.events import Metric
from leakguard.model.roles import Role

METRICS = {
    Role.ACCURACY_METRIC: Metric.ACCURACY,
    Role.LABEL_METRIC: Metric.LABELS,
    Role.ROC_METRIC: Metric.ROC,
    Role.PRECISION_RECALL_METRIC: Metric.PRECISION_RECALL,
    Role.PROBABILITY_METRIC: Metric.PROBABILITY,
    Role.REGRESSION_METRIC: Metric.REGRESSION,
}
