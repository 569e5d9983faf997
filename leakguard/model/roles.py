"""The vocabulary in which the built-in tables, and a team's configuration, describe a name."""

from enum import StrEnum


class Role(StrEnum):
    LOADER = "loader"  # a function that returns rows as they are stored

    # Classes with `fit`, or functions that fit and transform in one call.
    TRANSFORMER = "transformer"
    IMPUTER = "imputer"
    STATELESS = "stateless-transformer"
    SELECTOR = "selector"
    TARGET_ENCODER = "target-encoder"
    CROSS_FITTED_ENCODER = "cross-fitted-target-encoder"
    OVERSAMPLER = "oversampler"
    UNDERSAMPLER = "undersampler"
    CLUSTERER = "clusterer"
    CLASSIFIER = "classifier"
    REGRESSOR = "regressor"
    MODEL = "model"
    NETWORK = "network"  # a model that goes on from where its last fit ended
    PIPELINE = "pipeline"
    UNION = "union"
    SEARCH = "search"

    # Classes with `split`, or functions that return the parts as `train_test_split` does.
    RANDOM_SPLITTER = "random-splitter"
    TIME_SPLITTER = "time-splitter"
    GROUP_SPLITTER = "group-splitter"
    GROUP_TIME_SPLITTER = "group-time-splitter"
    SPLITTER = "splitter"

    # Functions of the true labels and the predictions.
    ACCURACY_METRIC = "accuracy-metric"
    LABEL_METRIC = "label-metric"
    ROC_METRIC = "roc-metric"
    PRECISION_RECALL_METRIC = "precision-recall-metric"
    PROBABILITY_METRIC = "probability-metric"
    REGRESSION_METRIC = "regression-metric"


MODELS = (Role.CLASSIFIER, Role.REGRESSOR, Role.MODEL, Role.NETWORK)
