"""The whole method, top to bottom."""

import logging
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.pipeline import make_pipeline

from .bagging import BaggingStudy, study_bagging
from .comparison import Comparison, compare
from .experiment_log import ExperimentLog
from .features import make_features
from .metrics import measure, measure_always_no, measure_interval
from .models import make_models
from .settings import CUSTOMER, TIME, Settings
from .splits import describe, hold_out, separate
from .tuning import Trial, tune_boosting

progress = logging.getLogger(__name__)


@dataclass(frozen=True)
class Result:
    model: Any  # a fitted pipeline, from the raw columns that `separate` returns to a score
    threshold: float
    test_metrics: dict[str, float]
    test_interval: pd.DataFrame  # a row for each end
    test_baseline: dict[str, float]
    trained_on: pd.DataFrame  # the customer and time of each row that the model has seen
    importances: pd.DataFrame
    comparison: Comparison
    trials: list[Trial]
    bagging: BaggingStudy
    parts: list[dict[str, Any]]


def run(rows: pd.DataFrame, settings: Settings, log: ExperimentLog) -> Result:
    rows = rows.sort_values([CUSTOMER, TIME], ignore_index=True)
    # The test rows are set aside before anything is learned, and not touched until the end.
    development, test = hold_out(rows, settings.seed, settings.gap)

    progress.info("Tuning gradient boosting")
    fitting, stopping = hold_out(development, settings.seed + 1, settings.gap)
    X_fit, y_fit = separate(fitting)
    X_stop, y_stop = separate(stopping)
    tuning_features = make_features(settings)
    X_fit = tuning_features.fit_transform(X_fit, y_fit)
    X_stop = tuning_features.transform(X_stop)
    trials = tune_boosting(X_fit, y_fit, X_stop, y_stop, settings)
    tuning_parts = [describe("tuning", fitting), describe("early stopping", stopping)]
    log.record_tuning(trials, tuning_parts, list(X_fit.columns))

    progress.info("Measuring how bagging steadies a tree")
    bagging = study_bagging(X_fit, y_fit, X_stop, y_stop, settings)
    log.record_bagging(bagging, tuning_parts, list(X_fit.columns))

    models = make_models(trials[-1].parameters, settings)
    comparison = compare(models, development, settings)
    log.record_comparison(comparison, models)

    # The model and its threshold are settled on validation rows. The test only reports.
    progress.info("Fitting the %s, and scoring the test set", comparison.best)
    threshold = comparison.thresholds[comparison.best]
    X_train, y_train = separate(development)
    X_test, y_test = separate(test)
    features = make_features(settings)
    model = make_pipeline(features, models[comparison.best])
    model.fit(X_train, y_train)
    test_scores = model.predict_proba(X_test)[:, 1]
    test_metrics = measure(y_test, test_scores, threshold)
    test_interval = measure_interval(y_test, test_scores, threshold, settings)
    parts = [describe("development", development), describe("test", test)]
    selector = features["select"]
    selected = list(selector.get_feature_names_out())
    log.record_test(model[-1], threshold, test_metrics, test_interval, parts, selected)

    importances = pd.DataFrame(
        {"importance": selector.importances_, "kept": selector.support_},
        index=selector.feature_names_in_,
    )
    return Result(
        model=model,
        threshold=threshold,
        test_metrics=test_metrics,
        test_interval=test_interval,
        test_baseline=measure_always_no(y_test),
        trained_on=development[[CUSTOMER, TIME]],
        importances=importances,
        comparison=comparison,
        trials=trials,
        bagging=bagging,
        parts=parts + tuning_parts + comparison.parts,
    )
