"""Why bagging works: the more trees are averaged, the less the score depends on their luck."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from .models import make_bagging
from .settings import Settings

ENSEMBLES = 4  # of the largest size


@dataclass(frozen=True)
class BaggingStudy:
    spread: pd.DataFrame  # the lowest, mean and highest ROC AUC, by number of trees
    distinct_share: float  # of the rows, in a bootstrap sample; in theory 1 - 1/e


def study_bagging(
    X_fit: pd.DataFrame,
    y_fit: pd.Series,
    X_valid: pd.DataFrame,
    y_valid: pd.Series,
    settings: Settings,
) -> BaggingStudy:
    """Grow one pool of trees, and score it as separate ensembles of each size."""
    largest = settings.effort.trees
    pool = make_bagging(ENSEMBLES * largest, settings.seed).fit(X_fit, y_fit)
    votes = [
        tree.predict_proba(X_valid.to_numpy()[:, columns])[:, 1]
        for tree, columns in zip(pool.estimators_, pool.estimators_features_, strict=True)
    ]
    spread = {}
    for size in [size for size in (1, 2, 5, 10, 25) if size < largest] + [largest]:
        ensembles = [votes[start : start + size] for start in range(0, len(votes), size)]
        areas = [roc_auc_score(y_valid, np.mean(ensemble, axis=0)) for ensemble in ensembles]
        spread[size] = {"lowest": min(areas), "mean": np.mean(areas), "highest": max(areas)}
    distinct = np.mean([len(np.unique(sample)) for sample in pool.estimators_samples_])
    return BaggingStudy(pd.DataFrame(spread).T, float(distinct / len(X_fit)))
