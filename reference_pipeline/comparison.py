"""All models on the same validation folds."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from .features import make_features
from .metrics import MAIN_METRIC, Scores, choose_threshold, measure, measure_always_no
from .settings import Settings
from .splits import describe, separate, validation_folds

BASELINE = "always no"

progress = logging.getLogger(__name__)


@dataclass(frozen=True)
class Comparison:
    mean: pd.DataFrame  # over the folds: a row for each model, a column for each metric
    deviation: pd.DataFrame
    best: str
    thresholds: dict[str, float]
    labels: pd.Series  # of all validation rows
    scores: dict[str, Scores]  # each model's, for those rows
    parts: list[dict[str, Any]]
    features: list[list[str]]  # those selected in each fold


def compare(models: dict[str, Any], development: pd.DataFrame, settings: Settings) -> Comparison:
    labels: list[pd.Series] = []
    scores: dict[str, list[Scores]] = {name: [] for name in models}
    parts, selected = [], []
    folds = validation_folds(development, settings.seed, settings.gap)
    for fold, (train, validation) in enumerate(folds, 1):
        progress.info("Validating on fold %d: %d rows to train on", fold, len(train))
        X_train, y_train = separate(train)
        X_valid, y_valid = separate(validation)
        # The models share one fit of the features, on this fold's training rows alone.
        features = make_features(settings)
        X_train = features.fit_transform(X_train, y_train)
        X_valid = features.transform(X_valid)
        for name, model in models.items():
            fitted = clone(model).fit(X_train, y_train)
            scores[name].append(fitted.predict_proba(X_valid)[:, 1])
        labels.append(y_valid)
        selected.append(list(X_train.columns))
        parts.append(describe(f"fold {fold} training", train))
        parts.append(describe(f"fold {fold} validation", validation))

    all_labels = pd.concat(labels)
    all_scores = {name: np.concatenate(scores[name]) for name in models}
    thresholds = {name: choose_threshold(all_labels, all_scores[name], settings) for name in models}
    results = [{"model": BASELINE, **measure_always_no(y_valid)} for y_valid in labels]
    for name in models:
        for y_valid, fold_scores in zip(labels, scores[name], strict=True):
            results.append({"model": name, **measure(y_valid, fold_scores, thresholds[name])})
    by_model = pd.DataFrame(results).groupby("model", sort=False)
    mean, deviation = by_model.mean(), by_model.std()
    best = str(mean[MAIN_METRIC].drop(BASELINE).idxmax())
    return Comparison(mean, deviation, best, thresholds, all_labels, all_scores, parts, selected)
