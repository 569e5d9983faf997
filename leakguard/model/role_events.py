"""What each role is logged as: a kind of step, or a metric."""

from leakguard.model.events import Kind, Metric
from leakguard.model.roles import Role

STEP_KINDS = {
    Role.TRANSFORMER: Kind.TRANSFORMER,
    Role.IMPUTER: Kind.TRANSFORMER,
    Role.CLUSTERER: Kind.TRANSFORMER,
    Role.SELECTOR: Kind.SELECTION,
    Role.TARGET_ENCODER: Kind.TARGET_ENCODING,
    Role.CROSS_FITTED_ENCODER: Kind.TARGET_ENCODING,
    Role.OVERSAMPLER: Kind.OVERSAMPLING,
    Role.UNDERSAMPLER: Kind.UNDERSAMPLING,
}

METRICS = {
    Role.ACCURACY_METRIC: Metric.ACCURACY,
    Role.LABEL_METRIC: Metric.LABELS,
    Role.ROC_METRIC: Metric.ROC,
    Role.PRECISION_RECALL_METRIC: Metric.PRECISION_RECALL,
    Role.PROBABILITY_METRIC: Metric.PROBABILITY,
    Role.REGRESSION_METRIC: Metric.REGRESSION,
}
